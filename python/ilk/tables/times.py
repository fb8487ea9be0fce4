"""Columns of dates and times.

Logs repeat each time once for every device, so only the distinct cells are parsed.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ilk.core.wording import quote
from ilk.tables.dates import parse_dates
from ilk.tables.spelling import is_missing

DAY = 86_400
Floats = NDArray[np.float64]

_CLOCK = (
    r"(?P<hour>\d\d?)(?:[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?|(?= ?[ap]))"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r"(?: ?(?P<utc>z|utc|gmt))?(?: ?(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
_ZONE_NAME = r"(?: [a-z]{1,3}t| me?s?z|\[[\w/+-]+\])?"
_STAMP = re.compile(rf"(?P<date>.{{6,32}}?)(?:(?:,? |[t_:]| - | at ){_CLOCK}{_ZONE}{_ZONE_NAME})?")
_COMPACT = re.compile(r"^((?:19|20)\d{6})[t ]?(\d\d)(\d\d)(\d\d)?(?=$|[-+z])")
_EXCEL_EPOCH = -25_569 * DAY


@dataclass(frozen=True)
class TimeColumn:
    """The distinct times of a column, and which of them each row has."""

    codes: NDArray[np.integer[Any]]
    clock: Floats  # seconds since 1970 on the clock as written; NaN for a missing cell
    offset: Floats  # seconds by which that clock is ahead of UTC; NaN where the cell does not say
    has_hour_24: bool = False  # 24:00 is read as the next midnight, and hints at interval ends

    def local(self) -> pd.DatetimeIndex:
        """Each row's time on the clock as written."""
        return pd.DatetimeIndex(pd.to_datetime(self.clock, unit="s")).take(self.codes)


def parse_times(
    column: Any,
    where: Callable[[int], str] = "row {}".format,
    *,
    day_first: bool | None = None,
    time_format: str | None = None,
) -> TimeColumn:
    """Read a Series, Index or Categorical of text, datetimes or numbers as times.

    Numbers are Unix times or a spreadsheet's day numbers. A cell that is neither a time nor
    missing is a ValueError, in which `where` names the row at a position.
    """
    codes, values = distinct(column)
    if isinstance(values, pd.DatetimeIndex):
        clock = _seconds(values.tz_localize(None))
        offset = clock - _seconds(values) if values.tz else np.full(len(values), np.nan)
        return TimeColumn(codes, clock, offset)

    cells = ["" if pd.isna(value) else str(value) for value in values.tolist()]

    def describe(index: int) -> str:
        return f"{where(int(np.argmax(codes == index)))}: {quote(cells[index])}"

    if time_format is None:
        clock, offset, has_hour_24 = _parse_freely(cells, day_first, describe)
    else:
        clock, offset, has_hour_24 = *_parse_by_format(cells, time_format), False
    unreadable = np.isnan(clock)
    unreadable[unreadable] = [
        not (is_missing(cells[index]) or cells[index] == "NaT")
        for index in np.flatnonzero(unreadable)
    ]
    if unreadable.any():
        rows = np.flatnonzero(unreadable[codes])
        others = f" (the first of {len(rows):,} such cells)" if len(rows) > 1 else ""
        fault = f"does not fit {time_format!r}" if time_format else "is not a date and time"
        raise ValueError(
            f"{describe(codes[rows[0]])} {fault}{others}. Correct it, or pass a time_format that "
            'says how the column is written, such as "%d.%m.%Y %H:%M"'
        )
    return TimeColumn(codes, clock, offset, has_hour_24)


