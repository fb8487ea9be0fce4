"""Traces, table files and DataFrames, each as measures and the metadata that goes with them."""

import os
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ilk.apps.cells.metadata import fixed_by_groups, why_metadata
from ilk.apps.cells.morphology import measure_cells
from ilk.apps.cells.swc import Floats, is_trace
from ilk.apps.cells.whole_cell import NOT_SHAPE
from ilk.core.atomic import FilePath
from ilk.core.progress import Progress
from ilk.core.wording import counted, listed, one_line, quote, shorten
from ilk.tables import ReadOptions, Table, choose_numeric_columns, read_table
from ilk.tables.header import column_names
from ilk.tables.numbers import NumberColumn
from ilk.tables.spelling import is_missing

Source = FilePath | Iterable[FilePath] | pd.DataFrame | NDArray[Any]

MAX_MEASURES = 2000
_LARGEST = 1e100
_LEAST_VALUES = 3
_MOST_CATEGORIES = 12
_SAMPLED_ROWS = 200


@dataclass(frozen=True)
class Cells:
    """The rows of a source, in the form that the choice of columns works on."""

    table: Table
    index: pd.Index
    frame: pd.DataFrame | None = None  # unless they come from a table file
    path: str = ""
    traced: bool = False
    notes: list[str] = field(default_factory=list)

    def numbers(self, names: list[str]) -> Floats:
        """These columns, with NaN for missing values. Anything else is a ValueError."""
        if self.frame is None:
            with _in_python_terms(self.path):
                values = self.table.numbers(names).to_numpy()
        else:
            if text := [name for name in names if name not in self.table.number_columns]:
                raise ValueError(f"column {quote(text[0])} does not hold numbers")
            values = np.column_stack([self.table.number_columns[name].values for name in names])
        for row, column in np.argwhere(np.abs(values) > _LARGEST)[:1].tolist():
            if self.frame is None:
                cell = f"{self.path}: {self.table.describe_cell(row, names[column])}"
            else:
                shown = quote(str(self.frame[names[column]].iloc[row]))
                cell = (
                    f"row {shorten(str(self.index[row]))}, column {quote(names[column])}: {shown}"
                )
            raise ValueError(
                f"{cell} is not a number between -1e100 and 1e100. Correct it, make it a missing "
                "value, or name the column in exclude="
            )
        return np.ascontiguousarray(values)

    def others(self, names: list[str]) -> pd.DataFrame:
        """These columns as they are. In a file, codes such as 007 stay text."""
        if self.frame is not None:
            return self.frame[names]
        others = self.table.text(names).reindex(self.index)
        for name in names:
            codes, distinct = pd.factorize(others[name])
            others[name] = others[name].mask(np.array(list(map(is_missing, distinct)))[codes])
            column = self.table.number_columns.get(name)
            coded = any(re.match(r"0\d|\d{16}", cell) for cell in self.table.sample[name])
            if column is not None and not coded and not column.stray_rows.size:
                is_whole = (column.values % 1 == 0).all() and abs(column.values).max() < 2**53
                others[name] = column.values.astype(np.int64) if is_whole else column.values
        return others


def open_cells(source: Source, options: ReadOptions | None, progress: Progress) -> Cells:
    """Measure traces, read a table file, or take a DataFrame or an array."""
    if isinstance(source, np.ndarray) and source.dtype.kind in "iuf":
        if source.ndim != 2:
            raise ValueError(f"an array of measures needs 2 dimensions, but has {source.ndim}")
        source = pd.DataFrame(source).add_prefix("x")
    if isinstance(source, pd.DataFrame):
        return _of_frame(source)
    if isinstance(source, str | os.PathLike):
        if not os.path.isdir(source) and not is_trace(source):
            path = one_line(os.fspath(source))
            with _in_python_terms(path):
                table = read_table(source, options)
            notes = [f"Skipped {lines}." for lines in table.skipped] + table.remarks
            return Cells(table, pd.RangeIndex(len(table)), path=path, notes=notes)
    elif isinstance(source, dict) or not isinstance(source, Iterable):
        raise ValueError(
            "the source must be a folder or list of SWC files, a table file or a DataFrame, "
            f"but is a {type(source).__name__}"
        )
    measures = measure_cells(source, progress)
    return replace(_of_frame(measures.assign(**_folders(measures.index))), traced=True)


