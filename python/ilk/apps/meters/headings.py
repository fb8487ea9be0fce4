"""Labels for the intervals of a day, as they stand above columns or beside a date."""

import re

import numpy as np
from numpy.typing import NDArray

from ilk.tables.times import DAY, time_of_day

_INTERVALS_IN_A_DAY = (6, 8, 12, 24, 48, 96, 144, 288, 1440)


def clock_of_labels(labels: list[str]) -> NDArray[np.float64] | None:
    """Seconds since midnight, from times of day or from interval numbers that start at 0 or 1.

    A range or a number gives the interval's start. Numbers may run on for the extra hour of the
    day on which clocks go back; those intervals get NaN.
    """
    clocks = [_time_in(label) for label in labels]
    if None not in clocks:
        return np.array(clocks, np.float64)
    found = [re.fullmatch(r"(\D*)(\d{1,4})(\.0)?", label) for label in labels]
    matches = [match for match in found if match]
    if len(matches) < len(labels) or len({match[1] for match in matches}) != 1:
        return None
    numbers = np.array([int(match[2]) for match in matches])
    first, count = numbers.min(), len(set(numbers.tolist()))
    usual = next((n for n in _INTERVALS_IN_A_DAY if count in (n, n + n // 24)), None)
    if usual is None or first > 1 or numbers.max() != first + count - 1:
        return None
    return np.where(numbers - first < usual, (numbers - first) * (DAY / usual), np.nan)


def clock_label(minutes: int) -> str:
    """Such as "07:30"."""
    return f"{minutes // 60:02}:{minutes % 60:02}"


def _time_in(label: str) -> float | None:
    start = re.split(r" ?[-\u2013] ?", label)[0]
    joined = re.fullmatch(r"\D*(\d\d)[_:]?(\d\d)", start)  # 0030, or kwh_00_30
    if joined:
        return time_of_day(f"{joined[1]}:{joined[2]}")
    return time_of_day(start) if ":" in start else None
