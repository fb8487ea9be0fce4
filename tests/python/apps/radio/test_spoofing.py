import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from ilk.apps import radio
from ilk.apps.radio.screening import _cut_gains
from ilk.apps.radio.shapes import clumping
from ilk.apps.radio.valleys import Line, valley_evidence

NOISES = {
    "gaussian": lambda random, shape: random.normal(size=shape),
    "heavy": lambda random, shape: random.standard_t(3, shape),
    "flat": lambda random, shape: random.uniform(-2, 2, shape),
    "skewed": lambda random, shape: random.exponential(size=shape),
    "rounded": lambda random, shape: random.normal(0, 0.7, shape).round(),
    "outliers": lambda random, shape: (
        random.normal(size=shape) * np.where(random.random((shape[0], 1)) < 0.03, 30, 1)
    ),
}


def network(seed=0, width=3, rows=80, noise="gaussian"):
    """Six devices: two under "a", one under "x", "y" and "z", and three honest ones."""
    random = np.random.default_rng(seed)
    truth = np.repeat(np.arange(6), rows)
    features = NOISES[noise](random, (len(truth), width)) + 15 * truth[:, None]
    addresses = np.array(list("aabcdx"))[truth]
    addresses[truth == 5] = np.resize(list("xyz"), rows)
    return features, addresses, random.uniform(0, 100, len(truth)), truth


def attacks(*arguments):
    found = radio.detect_spoofing(*arguments)
    return found.masquerade, found.sybil


BOTH = ({"a"}, {"x", "y", "z"})
NONE = (set(), set())


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("width", "rows"), [(1, 300), (3, 30), (10, 100)])
def test_attacks_are_named_and_honest_networks_are_not(noise, width, rows):
    features, addresses, times, truth = network(1, width, rows, noise)
    for clock in (None, times):
        found = radio.detect_spoofing(features, addresses, clock)
        assert (found.masquerade, found.sybil) == BOTH
        assert (found.n_devices, found.n_attackers) == (6, 2)
        assert adjusted_rand_score(truth, found.devices) > 0.95
    assert attacks(features, truth) == NONE


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 999), st.integers(-100, 100), st.booleans())
def test_order_and_units_decide_nothing(seed, power, timed):
    features, addresses, times, _ = network()
    times = times.round(-1)
    order = np.random.default_rng(seed).permutation(len(features))
    found = radio.detect_spoofing(features, addresses, times if timed else None)
    shuffled = radio.detect_spoofing(
        features[order], addresses[order], times[order] if timed else None
    )
    assert np.array_equal(found.devices[order], shuffled.devices)
    assert found.summary().equals(shuffled.summary())
    assert attacks((features + 1e6) * [10.0**power, 1, -1], addresses) == BOTH


def test_inputs_of_every_kind_give_plain_addresses():
    features, addresses, times, _ = network()
    dates = pd.Timestamp("2026-03-29", tz="Europe/Zurich") + pd.to_timedelta(times.round(), "min")
    for clock in (dates, dates.to_pydatetime(), list(dates.astype(str)), dates.asi8, dates.time):
        assert attacks(features.tolist(), list(addresses), clock) == BOTH
    frame = pd.DataFrame(features, index=np.arange(len(features))[::-1]).convert_dtypes()
    masquerade, _ = attacks(frame, pd.Series(addresses, dtype="category"))
    assert [type(address) for address in masquerade] == [str]
    masquerade, sybil = attacks(features[:, 0], np.array(list(map(ord, addresses)), np.uint8))
    assert (masquerade, sybil) == ({97}, {120, 121, 122})
    assert {type(address) for address in masquerade | sybil} == {int}


def two_places(is_away, seed=0):
    random = np.random.default_rng(seed)
    features = random.standard_t(4, (len(is_away), 2)) + 10 * is_away[:, None]
    return radio.detect_spoofing(features, ["a"] * len(is_away), np.arange(len(is_away)))


@pytest.mark.parametrize("stays", [2, 3, 5])
def test_a_device_that_moves_or_comes_back_is_no_attack(stays):
    found = two_places(np.arange(1000) * stays // 1000 % 2)
    assert (found.masquerade, found.moved, found.n_devices) == (set(), {"a"}, 1)


@pytest.mark.parametrize(
    "is_away",
    [
        np.arange(400) % 2,
        np.arange(400) // 40 % 2,
        (np.arange(1000) > 900) & (np.arange(1000) % 3 == 0),
    ],
    ids=["in turn", "in bursts", "briefly"],
)
def test_devices_that_alternate_are_an_attack(is_away):
    assert two_places(is_away).masquerade == {"a"}


def test_slow_drift_to_and_fro_is_no_attack():
    assert not two_places(0.6 * np.sin(np.linspace(0, 40, 1500))).masquerade


def test_a_drifting_device_that_changes_its_address_is_followed():
    random = np.random.default_rng(0)
    features = random.normal(size=(400, 3)) + np.linspace(0, 6, 400)[:, None]
    addresses, times = np.arange(400) // 200, np.arange(400)
    assert attacks(features, addresses, times) == (set(), {0, 1})
    assert attacks(features + addresses[:, None] * [3, -3, 0], addresses, times) == NONE


def test_without_times_places_are_learned_from_the_network():
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(5), 240)
    places = np.repeat(random.normal(0, 12, (40, 4)), 30, axis=0)
    features = random.normal(size=(1200, 4)) + places + 150 * truth[:, None]
    assert attacks(features, truth) == NONE
    assert attacks(features, np.maximum(truth, 1)) == ({1}, set())


