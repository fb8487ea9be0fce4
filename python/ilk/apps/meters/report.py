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


def describe_table(
    roles: Roles, grid: Grid, meters: int, dates: NDArray[np.datetime64], slot: int, quantity: str
) -> list[str]:
    """The extent of the table, its columns and its intervals."""
    values = listed([quote(name) for name in roles.values], 2)
    columns = [
        f"{role} in {quote(name)}"
        for role, name in [("meters", roles.meter), ("times", roles.time), ("clock", roles.clock)]
        if name is not None
    ]
    columns.append(f"{'power' if quantity == 'power' else 'readings'} in {values}")
    unused = f" Not used: {listed(roles.unused)}." if roles.unused else ""
    total = grid.intervals.total()
    steps = [
        (f"{step // 60} min" if step >= 60 else f"{step} s")
        + (f" ({counted(days, 'meter-day')})" if days < total else "")
        for step, days in grid.intervals.most_common()
    ]
    notes = [
        f"Read {counted(grid.tally['readings'], 'reading')} of {counted(meters, 'meter')}, from "
        f"{dates.min()} to {dates.max()}.",
        f"Layout: {roles.layout}, with {', '.join(columns)}.{unused}",
        f"Readings come every {listed(steps, 4)}; slots are {slot} min.",
    ]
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
