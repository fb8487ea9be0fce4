"""Inputs that break other libraries."""

import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score as ari

from synthetic import blobs, fitted, with_gaps

TABLES = {"blobs": blobs()[0], "iris": load_iris().data, "wine": load_wine().data}


@pytest.fixture(params=TABLES)
def X(request):
    return TABLES[request.param].copy()


def assert_sound(model, X):
    scales = np.sqrt(np.diagonal(model.covariances_, axis1=1, axis2=2))
    correlations = model.covariances_ / scales[:, :, None] / scales[:, None, :]
    assert np.linalg.eigvalsh(correlations).min() > 0
    assert np.isfinite(model.score_samples(X)).all()
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert sorted(set(model.labels_)) == list(range(model.n_clusters_))


@pytest.mark.parametrize(("factor", "shift"), [(1e-4, 0), (1, 2.4e9), (1e100, 0), (1e-100, 0)])
def test_a_columns_units_do_not_matter(X, factor, shift):
    before = fitted(X)
    X[:, 0] = X[:, 0] * factor + shift
    after = fitted(X)
    np.testing.assert_array_equal(after.labels_, before.labels_)
    np.testing.assert_allclose(
        (after.means_[:, 0] - shift) / factor, before.means_[:, 0], atol=1e-3
    )


def test_float32_near_ten_thousand(X):
    np.testing.assert_array_equal(fitted((X + 1e4).astype(np.float32)).labels_, fitted(X).labels_)


@pytest.mark.parametrize("distance", [1e4, 1e9, 1e30, 1e300])
def test_one_far_outlier_leaves_the_other_labels(X, distance):
    labels = fitted(np.insert(X, 7, X[0] + distance, axis=0)).labels_
    np.testing.assert_array_equal(np.delete(labels, 7), fitted(X).labels_)
    assert (labels == labels[7]).sum() == 1


