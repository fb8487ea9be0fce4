"""Mean shift against a plain version and scikit-learn's, and its default bandwidth."""

import numpy as np
import pytest
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from ilk.mixture import MeanShift
from synthetic import blobs

GRID = [(8 * i, 8 * j) for i in range(5) for j in range(3)]
KERNELS = ["flat", "gaussian"]


def climb(starts, X, bandwidth, kernel):
    for _ in range(300):
        squares = ((starts[:, None] - X) ** 2).sum(axis=2) / bandwidth**2
        weights = squares <= 1 if kernel == "flat" else np.exp(-squares / 2)
        starts = weights @ X / weights.sum(axis=1, keepdims=True)
    return starts


def nearest(points, centres):
    distances = np.linalg.norm(points[:, None] - centres, axis=2)
    return distances.argmin(axis=1), distances.min(axis=1)


@parametrize_with_checks([MeanShift(), MeanShift(1.0, kernel="gaussian")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("kernel", "bandwidth"), [("flat", 2.2), ("gaussian", 1.0)])
@pytest.mark.parametrize("d", [1, 2, 4])
def test_rows_end_where_a_plain_climb_takes_them(kernel, bandwidth, d):
    X, _ = blobs(200, d, 4, seed=d, gap=4)
    model = MeanShift(bandwidth, kernel=kernel).fit(X)
    ends = climb(X, X, bandwidth, kernel)
    assert (nearest(ends, model.cluster_centers_)[0] == model.labels_).mean() >= 0.98
    assert nearest(model.cluster_centers_, ends)[1].max() < 0.05 * bandwidth
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()


def test_the_centres_are_scikit_learns():
    X, y = blobs(300, 2, 6, gap=5)
    ours, theirs = MeanShift(2.0).fit(X), cluster.MeanShift(bandwidth=2.0).fit(X)
    assert ours.n_clusters_ == len(theirs.cluster_centers_)
    assert nearest(theirs.cluster_centers_, ours.cluster_centers_)[1].max() < 0.1
    assert adjusted_rand_score(y, ours.labels_) >= adjusted_rand_score(y, theirs.labels_)


@pytest.mark.parametrize(("kernel", "bandwidth"), [("flat", 2.0), ("gaussian", 1.0)])
def test_predict_follows_the_basin_and_not_the_nearest_centre(kernel, bandwidth):
    random = np.random.default_rng(0)
    X = np.r_[random.normal(0, 3, 20_000), random.normal(12, 0.2, 2000)][:, None]
    model = MeanShift(bandwidth, kernel=kernel).fit(X)
    assert nearest(np.array([[7.0]]), model.cluster_centers_[:2])[0] == 1
    assert model.predict([[7.0], [11.5], [0.0]]).tolist() == [0, 1, 0]


def test_a_row_out_of_reach_takes_the_nearest_datas_cluster():
    X = np.r_[np.zeros(5), np.full(3, 10.0)][:, None]
    for kernel in KERNELS:
        assert MeanShift(1.0, kernel=kernel).fit(X).predict([[-1e9], [1e9]]).tolist() == [0, 1]


def tied_cases():
    random = np.random.default_rng(1)
    X, y = blobs(2000, 2, 4, gap=9)
    three = random.integers(3, size=600)
    spots = np.array([[0, 0], [10, 10], [21, 0.0]])[three]
    grid, cells = make_blobs(3000, centers=GRID, random_state=1)
    X30, y30 = blobs(30, 2, 2, gap=20)
    bell = random.normal(40, 12, (3000, 1))
    return {
        "rounded": (X.round(), y),
        "each row five times": (X[:300].repeat(5, axis=0), y[:300].repeat(5)),
        "three values": (spots, three),
        "two values": (three[:, None] % 2, three % 2),
        "blocks of integers": (spots + random.integers(-1, 2, (600, 2)), three),
        "a spike and two blobs": (
            spots + random.normal(size=(600, 2)) * (three > 0)[:, None],
            three,
        ),
        "one column coarsely rounded": (np.c_[(grid[:, 0] / 2).round() * 2, grid[:, 1]], cells),
        "both coarsely rounded": ((grid / 2).round() * 2, cells),
        "30 rows, three times": (X30.repeat(3, axis=0), y30.repeat(3)),
        "a bell, half of it rounded": (np.r_[bell[::2].round(), bell[1::2]], np.zeros(3000)),
        "a bell, rounded two ways": (np.r_[bell[::2].round(), bell[1::2].round(1)], np.zeros(3000)),
        "counts": (random.poisson(3, (500, 1)), np.zeros(500)),
        "one value": (np.ones((50, 3)), np.zeros(50)),
    }


CASES = tied_cases() | {
    "15 blobs": blobs(3000, 2, 15, seed=11, gap=7),
    "100 blobs": blobs(20_000, 2, 100, seed=11, gap=8),
    "20 columns": blobs(500, 20, 5, seed=11, gap=12),
    "crowded in 5 columns": blobs(30_000, 5, 6, seed=11, gap=8),
    "15 blobs in a line": make_blobs(1500, centers=8 * np.arange(15)[:, None], random_state=10),
    "15 tight blobs of 4 rows": make_blobs(60, centers=GRID, cluster_std=0.1, random_state=0),
    "30 rows": blobs(30, 2, 2, seed=11),
    "one bell": (np.random.default_rng(11).normal(size=(2000, 2)), np.zeros(2000)),
    "one bell on a line": (np.random.default_rng(11).normal(size=(2000, 1)), np.zeros(2000)),
}


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", CASES)
def test_the_default_bandwidth_finds_the_groups(name, kernel):
    X, y = CASES[name]
    model = MeanShift(kernel=kernel).fit(X)
    assert model.n_clusters_ == len(set(y))
    assert adjusted_rand_score(y, model.labels_) > 0.98


def test_heavy_rows_are_not_clusters():
    X, y = make_blobs(1500, centers=GRID, random_state=0)
    random = np.random.default_rng(0)
    for weights in (random.choice([1, 20], 1500), np.where(y == 0, 100, 1), np.r_[1e5, [1] * 1499]):
        assert MeanShift().fit(X, sample_weight=weights).n_clusters_ == 15


def test_units_and_a_far_outlier_change_nothing():
    X, _ = blobs(1000, 2, 5)
    labels = MeanShift().fit_predict(X)
    for moved in (X * 1e-100, X * 1e100, X + 2.4e9, X.astype(np.float32)):
        np.testing.assert_array_equal(MeanShift().fit_predict(moved), labels)
    assert MeanShift().fit_predict(np.r_[X, [[1e12, 0]]]).tolist() == [*labels, 5]


def test_thinning_keeps_a_small_cluster_and_exact_centres():
    X = np.random.default_rng(0).normal(size=(30_000, 5))
    X[:12] = X[:12] / 4 + 20
    model = MeanShift(4.0).fit(X)
    assert model.labels_.tolist() == [1] * 12 + [0] * 29_988
    ends = climb(X[[100, 0]], X, 4.0, "flat")
    np.testing.assert_allclose(model.cluster_centers_, ends, atol=0.01)


@pytest.mark.parametrize("d", [2, 5])
def test_the_result_is_the_same_on_any_thread_count(d):
    X, _ = blobs(20_000, d, 6, gap=4)
    one, three = (MeanShift(n_jobs=jobs).fit(X) for jobs in (1, 3))
    np.testing.assert_array_equal(one.cluster_centers_, three.cluster_centers_)
    np.testing.assert_array_equal(one.labels_, three.labels_)


@pytest.mark.parametrize(
    ("options", "cell", "message"),
    [
        ({"bandwidth": 0}, 0, "bandwidth must be positive"),
        ({"bandwidth": np.nan}, 0, "bandwidth must be positive"),
        ({"bandwidth": "auto"}, 0, "bandwidth must be a number"),
        ({"kernel": "box"}, 0, "kernel must be one of 'flat', 'gaussian'"),
        ({}, np.nan, "nan in row 7, column 1"),
        ({}, 1e200, "1e\\+200 in row 7, column 1"),
    ],
)
def test_bad_input_is_named(options, cell, message):
    X, _ = blobs(20)
    X[7, 1] = cell
    with pytest.raises(ValueError, match=message):
        MeanShift(**options).fit(X)