def test_an_attacker_with_an_address_of_its_own_is_counted_once():
    features, _, times, truth = network(rows=120)
    for first_stolen, owner_until in ((0, 100), (60, 60)):  # side by side, and a takeover
        stolen = (truth == 1) & (times > first_stolen) & (np.arange(len(truth)) % 2 == 0)
        heard = (truth != 0) | (times < owner_until)
        addresses = np.where(stolen, 0, truth)
        found = radio.detect_spoofing(features[heard], addresses[heard], times[heard])
        assert (found.masquerade, found.sybil) == ({0}, {0, 1})
        assert (found.n_devices, found.n_attackers) == (6, 1)


def test_several_attackers_and_a_rare_one_are_counted():
    features, _, _, truth = network(rows=1000)
    heard = (truth != 1) | (np.arange(len(truth)) % 50 == 0)
    found = radio.detect_spoofing(features[heard], np.where(truth < 3, 0, truth)[heard])
    assert (found.masquerade, found.n_attackers) == ({0}, 2)


def test_lookalikes_are_not_a_sybil():
    random = np.random.default_rng(0)
    addresses = np.arange(600) % 2
    noise = random.normal(size=(600, 3))
    assert attacks(noise, addresses) == (set(), {0, 1})
    assert attacks(noise + 0.5 * addresses[:, None], addresses) == NONE
    assert attacks(noise * (1 + addresses[:, None]), addresses) == NONE


def test_agreement_in_a_crowd_is_put_down_to_chance():
    random = np.random.default_rng(0)
    addresses = np.repeat(np.arange(60), 20)
    found = radio.detect_spoofing(
        random.uniform(0, 50, 60)[addresses] + random.normal(size=1200), addresses
    )
    assert not found.sybil
    assert len(found.lookalikes) > 20