@pytest.mark.parametrize("n", [600, 20_000])
@pytest.mark.parametrize(("value", "share"), [(-9999, 0.015), (-999, 0.1), (-99, 0.2), (1e9, 0.3)])
def test_a_sentinel_does_not_blur_its_column(n, value, share):
    y = np.arange(n) % 4
    X = np.random.default_rng(0).normal(size=(n, 2)) + 10 * np.c_[y % 2, y // 2]
    first = int(share * n)
    X[:first, 0] = value
    assert ari(y[first:], fitted(X).labels_[first:]) == 1


@pytest.mark.parametrize("offset", [1e3, 1e7, 1e8])
def test_a_far_group_does_not_fuse_the_others(offset):
    X, y = blobs(5000, 2, 5)
    X[y == 4] += offset
    assert ari(y, fitted(X).labels_) == 1


def test_one_row_with_nearly_all_the_weight_hides_no_cluster():
    X, y = blobs(20_000, 2, 4)
    assert ari(y[1:], fitted(X, np.r_[1e8, np.ones(19_999)]).labels_[1:]) > 0.999


def test_a_constant_column_changes_nothing(X):
    wider = np.insert(X, 1, 4.2, axis=1)
    model = fitted(wider)
    np.testing.assert_array_equal(model.labels_, fitted(X).labels_)
    assert (model.means_[:, 1] == 4.2).all()
    assert_sound(model, wider)
    wider[0, 1] = 5
    assert model.novelty(wider[:1])[0] > 0.999


@pytest.mark.parametrize(
    "change",
    [lambda X: np.c_[X, X[:, 0], X.sum(axis=1)], lambda X: X.round().astype(int)],
    ids=["dependent columns", "integers"],
)
def test_degenerate_columns_keep_the_clusters(change):
    X, y = blobs()
    model = fitted(change(X))
    assert ari(y, model.labels_) == 1
    assert_sound(model, change(X))


@pytest.mark.parametrize(
    "X",
    [
        np.array([[3.0, 4.0]]),
        np.array([[0.0], [1.0]]),
        np.zeros((40, 3)),
        np.random.default_rng(0).normal(size=(3, 50)),
        np.random.default_rng(0).normal(size=(20, 300)),
        np.random.default_rng(0).poisson(3, size=(50_000, 2)),
    ],
    ids=["one row", "two rows", "all equal", "3 x 50", "20 x 300", "counts"],
)
def test_a_table_without_groups_is_one_cluster(X):
    model = fitted(X)
    assert model.n_clusters_ == 1
    assert_sound(model, X)


def test_repeating_the_table_does_not_split_it(X):
    np.testing.assert_array_equal(fitted(np.repeat(X, 6, axis=0)).labels_[::6], fitted(X).labels_)


def test_a_few_points_repeated_often_are_clusters():
    X = np.repeat([[0.0, 0], [5, 5], [9, 1]], [60, 50, 40], axis=0)
    np.testing.assert_array_equal(fitted(X).labels_, np.repeat([0, 1, 2], [60, 50, 40]))


def test_integer_weights_are_repeated_rows_and_zero_is_removal(X):
    weights = np.random.default_rng(0).integers(0, 5, len(X))
    weighted, repeated = fitted(X, weights), fitted(np.repeat(X, weights, axis=0))
    np.testing.assert_array_equal(np.repeat(weighted.labels_, weights), repeated.labels_)
    np.testing.assert_allclose(weighted.weights_, repeated.weights_)
    np.testing.assert_allclose(weighted.covariances_, repeated.covariances_)


def test_a_row_of_zero_weight_is_ignored_in_a_large_table():
    X, _ = blobs(30_000)
    weights = np.arange(len(X)) % 3 > 0
    X[~weights] *= 50
    np.testing.assert_allclose(fitted(X, weights).means_, fitted(X[weights]).means_)


@pytest.mark.parametrize("n", [100, 30_000])
@pytest.mark.parametrize("weights", [(1, 6), (100, 1), (1e-6, 3e-6), (2000, 5000)])
def test_heavy_rows_do_not_become_clusters_of_their_own(n, weights):
    X, y = blobs(n, k=2)
    weights = np.array(weights)[y]
    model = fitted(X, weights)
    assert ari(y, model.labels_) == 1
    np.testing.assert_allclose(
        model.weights_, np.bincount(model.labels_, weights) / weights.sum(), atol=1e-4
    )


def test_weights_alone_can_carry_the_groups():
    X = np.random.default_rng(0).uniform(-7, 7, (4000, 2))
    density = sum(np.exp(-((X - centre) ** 2).sum(axis=1) / 2) for centre in (-3, 3))
    model = fitted(X, density)
    assert model.n_clusters_ == 2
    assert sorted(model.predict([[3, 3], [-3, -3]])) == [0, 1]


@pytest.mark.parametrize("covariance_type", ["full", "tied"])
@pytest.mark.parametrize("n", [3000, 30_000])
def test_missing_cells_are_integrated_over_not_filled_in(n, covariance_type):
    random = np.random.default_rng(0)
    covariance = np.array([[1, 0.8, 0], [0.8, 1, 0], [0, 0, 1]])
    y = np.arange(n) % 2
    X = random.multivariate_normal([0, 0, 0], covariance, n) + 12 * y[:, None]
    # The second column is mostly missing where the first is high: its observed mean is 0.3 too low.
    X[(X[:, 0] - 12 * y > 0.5) & (random.random(n) < 0.8), 1] = np.nan
    model = fitted(X, covariance_type=covariance_type)
    assert model.n_components_ == 2
    assert ari(y, model.labels_) == 1
    np.testing.assert_allclose(np.sort(model.means_, axis=0), [[0] * 3, [12] * 3], atol=0.08)
    np.testing.assert_allclose(model.covariances_, [covariance] * 2, atol=0.12)


def test_empty_rows_and_columns():
    X, y = blobs(d=5)
    X = np.c_[np.full(len(X), np.nan), with_gaps(X, 0.1)]
    X[0] = np.nan
    model = fitted(X)
    assert ari(y[1:], model.labels_[1:]) > 0.97
    np.testing.assert_allclose(model.predict_proba(X[:1])[0], model.weights_, atol=1e-5)
    assert model.score_samples(X[:1])[0] == pytest.approx(0, abs=1e-5)
    for rows in (model.means_, model.sample(5)[0]):
        assert (np.isnan(rows) == [True] + [False] * 5).all()
