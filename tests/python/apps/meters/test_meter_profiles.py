"""The profiles that are found, and what can be asked of them."""

import itertools
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import ilk
from ilk.apps import meters
from ilk.apps.meters.consensus import consensus

READINGS, TRUTH = meters.simulate(60, 28, 3)
TARIFF = {"07:00-20:00": 0.3, "other": 0.1}


@pytest.fixture(scope="module")
def result():
    return meters.load_profiles(READINGS)


def scaled(frame, rows, factor):
    return frame.assign(energy=frame["energy"] * np.where(rows, factor, 1))


@pytest.mark.parametrize(
    ("homes", "profiles", "noise"),
    [(1, 1, 0.4), (20, 1, 0.4), (600, 1, 0.4), (20, 3, 0.4), (150, 6, 0.8), (2000, 5, 0.1)],
)
def test_planted_profiles_are_recovered(homes, profiles, noise):
    readings, truth = meters.simulate(homes, 14, profiles, noise=noise, random_state=homes)
    found = meters.load_profiles(readings, random_state=1)
    assert found.profiles.shape == (profiles, 48)
    assert adjusted_rand_score(truth, found.assignments) > 0.98


@pytest.mark.parametrize("shapes", [1, 3])
def test_exact_copies_in_any_size(shapes):
    days = 1 + np.eye(3).repeat(16, axis=1)[np.arange(30) % shapes]
    wide = pd.DataFrame(days.T * np.arange(1, 31), pd.date_range("2024", periods=48, freq="30min"))
    found = meters.load_profiles(wide)
    assert found.n_profiles == shapes
    np.testing.assert_allclose(found.profiles.to_numpy()[found.assignments], days * 0.75, rtol=1e-5)


@pytest.mark.parametrize(("homes", "peaks"), [(4, 2), (16, 8), (24, 8), (12, 1)])
def test_two_or_three_homes_make_a_profile(homes, peaks):
    truth = np.arange(homes) % peaks
    days = 0.4 + 2 * np.eye(8).repeat(6, axis=1)[truth]
    days *= np.random.default_rng(0).lognormal(0, 0.1, days.shape)
    wide = pd.DataFrame(days.T, pd.date_range("2024", periods=48, freq="30min"))
    assert adjusted_rand_score(truth, meters.load_profiles(wide).assignments) == 1


@pytest.mark.parametrize("homes", [30, 100, 300])
def test_noise_does_not_divide_flat_homes(homes):
    noise = np.random.default_rng(homes).lognormal(0, 0.5, (7 * 48, homes))
    wide = pd.DataFrame(noise, pd.date_range("2024", periods=len(noise), freq="30min"))
    assert meters.load_profiles(wide).n_profiles == 1


def test_units_and_row_order_change_nothing(result):
    other = scaled(READINGS, True, 1000).sample(frac=1, random_state=0)
    pd.testing.assert_series_equal(meters.load_profiles(other).assignments, result.assignments)


def test_homes_without_usable_readings_get_minus_one():
    frame = scaled(READINGS, READINGS["meter"] == "M00003", 0)
    frame = frame[(frame["meter"] != "M00005") | (frame["time"].dt.hour < 6)]
    found = meters.load_profiles(frame)
    assert found.assignments.index[found.assignments < 0].tolist() == ["M00003", "M00005"]
    assert found.overview["homes"].sum() == found.cost(1)["homes"].sum() == 58
    assert "No profile (-1) for 2 meters" in found.summary()


def test_a_ceiling_joins_whole_profiles(result):
    two = meters.load_profiles(result.readings, max_profiles=2).assignments
    assert sorted(two.value_counts()) == [20, 40]


def test_weekdays_and_weekends_have_profiles_of_their_own():
    weekends = meters.simulate(60, 28, 2, random_state=5)
    weekend = READINGS["time"].dt.day_of_week >= 5
    frame = READINGS.assign(energy=READINGS["energy"].mask(weekend, weekends[0]["energy"]))
    for scale, truth in [("weekday", TRUTH), ("weekend", weekends[1])]:
        assert adjusted_rand_score(truth, meters.load_profiles(frame, scale=scale).assignments) == 1


def test_months_and_years_see_the_seasons(tmp_path):
    frame = meters.simulate(30, 121, 1)[0]
    heated = frame["meter"].cat.codes % 2 == 0
    readings = meters.read_readings(scaled(frame, heated & (frame["time"].dt.month <= 2), 3))
    assert meters.load_profiles(readings).n_profiles == 1
    for scale, width in [("month", 4 * 48), ("year", 4)]:
        found = meters.load_profiles(readings, scale=scale)
        assert found.profiles.shape == (2, width)
        assert adjusted_rand_score(np.arange(30) % 2, found.assignments) == 1
        assert found.history("year").iloc[:, 0].tolist() == found.assignments.tolist()
        assert len(found.plot(tmp_path / "a.svg").axes) == 2
    with pytest.raises(ValueError, match="two months"):
        meters.load_profiles(READINGS, scale="year")


def test_a_home_that_changes_its_habits():
    mover, model = TRUTH.index[TRUTH == 0][0], TRUTH.index[TRUTH == 1][0]
    frame, late = READINGS.copy(), READINGS["time"] >= "2024-01-15"
    copied = frame.loc[late & (frame["meter"] == model), "energy"].to_numpy()
    frame.loc[late & (frame["meter"] == mover), "energy"] = copied
    found = meters.load_profiles(frame)
    old, new = found.assignments[TRUTH.index[TRUTH == 0][1]], found.assignments[model]
    assert found.history().loc[mover].tolist() == [old, old, new, new]
    assert found.changes().to_numpy().tolist() == [[mover, pd.Period("2024-01-15", "W"), old, new]]
    assert found.shares()[new].tolist() == pytest.approx([20 / 60, 20 / 60, 21 / 60, 21 / 60])


