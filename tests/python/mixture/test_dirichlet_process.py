"""The Dirichlet process and its prior draws, against closed forms and SciPy."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats
from sklearn.base import clone

import ilk
from ilk.mixture import DirichletProcess, chinese_restaurant, stick_breaking

DATA = np.random.default_rng(0).gamma(2, size=40)
GRID = np.linspace(-2, 8, 41)
BASE = stats.norm(1, 2)


def posterior(**options):
    return DirichletProcess(BASE, 5, random_state=0, **options).fit(DATA)


def measure_below(x):
    return 5 * BASE.cdf(x) + (DATA[:, None] <= x).sum(axis=0)


def test_sticks_are_beta_shares_of_what_is_left():
    weights = np.array([stick_breaking(3, 4, random_state=seed) for seed in range(2000)])
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    shares = weights[:, 2] / weights[:, 2:].sum(axis=1)
    assert stats.kstest(shares, stats.beta(1, 3).cdf).pvalue > 0.01
    for concentration in (0.001, 0.1, 1, 500):
        enough = stick_breaking(concentration, random_state=0)
        assert enough.sum() == pytest.approx(1)
        assert enough[-1] < 1e-8


def test_seatings_follow_ewens_formula():
    seatings = [tuple(chinese_restaurant(3, 2, random_state=seed)) for seed in range(3000)]
    chances = {(0, 0, 0): 2, (0, 0, 1): 2, (0, 1, 0): 2, (0, 1, 1): 2, (0, 1, 2): 4}
    counts = [seatings.count(seating) for seating in chances]
    assert stats.chisquare(counts, np.array([*chances.values()]) * 250).pvalue > 0.01
    tables = chinese_restaurant(100_000, 50, random_state=0).max() + 1
    assert tables == pytest.approx(50 * np.log(2001), abs=60)


def test_the_cdf_and_band_have_their_closed_forms():
    a = measure_below(GRID)
    assert posterior().concentration_ == 45
    np.testing.assert_allclose(posterior().cdf(GRID), a / 45)
    expected = stats.beta(a, 45 - a).interval(0.9)
    np.testing.assert_allclose(posterior().credible_band(GRID, 0.9), expected, atol=1e-9)
    assert posterior().cdf([-np.inf, np.inf]).tolist() == [0, 1]
    assert np.ndim(posterior().cdf(1.0)) == 0
    np.testing.assert_allclose(DirichletProcess(BASE).cdf(GRID), BASE.cdf(GRID))


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.floats(-3, 9), st.floats(-3, 9), st.sampled_from([0.01, 0.5, 0.95, 0.9999]))
def test_beta_intervals_are_scipys(log_a, log_b, level):
    a, b = 10**log_a, 10**log_b
    found = DirichletProcess({"a": a, "b": b}).probabilities(level).loc["a", ["lower", "upper"]]
    # By SciPy's CDF, because its quantiles are wrong at some of these, such as (1e3, 1e9).
    reference, tails = stats.beta(a, b), np.array([1 - level, 1 + level]) / 2
    slack = 2e-4 * reference.std() + 1e-15
    assert (reference.cdf(found - slack) <= tails).all()
    assert (reference.cdf(found + slack) >= tails).all()


def test_no_base_is_the_bayesian_bootstrap():
    process = DirichletProcess().fit([3, 1, 3, None, np.nan, 2])
    assert DirichletProcess(None, 0).fit(np.ma.masked_equal([1, -9], -9)).concentration_ == 1
    assert process.cdf([0, 1, 2.5, 3]).tolist() == [0, 0.25, 0.5, 1]
    assert np.array(process.credible_band([0, 3])).tolist() == [[0, 1], [0, 1]]


def test_draws_of_the_cdf_are_dirichlet():
    x = np.array([3.0, 1.0, 1.0])
    draws = posterior().sample_cdf(x, 3000)
    np.testing.assert_array_equal(draws[:, 1], draws[:, 2])
    between = -np.diff(measure_below(x))[0]
    assert (
        stats.kstest(draws[:, 0] - draws[:, 1], stats.beta(between, 45 - between).cdf).pvalue > 0.01
    )
    np.testing.assert_array_equal(posterior(n_jobs=3).sample_cdf(x, 3000), draws)


def test_a_weak_prior_draws_single_steps():
    draws = DirichletProcess(BASE, 1e-6).sample_cdf([1.0], 1000, random_state=0)
    assert set(draws.round(6).ravel()) == {0, 1}
    assert draws.mean() == pytest.approx(0.5, abs=0.05)


def test_whole_distributions_and_observations_are_drawn_from_the_posterior():
    below = [p[values <= 0.5].sum() for values, p in posterior().sample_distributions(1000)]
    a = measure_below(0.5)[0]
    assert stats.kstest(below, stats.beta(a, 45 - a).cdf).pvalue > 0.01
    sample = posterior().sample(50_000)
    np.testing.assert_allclose(
        (sample[:, None] <= GRID).mean(axis=0), posterior().cdf(GRID), atol=0.01
    )


def test_a_simultaneous_band_holds_whole_curves():
    draws = posterior().sample_cdf(GRID, 4000, random_state=1)

    def held(lower, upper):
        return ((lower <= draws) & (draws <= upper)).all(axis=1).mean()

    assert held(*posterior().credible_band(GRID, 0.9, simultaneous=True)) == pytest.approx(
        0.9, abs=0.02
    )
    assert held(*posterior().credible_band(GRID, 0.9)) < 0.5


def test_every_route_to_the_same_evidence_gives_the_same_posterior():
    first, second, third = (
        DirichletProcess(stats.norm(1, 2), 5).fit(part) for part in np.split(DATA, [9, 20])
    )
    routes = [
        DirichletProcess(first).fit(DATA[9:]),
        clone(DirichletProcess(first)).fit(DATA[9:, None]),
        DirichletProcess([first, second]).fit(DATA[20:]),
        DirichletProcess([first, second, third]),
        clone(first).partial_fit(DATA[:30]).partial_fit(DATA[30:]),
        clone(first).fit(np.r_[DATA, DATA, 99], sample_weight=[0.5] * 80 + [0]),
    ]
    for process in routes:
        np.testing.assert_allclose(process.credible_band(GRID), posterior().credible_band(GRID))
    assert first.concentration_ == 14


def test_a_neighbour_can_be_trusted_less():
    process = DirichletProcess(posterior(), concentration=3).fit([100.0])
    assert process.concentration_ == pytest.approx(4)
    np.testing.assert_allclose(process.cdf(GRID), 0.75 * posterior().cdf(GRID))


def test_evidence_can_fade_without_end():
    process = DirichletProcess(BASE)
    for day in range(60):
        process = DirichletProcess(process, 1e-9).fit([day])
    assert process.cdf([58.5, 59]).round(6).tolist() == [0, 1]


def test_categories_keep_their_type():
    assert DirichletProcess({True: 1, False: 1}).sample(3).dtype == bool
    assert DirichletProcess({1: 1, 6: 1}).probabilities().index.dtype == int
    assert len(DirichletProcess({2**60: 1, 2**60 + 1: 1}).probabilities()) == 2


def test_categories_update_as_beta_and_dirichlet():
    coin = DirichletProcess({"heads": 2, "tails": 2}).fit(["heads"]).probabilities()
    assert coin["parameter"].to_dict() == {"heads": 3, "tails": 2}
    np.testing.assert_allclose(coin.loc["heads"][1:], [0.6, *stats.beta(3, 2).interval(0.95)])
    here = DirichletProcess({"a": 1, "b": 1, "c": 1}).fit(list("aab"))
    there = DirichletProcess({"c": 1, "b": 1, "a": 1}).fit(list("ac"))
    both = DirichletProcess([here, there], random_state=0)
    assert both.probabilities()["parameter"].to_dict() == {"a": 4, "b": 2, "c": 2}
    assert (both.sample(4000) == "a").mean() == pytest.approx(0.5, abs=0.03)
    die = DirichletProcess(dict.fromkeys(range(1, 7), 1), concentration=12).fit([6, 6, 1])
    assert die.cdf(5) == pytest.approx(11 / 15)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DirichletProcess().cdf(0), "needs a base measure or an observation"),
        (lambda: DirichletProcess(None, 2).fit([1]), "there is no base"),
        (lambda: DirichletProcess(BASE, -1).fit([1]), "concentration must be positive"),
        (lambda: DirichletProcess("normal").fit([1]), "base must be a distribution"),
        (lambda: DirichletProcess({"a": 0}).fit(["a"]), "positive, finite weight"),
        (lambda: DirichletProcess({"a": 1}).fit(["b"]), "X holds 'b', but the categories are a"),
        (lambda: DirichletProcess({0: 1, 1: 1}).fit([2]), "X holds 2"),
        (lambda: DirichletProcess({"a": 1}).cdf(0), "have no CDF"),
        (lambda: DirichletProcess(BASE).fit(["a"]), "X must hold real numbers"),
        (lambda: DirichletProcess(BASE).fit([np.inf]), "must be finite"),
        (lambda: DirichletProcess(BASE).fit(np.ones((3, 2))), "one column"),
        (lambda: DirichletProcess(stats.norm(0, -1)).cdf(0), "one valid distribution"),
        (lambda: DirichletProcess(stats.norm([0, 1])).fit([0]), "one valid distribution"),
        (lambda: DirichletProcess(stats.gamma).fit([0]), "base lacks its parameters"),
        (lambda: posterior().credible_band(np.ones(10**6), simultaneous=True), "the limit is"),
        (lambda: posterior().credible_band(0, 95), "level must be between 0 and 1"),
        (lambda: posterior().sample_cdf(GRID, 10**9), "the limit is"),
        (lambda: stick_breaking(1e12), "the limit is"),
        (lambda: chinese_restaurant(5, 0), "concentration must be positive"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_chain_of_processes_can_be_saved_and_pickled(tmp_path):
    process = DirichletProcess([posterior(), stats.poisson(mu=3)]).fit([1.5])
    ilk.save(process, tmp_path / "process.ilk")
    for copy in (ilk.load(tmp_path / "process.ilk"), pickle.loads(pickle.dumps(process))):
        np.testing.assert_array_equal(copy.cdf(GRID), process.cdf(GRID))


def test_the_pictures_show_the_posterior():
    ax = posterior().plot(ax=Figure().add_subplot())
    x, y = ax.lines[-1].get_data()
    np.testing.assert_allclose(y, posterior().cdf(x))
    assert (
        DirichletProcess(stats.norm(0, 1000))
        .fit(DATA)
        .plot(ax=Figure().add_subplot())
        .get_xlim()[1]
        < 20
    )
    ax = DirichletProcess({"$a^$": 1, "b": 3}).plot(ax=Figure().add_subplot())
    ax.figure.draw_without_rendering()
    assert ax.lines[0].get_xdata().tolist() == [0.25, 0.75]
