"""The row of totals that spreadsheets put below a table."""

import re
from collections.abc import Iterable

import numpy as np

from ilk.tables.numbers import NumberColumn

SUMMARY = "a summary of the rows above"
_LABEL = re.compile(
    r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal|somme|suma|mean|average)\s*:?",
    re.IGNORECASE,
)


def summary_label(cells: list[str]) -> str | None:
    """The row's first cell, if it is a word such as "Total"."""
    first = next((cell for cell in cells if cell), "")
    return first if _LABEL.fullmatch(first) else None


@np.errstate(over="ignore", invalid="ignore")
def ends_in_totals(columns: Iterable[NumberColumn], labelled: bool) -> bool:
    """Whether the last row adds up the rows above it.

    With a label, one matching column is enough. Without, every column must match, and there
    must be enough of them to rule out chance.
    """
    matches = []
    for column in columns:
        above, last = column.values[:-1], column.values[-1]
        if not np.isfinite(last) or last == 0:
            continue
        above = above[np.isfinite(above)]
        if np.count_nonzero(above) >= (2 if labelled else 4):
            targets = [above.sum(), above.mean()] if labelled else [above.sum()]
            matches.append(np.isclose(last, targets, rtol=1e-3 if labelled else 1e-5, atol=0).any())
    return any(matches) if labelled else len(matches) >= 2 and all(matches)
