"""Faulty readings of a known daily pattern give that pattern back."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ilk.apps import meters

HOURLY = np.array([2, 1, 1, 2, 1, 3, 6, 9, 5, 3, 2, 4, 5, 3, 2, 3, 4, 7, 12, 10, 8, 6, 4, 3]) / 4


def home(minutes=30, start="2024-01-01", days=10, zone=None, meter="a"):
    end = pd.Timestamp(start) + pd.Timedelta(days=days)
    times = pd.date_range(start, end, freq=f"{minutes}min", tz=zone, inclusive="left")
    return pd.DataFrame(
        {"meter": meter, "time": times, "energy": HOURLY[times.hour] * minutes / 60}
    )


def check(frame, **options):
    """Every slot that has a value has the right one."""
    readings = meters.read_readings(frame, **options)
    expected = np.broadcast_to(HOURLY.repeat(60 // readings.minutes), readings.rates.shape)
    known = ~np.isnan(readings.rates)
    np.testing.assert_allclose(readings.rates[known], expected[known], rtol=1e-5)
    assert known.any(axis=0).sum() >= known.shape[1] - 1
    return readings


@pytest.mark.parametrize("minutes", [1, 5, 10, 15, 30, 60])
def test_intervals_with_gaps(minutes):
    assert check(home(minutes).sample(frac=0.7, random_state=0)).minutes == max(30, minutes)


def test_mixed_intervals_meet_at_the_longest():
    exchanged = [home(60, days=5, meter="x"), home(15, "2024-01-06", meter="x")]
    frame = pd.concat([home(minutes, meter=str(minutes)) for minutes in (1, 15, 30)] + exchanged)
    assert check(frame).minutes == 60
    assert check(frame, resolution=15).minutes == 15


def test_power_is_not_scaled_by_the_interval():
    frame = home(15)
    check(frame.assign(energy=4 * frame["energy"]).rename(columns={"energy": "Load (kW)"}))


def test_drifting_clocks():
    frame = home()
    jitter = np.random.default_rng(0).integers(-40, 40, len(frame))
    check(frame.assign(time=frame["time"] + pd.to_timedelta(jitter, "s")))


@pytest.mark.parametrize("start", ["2024-03-27", "2024-10-23"])
def test_daylight_saving(start):
    frame = home(start=start, zone="Europe/Zurich")
    times, zone = frame["time"], "Europe/Zurich"
    in_utc = times.dt.tz_convert("UTC")
    for column, options in [
        (times, {}),
        (times.astype(str), {}),
        (times.dt.tz_localize(None), {}),
        (times.dt.tz_localize(None), {"timezone": zone, "utc": False}),
        (in_utc, {"timezone": zone}),
        (in_utc.dt.strftime("%Y-%m-%dT%H:%MZ"), {"timezone": zone}),
        (in_utc.dt.tz_localize(None), {"timezone": zone, "utc": True}),
    ]:
        readings = check(frame.assign(time=column), **options)
        assert len(readings.rates) == 10
        assert np.isnan(readings.rates).sum() == (2 if "03" in start else 0)


def test_duplicates_count_once():
    frame = home()
    assert "480 repeated readings" in repr(check(pd.concat([frame, frame])))


def test_a_revised_export_is_averaged_with_the_first():
    frame = home()
    check(pd.concat([frame.assign(energy=frame["energy"] * factor) for factor in (0.98, 1.02)]))


def test_faults_are_left_out_and_counted():
    frame = home()
    frame.loc[[5, 100], "energy"] = [-3, -999]
    frame.loc[[30, 200, 201], "energy"] = [60, 99, 99]
    frame.loc[300:310, "energy"] = 999_999
    frame.loc[48:95, "energy"] = 0
    frame.loc[400, "energy"] = np.nan
    frame.loc[401, "time"] = pd.NaT
    frame.loc[402, "meter"] = None
    assert check(frame).notes[-1] == (
        "Left out: 1 blank reading; 2 readings with no meter or no time; 2 negative values; "
        "14 spikes; 1 day of zeros."
    )


def test_a_daily_peak_and_a_long_one_are_not_spikes():
    frame = home()
    frame.loc[4::48, "energy"] = 50
    frame.loc[110:113, "energy"] = 30
    assert not np.isnan(meters.read_readings(frame).rates).any()


def test_export_counts_as_no_use():
    frame = home()
    noon = frame["time"].dt.hour.between(11, 13)
    frame.loc[noon, "energy"] *= -1
    assert (meters.read_readings(frame).rates[:, 22:28] == 0).all()


def test_registers_become_interval_energy():
    frame = home()
    frame["energy"] = 5000 + frame["energy"].cumsum().shift(fill_value=0)
    frame.loc[300:, "energy"] -= 5000  # a new meter
    frame.loc[100, "energy"] = 0  # a misreading
    idle = frame.assign(meter="idle", energy=777.0)
    readings = check(pd.concat([frame.drop(range(200, 220)), idle, home(meter="plain")[:0]]))
    assert readings.owners.max() == 0
    check(pd.concat([frame, home(meter="plain")]))


def test_doubtful_registers_are_refused():
    frame = home()
    daily = frame.groupby(frame["time"].dt.date)["energy"].cumsum()
    ends = frame.assign(time=frame["time"] + pd.Timedelta("30min"), energy=daily)
    with pytest.raises(ValueError, match=r'fall at midnight.*quantity="register"'):
        meters.read_readings(ends)
    check(ends, quantity="register")
    net = frame["energy"].where(~frame["time"].dt.hour.between(9, 15), -0.3).cumsum()
    with pytest.raises(ValueError, match="runs both ways"):
        meters.read_readings(frame.assign(energy=net))


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 1000), st.floats(0.6, 1))
def test_shapes_match_a_pandas_script(seed, kept):
    frame = meters.simulate(4, 14, noise=0.1, random_state=seed)[0]
    frame = frame.sample(frac=kept, random_state=seed)
    slot = frame["time"].dt.strftime("%H:%M")
    means = frame.pivot_table("energy", "meter", slot, observed=True)
    expected = means.div(means.mean(axis=1), axis=0)
    np.testing.assert_allclose(meters.load_profiles(frame).shapes, expected, rtol=1e-5)
