"""From the stamps in a table to the clocks on the homes' walls."""

import re
import zoneinfo
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ilk.apps.meters.options import Options
from ilk.apps.meters.roles import words
from ilk.tables import TimeColumn
from ilk.tables.times import DAY


@dataclass(frozen=True)
class Clock:
    """For each distinct stamp, in seconds since 1970."""

    known: NDArray[np.bool_]
    local: NDArray[np.int64]  # places a reading in the day
    instant: NDArray[np.int64]  # orders readings; UTC where the stamps allow
    ends: bool  # whether a stamp marks the end of its interval
    notes: list[str]


def set_clock(times: TimeColumn, column: str, options: Options) -> Clock:
    """Apply the time zone, and settle whether stamps start or end their intervals."""
    known = ~np.isnan(times.clock)
    if not known.any():
        raise ValueError("no row has a time")
    name = words(column)
    naive = known & np.isnan(times.offset)
    utc = options.utc
    if utc is None and re.search(r"\b(utc|gmt|local)\b", name):
        utc = "local" not in name
    written = np.where(known, times.clock, 0).round().astype(np.int64)
    instant = written - np.nan_to_num(times.offset).astype(np.int64)

    local, notes = written, []
    if options.timezone is not None:
        if naive.any() and utc is None:
            raise ValueError(
                f"the times have no UTC offset, so timezone={options.timezone!r} could mean two "
                "things. Pass utc=True if they are in UTC, or utc=False if they are local already"
            )
        converted = instant.astype("datetime64[s]")
        zoned = pd.DatetimeIndex(converted, tz="UTC").tz_convert(_zone(options.timezone))
        local = zoned.tz_localize(None).to_numpy("datetime64[s]").astype(np.int64)
        local = local if utc else np.where(naive, written, local)
        notes.append(f"Times are on the clock of {options.timezone}.")
    elif (utc or not naive.any()) and (instant == written).all():
        notes.append('Times are in UTC; timezone="Europe/Zurich", say, gives local profiles.')

    if options.stamps != "auto":
        ends = options.stamps == "end"
    elif re.search(r"\b(start|from|begin|beginning)\b", name):
        ends = False
    else:
        named = re.search(r"\b(end|ending|to|until|bis)\b", name) is not None
        ends = times.has_hour_24 or named or _span_whole_days(local[known], written[known])
    if ends:
        notes.append('Each time is read as the end of its interval; stamps="start" overrules that.')
    return Clock(known, local, instant, ends, notes)


def _zone(name: str) -> zoneinfo.ZoneInfo:
    try:
        return zoneinfo.ZoneInfo(str(name))
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ValueError(
            f'timezone must be a name like "Europe/Zurich", but is {name!r}'
        ) from error


def _span_whole_days(*clocks: NDArray[np.int64]) -> bool:
    """Whether stamps run from one interval after midnight to midnight, or to just before both."""
    for clock in clocks:
        minutes = np.unique((clock + 61) // 60 * 60 if (clock % 300 >= 240).all() else clock)
        after = minutes[0] % DAY
        if len(minutes) > 2 and minutes[-1] % DAY == 0 and after == minutes[1] - minutes[0] < DAY:
            return True
    return False
