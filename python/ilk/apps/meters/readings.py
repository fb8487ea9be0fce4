"""The steps from a table of readings to mended meter-days."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ilk.apps.meters import registers
from ilk.apps.meters.clock import Clock, set_clock
from ilk.apps.meters.grid import Grid, to_grid
from ilk.apps.meters.headings import clock_label
from ilk.apps.meters.layouts import Stamped, stamp
from ilk.apps.meters.mending import mend
from ilk.apps.meters.options import RESOLUTIONS, Options
from ilk.apps.meters.report import (
    describe_extent,
    describe_intervals,
    describe_layout,
    describe_mending,
)
from ilk.apps.meters.roles import find_roles, words
from ilk.apps.meters.sheets import FileSheet, FrameSheet, Sheet
from ilk.core.wording import listed, one_line

Source = str | os.PathLike[str] | pd.DataFrame

_COARSE_SHARE = 0.01
_READER_HINT = (
    ". In Python, the options with dashes are keywords of read_options=ilk.tables.ReadOptions(...)"
)


@dataclass(frozen=True, eq=False, repr=False)
class Readings:
    """Mended readings on the local clock: a row for each day on which a meter used anything."""

    meters: NDArray[np.object_]  # every meter of the table, in order, with or without rows
    owners: NDArray[np.int32]  # each row's position in `meters`
    dates: NDArray[np.datetime64]
    rates: NDArray[np.float32]  # (rows, slots), in energy an hour; NaN is a gap
    notes: list[str]  # what was used, mended and left out

    @property
    def minutes(self) -> int:
        """The length of a slot."""
        return 1440 // int(self.rates.shape[1])

    @property
    def meter_index(self) -> "pd.Index[Any]":
        """The meters, as an index."""
        index: pd.Index[Any] = pd.Index(self.meters.tolist(), name="meter")
        return index

    @property
    def slot_index(self) -> "pd.Index[str]":
        """The start of each slot, such as "07:30"."""
        return pd.Index([clock_label(start) for start in range(0, 1440, self.minutes)], name="time")

    def to_frame(self) -> pd.DataFrame:
        """The energy used in each slot, with a row for each meter-day."""
        keys = [self.meter_index[self.owners], pd.DatetimeIndex(self.dates, name="date")]
        energy = self.rates * np.float64(self.minutes / 60)
        return pd.DataFrame(energy, pd.MultiIndex.from_arrays(keys), self.slot_index)

    def __repr__(self) -> str:
        return "\n".join(self.notes)

    def _check_state(self) -> None:
        rows = len(self.rates)
        if (
            self.rates.shape[1:] not in [(1440 // minutes,) for minutes in RESOLUTIONS]
            or not self.owners.shape == self.dates.shape == (rows,)
            or not ((self.owners >= 0) & (self.owners < len(self.meters))).all()
        ):
            raise ValueError("the readings' rows do not match their meters")


def read_readings(readings: Source, **options: Any) -> Readings:
    """Read and mend a table of smart-meter readings.

    Parameters
    ----------
    readings : path or DataFrame
        Long, with a row for each reading; or wide, with a column for each meter, a row for each
        meter-day, or a row for each meter and a column for each time.
    meter, time, energy, date : column names, optional
        For columns that are not recognised. `date` goes with a `time` that has no date.
    exclude : column names
        Columns to ignore, such as a temperature among the meters.
    quantity : {"auto", "energy", "power", "register"}
        What the numbers are: each interval's energy, its mean power, or a running total.
    stamps : {"auto", "start", "end"}
        Which end of its interval a time marks.
    timezone : str, optional
        The homes' zone, such as "Europe/Zurich", to which times are converted.
    utc : bool, optional
        Whether times without an offset are in UTC. `timezone` needs to know.
    day_first : bool, optional
        Settles 01/02/2024 where no other date does.
    time_format : str, optional
        A `strptime` format, for times that are not recognised.
    resolution : {15, 30, 60, 120, 180, 240}, optional
        Minutes in a slot. By default 30, or more if the meters are read less often.
    read_options : ilk.tables.ReadOptions, optional
        Settles an ambiguous file's separator, decimal mark and so on.
    """
    settings = Options(**options)
    if isinstance(readings, pd.DataFrame):
        return _read(FrameSheet(readings), settings)
    if not isinstance(readings, str | os.PathLike):
        raise TypeError(f"readings must be a path or a DataFrame, not a {type(readings).__name__}")
    try:
        return _read(FileSheet(readings, settings.read_options), settings)
    except ValueError as error:
        message = re.sub(r"--exclude '?(.*?)'? to", r'exclude="\1" to', str(error))
        hint = _READER_HINT if re.search(r" --[a-z]", message) else ""
        raise ValueError(f"{one_line(os.fspath(readings))}: {message}{hint}") from None


def _read(sheet: Sheet, options: Options) -> Readings:
    roles = find_roles(sheet, options)
    stamped = stamp(sheet, roles, options)
    clock = set_clock(stamped.times, " ".join(filter(None, [roles.time, roles.clock])), options)
    quantity = options.quantity
    if quantity == "auto" and re.fullmatch(r"power|(.* )?([km]?w|watts?)", words(roles.values[0])):
        quantity = "power" if len(roles.values) == 1 else quantity
    grid = _checked_grid(stamped, clock, min(options.resolution or 30, 30), quantity)
    meters, skipped = np.array(stamped.meters, object), stamped.skipped
    del stamped

    minutes = options.resolution or _resolution(grid.intervals)
    drifting = []
    for block, owners in enumerate(grid.owners):
        rates = _coarsen(grid.rates[block], 1440 // minutes)
        if quantity == "auto":
            drifting += np.unique(owners)[registers.drifts(rates, owners)].tolist()
        keep = mend(rates, owners, grid.tally)
        grid.owners[block], grid.dates[block] = owners[keep], grid.dates[block][keep]
        grid.rates[block] = rates[keep]
    if drifting:
        raise ValueError(
            f"the readings of meter {listed(meters[drifting].tolist(), 3)} drift like a register "
            'that runs both ways. Pass quantity="register" if all are running totals, or '
            'quantity="energy" if none is'
        )

    owners, rates = np.concatenate(grid.owners), np.concatenate(grid.rates)
    dates = np.concatenate(grid.dates).astype("datetime64[D]")
    if not len(rates):
        raise ValueError("no meter has a reading above zero")
    if (owners[1:] < owners[:-1]).any():
        order = np.argsort(owners, kind="stable")
        owners, dates, rates = owners[order], dates[order], rates[order]
    notes = [
        describe_extent(grid, len(meters), dates),
        describe_layout(roles, sheet.names, quantity),
    ]
    notes += describe_intervals(grid, minutes) + clock.notes
    notes += describe_mending(grid.tally, rates, skipped)
    return Readings(meters, owners, dates, rates, notes)


def _checked_grid(stamped: Stamped, clock: Clock, minutes: int, quantity: str) -> Grid:
    grid = to_grid(stamped, clock, 60 * minutes, quantity)
    tally = grid.tally
    if not tally["readings"]:
        raise ValueError("no row has a meter, a time and a reading")
    if 3 * tally["far apart"] > tally["readings"] - tally["duplicates"]:
        raise ValueError(
            f"a meter has differing readings for one time in {tally['conflicts']:,} cases. If the "
            "table has several channels, such as import and export, keep one. If the meter or the "
            'time of day is in another column, name it with meter="..." or time="..."'
        )
    if not grid.rates:
        raise ValueError("a load profile needs readings at a regular interval of 4 hours or less")
    moving = tally["meters"] - tally["idle"]
    if 2 * tally["daily"] > moving:
        raise ValueError(
            'the readings climb all day and fall at midnight. Pass quantity="register" if they '
            'are each day\'s running total, or quantity="energy" if they are not'
        )
    # Among registers, one that stands still is an empty home, not a large and constant load.
    if quantity == "auto" and tally["idle"] and 2 * tally["registers"] > moving:
        return to_grid(stamped, clock, 60 * minutes, "rising")
    return grid


def _resolution(intervals: Counter[int]) -> int:
    """The longest interval in common use. On a finer grid, its steps would look like a shape."""
    common = [step for step, days in intervals.items() if days >= _COARSE_SHARE * intervals.total()]
    return max(30, max(common) // 60)


def _coarsen(rates: NDArray[np.float32], slots: int) -> NDArray[np.float32]:
    if slots == rates.shape[1]:
        return rates
    parts = rates.reshape(len(rates), slots, -1)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(parts, axis=2) / (~np.isnan(parts)).sum(axis=2), np.float32)