def distinct(column: Any) -> tuple[NDArray[np.integer[Any]], "pd.Index[Any]"]:
    """Each row's position among the values that occur, of which one may be missing."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = pd.Categorical(column)
        used = np.zeros(len(categories.categories) + 1, bool)
        used[categories.codes] = True
        if used[:-1].all() and not used[-1]:
            return categories.codes, categories.categories
    codes, values = pd.factorize(column, use_na_sentinel=False)
    values = pd.Index(values.tolist() if values.dtype == "category" else values)
    return codes.astype(np.int32), values


def time_of_day(cell: str) -> float | None:
    """The seconds since midnight of a cell such as 7:30, 7:30 PM or 24:00."""
    match = re.fullmatch(_CLOCK, _tidy(cell).removeprefix("0 days "))  # as a timedelta prints
    return None if match is None else _clock_seconds(match)


def looks_like_a_date(cell: str) -> bool:
    """Whether text other than a bare number is a date, in either order of day and month."""
    match = _STAMP.fullmatch(_tidy(cell))
    return match is not None and not cell.isdecimal() and _is_date(match["date"])


@lru_cache(1024)
def _is_date(text: str) -> bool:
    return any(not np.isnat(parse_dates([text], first, str)[0]) for first in (True, False))


def _tidy(cell: str) -> str:
    return " ".join(cell.lower().split())


def _seconds(times: pd.DatetimeIndex) -> Floats:
    instants = times.tz_convert(None) if times.tz else times
    return np.asarray((instants.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _parse_by_format(cells: list[str], time_format: str) -> tuple[Floats, Floats]:
    text = [cell if cell not in ("now", "today") else "" for cell in cells]  # pandas reads both
    clock = _seconds(pd.to_datetime(text, format=time_format, errors="coerce", utc=True))
    offset = np.full(len(cells), np.nan)
    if "%z" in time_format.lower():
        # pandas has no type for a column of several offsets, so it gives them one cell at a time.
        for index in np.flatnonzero(~np.isnan(clock)):
            ahead = pd.to_datetime(text[index], format=time_format).utcoffset()
            offset[index] = ahead.total_seconds() if ahead else 0
        clock = clock + offset
    return clock, offset


def _parse_freely(
    cells: list[str], day_first: bool | None, describe: Callable[[int], str]
) -> tuple[Floats, Floats, bool]:
    clock, offset = _parse_by_format(cells, "%Y-%m-%d %H:%M:%S")
    has_hour_24 = False
    dates: dict[str, list[int]] = {}
    numbers = []
    for index in np.flatnonzero(np.isnan(clock)).tolist():
        cell = _COMPACT.sub(lambda m: f"{m[1]} {m[2]}:{m[3]}:{m[4] or '00'}", _tidy(cells[index]))
        if re.fullmatch(r"\d{5}([.,]\d+)?|\d{9,19}(\.\d+)?", cell):
            clock[index], offset[index] = _from_number(float(cell.replace(",", ".")))
            numbers.append(index)
        elif (match := _STAMP.fullmatch(cell)) and (seconds := _clock_seconds(match)) is not None:
            clock[index], offset[index] = seconds, _offset_seconds(match)
            has_hour_24 |= seconds == DAY
            dates.setdefault(match["date"], []).append(index)
    if 2 * len(numbers) < np.count_nonzero(~np.isnan(clock)):
        clock[numbers] = np.nan  # a stray number among dates is a fault, not a time
    if dates:
        members = list(dates.values())
        days = parse_dates(list(dates), day_first, lambda date: describe(members[date][0]))
        midnights = (days - np.datetime64(0, "D")) / np.timedelta64(1, "s")
        for indices, midnight in zip(members, midnights, strict=True):
            clock[indices] += midnight
    return clock, offset, has_hour_24


def _from_number(number: float) -> tuple[float, float]:
    """A spreadsheet's day number, or a Unix time from 1973 to 2096 in s, ms, µs or ns."""
    if number < 1e5:
        return round(number * DAY) + _EXCEL_EPOCH, np.nan
    for unit in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / unit < 4e9:
            return number / unit, 0
    return np.nan, np.nan


def _clock_seconds(match: re.Match[str]) -> float | None:
    hour, minute = int(match["hour"] or 0), int(match["minute"] or 0)
    second = float((match["second"] or "0").replace(",", "."))
    if match["half"]:
        if hour > 12:
            return None
        hour = hour % 12 + 12 * (match["half"] == "p")
    seconds = 3600 * hour + 60 * minute + second
    return seconds if minute < 60 and second < 61 and seconds <= DAY else None


def _offset_seconds(match: re.Match[str]) -> float:
    if not match["sign"]:
        return 0 if match["utc"] else np.nan
    size = 3600 * int(match["hours"]) + 60 * int(match["minutes"] or 0)
    return size if match["sign"] == "+" else -size
