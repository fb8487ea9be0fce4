"""Which columns hold numbers, and their values.

A sample of rows picks the candidate columns and the decimal mark, and pandas parses those in
bulk. Only a block of a column that pandas rejects is read cell by cell.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ilk.tables.options import ReadOptions
from ilk.tables.records import Records
from ilk.tables.spelling import (
    MISSING_WORDS,
    UNITS,
    decimal_marks,
    is_missing,
    is_number,
    plain_number,
)

_SAMPLE_CELLS = 20_000


@dataclass(frozen=True)
class NumberColumn:
    """A column in which numbers outnumber words."""

    values: NDArray[np.float64]  # NaN where the cell is missing, infinity where it is a stray
    decimal: str
    unit: str = ""  # a currency or percent sign that every number carries
    respelled: bool = False  # whether any number is not written as float() reads it
    ambiguous_row: int | None = None  # a row such as 1,234 whose decimal mark nothing settles

    @property
    def stray_rows(self) -> NDArray[np.intp]:
        """The rows that hold neither a finite number nor a missing value."""
        return np.flatnonzero(np.isinf(self.values))


def sample_columns(records: Records) -> list[list[str]]:
    """The cells of rows spread evenly over the table, one list for each column."""
    count = min(len(records), max(_SAMPLE_CELLS // records.width, 20), 500)
    rows = np.linspace(0, len(records) - 1, count).round().astype(int)
    return [list(cells) for cells in zip(*(records.cells(row) for row in rows), strict=True)]


def read_numbers(
    records: Records, sample: list[list[str]], options: ReadOptions
) -> dict[int, NumberColumn]:
    """Every column that is at least half numbers, or is empty, by position."""
    missing = frozenset(word.strip().lower() for word in options.missing)
    present = [[cell for cell in cells if not _is_absent(cell, missing)] for cells in sample]
    candidates = {
        position: numbers
        for position, cells in enumerate(present)
        if 2 * len(numbers := [cell for cell in cells if is_number(cell)]) >= len(cells)
    }
    own_marks = {position: _evident_mark(cells) for position, cells in candidates.items()}
    evident = set(own_marks.values()) - {None}
    table_mark = options.decimal or (evident.pop() if len(evident) == 1 else None)

    readers = {
        position: _ColumnReader(
            len(records),
            options.decimal or own_marks[position] or table_mark,
            _common_unit(cells),
            missing,
        )
        for position, cells in candidates.items()
    }
    bulk_mark = table_mark or "."
    for start, stop in records.blocks() if readers else []:
        frame = records.parse(
            start,
            stop,
            list(readers),
            decimal=bulk_mark,
            keep_default_na=False,
            na_values=[*MISSING_WORDS, "nan", "n/a", "null"],
        )
        rejected = []
        for (position, reader), (_, parsed) in zip(readers.items(), frame.items(), strict=True):
            if parsed.dtype.kind in "iuf" and reader.accepts(bulk_mark):
                reader.values[start:stop] = parsed.to_numpy()
                reader.respelled |= bulk_mark == ","
                if not (missing and np.isinf(reader.values[start:stop]).any()):
                    continue
            rejected.append(position)
        if rejected:
            for position, cells in zip(
                rejected, records.strings(start, stop, rejected), strict=True
            ):
                readers[position].read(start, cells)

    columns = {}
    for position, reader in readers.items():
        column = reader.finish()
        if len(column.stray_rows) <= np.isfinite(column.values).sum():
            columns[position] = column
    return columns


def without_last(column: NumberColumn) -> NumberColumn:
    """The same column less its last row."""
    last = len(column.values) - 1
    ambiguous_row = None if column.ambiguous_row == last else column.ambiguous_row
    return replace(column, values=column.values[:last], ambiguous_row=ambiguous_row)


def _is_absent(cell: str, missing: frozenset[str]) -> bool:
    return is_missing(cell) or cell.lower() in missing


def _evident_mark(cells: list[str]) -> str | None:
    """The decimal mark of most cells that allow only one; 1,234 and 12 allow both."""
    votes = Counter(decimal_marks(cell) for cell in cells if "." in cell or "," in cell)
    if not votes["."] and not votes[","]:
        return None
    return "." if votes["."] >= votes[","] else ","


def _common_unit(cells: list[str]) -> str:
    for unit in UNITS:
        if 2 * sum(unit in cell for cell in cells) > len(cells):
            return unit
    return ""


class _ColumnReader:
    """Collects one column block by block."""

    def __init__(self, rows: int, decimal: str | None, unit: str, missing: frozenset[str]) -> None:
        self.values = np.empty(rows)
        self.decimal = decimal
        self.unit = unit
        self.missing = missing
        self.respelled = False
        self.ambiguous_row: int | None = None

    def accepts(self, bulk_mark: str) -> bool:
        return not self.unit and (self.decimal or ".") == bulk_mark

    def read(self, start: int, cells: list[str]) -> None:
        if self.decimal is None and self.ambiguous_row is None:
            self.decimal = _evident_mark(cells)
            if self.decimal is None:
                commas = (row for row, cell in enumerate(cells) if "," in cell and is_number(cell))
                row = next(commas, None)
                self.ambiguous_row = None if row is None else start + row
        values = {cell: self._value(cell) for cell in set(cells)}
        self.values[start : start + len(cells)] = [values[cell] for cell in cells]

    def finish(self) -> NumberColumn:
        # --missing -999 also means -999.0, and pandas has read both as numbers.
        decimal = self.decimal or "."
        codes = [float(code) for word in self.missing if (code := plain_number(word, decimal))]
        if codes:
            self.values[np.isin(self.values, codes)] = np.nan
        return NumberColumn(self.values, decimal, self.unit, self.respelled, self.ambiguous_row)

    def _value(self, cell: str) -> float:
        bare = cell.replace(self.unit, "", 1).strip() if self.unit else cell
        number = plain_number(bare, self.decimal or ".")
        if number is None:
            return math.nan if _is_absent(cell, self.missing) else math.inf
        if self.unit not in cell and float(number) != 0:
            # Among percentages, 0.5 may mean 0.5% or 50%.
            return math.nan if cell.lower() in self.missing else math.inf
        self.respelled |= number != bare
        return float(number)
