"""Time-of-use prices, bills, and the profit from moving load."""

import numbers
import re
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ilk.apps.meters.headings import clock_label
from ilk.apps.meters.shapes import Floats
from ilk.tables.times import time_of_day

Price = float | Mapping[str, float] | ArrayLike
SupplyPrice = Price | Callable[[Floats], ArrayLike]

_MINUTES = 1440


def slot_prices(price: Price, slots: int, name: str = "price") -> Floats:
    """The mean price in each slot, from one price, prices by hours, or prices through the day."""
    if isinstance(price, pd.Series) and all("-" in str(key) for key in price.index):
        price = {str(key): value for key, value in price.items()}
    if isinstance(price, Mapping):
        by_minute = _by_hours(price, name)
    else:
        values = np.atleast_1d(np.asarray(price))
        if values.dtype.kind not in "iuf" or values.ndim != 1 or _MINUTES % (values.size or 7):
            raise ValueError(
                f'{name} must be a number, a dict such as {{"07:00-20:00": 0.3, "other": 0.1}}, '
                "or a price for each equal part of the day, such as 24 or 48 of them"
            )
        by_minute = values.astype(np.float64).repeat(_MINUTES // values.size)
    if not np.isfinite(by_minute).all():
        raise ValueError(f"{name} must be finite")
    return np.asarray(by_minute.reshape(slots, -1).mean(axis=1))


def supply_prices(price: SupplyPrice, loads: Floats) -> Floats:
    """As `slot_prices`, or a function of all homes' energy in each slot."""
    given = price(loads.sum(axis=0)) if callable(price) else price
    return slot_prices(given, loads.shape[1], "supply_price")


def shift_load(loads: Floats, shares: Floats, source: str, target: str) -> Floats:
    """Move each row's share of its energy in the source hours evenly into the target hours."""
    leaving, arriving = _minutes(source, "source"), _minutes(target, "target")
    if (leaving & arriving).any():
        raise ValueError(f"source {source!r} and target {target!r} overlap")
    out, into = (hours.reshape(loads.shape[1], -1).mean(axis=1) for hours in (leaving, arriving))
    moved = loads * out * shares[:, None]
    return np.asarray(loads - moved + np.outer(moved.sum(axis=1), into / into.sum()))


def _by_hours(prices: Mapping[str, float], name: str) -> Floats:
    by_minute, priced = np.zeros(_MINUTES), np.zeros(_MINUTES, bool)
    for hours in sorted(prices, key=lambda key: key == "other"):
        if not isinstance(prices[hours], numbers.Real):
            raise ValueError(f"{name} for {hours!r} must be a number, but is {prices[hours]!r}")
        minutes = ~priced if hours == "other" else _minutes(hours, name)
        if (twice := priced & minutes).any():
            raise ValueError(f"{name} has two values for {clock_label(int(twice.argmax()))}")
        by_minute[minutes] = prices[hours]
        priced |= minutes
    if not priced.all():
        raise ValueError(
            f"{name} has no value for {clock_label(int(priced.argmin()))}; the key "
            '"other" covers the remaining hours'
        )
    return by_minute


def _minutes(hours: str, name: str) -> NDArray[np.bool_]:
    """The minutes of the day in ranges such as "22:00-06:00" or "7-9, 17-20"."""
    chosen = np.zeros(_MINUTES, bool)
    for span in str(hours).split(","):
        ends = [end.strip() for end in re.split(r"[-\u2013]", span)]
        seconds = [time_of_day(f"{end}:00" if end.isdecimal() else end) for end in ends]
        minutes = [int(each // 60) for each in seconds if each is not None]
        if not len(minutes) == len(ends) == 2 or minutes[0] == minutes[1]:
            raise ValueError(f'{name} must give hours such as "17:00-20:00", but has {hours!r}')
        start, stop = minutes
        chosen[np.arange(start, stop + _MINUTES * (stop < start)) % _MINUTES] = True
    return chosen
