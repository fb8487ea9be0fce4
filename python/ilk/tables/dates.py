"""The ways in which people write a calendar date."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Days = NDArray[np.datetime64]

_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+")
_PART = re.compile(r"(\d+|[a-z]+)(?:(?<=\d)(?:st|nd|rd|th))?")
_UNMISTAKABLE = ["%Y %m %d", "%Y %b %d"]
_UNMISTAKABLE += [f"{order} {year}" for order in ("%d %b", "%b %d") for year in ("%Y", "%y")]


def parse_dates(cells: list[str], day_first: bool | None, describe: Callable[[int], str]) -> Days:
    """Each lower-case cell's day, or NaT. `describe` opens a message about the cell at an index.

    One order of day and month holds for the whole column: the one that `day_first` gives, or else
    the one in which more of its cells are dates.
    """
    spaced = [_spaced(cell) for cell in cells]
    days = _read(spaced, _UNMISTAKABLE)
    if not np.isnat(days).any():
        return days
    as_day = _read(spaced, ["%d %m %Y", "%d %m %y"])
    as_month = _read(spaced, ["%m %d %Y", "%m %d %y"])
    settled = day_first is not None
    if day_first is None:
        only_day, only_month = np.isnat(as_month) & ~np.isnat(as_day), np.isnat(as_day)
        only_month &= ~np.isnat(as_month)
        if only_day.any() and only_month.any():
            raise ValueError(
                f"{describe(int(only_day.argmax()))} has the day first, but "
                f"{describe(int(only_month.argmax()))} has the month first. Write them alike"
            )
        differ = ~np.isnat(as_day) & ~np.isnat(as_month) & (as_day != as_month)
        if differ.any() and not (only_day.any() or only_month.any()):
            raise ValueError(
                f"{describe(int(differ.argmax()))} could have the day or the month first, and no "
                "date in the column settles it. Pass day_first=True or day_first=False"
            )
        day_first = not only_month.any()
    chosen = as_day if day_first else as_month

    # 24-01-15, 24-01-16 are two days in a row, or the same day of two years.
    as_year = _read(spaced, ["%y %m %d"])
    short = ~np.isnat(chosen) & np.array([len(cell.rpartition(" ")[2]) == 2 for cell in spaced])
    if not settled and short.any() and not np.isnat(as_year[short]).any():
        spans = [np.ptp(reading[short].astype(np.int64)) for reading in (as_year, chosen)]
        if spans[0] < spans[1]:
            raise ValueError(
                f"{describe(int(short.argmax()))} could have the year first or last. Pass a "
                'time_format such as "%y-%m-%d %H:%M", or day_first=True or day_first=False'
            )
    return np.where(np.isnat(days), chosen, days)


def _spaced(cell: str) -> str:
    """The three parts with a space between, and a month's name cut to three letters."""
    if re.fullmatch(r"\d{8}", cell):
        return f"{cell[:4]} {cell[4:6]} {cell[6:]}"
    if not re.fullmatch(r"[a-z0-9][-a-z0-9/., ]*", cell):
        return ""
    parts = _PART.findall(_WEEKDAY.sub("", cell))
    return " ".join(p[:3] if p.isalpha() else p for p in parts) if len(parts) == 3 else ""


def _read(cells: list[str], formats: list[str]) -> Days:
    """Each cell by the first format that fits it."""
    days = np.full(len(cells), "NaT", "datetime64[D]")
    text = np.array(cells, object)
    for pattern in formats:
        if (left := np.isnat(days)).any():
            days[left] = pd.to_datetime(text[left], format=pattern, errors="coerce").to_numpy()
    return days
