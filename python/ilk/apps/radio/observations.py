"""Users' features, addresses and times, checked and put in one form."""

import numbers
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ilk.apps.radio.arrays import Floats, Indices
from ilk.core.wording import counted, quote
from ilk.tables import parse_times
from ilk.tables.times import time_of_day

MAX_FEATURES = 100
MAX_ADDRESSES = 10_000


@dataclass(frozen=True)
class Observations:
    """One row for each burst, in the user's order and units."""

    features: Floats
    feature_names: list[str]
    address_codes: Indices  # positions in `addresses`
    addresses: list[Hashable]
    seconds: Floats | None  # since the first row, if the times are dates
    dated: bool


def observe(features: Any, addresses: Any, times: Any) -> Observations:
    """Rows are matched by position, whatever the index of a pandas object."""
    values, names = feature_table(features)
    codes, distinct = _address_codes(_column("addresses", addresses, len(values)))
    if times is None:
        return Observations(values, names, codes, distinct, None, False)
    return Observations(
        values, names, codes, distinct, *_seconds(_column("times", times, len(values)))
    )


def feature_table(features: Any) -> tuple[Floats, list[str]]:
    """A matrix with NaN for missing cells, and its columns' names."""
    if not isinstance(features, pd.DataFrame | pd.Series):
        try:
            features = np.asarray(features)
        except ValueError as error:
            raise ValueError("the rows of features differ in length") from error
        if features.ndim not in (1, 2):
            raise ValueError(f"features must be a table, but its shape is {features.shape}")
        if features.dtype.kind in "fiu" and features.size and not np.isinf(features).any():
            values = features.reshape(len(features), -1).astype(np.float64)
            if values.shape[1] <= MAX_FEATURES:
                return values, [f"feature {index}" for index in range(values.shape[1])]
    frame = pd.DataFrame(features)
    if frame.empty:
        raise ValueError("features is empty")
    if any(dtype.kind == "c" for dtype in frame.dtypes):
        raise ValueError("features holds complex numbers; pass IQ samples to extract_features")
    if frame.shape[1] > MAX_FEATURES:
        raise ValueError(f"features has {frame.shape[1]:,} columns; the limit is {MAX_FEATURES}")

    names = [name if isinstance(name, str) else f"feature {name}" for name in frame.columns]
    values = np.empty(frame.shape)
    for index, (name, (_, column)) in enumerate(zip(names, frame.items(), strict=True)):
        if column.dtype.kind in "mM":
            raise ValueError(f"column {quote(name)} of features holds times; pass it as times")
        parsed = column if column.dtype.kind in "fiub" else pd.to_numeric(column, errors="coerce")
        values[:, index] = parsed.to_numpy(np.float64, na_value=np.nan)
        suspects = np.flatnonzero(~np.isfinite(values[:, index]))
        if suspects.size and (bad := suspects[column.iloc[suspects].notna().to_numpy()]).size:
            raise ValueError(
                f"row {bad[0]}, column {quote(name)} of features: "
                f"{quote(str(column.iloc[bad[0]]))} is not a finite number"
            )
    return values, names


def _column(name: str, values: Any, rows: int) -> "pd.Series[Any]":
    if isinstance(values, pd.DataFrame):
        values = values.iloc[:, 0] if values.shape[1] == 1 else values.to_numpy()
    if isinstance(values, np.ndarray) and values.shape[1:] == (1,):
        values = values[:, 0]
    unordered = isinstance(values, set | frozenset | dict)
    if unordered or not pd.api.types.is_list_like(values) or getattr(values, "ndim", 1) != 1:
        raise ValueError(f"{name} must be a sequence with one value for each row of features")
    if isinstance(values, np.ndarray) and values.dtype.kind == "S":
        values = values.tolist()
    column: pd.Series[Any] = pd.Series(values)
    if len(column) != rows:
        raise ValueError(
            f"{name} has {counted(len(column), 'value')}, but features has {counted(rows, 'row')}"
        )
    if (missing := np.flatnonzero(column.isna())).size:
        raise ValueError(f"row {missing[0]} of {name} is missing")
    return column


def _address_codes(column: "pd.Series[Any]") -> tuple[Indices, list[Hashable]]:
    try:
        codes, distinct = pd.factorize(column)
    except TypeError as error:
        raise ValueError(f"addresses must be strings or integers ({error})") from error
    if len(distinct) > MAX_ADDRESSES:
        raise ValueError(f"there are {len(distinct):,} addresses; the limit is {MAX_ADDRESSES:,}")
    plain = [each.item() if isinstance(each, np.generic) else each for each in distinct]
    ordered = in_order(plain)
    position = {address: index for index, address in enumerate(ordered)}
    return np.array([position[address] for address in plain], np.intp)[codes], ordered


def in_order(addresses: Any) -> list[Hashable]:
    """Numbers by value, then everything else by its text."""
    return sorted(
        addresses, key=lambda a: (0, a, "") if isinstance(a, numbers.Real) else (1, 0, str(a))
    )


def _seconds(column: "pd.Series[Any]") -> tuple[Floats, bool]:
    if not pd.api.types.is_numeric_dtype(column) and column.dtype.kind not in "mM":
        column = pd.Series(column.tolist())  # a column of objects may be of one plain type
    if not pd.api.types.is_numeric_dtype(column) and column.dtype.kind not in "mM":
        column = read_times(column.astype(str), "row {} of times".format)
    dated = column.dtype.kind in "mM"
    if dated:
        column = (column - column.min()).dt.total_seconds()
    elif column.dtype.kind in "iu" and column.min() > 2**53:
        column = column - column.min()
    values = column.to_numpy(np.float64)
    if (bad := np.flatnonzero(~np.isfinite(values))).size:
        raise ValueError(f"row {bad[0]} of times is missing or not finite")
    return values, dated


def read_times(
    cells: "pd.Series[Any]",
    where: Callable[[int], str],
    day_first: bool | None = None,
    time_format: str | None = None,
) -> "pd.Series[Any]":
    """Text as numbers, or as the time since midnight or since 1970."""
    if time_format is None:
        if pd.to_numeric(cells.iloc[:20], errors="coerce").notna().mean() > 0.5:
            return _all_read(pd.to_numeric(cells, errors="coerce"), cells, where)
        if time_of_day(cells.iloc[0]) is not None:
            seconds = cells.map(time_of_day).astype(float)
            return pd.to_timedelta(_all_read(seconds, cells, where), unit="s")
    parsed = parse_times(cells, where, day_first=day_first, time_format=time_format)
    instants = parsed.clock - np.nan_to_num(parsed.offset)
    return pd.Series(pd.to_timedelta(instants[parsed.codes], unit="s"))


def _all_read(
    times: "pd.Series[Any]", cells: "pd.Series[Any]", where: Callable[[int], str]
) -> "pd.Series[Any]":
    if (bad := np.flatnonzero(times.isna())).size:
        row = int(bad[0])
        raise ValueError(f"{where(row)}: {quote(cells.iloc[row])} is not a time like the others")
    return times
