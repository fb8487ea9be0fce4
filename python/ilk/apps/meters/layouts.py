"""Every layout as one list of readings."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ilk.apps.meters.headings import clock_of_labels
from ilk.apps.meters.options import Options
from ilk.apps.meters.roles import Roles
from ilk.apps.meters.sheets import Contents, Sheet
from ilk.core.wording import listed, quote
from ilk.tables import TimeColumn, parse_times
from ilk.tables.spelling import is_missing
from ilk.tables.times import DAY, distinct, time_of_day

Codes = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Stamped:
    """Readings in the table's order."""

    meters: list[Any]  # sorted, so that the order of the rows changes nothing
    owners: Codes  # each reading's position in `meters`, or -1
    times: TimeColumn
    values: NDArray[np.floating[Any]]
    skipped: list[str]


def stamp(sheet: Sheet, roles: Roles, options: Options) -> Stamped:
    """Read the whole table."""
    keys = [name for name in (roles.meter, roles.time, roles.clock) if name is not None]
    contents = sheet.read(keys, roles.values)
    rows, width = contents.numbers.shape

    def parse(column: Any, where: Callable[[int], str]) -> TimeColumn:
        return parse_times(
            column, where, day_first=options.day_first, time_format=options.time_format
        )

    if roles.time is None:
        times = parse(pd.Index(roles.values), lambda at: "the header")
        times = replace(times, codes=np.tile(times.codes, rows))
    else:
        times = parse(contents.keys[roles.time], _cell_namer(contents, roles.time))
    if roles.clock is not None:
        times = _add_clock(times, *_clock_column(contents, roles.clock))
    if roles.layout == "row per meter-day":
        times = _add_headings(times, roles.values)

    if roles.layout == "column per meter":
        if width <= 4 and 1.5 * len(times.clock) < rows:
            candidates = listed(roles.values + roles.unused(sheet.names))
            raise ValueError(
                f"the times repeat, so one of the columns {candidates} "
                'must say whose reading each row is; name it with meter="..."'
            )
        meters, ranks = _sorted(sheet, [sheet.heading(name) for name in roles.values])
        times = replace(times, codes=np.tile(times.codes, width))
        values = contents.numbers.ravel("F")
        return Stamped(meters, ranks.repeat(rows), times, values, contents.skipped)

    if roles.meter is not None:
        codes, labels = distinct(contents.keys[roles.meter])
        meters, ranks = _sorted(sheet, labels.tolist())
        owners = ranks[codes]
    elif roles.layout == "row per meter":
        meters, owners = _sorted(sheet, sheet.row_labels(rows))
    else:
        meters, owners = [0], np.zeros(rows, np.int32)
    owners = owners.repeat(width) if width > 1 else owners
    return Stamped(meters, owners, times, contents.numbers.ravel(), contents.skipped)


def _cell_namer(contents: Contents, name: str) -> Callable[[int], str]:
    return lambda row: f"{contents.row_name(row)}, column {quote(name)}"


def _sorted(sheet: Sheet, labels: list[Any]) -> tuple[list[Any], NDArray[np.int32]]:
    """The labels that are not blank, in order, and the rank of each label or -1."""
    present = [at for at, label in enumerate(labels) if label != "" and not pd.isna(label)]
    names = sheet.identifiers([labels[at] for at in present])
    meters = sorted(set(names), key=lambda name: (isinstance(name, str), name))
    rank_of = {meter: rank for rank, meter in enumerate(meters)}
    ranks = np.full(len(labels), -1, np.int32)
    ranks[present] = [rank_of[name] for name in names]
    return meters, ranks


def _clock_column(contents: Contents, name: str) -> tuple[Codes, NDArray[np.float64]]:
    codes, values = distinct(contents.keys[name])
    cells = ["" if pd.isna(value) else str(value) for value in values.tolist()]
    present = [at for at, cell in enumerate(cells) if not is_missing(cell)]
    seconds = np.full(len(cells), np.nan)
    clock = clock_of_labels([cells[at] for at in present])
    if clock is None:
        strays = (at for at in present if time_of_day(cells[at]) is None)
        stray = next((at for at in strays if not re.fullmatch(r"\d{1,4}", cells[at])), None)
        if stray is None:
            raise ValueError(
                f"column {quote(name)} has neither times of day nor the numbers of all the "
                "intervals of a day"
            )
        where = _cell_namer(contents, name)(int(np.argmax(codes == stray)))
        raise ValueError(f"{where}: {quote(cells[stray])} is not a time of day")
    seconds[present] = clock
    return codes, seconds


def _add_headings(dates: TimeColumn, headings: list[str]) -> TimeColumn:
    seconds = clock_of_labels(headings)
    if seconds is None:
        raise ValueError(f"the headings {listed(headings)} are not all times of day")
    if seconds[-1] == 0 and seconds[0] < seconds[-2]:  # 00:30, ..., 23:30, 00:00
        seconds[-1] = DAY
    positions = np.tile(np.arange(len(headings), dtype=np.int32), len(dates.codes))
    return _add_clock(replace(dates, codes=dates.codes.repeat(len(headings))), positions, seconds)


def _add_clock(dates: TimeColumn, codes: Codes, seconds: NDArray[np.float64]) -> TimeColumn:
    joint, pairs = pd.factorize(dates.codes.astype(np.int64) * len(seconds) + codes)
    date, clock = np.divmod(pairs, len(seconds))
    return TimeColumn(
        joint.astype(np.int32),
        dates.clock[date] // DAY * DAY + seconds[clock],
        dates.offset[date],
        bool((seconds == DAY).any()),
    )