def test_new_homes_get_the_same_profiles(result):
    readings, truth = meters.simulate(30, 7, 3, random_state=9)
    number = result.assignments.groupby(TRUTH).first()
    assert result.assign(readings).tolist() == truth.map(number).tolist()
    pd.testing.assert_series_equal(result.assign(READINGS), result.assignments)


def by_profile(result, values):
    profile = READINGS["meter"].astype(str).map(result.assignments)
    return values.groupby(profile).sum().to_numpy() / 28


def test_cost_and_profit_match_the_readings(result):
    hour, energy = READINGS["time"].dt.hour, READINGS["energy"]
    bills = by_profile(result, energy * np.where(hour.between(7, 19), 0.3, 0.1))
    np.testing.assert_allclose(result.cost(TARIFF)["cost"] * 20, bills, rtol=1e-3)
    hourly = [0.1] * 7 + [0.3] * 13 + [0.1] * 4
    pd.testing.assert_frame_equal(result.cost(hourly), result.cost({"7-20": 0.3, "20-7": 0.1}))

    supply = {"17-20": 0.5, "other": 0.05}
    table = result.profit(TARIFF, supply, shift={0: 0.25}, source="17-20", target="23:00-05:00")
    bought = by_profile(result, energy * np.where(hour.between(17, 19), 0.5, 0.05))
    moved = by_profile(result, energy * hour.between(17, 19)) * [0.25, 0, 0]
    np.testing.assert_allclose(table["profit"], bills - bought, rtol=2e-3)
    np.testing.assert_allclose(table["gain"], moved * (0.45 - 0.2), rtol=2e-3)


def test_a_supply_price_that_rises_with_load_rewards_flattening(result):
    table = result.profit(0.2, lambda load: load / 200, shift=0.2, source="18-20", target="22-24")
    assert table["gain"].sum() > 0
    np.testing.assert_allclose(table["new_bills"], table["bills"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"price": {"7-20": 1}}, "no value for 00:00"),
        ({"price": {"7-20": 1, "19-7": 2}}, "two values for 19:00"),
        ({"price": {"peak": 1}}, "hours such as"),
        ({"price": [1] * 7}, "each equal part"),
        ({"price": np.nan}, "finite"),
        ({"shift": 0.1}, "needs hours"),
        ({"shift": 10}, "between 0 and 1"),
        ({"shift": {7: 0.1}}, "does not exist"),
        ({"shift": 0.1, "source": "1-5", "target": "4-6"}, "overlap"),
    ],
)
def test_bad_prices_and_shifts_are_refused(result, arguments, message):
    with pytest.raises(ValueError, match=message):
        result.profit(**{"price": 1, "supply_price": 1} | arguments)


def test_a_result_can_be_kept(result, tmp_path):
    ilk.save(result, tmp_path / "homes.ilk")
    for copy in (ilk.load(tmp_path / "homes.ilk"), pickle.loads(pickle.dumps(result))):
        assert copy.summary() == result.summary()
        pd.testing.assert_series_equal(copy.assign(READINGS), result.assignments)


def test_the_picture_shows_each_profile(result, tmp_path):
    figure = result.plot(tmp_path / "homes.png")
    assert (tmp_path / "homes.png").read_bytes().startswith(b"\x89PNG")
    drawn = [ax.lines[-1].get_ydata() for ax in figure.axes[:3]]
    np.testing.assert_allclose(drawn, result.profiles)
    with pytest.raises(ValueError, match="must end in"):
        result.plot(tmp_path / "homes.doc")
    assert os.listdir(tmp_path) == ["homes.png"]


def test_consensus_is_better_than_every_partition_and_ignores_tilings():
    random = np.random.default_rng(0)
    truth = np.arange(300) % 3
    noisy = [
        np.where(random.random(300) < 0.2, random.integers(0, 3, 300), truth) for _ in range(15)
    ]
    agreed = consensus(noisy)
    assert adjusted_rand_score(truth, agreed) > 0.97 > adjusted_rand_score(truth, noisy[0])
    # Tiles that agree on nothing within a group must never carry rows across groups.
    agreed = consensus([truth * 8 + random.integers(0, 8, 300) for _ in range(15)])
    assert all(len(set(truth[agreed == group])) == 1 for group in range(agreed.max() + 1))


@pytest.mark.skipif("ILK_DATA" not in os.environ, reason="needs the Swiss homes")
def test_the_swiss_homes_have_a_few_stable_profiles():
    wh = np.load(Path(os.environ["ILK_DATA"], "meters", "swiss_households_30min.npz"))["wh"]
    times = pd.date_range("2018-10-29", periods=49 * 48, freq="30min")
    readings = meters.read_readings(pd.DataFrame(wh.reshape(537, -1).T, times))
    runs = [meters.load_profiles(readings, random_state=seed) for seed in range(4)]
    assert all(3 <= run.n_profiles <= 15 for run in runs)
    for one, other in itertools.combinations(runs, 2):
        assert adjusted_rand_score(one.assignments, other.assignments) >= 0.8


@pytest.mark.skipif("ILK_DATA" not in os.environ, reason="needs the Swiss homes")
def test_a_week_of_a_hundred_swiss_homes_has_several_profiles():
    wh = np.load(Path(os.environ["ILK_DATA"], "meters", "swiss_households_30min.npz"))["wh"]
    times = pd.date_range("2018-10-29", periods=7 * 48, freq="30min")
    found = meters.load_profiles(pd.DataFrame(wh[:100, :7].reshape(100, -1).T, times))
    assert 3 <= found.n_profiles <= 15
