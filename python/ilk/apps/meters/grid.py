"""From a list of readings to a row for each meter-day, with a column for each slot of the day.

A cell is the mean rate of use, in energy an hour, of the readings that touch it. So a missing
minute does not lower its slot, and the hour that repeats in autumn is not counted twice.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ilk.apps.meters import registers
from ilk.apps.meters.clock import Clock
from ilk.apps.meters.intervals import STEPS, Integers, classify, steps_of_days
from ilk.apps.meters.layouts import Stamped
from ilk.tables.times import DAY

_BLOCK_READINGS = 1 << 17  # so that a block's working arrays stay in the cache
_REVISION = 0.1  # the most by which a second export plausibly corrects a reading


@dataclass
class Grid:
    """Meter-days in order of meter and date, and a tally of what was met on the way."""

    owners: list[NDArray[np.int32]] = field(default_factory=list)
    dates: list[NDArray[np.int32]] = field(default_factory=list)  # days since 1970
    rates: list[NDArray[np.float32]] = field(default_factory=list)
    tally: Counter[str] = field(default_factory=Counter)
    intervals: Counter[int] = field(default_factory=Counter)  # meter-days, by seconds


def to_grid(stamped: Stamped, clock: Clock, slot: int, quantity: str) -> Grid:
    """Slots are `slot` seconds long. The quantity "rising" takes idle meters for registers too."""
    grid = Grid()
    for rows in _blocks(stamped.owners):
        owners, codes, values = (
            stamped.owners[rows],
            stamped.times.codes[rows],
            stamped.values[rows],
        )
        present = ~np.isnan(values)
        usable = present & clock.known[codes] & (owners >= 0)
        if not usable.all():
            grid.tally["blank"] += int((~present).sum())
            grid.tally["unplaced"] += int((present & ~usable).sum())
            owners, codes, values = owners[usable], codes[usable], values[usable]
        if len(values):
            codes = codes.astype(np.intp)
            block = _Block(
                owners.astype(np.int64), clock.instant[codes], clock.local[codes], values
            )
            block.fold_duplicates(grid.tally)
            block.add_to(grid, slot, quantity, clock.ends)
    return grid


def _blocks(owners: NDArray[np.integer[Any]]) -> Iterator[slice | NDArray[np.intp]]:
    """The rows of a few whole meters at a time."""
    differs = owners[1:] != owners[:-1]
    changes = np.flatnonzero(differs) + 1 if 2 * np.count_nonzero(differs) < len(owners) else None
    if changes is not None and len(np.unique(owners[np.append(0, changes)])) == len(changes) + 1:
        order, ends = None, np.append(changes, len(owners))
    else:
        # NumPy sorts 16-bit integers by radix, in linear time.
        narrow = owners.astype(np.uint16) if owners.max() < 2**16 - 1 else owners
        order = np.argsort(narrow, kind="stable")
        ranked = narrow[order]
        ends = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]) + 1, len(owners))
    start = 0
    while start < len(owners):
        stop = ends[min(int(np.searchsorted(ends, start + _BLOCK_READINGS)), len(ends) - 1)]
        yield slice(start, stop) if order is None else order[start:stop]
        start = stop


def _runs(*keys: Integers) -> tuple[Integers, Integers]:
    """The start and length of each run of rows in which no key changes."""
    changes = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    starts = np.append(0, np.flatnonzero(changes) + 1)
    return starts, np.diff(starts, append=len(keys[0]))


class _Block:
    """All the readings of a few meters, each meter's together and in order of time."""

    def __init__(
        self, owners: Integers, instant: Integers, local: Integers, values: NDArray[Any]
    ) -> None:
        self.owners, self.instant, self.local, self.values = owners, instant, local, values
        if ((instant[1:] < instant[:-1]) & (owners[1:] == owners[:-1])).any():
            self._keep(np.argsort((owners << 40) + instant))

    def fold_duplicates(self, tally: Counter[str]) -> None:
        """Readings of one meter at one instant become their mean."""
        tally["readings"] += len(self.values)
        if not (self.instant[1:] == self.instant[:-1]).any():
            return
        starts, copies = _runs(self.owners, self.instant)
        low, high = (each.reduceat(self.values, starts) for each in (np.minimum, np.maximum))
        means = np.add.reduceat(self.values, starts) / copies
        tally["duplicates"] += len(self.values) - len(starts)
        tally["conflicts"] += int((low != high).sum())
        tally["far apart"] += int((high - low > _REVISION * np.abs(means)).sum())
        self._keep(starts)
        self.values = np.where(low == high, low, means)

    @np.errstate(over="ignore", invalid="ignore")
    def add_to(self, grid: Grid, slot: int, quantity: str, ends: bool) -> None:
        firsts, readings = _runs(self.owners)
        kinds = classify(np.diff(self.instant, prepend=0))
        kinds[firsts] = 0
        starts, lengths = _runs(self.owners, (self.local - ends) // DAY)
        daily_kinds = steps_of_days(kinds, lengths, np.arange(len(firsts)).repeat(readings)[starts])
        grid.intervals.update(STEPS[daily_kinds[daily_kinds > 0]].tolist())
        steps = STEPS[daily_kinds].repeat(lengths)
        usable = steps > 0
        grid.tally["irregular"] += int(lengths[daily_kinds == 0].sum())

        values, is_end = self.values, np.full(len(steps), ends)
        rises = np.diff(values, prepend=0)
        rises[firsts] = 0
        counts_up = self._registers(rises, firsts, starts, quantity, grid.tally)
        if counts_up.any():
            counts_up = counts_up.repeat(readings)
            values, is_end = np.where(counts_up, rises, values), is_end | counts_up
            usable &= ~counts_up | (STEPS[kinds] == steps)  # what a gap used has no time of day
        owners, local = self.owners, self.local
        if not usable.all():
            owners, local, values, steps, is_end = (
                each[usable] for each in (owners, local, values, steps, is_end)
            )
        if len(values):
            rates = values if quantity == "power" else values * (3600 / steps)
            # Stamps go to the nearest multiple of their interval: clocks drift, and 23:59 is used.
            begins = (np.ceil(local / steps - 0.5) - is_end).astype(np.int64) * steps
            spans = np.maximum(steps // slot, 1) if steps.max() > slot else None
            _scatter(grid, owners, begins // slot, rates, spans, DAY // slot)

    def _registers(
        self,
        rises: NDArray[Any],
        firsts: Integers,
        days: Integers,
        quantity: str,
        tally: Counter[str],
    ) -> NDArray[np.bool_]:
        """Which meters' readings count up."""
        counts_up = np.full(len(firsts), quantity == "register")
        if quantity in ("auto", "rising"):
            at_midnight = np.zeros(len(rises), bool)
            at_midnight[days] = at_midnight[np.minimum(days + 1, len(rises) - 1)] = True
            verdicts = registers.judge(rises, at_midnight, firsts)
            counts_up = verdicts["register"] | (verdicts["idle"] & (quantity == "rising"))
            tally.update({name: int(verdicts[name].sum()) for name in ("daily", "idle")})
        tally.update(meters=len(firsts), registers=int(counts_up.sum()))
        return counts_up

    def _keep(self, rows: Integers) -> None:
        self.owners, self.instant = self.owners[rows], self.instant[rows]
        self.local, self.values = self.local[rows], self.values[rows]


def _scatter(
    grid: Grid,
    owners: Integers,
    slots: Integers,
    rates: NDArray[Any],
    spans: Integers | None,
    width: int,
) -> None:
    """Average the rates into cells. `slots` count from 1970; a reading covers `spans`, or 1."""
    if spans is not None:
        within = np.arange(spans.sum()) - (spans.cumsum() - spans).repeat(spans)
        owners, slots, rates = (
            owners.repeat(spans),
            slots.repeat(spans) + within,
            rates.repeat(spans),
        )
    dates = slots // width
    starts, lengths = _runs(owners, dates)
    keys = (owners[starts] << 32) + dates[starts]
    _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
    cells = slots + ((rows - dates[starts]) * width).repeat(lengths)
    size = len(firsts) * width
    if (cells[1:] > cells[:-1]).all():  # one reading to a cell
        means = np.full(size, np.nan, np.float32)
        means[cells] = rates
    else:
        sums = np.bincount(cells, rates, size)
        means = (sums / np.bincount(cells, None, size)).astype(np.float32)
    means[np.isinf(means)] = np.nan  # a logger's largest number stands for no reading
    grid.owners.append(owners[starts[firsts]].astype(np.int32))
    grid.dates.append(dates[starts[firsts]].astype(np.int32))
    grid.rates.append(means.reshape(-1, width))
