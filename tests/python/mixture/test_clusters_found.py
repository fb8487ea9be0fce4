"""What fit finds at its defaults."""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_iris, load_wine, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score as ari

from synthetic import blobs, fitted


@pytest.mark.parametrize(
    ("n", "d", "k"), [(300, 1, 3), (30_000, 2, 25), (5000, 9, 12), (900, 40, 4)]
)
def test_separate_gaussians_are_found_with_their_parameters(n, d, k):
    X, y = blobs(n, d, k)
    model = fitted(X)
    assert (model.n_clusters_, model.n_components_) == (k, k)
    assert ari(y, model.labels_) == 1
    sizes = np.bincount(model.labels_)
    assert (np.diff(sizes) <= 0).all()
    np.testing.assert_allclose(model.weights_, sizes / n, atol=1e-4)
    for component, covariance in enumerate(model.covariances_):
        members = X[model.component_labels_ == component]
        np.testing.assert_allclose(model.means_[component], members.mean(axis=0), atol=0.05)
        np.testing.assert_allclose(covariance, np.cov(members.T), atol=0.25)


@pytest.mark.parametrize("d", [1, 2, 10, 30])
@pytest.mark.parametrize("n", [100, 1000, 20_000])
def test_one_gaussian_is_one_cluster(n, d):
    random = np.random.default_rng(n + d)
    assert fitted(random.normal(size=(n, d)) @ random.normal(size=(d, d))).n_clusters_ == 1


@pytest.mark.parametrize("shape", [(20, 300), (30, 1000)])
def test_noise_in_many_columns_is_one_cluster(shape):
    tables = (np.random.default_rng(seed).normal(size=shape) for seed in range(8))
    assert [fitted(X).n_clusters_ for X in tables] == [1] * 8


def test_two_gaussians_at_kl_divergence_4_5():
    y = np.arange(500) % 2
    accuracies = []
    for seed in range(100):
        X = np.random.default_rng(seed).normal(size=(500, 2)) + np.outer(y, [3, 0])
        model = fitted(X, random_state=seed)
        if model.n_clusters_ == 2:
            accuracies.append(max((model.labels_ == y).mean(), (model.labels_ != y).mean()))
    assert len(accuracies) >= 95
    assert np.mean(accuracies) > stats.norm.cdf(1.5) - 0.02


@pytest.mark.parametrize("distance", [9, 1e5])
def test_fifty_rows_among_a_million_are_found(distance):
    X, _ = blobs(1_000_000, 4, 6)
    random = np.random.default_rng(1)
    rare = random.choice(len(X), 50, replace=False)
    X[rare] = X[X[:, 0].argmax()] + [distance, 0, 0, 0] + random.normal(size=(50, 4)) * 0.7
    model = fitted(X)
    assert model.n_clusters_ == 7
    assert set(np.flatnonzero(model.labels_ == 6)) == set(rare)


@pytest.mark.parametrize("n", [300, 1000, 20_000])
def test_unrelated_yes_or_no_columns_split_nothing(n):
    X, y = blobs(n)
    flags = np.random.default_rng(0).random((n, 3)) < [0.5, 0.3, 0.1]
    assert ari(y, fitted(np.c_[X, flags]).labels_) == 1


@pytest.mark.parametrize(
    "noise",
    [
        lambda random, size: random.gamma(2, size=size) * 0.7,
        lambda random, size: random.uniform(-2, 2, size),
        lambda random, size: random.standard_t(5, size) * 0.7,
    ],
    ids=["skewed", "flat", "heavy-tailed"],
)
def test_components_are_joined_into_clusters(noise):
    y = np.arange(9000) % 3
    X = noise(np.random.default_rng(0), (9000, 2)) + np.array([[0, 0], [14, 0], [0, 14]])[y]
    model, unjoined = fitted(X), fitted(X, join=False)
    assert ari(y, model.labels_) > 0.99
    assert model.n_clusters_ < unjoined.n_clusters_ == unjoined.n_components_
    np.testing.assert_array_equal(model.component_clusters_[model.component_labels_], model.labels_)


@pytest.mark.parametrize(
    "table",
    [
        make_moons(1500, noise=0.06, random_state=1),
        make_circles(2000, noise=0.04, factor=0.5, random_state=1),
    ],
    ids=["moons", "circles"],
)
def test_curved_clusters(table):
    X, y = table
    assert ari(y, fitted(X).labels_) > 0.99


