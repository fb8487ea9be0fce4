"""Sentences on what was read, mended and left out."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from ilk.apps.meters.grid import Grid
from ilk.apps.meters.roles import Roles
from ilk.core.wording import counted, listed, quote

_MENDED = [
    ("duplicates", "repeated reading", "folded into one"),
    ("conflicts", "time", "with differing readings, averaged"),
    ("exports", "slot", "of export, counted as no use"),
]
_LEFT_OUT = [
    ("blank", "blank reading", ""),
    ("unplaced", "reading", "with no meter or no time"),
    ("irregular", "reading", "at no regular interval"),
    ("negatives", "negative value", ""),
    ("spikes", "spike", ""),
    ("zero days", "day", "of zeros"),
]


def describe_extent(grid: Grid, meters: int, dates: NDArray[np.datetime64]) -> str:
    """How much there is."""
    return (
        f"Read {counted(grid.tally['readings'], 'reading')} of {counted(meters, 'meter')}, from "
        f"{dates.min()} to {dates.max()}."
    )


def describe_layout(roles: Roles, names: list[str], quantity: str) -> str:
    """Which columns were used for what."""
    keys = {"meters": roles.meter, "times": roles.time, "times of day": roles.clock}
    columns = [f"{role} in {quote(name)}" for role, name in keys.items() if name is not None]
    values = listed([quote(name) for name in roles.values], 2)
    columns.append(f"{'power' if quantity == 'power' else 'readings'} in {values}")
    unused = f" Not used: {listed(roles.unused(names))}." if roles.unused(names) else ""
    return f"Layout: {roles.layout}, with {', '.join(columns)}.{unused}"


def describe_intervals(grid: Grid, minutes: int) -> list[str]:
    """How often the meters are read, and which were registers."""
    steps = [
        (f"{step // 60} min" if step >= 60 else f"{step} s")
        + (f" ({counted(days, 'meter-day')})" if len(grid.intervals) > 1 else "")
        for step, days in grid.intervals.most_common()
    ]
    notes = [f"Readings come every {listed(steps, 4)}; slots are {minutes} min."]
    if grid.tally["registers"]:
        registers = counted(grid.tally["registers"], "meter")
        notes.append(f"Running totals became each interval's energy for {registers}.")
    return notes


def describe_mending(
    tally: Counter[str], rates: NDArray[np.float32], skipped: list[str]
) -> list[str]:
    """What was changed, and what was dropped."""
    mended, left_out = (
        [f"{counted(tally[key], noun)} {rest}".strip() for key, noun, rest in kinds if tally[key]]
        for kinds in (_MENDED, _LEFT_OUT)
    )
    if gaps := np.count_nonzero(np.isnan(rates)):
        mended.append(f"{counted(gaps, 'empty slot')}, passed over in the means")
    lists = {"Mended": mended, "Left out": left_out + skipped}
    return [f"{title}: {'; '.join(items)}." for title, items in lists.items() if items]
