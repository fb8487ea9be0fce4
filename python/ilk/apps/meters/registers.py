"""Telling a register, which counts up for ever, from the energy of each interval."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ilk.apps.meters.intervals import Integers

Flags = NDArray[np.bool_]


def judge(rises: NDArray[np.float64], at_midnight: Flags, firsts: Integers) -> dict[str, Flags]:
    """For each meter, from the change since its last reading and where its readings begin.

    Use goes down about as often as up. A register goes down only when it is reset or misread.
    """

    def count(flags: Flags) -> Integers:
        return np.add.reduceat(flags, firsts, dtype=np.int64)

    falls = rises < 0
    ups, downs = count(rises > 0), count(falls)
    never_falls = 10 * downs <= ups
    climbs = never_falls & (ups >= 8)
    resets = count(falls & at_midnight)
    daily = climbs & (resets > 0) & (4 * resets >= count(at_midnight)) & (2 * resets > downs)
    return {"register": climbs & ~daily, "daily": daily, "idle": never_falls & ~climbs}


def drifts(days: NDArray[np.float32], owners: NDArray[np.int32]) -> Flags:
    """Which of the meters, in order, look like a register that runs both ways, as with solar.

    Day after day, such a meter's level moves one way, and further than from reading to reading.
    """
    meters, owners_in_order = np.unique(owners, return_inverse=True)
    same = owners[1:] == owners[:-1]
    sampled = np.arange(0, days.shape[1] - 1, days.shape[1] // 4)
    daily = np.diff(days[:, sampled], axis=0)[same]
    within = np.abs(days[1:, sampled + 1] - days[1:, sampled])[same]

    def total(values: NDArray[Any]) -> NDArray[np.float64]:
        sums = np.nansum(values, axis=1, dtype=np.float64)
        return np.asarray(np.bincount(owners_in_order[1:][same], sums, len(meters)), np.float64)

    pairs = total(~np.isnan(daily))
    one_way = np.abs(total(np.sign(daily))) > 0.8 * pairs
    return (pairs >= 20) & one_way & (np.abs(total(daily)) > 6 * total(within))
