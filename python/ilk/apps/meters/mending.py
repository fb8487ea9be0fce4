"""Negative readings, spikes and days of zeros, in rows of meter-days."""

from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Rates = NDArray[np.float32]
Owners = NDArray[np.int32]

_EXPORT_SHARE = 0.05
_SPIKE = 8  # times the high of the meter's busier days
_ABSURD = 1000
_HABIT_SHARE = 0.2


def mend(rates: Rates, owners: Owners, tally: Counter[str]) -> NDArray[np.bool_]:
    """Mend whole meters' rows in place, and return which rows are worth keeping."""
    owners = np.unique(owners, return_inverse=True)[1].astype(np.int32)
    _mend_negatives(rates, owners, tally)
    _remove_spikes(rates, owners, tally)
    in_use = np.asarray((rates > 0).any(axis=1))
    tally["zero days"] += int((rates[~in_use] == 0).any(axis=1).sum())
    return in_use


def _cells(marked: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """As np.nonzero, which is many times slower in two dimensions than in one."""
    return np.divmod(np.flatnonzero(marked), marked.shape[1])


def _mend_negatives(rates: Rates, owners: Owners, tally: Counter[str]) -> None:
    """Frequent and varied ones are export, when nothing is drawn. Others are faults or codes."""
    rows, columns = _cells(rates < 0)
    if not rows.size:
        return
    by_meter = pd.Series(rates[rows, columns]).groupby(owners[rows])
    cells = np.bincount(owners, (~np.isnan(rates)).sum(axis=1))[owners[rows]]
    frequent = by_meter.transform("size").to_numpy() >= _EXPORT_SHARE * cells
    exported = frequent & (by_meter.transform("nunique").to_numpy() > 2)
    rates[rows, columns] = np.where(exported, 0, np.nan)
    tally.update(exports=int(exported.sum()), negatives=int((~exported).sum()))


def _remove_spikes(rates: Rates, owners: Owners, tally: Counter[str]) -> None:
    """A spike towers over its meter's usual high and its neighbours, and is not a daily habit."""
    width = rates.shape[1]
    ranked = np.sort(np.fmax(rates, 0), axis=1)
    # A day's high leaves out its top sixteenth, which may be spikes, unless little else is used.
    highs = ranked[:, -1 - max(1, width // 16)]
    highs = np.where(highs > 0, highs, np.where(ranked[:, -1] > 0, ranked[:, -1], np.nan))
    days = np.bincount(owners)
    in_use = np.bincount(owners, highs > 0).astype(np.intp)
    ninth_decile = days.cumsum() - days + 9 * np.maximum(in_use - 1, 0) // 10
    usual = highs[np.lexsort((highs, owners))[ninth_decile]][owners]  # NaN sorts last
    rows, columns = _cells(rates / _SPIKE > usual[:, None])
    if not rows.size:
        return
    window = np.clip(rows[:, None] * width + columns[:, None] + np.arange(-2, 3), 0, rates.size - 1)
    around = np.median(np.nan_to_num(rates.ravel()[window]), axis=1)
    heights = rates[rows, columns].astype(np.float64)
    _, place, counts = np.unique(
        owners[rows] * width + columns, return_inverse=True, return_counts=True
    )
    days = days[owners[rows]]
    habit = counts[place] >= np.maximum(_HABIT_SHARE * days, np.minimum(days, 3))
    spikes = ((heights / 4 > around) & ~habit) | (heights / _ABSURD > usual[rows])
    rates[rows[spikes], columns[spikes]] = np.nan
    tally["spikes"] += int(spikes.sum())