def choose_measures(
    cells: Cells, columns: Sequence[str], exclude: Sequence[str], include: Sequence[str]
) -> tuple[list[str], Floats, dict[str, str], pd.DataFrame]:
    """The measures' names and values; and why each other column is left out, and its values."""
    table = cells.table
    with _in_python_terms(cells.path):
        wanted = table.find([*columns, *include])
        reserved = dict.fromkeys(table.find(exclude), "in exclude=")
        measured_here = NOT_SHAPE.keys() <= set(table.names)
        for name in set(table.number_columns).difference(wanted, reserved):
            reason = NOT_SHAPE.get(name) if measured_here else None
            if reason := reason or why_metadata(name) or _why_unfit(table.number_columns[name]):
                reserved[name] = reason
        choice = choose_numeric_columns(table, columns, (), include, reserved)
    if len(choice.used) > MAX_MEASURES:
        raise ValueError(f"there are {len(choice.used):,} measures; the limit is {MAX_MEASURES:,}")

    values = cells.numbers(choice.used)
    left_out = {n: why.replace("--columns", "columns=") for n, why in choice.left_out.items()}
    metadata = cells.others(list(left_out))
    if not cells.traced:
        fixed = fixed_by_groups(values, choice.used, metadata)
        fixed = {name: why for name, why in fixed.items() if name not in wanted}
        if fixed:
            left_out |= fixed
            values = values[:, [name not in fixed for name in choice.used]]
            metadata = cells.others(list(left_out))
    if np.isnan(values).all():
        raise ValueError(f"there are no values in {listed(choice.used)}")
    return [name for name in choice.used if name not in left_out], values, left_out, metadata


def measures_named(cells: Cells, names: list[str]) -> Floats:
    """The measures that types were found from, matched by name."""
    matches = [cells.table.match(name) for name in names]
    if absent := [name for name, match in zip(names, matches, strict=True) if match is None]:
        raise ValueError(
            f"the new cells lack {counted(len(absent), 'measure')} that the types were found "
            f"from: {listed(absent)}. A measure that was not taken can be an empty column"
        )
    return cells.numbers([match for match in matches if match])


def names_in(names: Hashable | Iterable[Hashable]) -> list[str]:
    """No name, one, or several."""
    if isinstance(names, Iterable) and not isinstance(names, str):
        return [str(name) for name in names]
    return [] if names is None else [str(names)]


def _why_unfit(column: NumberColumn) -> str | None:
    known = column.values[~np.isnan(column.values)]
    if 0 < len(known) < min(_LEAST_VALUES, len(column.values)):
        return "too few values"
    # Cortical layers 1, 2/3, 5 and 6 are mostly numbers, and no mistake.
    is_mixed = column.stray_rows.size > max(2, 0.02 * len(known))
    return "categories" if is_mixed and len(np.unique(known)) <= _MOST_CATEGORIES else None


def _of_frame(frame: pd.DataFrame) -> Cells:
    if frame.empty:
        raise ValueError(f"the table is empty: its shape is {frame.shape}")
    names = column_names([str(name) for name in frame.columns])
    frame = frame.set_axis(names, axis="columns")
    top = frame.head(_SAMPLED_ROWS)
    # Only text and integers can be written as codes.
    sample = {str(n): [] if c.dtype.kind == "f" else list(map(str, c)) for n, c in top.items()}
    numbers = {name: column for name in names if (column := _number_column(frame[name]))}
    # The records are a file's, and the choice of columns never looks at them.
    table = Table(names, names, cast(Any, None), numbers, sample, [], [])
    return Cells(table, frame.index, frame)


def _number_column(column: pd.Series) -> NumberColumn | None:
    """As in a file, a column is numeric if most of it is, and a stray word is infinity."""
    if column.dtype.kind in "iuf":
        return NumberColumn(column.to_numpy(np.float64, na_value=np.nan), ".")
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    codes, distinct = pd.factorize(column.astype(object).where(column.notna(), "").map(str))
    values = np.array(pd.to_numeric(pd.Series(distinct), errors="coerce"), np.float64)
    words = np.flatnonzero(np.isnan(values))
    values[words] = [np.nan if is_missing(word.strip()) else np.inf for word in distinct[words]]
    values = values[codes]
    return None if np.isinf(values).sum() > np.isfinite(values).sum() else NumberColumn(values, ".")


def _folders(names: pd.Index) -> dict[str, "pd.Categorical[str]"]:
    """Traces are often filed by treatment and animal. Each level is a column to group by."""
    parts = pd.DataFrame([name.split("/")[:-1] for name in names]).fillna("")
    folders = {"folder": [name.rpartition("/")[0] for name in names]} if parts.shape[1] else {}
    if parts.shape[1] > 1:
        folders |= {f"folder_{k + 1}": parts[k].tolist() for k in range(parts.shape[1])}
    return {name: pd.Categorical(values) for name, values in folders.items()}


@contextmanager
def _in_python_terms(path: str) -> Iterator[None]:
    """The reader's messages give the remedy as a command's option."""
    try:
        yield
    except ValueError as error:
        message = f"{path}: {error}" if path else str(error)
        message = re.sub(r"--(columns|exclude)\b ?", r"\1=", message)
        if re.search(r" --[a-z]", message):
            message += (
                ". In Python, such options are the fields of options=ilk.tables.ReadOptions()"
            )
        raise ValueError(message) from None
