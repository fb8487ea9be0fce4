"""Load profiles: finding them, and what can be asked of them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ilk.apps.meters import shapes, tariffs
from ilk.apps.meters.clustering import ProfileRule, find_profiles
from ilk.apps.meters.consensus import Labels
from ilk.apps.meters.readings import Readings, Source, read_readings
from ilk.apps.meters.shapes import DAY_SCALES, SCALES, Floats, group_sums
from ilk.core.arguments import RandomSource, one_of, real_number, seed_of, whole_number
from ilk.core.wording import counted, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}


def load_profiles(
    readings: Source | Readings,
    *,
    scale: str = "day",
    max_profiles: int | None = None,
    random_state: RandomSource = 0,
    n_jobs: int | None = None,
    **options: Any,
) -> LoadProfiles:
    """Find the typical load shapes among smart meters, without being told how many there are.

    Parameters
    ----------
    readings : path, DataFrame or Readings
        Such as a table with the columns meter, time and energy.
    scale : {"day", "weekday", "weekend", "month", "year"}
        What is clustered: each meter's mean day, mean weekday, mean day of the weekend, mean day
        in each month, or mean use in each month.
    max_profiles : int, optional
        A ceiling, met by joining the nearest profiles.
    random_state : int, RandomState, Generator or None
    n_jobs : int, optional
        The mixture's threads.
    **options
        Those of `read_readings`.
    """
    one_of("scale", scale, SCALES)
    most = None if max_profiles is None else whole_number("max_profiles", max_profiles, 1)
    seed = seed_of(random_state)
    readings = _as_readings(readings, options)
    months = shapes.common_months(readings)
    if scale == "year" and len(months) < 2:
        raise ValueError('scale="year" needs readings from at least two months')
    found = shapes.shapes_of(_curves(readings, scale, months))
    found = found[~np.isnan(found[:, 0])]
    if not len(found):
        raise ValueError(f"no meter has enough readings for scale={scale!r}")
    slots = 0 if scale == "year" else readings.rates.shape[1]
    return LoadProfiles(readings, scale, months, find_profiles(found, slots, most, seed, n_jobs))


@dataclass(frozen=True, eq=False, repr=False)
class LoadProfiles:
    """The result of `load_profiles`. Profile 0 is the largest, and -1 stands for none."""

    readings: Readings
    scale: str
    months: Labels  # of the year, from 0, that the scales "month" and "year" span
    rule: ProfileRule

    @property
    def n_profiles(self) -> int:
        """How many profiles there are."""
        return len(self.rule.offsets)

    @property
    def profiles(self) -> pd.DataFrame:
        """A row for each profile: the mean of its homes' shapes, in which 1 is the average load."""
        return pd.DataFrame(self._mean_by_profile(self._shapes), self._index, self._axis)

    @property
    def assignments(self) -> pd.Series[int]:
        """Each meter's profile, or -1 if it has too few usable readings."""
        return pd.Series(self._labels, self.readings.meter_index, name="profile", copy=True)

    @property
    def shapes(self) -> pd.DataFrame:
        """A row for each meter: its own shape."""
        return pd.DataFrame(self._shapes, self.readings.meter_index, self._axis, copy=True)

    @property
    def homes(self) -> pd.DataFrame:
        """Each meter's profile, days in use, daily energy, and the misfit of its shape.

        The misfit is the share of its energy that would have to move to match the profile.
        """
        misfit = np.abs(self._shapes - self.profiles.to_numpy()[self._labels]).mean(axis=1) / 2
        return self.assignments.to_frame().assign(
            days=np.bincount(self.readings.owners, minlength=len(self._labels)),
            daily_energy=self._mean_days(None).sum(axis=1),
            misfit=misfit,
        )

    @property
    def overview(self) -> pd.DataFrame:
        """Each profile's homes, their median daily energy and misfit, and its peak."""
        homes = self.homes.query("profile >= 0").groupby("profile")
        profiles = self.profiles
        peaks = [" ".join(np.atleast_1d(label)) for label in profiles.idxmax(axis=1)]
        columns = {
            "homes": homes.size(),
            "share": homes.size() / homes.size().sum(),
            "daily_energy": homes["daily_energy"].median(),
            "peak": peaks,
            "peak_to_mean": profiles.max(axis=1),
            "misfit": homes["misfit"].median(),
        }
        return pd.DataFrame(columns, self._index)

    def summary(self) -> str:
        """What was read, mended and left out, and the profiles that were found."""
        lines = list(self.readings.notes)
        if without := self.readings.meters[self._labels < 0].tolist():
            lines.append(
                f"No profile (-1) for {counted(len(without), 'meter')} with too few usable "
                f"readings: {listed(without)}."
            )
        percent = "{:.0%}".format
        table = self.overview.reset_index().to_string(
            index=False,
            formatters={"share": percent, "misfit": percent},
            float_format=lambda value: f"{value:,.0f}" if value >= 100 else f"{value:#.3g}",
        )
        return "\n".join([*lines, "", f"{self._title}:", table])

    def assign(self, readings: Source | Readings, **options: Any) -> pd.Series[int]:
        """The profiles of other homes, or of these at another time."""
        if not isinstance(readings, Readings):
            options = {"resolution": self.readings.minutes} | options
        other = _as_readings(readings, options)
        if other.minutes != self.readings.minutes:
            raise ValueError(f"these profiles need readings of resolution={self.readings.minutes}")
        labels = self.rule.apply(shapes.shapes_of(_curves(other, self.scale, self.months)))
        return pd.Series(labels, other.meter_index, name="profile")

    def history(self, period: str = "week") -> pd.DataFrame:
        """Each meter's profile in each "day", "week", "month", "quarter" or "year"."""
        one_of("period", period, _PERIODS if self.scale in DAY_SCALES else ["year"])
        readings = self.readings
        dates, date_of_row = np.unique(readings.dates, return_inverse=True)
        period_of_date, periods = pd.DatetimeIndex(dates).to_period(_PERIODS[period]).factorize()
        cells = readings.owners.astype(np.int64) * len(periods) + period_of_date[date_of_row]
        occupied, groups = np.unique(cells, return_inverse=True)
        loads = shapes.curves(readings, groups, len(occupied), self.scale, self.months)
        labels = np.full((len(readings.meters), len(periods)), -1)
        labels.flat[occupied] = self.rule.apply(shapes.shapes_of(loads))
        return pd.DataFrame(labels, readings.meter_index, pd.Index(periods, name=period))

    def shares(self, period: str = "week") -> pd.DataFrame:
        """A row for each period: the share of its homes that have each profile."""
        history = self.history(period)
        counts = pd.DataFrame({number: (history == number).sum() for number in self._index})
        counts = counts[counts.sum(axis=1) > 0].rename_axis(columns="profile")
        return counts.div(counts.sum(axis=1), axis=0)

    def changes(self, period: str = "week", *, lasting: int = 2) -> pd.DataFrame:
        """A row for each move of a meter between profiles that both last that many periods."""
        whole_number("lasting", lasting, 1)
        history = self.history(period)
        meters, periods = np.nonzero(history.to_numpy() >= 0)
        labels = history.to_numpy()[meters, periods]
        starts = np.flatnonzero(np.diff(meters * self.n_profiles + labels, prepend=-1))
        spells = starts[np.diff(starts, append=len(labels)) >= lasting]
        before, after = spells[:-1], spells[1:]
        moves = (meters[before] == meters[after]) & (labels[before] != labels[after])
        columns = {
            "meter": history.index[meters[after[moves]]],
            period: history.columns[periods[after[moves]]],
            "before": labels[before[moves]],
            "after": labels[after[moves]],
        }
        return pd.DataFrame(columns)

    def cost(self, price: tariffs.Price, *, days: str | None = None) -> pd.DataFrame:
        """What a day costs each profile's mean home, under a price such as {"7-20": 0.3, ...}.

        `days` is "day", "weekday" or "weekend". By default it follows the scale.
        """
        homes, loads = self._loads(days)
        bills = loads @ tariffs.slot_prices(price, loads.shape[1])
        energy = pd.Series(loads.sum(axis=1), self._index)
        count = pd.Series(homes, self._index)
        columns = {"energy": energy / count, "cost": bills / count, "mean_price": bills / energy}
        return pd.DataFrame({"homes": count} | columns)

    def profit(
        self,
        price: tariffs.Price,
        supply_price: tariffs.SupplyPrice,
        *,
        shift: float | Mapping[int, float] = 0.0,
        source: str | None = None,
        target: str | None = None,
        new_price: tariffs.Price | None = None,
        days: str | None = None,
    ) -> pd.DataFrame:
        """A day's bills less the cost of buying its power, for all the homes of each profile.

        The columns that start with "new" hold after a share `shift` of the energy in the `source`
        hours has moved to the `target` hours, and `new_price` has replaced `price`. `shift` may
        be a dict by profile. `supply_price` may be a function of the total energy in each slot.
        """
        homes, loads = self._loads(days)
        shares = self._shift_shares(shift)
        if shares.any() and (source is None or target is None):
            raise ValueError('a shift needs hours, such as source="17-20" and target="0-6"')
        moved = tariffs.shift_load(loads, shares, source, target) if source and target else loads
        table = pd.DataFrame({"homes": homes}, self._index)
        later = price if new_price is None else new_price
        for prefix, load, tariff in [("", loads, price), ("new_", moved, later)]:
            bills = load @ tariffs.slot_prices(tariff, load.shape[1], f"{prefix}price")
            supply = load @ tariffs.supply_prices(supply_price, load)
            table[[f"{prefix}{name}" for name in ("bills", "supply", "profit")]] = np.column_stack(
                [bills, supply, bills - supply]
            )
        return table.assign(gain=table["new_profit"] - table["profit"])

    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Draw each profile among its homes, and the shares over time. Needs the `plot` extra.

        With a path, the picture is written there. Without, it is a new pyplot figure.
        """
        from ilk.apps.meters.plot import plot_profiles

        return plot_profiles(self, self._title, path)

    def __repr__(self) -> str:
        return self.summary()

    @cached_property
    def _shapes(self) -> Floats:
        return shapes.shapes_of(_curves(self.readings, self.scale, self.months))

    @cached_property
    def _labels(self) -> Labels:
        return self.rule.apply(self._shapes)

    @property
    def _index(self) -> pd.RangeIndex:
        return pd.RangeIndex(self.n_profiles, name="profile")

    @property
    def _axis(self) -> pd.Index[Any]:
        return shapes.axis(self.readings, self.scale, self.months)

    @property
    def _title(self) -> str:
        homes = counted((self._labels >= 0).sum(), "home")
        return f"{counted(self.n_profiles, 'profile')} of {homes}, by {self.scale}"

    def _mean_by_profile(self, values: Floats) -> Floats:
        sums = group_sums(np.nan_to_num(values), self._labels, self.n_profiles)
        return sums / np.bincount(self._labels + 1, minlength=self.n_profiles + 1)[1:, None]

    def _mean_days(self, days: str | None) -> Floats:
        """Each meter's energy in each slot."""
        days = days or (self.scale if self.scale in DAY_SCALES else "day")
        rates = _curves(self.readings, one_of("days", days, DAY_SCALES), self.months)
        return rates * (self.readings.minutes / 60)

    def _loads(self, days: str | None) -> tuple[Labels, Floats]:
        """How many homes of each profile have such days, and their total energy in each slot."""
        energy = self._mean_days(days)
        labels = np.where(np.isnan(energy[:, 0]), -1, self._labels)
        homes = np.bincount(labels + 1, minlength=self.n_profiles + 1)[1:]
        return homes, group_sums(np.nan_to_num(energy), labels, self.n_profiles)

    def _shift_shares(self, shift: float | Mapping[int, float]) -> Floats:
        shares = np.zeros(self.n_profiles)
        by_profile = shift if isinstance(shift, Mapping) else dict.fromkeys(self._index, shift)
        for profile, share in by_profile.items():
            if profile not in self._index:
                raise ValueError(f"shift names profile {profile!r}, which does not exist")
            if not 0 <= real_number("shift", share) <= 1:
                raise ValueError(f"shift must be a share between 0 and 1, but is {share!r}")
            shares[profile] = share
        return shares

    def _check_state(self) -> None:
        one_of("scale", self.scale, SCALES)
        if self.rule.weights.shape != (len(self._axis), self.n_profiles):
            raise ValueError("the profiles do not match their readings")


def _as_readings(readings: Source | Readings, options: dict[str, Any]) -> Readings:
    if not isinstance(readings, Readings):
        return read_readings(readings, **options)
    if options:
        raise ValueError(f"{listed(list(options))} cannot change readings that have been read")
    return readings


def _curves(readings: Readings, scale: str, months: Labels) -> Floats:
    return shapes.curves(
        readings, readings.owners.astype(np.intp), len(readings.meters), scale, months
    )
