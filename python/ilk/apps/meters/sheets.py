"""A file and a DataFrame behind one interface."""

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ilk.core.wording import quote
from ilk.tables import ReadOptions, TableFile
from ilk.tables.header import column_names
from ilk.tables.spelling import is_missing, is_number, plain_number
from ilk.tables.times import distinct, looks_like_a_date

_SAMPLE_ROWS = 9


@dataclass(frozen=True)
class Contents:
    """Every row of the chosen columns."""

    keys: dict[str, Any]  # meters and times, as a Series or Categorical each
    numbers: NDArray[np.floating[Any]]  # (rows, columns)
    row_name: Callable[[int], str]
    skipped: list[str]


class FileSheet:
    """A delimited text file."""

    def __init__(self, path: str | os.PathLike[str], options: ReadOptions | None) -> None:
        # Meters' numbers make a header look like data, so a header is assumed unless it has a date.
        options = options or ReadOptions()
        self._file = TableFile(path, replace(options, header=options.header is not False))
        if options.header is None and sum(map(looks_like_a_date, self._file.top.names[:4])) == 1:
            self._file = TableFile(path, replace(options, header=False))
        self.names = self._file.top.names
        self.has_header = self._file.top.header is not None

    def sample(self, name: str) -> list[str]:
        """A few cells from all over a column, none of them missing."""
        cells = [cell for cell in self._file.top.sample[name] if not is_missing(cell)]
        return [cells[row] for row in _sample_rows(len(cells))]

    def is_numeric(self, name: str) -> bool:
        """Whether a column holds mostly numbers, or nothing."""
        return name in self._file.top.number_columns

    def identifiers(self, labels: list[Any]) -> list[Any]:
        """Whole numbers become integers, as in pandas, unless that would lose a leading zero."""
        plain = all(
            label.isdecimal() and len(label) < 19 and str(int(label)) == label for label in labels
        )
        return [int(label) for label in labels] if plain else labels

    def heading(self, name: str) -> Hashable:
        """What the table calls a column."""
        return name

    def row_labels(self, rows: int) -> list[Any]:
        """What to call rows that no column names."""
        return [str(row) for row in range(rows)]

    def read(self, keys: Sequence[str], numbers: Sequence[str]) -> Contents:
        """The whole of these columns."""
        columns = self._file.columns(keys, numbers)
        return Contents(
            columns.text, columns.numbers, lambda row: f"line {columns.line(row)}", columns.skipped
        )


class FrameSheet:
    """A DataFrame, whose index counts as columns unless it only numbers the rows."""

    has_header = True

    def __init__(self, frame: pd.DataFrame) -> None:
        if frame.empty:
            raise ValueError("the table is empty")
        self._index = index = frame.index
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        if index.nlevels == 1 and index.name is None and index.dtype.kind in "iu":
            levels = []
        levels = [level for level in levels if level.name is None or level.name not in frame]
        headings = [level.name for level in levels]
        # A pivot without `values` puts the name of the values above each meter.
        headings += frame.columns.get_level_values(-1).tolist()
        self.names = column_names(["" if each is None else str(each) for each in headings])
        self._headings = dict(zip(self.names, headings, strict=True))
        self._positions = {name: at - len(levels) for at, name in enumerate(self.names)}
        self._levels = dict(zip(self.names, levels, strict=False))
        self._frame, self._kinds = frame, [dtype.kind for dtype in frame.dtypes]
        self._samples: dict[str, list[str]] = {}

    def sample(self, name: str) -> list[str]:
        """A few cells from all over a column, none of them missing."""
        if name not in self._samples:
            cells = self._column(name).iloc[_sample_rows(len(self._index))].dropna().astype(str)
            self._samples[name] = [cell.strip() for cell in cells if not is_missing(cell)]
        return self._samples[name]

    def is_numeric(self, name: str) -> bool:
        """Whether a column holds mostly numbers, or nothing."""
        if name not in self._levels and self._kinds[self._positions[name]] in "iuf":
            return True
        cells = self.sample(name)
        return 2 * sum(map(is_number, cells)) >= len(cells)

    def identifiers(self, labels: list[Any]) -> list[Any]:
        """Meters keep the labels that the frame gives them."""
        return labels

    def heading(self, name: str) -> Hashable:
        """What the table calls a column."""
        return self._headings[name]

    def row_labels(self, rows: int) -> list[Any]:
        """What to call rows that no column names."""
        return self._index.tolist()

    def read(self, keys: Sequence[str], numbers: Sequence[str]) -> Contents:
        """The whole of these columns."""
        positions = [self._positions[name] for name in numbers]
        if all(at >= 0 and self._kinds[at] in "iuf" for at in positions):
            values = self._frame.iloc[:, positions].to_numpy(np.float64, na_value=np.nan)
        else:
            values = np.column_stack([self._from_text(name) for name in numbers])
        if np.isinf(values).any():
            row, column = np.argwhere(np.isinf(values))[0]
            cell = quote(str(self._column(numbers[column]).iloc[row]))
            raise ValueError(
                f"{self._row_name(row)}, column {quote(numbers[column])}: {cell} is not a finite "
                "number. Correct it, or replace it with NaN"
            )
        return Contents({name: self._column(name) for name in keys}, values, self._row_name, [])

    def _row_name(self, row: int) -> str:
        return f"row {self._index[row] if self._index.dtype.kind in 'iu' else row}"

    def _column(self, name: str) -> "pd.Series[Any]":
        if name in self._levels:
            return pd.Series(self._levels[name])
        return self._frame.iloc[:, self._positions[name]]

    def _from_text(self, name: str) -> NDArray[np.float64]:
        """Infinity stands for a cell that is not a number, or has a comma, which is ambiguous."""
        codes, values = distinct(self._column(name))
        cells = ["" if pd.isna(value) else str(value) for value in values.tolist()]
        numbers = [
            "nan" if is_missing(cell) else "," not in cell and plain_number(cell, ".")
            for cell in cells
        ]
        return np.take([float(number or "inf") for number in numbers], codes)


Sheet = FileSheet | FrameSheet


def _sample_rows(count: int) -> NDArray[np.intp]:
    """Steps of the golden ratio, since even steps through regular readings can all hit midnight."""
    return np.unique((np.arange(_SAMPLE_ROWS) * 0.618034 % 1 * count).astype(np.intp))[:count]
