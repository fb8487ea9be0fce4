from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score as ari

import ilk
import mixture_reference as reference
from ilk.mixture import Draws, NormalInverseWishart, gibbs
from synthetic import blobs, fitted, with_gaps

TINY = np.array([[0.0, 0.2], [0.5, -0.3], [1.4, 1.1], [2.2, 2.0], [-1.0, 1.5]])
FULL = NormalInverseWishart(np.array([0.5, 0.5]), 0.4, 3.5, np.array([[1.0, 0.3], [0.3, 0.8]]))
DIAGONAL = NormalInverseWishart(np.array([0.5, 0.5]), 0.4, 2.5, np.array([1.0, 0.8]))


def distance(draws, exact):
    counts = Counter(map(tuple, draws.labels.tolist()))
    assert set(counts) <= set(exact)
    return sum(abs(counts[p] / len(draws.labels) - exact[p]) for p in exact) / 2


@pytest.mark.parametrize("split_merge", [False, True])
@pytest.mark.parametrize("concentration", [0.7, None])
@pytest.mark.parametrize("prior", [FULL, DIAGONAL], ids=["full", "diagonal"])
@pytest.mark.parametrize("gap", [False, True], ids=["complete", "missing"])
def test_draws_follow_the_enumerated_posterior(split_merge, concentration, prior, gap):
    X = TINY.copy()
    if gap:
        X[-1, 0] = np.nan
    draws = gibbs(X, prior, concentration, 100_000, split_merge=split_merge, random_state=0)
    # Independent draws would be about 0.008 away; a concentration 10% off is 0.03 away.
    assert distance(draws, reference.posterior(X, prior, concentration)) < 0.014


def test_the_comparison_would_notice_a_slightly_wrong_posterior():
    draws = gibbs(TINY, FULL, 0.7, 100_000, random_state=0)
    assert distance(draws, reference.posterior(TINY, FULL, 0.77)) > 0.02


@settings(max_examples=25, deadline=None, derandomize=True)
@given(d=st.integers(1, 9), n=st.integers(1, 12), diagonal=st.booleans(), seed=st.integers(0, 99))
def test_log_joint_matches_the_reference(d, n, diagonal, seed):
    random = np.random.default_rng(seed)
    X, root = random.normal(size=(n, d)) * 3, random.normal(size=(d, d))
    scale = root @ root.T + np.eye(d)
    prior = NormalInverseWishart(root[0], 0.3, d + 0.5, np.diag(scale) if diagonal else scale)
    draws = gibbs(X, prior, n_draws=3, burn_in=2, random_state=seed)
    for labels, alpha, found in zip(
        draws.labels, draws.concentration, draws.log_joint, strict=True
    ):
        assert found == pytest.approx(reference.log_joint(X, labels, prior, alpha), rel=1e-9)
    assert (draws.n_components == draws.labels.max(axis=1) + 1).all()


def test_a_row_far_out_keeps_the_sampler_exact():
    X = np.vstack([TINY[:4], [3e4, -2e4]])
    draws = gibbs(X, FULL, 0.7, 50_000, random_state=0)
    assert distance(draws, reference.posterior(X, FULL, 0.7)) < 0.014


def test_coclustering_is_the_share_of_draws_together():
    draws = gibbs(blobs(40, gap=3)[0], FULL, n_draws=37, random_state=0)
    expected = (draws.labels[:, :, None] == draws.labels[:, None, :]).mean(axis=0)
    np.testing.assert_allclose(draws.coclustering(), expected)
    np.testing.assert_allclose(draws.coclustering([3, 1]), expected[np.ix_([3, 1], [3, 1])])


def test_r_hat_tells_agreeing_chains_from_disagreeing_ones():
    def r_hat(trace):
        ones = np.ones(400, np.int32)
        return Draws(ones[:, None], ones, trace, trace, np.arange(400) // 100).r_hat

    noise = np.random.default_rng(0).normal(size=400)
    shifted = noise + 3 * (np.arange(400) >= 300)
    halves = shifted.reshape(8, 50)
    within = halves.var(axis=1, ddof=1).mean()
    expected = np.sqrt((within * 49 / 50 + halves.mean(axis=1).var(ddof=1)) / within)
    assert r_hat(shifted) == pytest.approx(expected)
    assert r_hat(noise) < 1.02 < 1.5 < expected
    assert r_hat(np.full(400, -5.0)) == 1


@pytest.mark.parametrize("covariance_type", ["full", "diag", "tied"])
def test_sample_posterior_finds_the_groups_of_a_rounded_table_with_gaps(covariance_type):
    y = np.arange(300) % 3
    X = (np.random.default_rng(0).normal(size=(300, 4)) + 9 * y[:, None]).round()
    X = with_gaps(X, 0.05)
    draws = fitted(X, covariance_type=covariance_type).sample_posterior(X, n_draws=200)
    assert draws.labels.shape == (200, 300)
    posterior = draws.n_components_posterior()
    assert max(posterior, key=posterior.get) == 3
    assert sum(posterior.values()) == pytest.approx(1)
    assert np.mean([ari(y, labels) for labels in draws.labels]) > 0.97
    assert draws.r_hat < 1.2


def test_draws_are_the_same_on_any_thread_count_and_can_be_saved(tmp_path):
    X = blobs(200)[0]
    one, three = (gibbs(X, FULL, n_draws=30, random_state=1, n_jobs=jobs) for jobs in (1, 3))
    ilk.save(three, tmp_path / "draws.ilk")
    np.testing.assert_array_equal(ilk.load(tmp_path / "draws.ilk").labels, one.labels)
    np.testing.assert_array_equal(three.log_joint, one.log_joint)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([0, 0], 0, 3, np.eye(2)), "kappa"),
        (([0, 0], 1, 1, np.eye(2)), "dof must be above 1"),
        (([0, 0], 1, 3, [[1, 2], [2, 1]]), "positive definite"),
        (([0, 0], 1, 3, [[1, 0.5], [0, 1]]), "symmetric"),
        (([0, 0], 1, 3, np.eye(3)), "shape"),
        (([0, np.nan], 1, 3, np.eye(2)), "finite"),
    ],
)
def test_a_bad_prior_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        NormalInverseWishart(*arguments)


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        (TINY[:, :1], {}, "1 columns, but the prior has 2"),
        (TINY + np.array([0, np.inf]), {}, "infinity in row 0, column 1"),
        (TINY, {"concentration": 0}, "concentration must be positive"),
        (TINY, {"n_draws": 0}, "n_draws"),
        (TINY, {"n_draws": 10**10}, "too many"),
        (TINY, {"concentration_prior": (1e300, 1e-300)}, "shape and rate"),
        (TINY, {"thin": 1.5}, "thin"),
        (TINY, {"concentration_prior": (1, -1)}, "shape and rate"),
    ],
)
def test_bad_sampler_input_is_refused(X, options, cause):
    with pytest.raises(ValueError, match=cause):
        gibbs(X, FULL, **options)