def test_one_rounded_column():
    X, y = load_iris(return_X_y=True)
    assert ari(y == 0, fitted(X[:, [2]]).labels_) == 1


@pytest.mark.parametrize("n", [200, 5000, 100_000])
@pytest.mark.parametrize("step", [0.1, 1])
def test_rounding_one_column_neither_splits_nor_fuses(n, step):
    y = np.arange(n) % 2
    values = np.random.default_rng(0).normal(size=(n, 1))
    assert fitted((values / step).round()).n_clusters_ == 1
    assert ari(y, fitted(((values + 6 * y[:, None]) / step).round()).labels_) > 0.95


def test_groups_that_differ_along_a_thin_direction():
    random = np.random.default_rng(0)
    y = np.arange(400) % 2
    X = 5 * random.normal(size=(400, 1)) + 0.2 * random.normal(size=(400, 5))
    assert ari(y, fitted(X + np.outer(y, [1, -1, 0, 1, -1])).labels_) == 1


def test_the_covariance_type_follows_the_data():
    random = np.random.default_rng(0)
    y = np.arange(3000) % 3
    shared = random.normal(size=(3000, 4)) @ random.normal(size=(4, 4)) + 20 * y[:, None]
    wide = random.normal(size=(60, 2000)) + random.normal(size=(3, 2000))[y[:60]]
    factors = random.normal(size=(450, 3)) @ random.normal(size=(3, 140)) * 0.7
    correlated = (
        factors + random.normal(size=(450, 140)) + 2 * random.normal(size=(3, 140))[y[:450]]
    )
    for (X, truth), expected in [
        (blobs(3000, 4), {"full"}),
        ((shared, y), {"tied"}),
        ((wide, y[:60]), {"diag"}),
        ((correlated, y[:450]), {"tied", "full"}),
    ]:
        model = fitted(X)
        assert model.covariance_type_ in expected
        assert ari(truth, model.labels_) == 1


@pytest.mark.parametrize(("n", "d", "strength"), [(3000, 200, 0.15), (400, 700, 0.4)])
def test_diagonal_slices_of_wide_correlated_clusters_are_joined(n, d, strength):
    random = np.random.default_rng(0)
    y = np.arange(n) % 4
    X = strength * random.normal(size=(n, 3)) @ random.normal(size=(3, d))
    model = fitted(X + random.normal(size=(n, d)) + random.normal(size=(4, d))[y])
    assert model.covariance_type_ == "diag"
    assert model.n_components_ > 4
    assert ari(y, model.labels_) == 1


def test_a_covariance_type_can_be_asked_for():
    X, y = blobs(900, 3)
    tied, diagonal = (fitted(X, covariance_type=name) for name in ("tied", "diag"))
    assert (tied.covariance_type_, diagonal.covariance_type_) == ("tied", "diag")
    assert (tied.covariances_ == tied.covariances_[0]).all()
    assert ((diagonal.covariances_ != 0) == np.eye(3, dtype=bool)).all()
    assert min(ari(y, tied.labels_), ari(y, diagonal.labels_)) > 0.95


def test_max_components_is_a_ceiling():
    assert fitted(blobs(3000, 2, 12)[0], max_components=5).n_components_ == 5


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_tables_that_scikit_learn_ships(load):
    X, y = load(return_X_y=True)
    assert np.median([ari(y, fitted(X, random_state=seed).labels_) for seed in range(5)]) > 0.88


@pytest.mark.skipif("ILK_DATA" not in os.environ, reason="ILK_DATA names no folder of data")
def test_mean_accuracy_on_the_fourteen_real_tables():
    uci = ["iris", "wine", "ecoli", "glass", "ionosphere", "yeast", "statlog", "vehicle"]
    names = [f"uci_{name}" for name in [*uci, "dermatology"]]
    names += [f"r_{name}" for name in ["banknote", "thyroid", "diabetes", "olive", "coffee"]]
    tables = [np.load(Path(os.environ["ILK_DATA"], "tables", f"{name}.npz")) for name in names]
    assert np.mean([ari(table["y"], fitted(table["X"]).labels_) for table in tables]) >= 0.63
