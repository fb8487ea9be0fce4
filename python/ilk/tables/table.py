"""A table that has been read."""

import difflib
import shlex
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ilk.core.wording import listed, quote, shorten
from ilk.tables.numbers import NumberColumn
from ilk.tables.records import Records
from ilk.tables.spelling import is_missing, is_number


@dataclass(frozen=True)
class Table:
    """Named columns, each available as the user's text and, where it is numeric, as numbers."""

    names: list[str]
    header: list[str] | None  # as the file spells it
    records: Records
    number_columns: dict[str, NumberColumn]  # the columns that are mostly numbers, or empty
    sample: dict[str, list[str]]  # cells from rows spread over the table
    skipped: list[str]  # the lines that are not rows, and why
    remarks: list[str]  # what the reader assumed that the user may want to overrule

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def positions(self) -> dict[str, int]:
        """The position of each column, from 0."""
        return {name: position for position, name in enumerate(self.names)}

    def match(self, name: str) -> str | None:
        """The column of that name, or the only one that differs in case and spaces alone."""
        if name in self.positions:
            return name
        matches = [known for known in self.names if _folded(known) == _folded(name)]
        return matches[0] if len(matches) == 1 else None

    def find(self, requests: Iterable[str]) -> list[str]:
        """Resolve what a user typed: names, positions from 1, or lists of them with commas."""
        found = []
        for request in requests:
            parts = [request] if self.match(request) else request.split(",")
            found += [self.find_one(part.strip()) for part in parts]
        return list(dict.fromkeys(found))

    def find_one(self, request: str) -> str:
        """Resolve one name or position."""
        if name := self.match(request):
            return name
        if request.isdecimal() and len(request) < 9 and 1 <= int(request) <= len(self.names):
            return self.names[int(request) - 1]
        close = difflib.get_close_matches(request, self.names, n=1)
        hint = f"did you mean {quote(close[0])}?" if close else f"there are {listed(self.names)}"
        raise ValueError(f"there is no column {quote(request)}; {hint}")

    def numbers(self, names: Sequence[str]) -> pd.DataFrame:
        """Columns as floats, with NaN for missing cells. Any other cell is a ValueError."""
        values = np.empty((len(self), len(names)))
        for index, name in enumerate(names):
            self._check_numbers(name)
            values[:, index] = self.number_columns[name].values
        return pd.DataFrame(values, columns=list(names), copy=False)

    def text(self, names: Sequence[str]) -> pd.DataFrame:
        """Columns as the user wrote them, less the spaces round each cell."""
        positions = [self.positions[name] for name in names]
        columns: list[list[str]] = [[] for _ in names]
        # Logs repeat a few values many times; equal cells share one string.
        shared: dict[str, str] = {}
        for start, stop in self.records.blocks():
            block = self.records.strings(start, stop, positions)
            for column, cells in zip(columns, block, strict=True):
                column += map(shared.setdefault, cells, cells)
        return pd.DataFrame(dict(zip(names, columns, strict=True)), dtype=object)

    def cell(self, row: int, name: str) -> str:
        """The text of one cell."""
        return self.records.cells(row)[self.positions[name]]

    def describe_cell(self, row: int, name: str) -> str:
        """The opening of a message about one cell."""
        line = self.records.lines[row]
        return f"line {line}, column {quote(name)}: {quote(self.cell(row, name))}"

    def first_word(self, name: str) -> str:
        """A cell that shows why a column is not numeric."""
        cells = self.sample[name]
        return next((c for c in cells if not is_number(c) and not is_missing(c)), max(cells))

    def _check_numbers(self, name: str) -> None:
        column = self.number_columns.get(name)
        if column is None:
            raise ValueError(
                f"column {quote(name)} holds text, such as {quote(self.first_word(name))}, not "
                "numbers. If that word marks a missing value, name it with --missing"
            )
        if column.ambiguous_row is not None:
            raise ValueError(
                f"{self.describe_cell(column.ambiguous_row, name)} is ambiguous. Pass "
                "--decimal , if the comma is a decimal mark, or --decimal . if it marks thousands"
            )
        strays = column.stray_rows
        if strays.size:
            row = int(strays[0])
            cell = self.cell(row, name)
            others = f" (the first of {len(strays):,} such cells)" if len(strays) > 1 else ""
            fault = "is not a finite number"
            if is_number(cell) and "e" not in cell.lower():
                fault = "is not written like the column's other numbers"
            raise ValueError(
                f"{self.describe_cell(row, name)} {fault}{others}. Correct it, or pass "
                f"--missing={shlex.quote(shorten(cell))} to read it as a missing value, "
                f"--skip-lines {self.records.lines[row]} to leave the line out, or "
                f"--exclude {shlex.quote(shorten(name))} to leave the column out"
            )


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
