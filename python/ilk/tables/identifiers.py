"""Columns of numbers that name or count the rows and measure nothing."""

import re

import numpy as np
from numpy.typing import NDArray

from ilk.tables.table import Table

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")
_IDENTIFIER = re.compile(r"ids?|[ug]uid|pid|identifier|zip(code)?|postcode|(tele)?phone|ssn|isbn")
# These also name measurements ("atomic number", "body mass index"), which have ties.
_IDENTIFIER_IF_DISTINCT = re.compile(
    r"#|no|nr|num(ber)?|index|idx|key|code|row(num|names)?|record|serial|unnamed"
)
_ENDS_IN_ID_BY_CHANCE = re.compile(r"(ac|lip|a|u|sol|hum|o|^b|^m|gr|val|cov)id$")
_DATE = frozenset(["date", "datetime", "timestamp"])
_LABEL = frozenset(["class", "label", "target", "cluster", "previous cluster"])


def why_not_a_measurement(table: Table, name: str) -> str | None:
    """The reason to think that a numeric column is not a measurement, if there is one."""
    values = table.number_columns[name].values
    values = values[np.isfinite(values)]
    words = [word.lower() for word in _WORD.findall(name)] or [""]
    if words[-1] in _DATE:
        return "dates"
    if not values.size or (values[:100] % 1).any() or (values % 1).any():
        return None
    if " ".join(words) in _LABEL:
        return "labels"

    distinct = np.unique(values)
    all_distinct = len(distinct) == len(values) >= 3
    leftmost = table.positions[name] == 0
    consecutive = all_distinct and distinct[-1] - distinct[0] == len(distinct) - 1
    # Doses of 20, 21, ... 29 are consecutive too, so a short run needs more evidence.
    if consecutive and (distinct[0] in (0, 1) or (leftmost and distinct[0] >= 100)):
        return "row numbers"
    if all_distinct and leftmost and table.header is not None and not table.header[0]:
        return "row numbers"
    if _named_as_identifier(words, len(distinct) >= 0.9 * len(values)):
        return "identifiers"
    if _written_as_codes(table.sample[name], all_distinct) or _avoids_ties(values, len(distinct)):
        return "identifiers"
    return None


def _named_as_identifier(words: list[str], mostly_distinct: bool) -> bool:
    first, last = words[0], words[-1]
    postcode = last == "code" and first in ("zip", "post", "postal")
    if _IDENTIFIER.fullmatch(last) or first == "id" or postcode:
        return True
    run_together = last.endswith("id") and not _ENDS_IN_ID_BY_CHANCE.search(last)
    return mostly_distinct and bool(_IDENTIFIER_IF_DISTINCT.fullmatch(last) or run_together)


def _written_as_codes(cells: list[str], all_distinct: bool) -> bool:
    """Postcodes keep their leading zeros, and account numbers are too long to be measured."""
    cells = [cell for cell in cells if cell.isdecimal()]
    lengths = {len(cell) for cell in cells}
    if len(lengths) != 1:
        return False
    length = lengths.pop()
    return (length >= 5 and any(c[0] == "0" for c in cells)) or (length >= 13 and all_distinct)


def _avoids_ties(values: NDArray[np.float64], distinct: int) -> bool:
    """Whether whole numbers have far fewer ties than any measurement of their spread would.

    The middle half of n values shares the r whole numbers between the quartiles. Whatever the
    distribution, at least as many of them tie, on average, as if all r were equally likely.
    Sorting and filtering change nothing here, so gapped and shuffled identifiers are caught and
    a sorted measurement is not.
    """
    low, high = np.percentile(values, [25, 75])
    count, room = len(values) / 2, high - low + 1
    expected_ties = count + room * np.expm1(-count / room)
    return bool(expected_ties >= 12 and len(values) - distinct <= expected_ties / 20)