def test_copies_gaps_and_constant_columns_are_harmless():
    features, addresses, _, _ = network(rows=40)
    features = np.tile(np.column_stack([features, np.ones(240), np.full(240, np.nan)]), (6, 1))
    features[3, 0], features[5, 1] = np.nan, 1e300
    found = radio.detect_spoofing(features, [*np.tile(addresses, 6)[:-1], "rare"])
    assert (found.masquerade, found.sybil) == BOTH
    assert np.flatnonzero(found.devices < 0).tolist() == [3]
    for phrase in ("missing features: 1 row", "feature 3, feature 4", "distinct rows: rare"):
        assert phrase in found.report()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], []), "features is empty"),
        (([[1, 2], [3]], "ab"), "differ in length"),
        (([1, 2], ["a"]), "addresses has 1 value, but features has 2 rows"),
        (([1, 2], "ab"), "addresses must be a sequence"),
        (([1, 2], ["a", None]), "row 1 of addresses is missing"),
        (([1, np.inf], [1, 2]), "row 1, column .* is not a finite number"),
        (([1, "x"], [1, 2]), 'row 1, column .*"x"'),
        (([1j, 2j], [1, 2]), "extract_features"),
        (([np.nan, np.nan], [1, 2]), "every row"),
        (([1, 1], [1, 2]), "no column of features varies"),
        (([1, 2], [1, 2], [0, np.inf]), "row 1 of times"),
        (([1, 2], [1, 2], ["2026-01-30 10:00", "soon"]), 'row 1 of times: "soon"'),
        ((np.arange(10_001), np.arange(10_001)), "the limit is 10,000"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        radio.detect_spoofing(*arguments)


def test_the_block_list_is_kept_across_calls(tmp_path):
    features, addresses, _, truth = network()
    path = tmp_path / "blocked.json"
    radio.detect_spoofing(features, addresses, block_list=path)
    radio.detect_spoofing(features, np.maximum(truth, 1), block_list=path)
    blocked = radio.BlockList.load(path)
    assert list(blocked) == [1, "a", "x", "y", "z"]
    assert (blocked.reasons(1), blocked.reasons("x")) == ({"masquerade"}, {"sybil"})
    blocked.remove("a")
    found = radio.detect_spoofing(features, truth, block_list=blocked)
    assert found.block_list is blocked
    assert "Blocked earlier, and heard again: 1." in found.report()
    assert not radio.detect_spoofing(features, truth).block_list


@pytest.mark.parametrize("text", ["", "[]", '{"kind": "other", "format": 1}', "a,b\n1,2"])
def test_a_file_that_is_no_block_list_is_left_alone(tmp_path, text):
    (path := tmp_path / "notes.json").write_text(text)
    with pytest.raises(ValueError, match=r"notes\.json is not a block list"):
        radio.detect_spoofing(*network()[:2], block_list=path)
    assert path.read_text() == text


def test_an_empty_valley_has_the_binomial_likelihood_ratio():
    # Windows of width 0.1 hold 10 rows each, and the widest valley between them is 0.9.
    places = np.repeat([0.0, 1.0], 10)
    assert valley_evidence(places, Line(np.ones(1), 0, (0.1, 0.1))) == pytest.approx(
        10 * np.log(10)
    )
    assert valley_evidence(np.linspace(-1, 2, 3000), Line(np.ones(1), 0, (0.1, 0.1))) < 0.05


def test_the_neighbour_statistic_is_standard_under_shuffling():
    random = np.random.default_rng(0)
    points = random.exponential(size=(40, 3))
    scores = [clumping(points, random.permutation(40) < 12) for _ in range(2000)]
    assert (np.mean(scores), np.std(scores)) == pytest.approx((0, 1), abs=0.06)


@pytest.mark.skipif("ILK_DATA" not in os.environ, reason="needs ILK_DATA")
def test_real_devices_that_only_move():
    data = np.load(Path(os.environ["ILK_DATA"], "radio", "rf_wifi_locations.npz"))
    times = np.arange(2000) % 500
    assert attacks(data["X"], data["y"], times) == NONE
    assert attacks(data["X"], np.where(data["y"] == 3, 1, data["y"]), times) == ({1}, set())


def plain_network(seed, shares, rows, width, gap):
    """Six Gaussian addresses, of which the first has devices `gap` apart in a row."""
    random = np.random.default_rng(seed)
    addresses = np.repeat(np.arange(6), rows)
    features = random.normal(size=(6 * rows, width)) - 20 * addresses[:, None]
    features[:rows, 0] += gap * np.repeat(range(len(shares)), np.multiply(shares, rows).astype(int))
    return features, addresses, random.uniform(size=6 * rows)


@pytest.mark.parametrize(
    ("shares", "rows", "width", "gap"),
    [
        ([0.9, 0.1], 30, 3, 10),
        ([0.9, 0.1], 50, 4, 8),
        ([0.6, 0.4], 15, 6, 8),
        ([0.3, 0.4, 0.3], 200, 1, 8),  # these have nearly a Gaussian's moments
        ([0.1, 0.8, 0.1], 100, 2, 7),
    ],
)
def test_attackers_with_few_rows_or_in_a_row_are_named(shares, rows, width, gap):
    networks = [plain_network(seed, shares, rows, width, gap) for seed in range(20)]
    assert sum(attacks(*each) == ({0}, set()) for each in networks) >= 19
    assert not any(any(attacks(*plain_network(s, [1], rows, width, gap))) for s in range(20))


def test_a_few_rows_in_a_skewed_tail_are_no_device():
    random = np.random.default_rng(0)
    addresses = np.repeat(np.arange(30), 60)
    turn = np.linalg.qr(random.normal(size=(6, 6)))[0]
    features = random.exponential(size=(1800, 6)) @ turn + 20 * addresses[:, None]
    assert attacks(features, addresses) == NONE


def test_a_device_that_moves_next_to_another_is_no_attack():
    random = np.random.default_rng(0)
    addresses, times = np.repeat(np.arange(8), 60), random.uniform(size=480)
    features = random.normal(size=480) + 8 * addresses + 24 * ((addresses == 1) & (times > 0.5))
    found = radio.detect_spoofing(features, addresses, times)
    assert (found.masquerade, found.sybil, found.moved) == (set(), set(), {1})


def test_a_fingerprint_may_wander_between_addresses_that_are_not_heard_together():
    random = np.random.default_rng(0)
    addresses = np.repeat(np.arange(6), 300)
    features = random.standard_t(4, (1800, 4)) + 20 * np.maximum(addresses, 1)[:, None]
    features[:300, 0] += 1
    assert attacks(features, addresses) == (set(), {0, 1})
    assert attacks(features, addresses, random.uniform(size=1800)) == NONE


def test_the_gain_of_a_cut_is_its_likelihood_ratio():
    values = np.sort(np.random.default_rng(0).normal(size=20))
    expected = []
    for cut in range(3, 18):
        within = (cut * values[:cut].var() + (20 - cut) * values[cut:].var()) / 20
        expected.append(10 * np.log(values.var() / within) - 20 * stats.entropy([cut, 20 - cut]))
    assert _cut_gains(values[None], 3)[0] == pytest.approx(expected, abs=1e-6)
