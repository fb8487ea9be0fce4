"""Each meter's load curve at a scale, and its shape: the curve divided by its mean."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ilk.apps.meters.readings import Readings

Floats = NDArray[np.float64]

DAY_SCALES = ("day", "weekday", "weekend")
SCALES = (*DAY_SCALES, "month", "year")
_MONTHS = np.array("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split())  # noqa: SIM905
_LEAST_COVERAGE = 0.6
_BLOCK_ROWS = 1 << 14


def curves(
    readings: Readings, groups: NDArray[Any], count: int, scale: str, months: NDArray[np.int64]
) -> Floats:
    """The curve of each group of rows, in energy an hour. Too patchy a curve is all NaN.

    "month" sets the mean days of the months side by side, and "year" has one value a month.
    """
    if scale in DAY_SCALES:
        wanted = (scale == "day") | (np.is_busday(readings.dates) == (scale == "weekday"))
        return _fill(_mean_days(readings.rates, np.where(wanted, groups, -1), count))
    place = np.full(12, -1)
    place[months] = np.arange(len(months))
    place = place[_month_of(readings.dates)]
    cells = np.where(place < 0, -1, groups * len(months) + place)
    days = _fill(_mean_days(readings.rates, cells, count * len(months)))
    days = days.reshape(count, len(months), -1)
    if scale == "year":
        return _fill(days.mean(axis=2))
    by_slot = _fill(days.transpose(0, 2, 1).reshape(-1, len(months)))
    return by_slot.reshape(count, -1, len(months)).transpose(0, 2, 1).reshape(count, -1)


def shapes_of(loads: Floats) -> Floats:
    """Curves with a mean of 1."""
    means = loads.mean(axis=1, keepdims=True)
    return np.asarray(loads / np.where(means > 0, means, np.nan))


def common_months(readings: Readings) -> NDArray[np.int64]:
    """The months of the year, from 0, in which many meters have more than a few days."""
    days = np.bincount(_month_of(readings.dates), minlength=12)
    return np.flatnonzero(days >= 0.15 * days.max())


def axis(readings: Readings, scale: str, months: NDArray[np.int64]) -> "pd.Index[Any]":
    """The labels of a curve's values."""
    if scale in DAY_SCALES:
        return readings.slot_index
    names = pd.Index(_MONTHS[months].tolist(), name="month")
    return names if scale == "year" else pd.MultiIndex.from_product([names, readings.slot_index])


def group_sums(values: NDArray[Any], groups: NDArray[Any], count: int) -> Floats:
    """The sum of each group's rows. Rows of group -1 count for nothing."""
    members = (groups >= 0).astype(np.float64), np.maximum(groups, 0), np.arange(len(groups) + 1)
    return np.asarray(sparse.csc_array(members, shape=(count, len(groups))) @ values)


def _month_of(dates: NDArray[np.datetime64]) -> NDArray[np.int64]:
    return dates.astype("datetime64[M]").astype(np.int64) % 12


def _mean_days(rates: NDArray[np.float32], groups: NDArray[Any], count: int) -> Floats:
    sums, counts = np.zeros((2, count, rates.shape[1]))
    for start in range(0, len(rates), _BLOCK_ROWS):
        block, members = rates[start : start + _BLOCK_ROWS], groups[start : start + _BLOCK_ROWS]
        touched, local = np.unique(members, return_inverse=True)
        real, present = touched >= 0, ~np.isnan(block)
        sums[touched[real]] += group_sums(np.where(present, block, 0), local, len(touched))[real]
        counts[touched[real]] += group_sums(present, local, len(touched))[real]
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def _fill(loads: Floats) -> Floats:
    """Bridge each row's gaps by straight lines, round the clock, in place."""
    width = loads.shape[1]
    known = ~np.isnan(loads)
    coverage = known.mean(axis=1)
    loads[coverage < _LEAST_COVERAGE] = np.nan
    patchy = np.flatnonzero((coverage >= _LEAST_COVERAGE) & (coverage < 1))
    # Three turns of the clock give the middle one a known value on either side of each gap.
    turns = np.tile(loads[patchy], 3).ravel()
    if turns.size:
        at = np.flatnonzero(~np.isnan(turns))
        bridged = np.interp(np.arange(turns.size), at, turns[at])
        loads[patchy] = bridged.reshape(-1, 3, width)[:, 1]
    return loads
