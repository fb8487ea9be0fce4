"""How a line divides into cells."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from ilk.tables.spelling import is_missing, is_number

# In order of preference: a comma is the likeliest of these to occur inside a cell.
_SEPARATORS = "\t;|,"
_SCORED_CELLS = 50


@dataclass(frozen=True)
class Dialect:
    """A separator, and whether quotation marks enclose cells."""

    separator: str
    quoted: bool = True

    @property
    def quoting(self) -> Literal[0, 3]:
        """The constant that the csv module and pandas take."""
        return csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE

    def rows(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """Each row's stripped cells, after the number of lines consumed so far."""
        reader = csv.reader(
            lines, delimiter=self.separator, quoting=self.quoting, skipinitialspace=True
        )
        for row in reader:
            yield reader.line_num, [cell.strip() for cell in row]

    def split(self, text: str) -> list[str]:
        """The stripped cells of one row."""
        return next(self.rows([text]))[1]


def detect_dialect(lines: list[str], quoted: bool) -> Dialect:
    """The dialect that divides the first lines most evenly, and into the most numbers."""
    if _is_one_column_of_numbers(lines):
        return Dialect(";", quoted)
    scores = {mark: _score(lines, Dialect(mark, quoted)) for mark in _SEPARATORS}
    best = max(scores, key=lambda mark: sum(scores[mark]))
    # Cutting a;b;0,5 at its decimal comma makes a larger share of numbers, but no evener rows.
    if best == ",":
        rivals = (
            mark for mark in _SEPARATORS if scores[mark][1] and scores[mark][0] >= scores[","][0]
        )
        best = next(rivals, best)
    # Spaces occur in any text, so they separate only what is plainly a grid of numbers.
    evenness, numbers = _score(lines, Dialect(" ", quoted))
    if numbers >= 0.4 and evenness > scores[best][0] and not scores[best][1]:
        return Dialect(" ", quoted)
    return Dialect(best if scores[best][0] else ",", quoted)


def _is_one_column_of_numbers(lines: list[str]) -> bool:
    # Under a header with no comma, 1,5 is one number and not two cells.
    return (
        not any(mark in lines[0] for mark in _SEPARATORS)
        and any("," in line for line in lines)
        and all(is_number(line) or is_missing(line) for line in lines[1:])
    )


def _score(lines: list[str], dialect: Dialect) -> tuple[float, float]:
    """The share of rows that have the usual width, and the share of numbers in those."""
    try:
        rows = [row for _, row in dialect.rows(line.strip(" ") for line in lines)]
    except csv.Error:
        return 0.0, 0.0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0, 0.0
    width, count = widths.most_common(1)[0]
    cells = [cell for row in rows if len(row) == width for cell in row[:_SCORED_CELLS]]
    evenness = count / len(rows)
    if evenness < 0.2:
        return 0.0, 0.0
    return evenness, evenness * sum(map(is_number, cells)) / len(cells)
