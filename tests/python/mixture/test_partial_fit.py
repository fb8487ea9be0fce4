import pickle

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari

from ilk.mixture import InfiniteGaussianMixture
from synthetic import blobs, fitted, with_gaps


def streamed(X, batch, model=None, **options):
    model = model or InfiniteGaussianMixture(random_state=0, **options)
    for first in range(0, len(X), batch):
        model.partial_fit(X[first : first + batch])
    return model


@pytest.mark.parametrize("batch", [7, 500, 5000])
@pytest.mark.parametrize("by_cluster", [False, True])
def test_a_stream_ends_where_one_fit_does(batch, by_cluster):
    X, y = blobs(9000, 3, 6)
    order = np.argsort(y, kind="stable") if by_cluster else np.arange(len(y))
    model, whole = streamed(X[order], batch), fitted(X)
    assert ari(y, model.predict(X)) == 1
    assert model.n_components_ == 6
    np.testing.assert_allclose(model.weights_, whole.weights_, atol=1e-3)
    np.testing.assert_allclose(model.means_, whole.means_, atol=0.02)
    np.testing.assert_allclose(model.covariances_, whole.covariances_, atol=0.1)


@pytest.mark.parametrize("covariance_type", ["auto", "full", "diag", "tied"])
@pytest.mark.parametrize("batch", [1, 200])
def test_a_new_cluster_opens_after_fit(covariance_type, batch):
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 2)) + 10 * (np.arange(1000) % 2)[:, None]
    late = random.normal(size=(200, 2)) + np.array([10, 0])
    model = fitted(X, covariance_type=covariance_type)
    assert np.median(model.novelty(late)) > 0.99
    streamed(late, batch, model)
    assert model.n_clusters_ == 3
    assert (model.predict(late) == 2).all()
    assert (model.labels_ == 2).all()
    assert np.median(model.novelty(late)) < 0.01


def test_a_full_model_merges_its_closest_components_to_open_a_far_one():
    random = np.random.default_rng(0)
    X = random.normal(size=(900, 2)) + np.array([[0, 0], [6, 0], [0, 90]])[np.arange(900) % 3]
    model = fitted(X, max_components=3).partial_fit(random.normal(size=(200, 2)) + 90)
    assert model.predict([[0, 0], [6, 0], [0, 90], [90, 90]]).tolist() == [0, 0, 1, 2]


def test_touching_clusters_stay_apart_through_a_long_stream():
    y = np.arange(30_000) % 2
    X = np.random.default_rng(0).normal(size=(30_000, 2)) + np.outer(y, [3, 0])
    model = streamed(X, 100)
    assert model.n_clusters_ == 2
    assert ari(y, model.predict(X)) > 0.73


def test_memory_does_not_grow_with_the_stream():
    X, _ = blobs(60_000, 4, 5)
    model = streamed(X[:3000], 500)
    early = len(pickle.dumps(model))
    assert len(pickle.dumps(streamed(X[3000:], 500, model))) == early < X[:500].nbytes


@pytest.mark.parametrize("batch", [3, 1000])
@pytest.mark.parametrize("before", [0.0, np.nan])
def test_a_column_that_starts_to_vary(before, batch):
    X, y = blobs(6000, 2, 4)
    X = np.c_[X.round(), np.random.default_rng(0).normal(100, 5, 6000)]
    X[:3000, 2] = before
    model, whole = streamed(X[3000:], batch, fitted(X[:3000])), fitted(X)
    assert ari(y[3000:], model.predict(X[3000:])) == 1
    assert ari(whole.labels_, model.predict(X)) == 1
    np.testing.assert_allclose(model.weights_, whole.weights_, atol=2e-3)
    np.testing.assert_allclose(
        np.sort(model.means_, axis=0), np.sort(whole.means_, axis=0), atol=0.3
    )
    assert len(pickle.dumps(model)) < X[:1000].nbytes


@pytest.mark.parametrize("kind", ["uneven", "heavy-tailed", "all heavy", "repeats"])
def test_heavy_rows_in_a_stream_open_no_clusters(kind):
    X, y = blobs(12_000, 2, 4)
    random = np.random.default_rng(0)
    model = fitted(X[:3000])
    for rows in np.split(np.arange(3000, 12_000), 9):
        if kind == "repeats":
            model.partial_fit(np.repeat(X[rows[:20]], 50, axis=0))
            continue
        weights = {"uneven": random.integers(1, 100, 1000), "all heavy": 1000}
        model.partial_fit(X[rows], sample_weight=weights.get(kind, random.zipf(2.2, 1000)))
    assert model.n_clusters_ == 4
    assert ari(y, model.predict(X)) > 0.995


def test_changed_settings_apply_or_are_refused():
    X, _ = blobs(3000, 2, 6)
    model = fitted(X, covariance_type="full")
    assert model.set_params(max_components=4).partial_fit(X[:9]).n_components_ == 4
    assert model.set_params(covariance_type="tied").partial_fit(X[:9]).covariance_type_ == "tied"
    with pytest.raises(ValueError, match="cannot change between diagonal"):
        model.set_params(covariance_type="diag").partial_fit(X[:9])


def test_weights_and_gaps_in_a_stream():
    X, y = blobs(6000, 5, 2)
    X, weights = with_gaps(X, 0.05), 1.0 + 3 * y
    model = InfiniteGaussianMixture(random_state=0)
    for rows in np.split(np.arange(6000), 12):
        model.partial_fit(X[rows], sample_weight=weights[rows])
    assert ari(y, model.predict(X)) > 0.99
    assert model.weights_[0] == pytest.approx(weights @ y / weights.sum(), abs=0.005)


def test_a_refused_batch_loses_nothing():
    X, _ = blobs(3000)
    model = fitted(X)
    before = pickle.dumps(model)
    for batch, cause in [(X[:, :1], "features"), (np.r_[X, [[np.inf, 0]]], "infinity in row 3000")]:
        with pytest.raises(ValueError, match=cause):
            model.partial_fit(batch)
    assert pickle.dumps(model) == before
