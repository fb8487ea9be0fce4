import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score, rand_score

from ilk.apps import cells
from ilk.apps.cells.axes import _fill
from ilk.apps.cells.bells import is_one_bell
from ilk.apps.cells.grades import _k_means
from ilk.apps.cells.rejoining import rejoin
from ilk.apps.cells.splits import _rand_index

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def planted(sizes, d=15, apart=2.5, seed=0):
    """Skewed measures that share two factors, with types that differ in all of them."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    noise = random.normal(size=(len(y), 2)) @ random.normal(0, 0.6, (2, d))
    noise += random.normal(0, 0.5, noise.shape)
    X = np.exp(3 + 0.3 * (noise + random.normal(0, apart, (len(sizes), d))[y]))
    return pd.DataFrame(X).add_prefix("m"), y


def agreement(X, y, **options):
    return adjusted_rand_score(y, cells.find_types(X, **options).labels)


@pytest.mark.parametrize(
    "sizes", [[10, 10], [30] * 3, [100] * 8, [900, 80, 12], [20_000, 5000, 200]]
)
def test_planted_types(sizes):
    X, y = planted(sizes)
    types = cells.find_types(X)
    assert (types.n_types, types.grades) == (len(sizes), [])
    assert adjusted_rand_score(y, types.labels) > 0.99
    assert types.describe()["size"].is_monotonic_decreasing


@pytest.mark.parametrize("n", [1, 2, 5, 20, 300, 6000])
def test_one_type_stays_one(n):
    assert cells.find_types(planted([n])[0]).n_types == 1


def test_traces_of_three_kinds_and_of_one(tmp_path):
    kinds = {
        "ramified": {"stems": 6},
        "rod": {"stems": 2, "orders": 2, "segment_length": 25},
        "amoeboid": {"stems": 3, "orders": 1, "segment_length": 4, "diameter": 2},
    }
    for seed, (name, kind) in enumerate(kinds.items()):
        cells.simulate_traces(tmp_path / name / "mouse", 25, random_state=seed, **kind)
    types = cells.find_types(tmp_path)
    assert adjusted_rand_score(types.metadata.folder_1, types.labels) == 1
    assert types.left_out["width"] == "depends on how the cell lies"
    assert cells.find_types(tmp_path / "rod").n_types == 1
    assert cells.find_types(cells.measure(tmp_path).cells).assignments.equals(types.assignments)


def test_a_difference_in_one_measure_of_many():
    X, _ = planted([400], d=25)
    y = np.arange(400) % 2
    assert agreement(X.assign(m7=X.m7 * 20.0**y), y) > 0.97


def test_a_fine_difference_beside_a_huge_one():
    X, y = planted([100, 100, 100], apart=1.5)
    assert agreement(X.mul(np.where(y == 0, 1e6, 1), axis="index"), y) > 0.97


def test_small_counts_and_codes_make_no_types():
    X, _ = planted([3000])
    random = np.random.default_rng(1)
    count = random.poisson(0.7, 3000)
    X = X.assign(a=count, b=2 * count + 1, c=count / (count + 1), flag=random.integers(0, 2, 3000))
    assert cells.find_types(X).n_types == 1


def test_a_pile_of_zeros_is_no_type():
    X, _ = planted([600])
    floored = np.maximum(np.random.default_rng(1).normal([0.5, 0, -0.5], 1, (600, 3)), 0) ** 2
    assert cells.find_types(X.join(pd.DataFrame(floored))).n_types == 1


def test_a_count_with_a_real_gap_does():
    X, _ = planted([400])
    y = np.arange(400) % 2
    assert agreement(X.assign(stems=np.random.default_rng(1).poisson(3 + 25 * y)), y) > 0.95


def test_missing_values_outliers_copies_and_units_change_nothing():
    X, y = planted([120, 90, 60])
    assert agreement(X.mask(np.random.default_rng(1).random(X.shape) < 0.3), y) > 0.97
    assert agreement(X * np.logspace(-30, 30, 15), y) == 1
    assert agreement(X - X.mean(), y) > 0.97
    assert agreement(pd.concat([X] * 8), np.tile(y, 8)) == 1
    X.iloc[0, 3], X.iloc[1] = 1e12, -9999
    types = cells.find_types(X)
    assert (types.n_types, adjusted_rand_score(y[2:], types.labels[2:])) == (3, 1)


def test_a_block_of_missing_values_is_no_type():
    X, _ = planted([1000])
    X.iloc[:400, :7] = np.nan
    assert cells.find_types(X).n_types == 1


def test_cells_that_lack_a_part_and_differ_elsewhere_are_a_type():
    X, y = planted([200, 150], d=24, apart=0.35)
    assert cells.find_types(X.iloc[:, 12:]).n_types == 1
    X.iloc[y == 0, :8] = X.iloc[y == 1, 8:12] = np.nan
    X = X.mask(np.random.default_rng(1).random(X.shape) < 0.02)
    types = cells.find_types(X)
    np.testing.assert_array_equal(types.labels, y)
    assert types.assign(X[:1]).type.item() == y[0]


def test_more_measures_than_cells_and_one_measure():
    X, y = planted([20, 20], d=200)
    assert agreement(X, y) == 1
    assert agreement(pd.DataFrame({"size": X.m0 * 1000.0**y}), y) == 1


def test_missing_scores_get_their_conditional_means():
    random = np.random.default_rng(0)
    covariance = np.cov(random.normal(size=(8, 12))) + 0.1 * np.eye(8)
    scores, missing = random.normal(size=(30, 8)), random.random((30, 8)) < 0.4
    filled = np.where(missing, np.nan, scores)
    _fill(filled, missing, np.linalg.inv(covariance))
    for row, gone, found in zip(scores, missing, filled, strict=True):
        weights = np.linalg.solve(covariance[np.ix_(~gone, ~gone)], row[~gone])
        np.testing.assert_allclose(found, covariance[:, ~gone] @ weights, atol=1e-6)


def test_a_large_continuum_is_graded_unless_told_not_to():
    random = np.random.default_rng(0)
    size, stretch = random.normal(size=(2, 4000, 1)) * np.array([1, 0.6])[:, None, None]
    latent = np.hstack([size.repeat(6, 1), stretch.repeat(3, 1), size**2, size * stretch])
    X = pd.DataFrame(latent + random.normal(0, 0.3, latent.shape))
    types = cells.find_types(X)
    assert types.grades == list(range(types.n_types))
    assert types.n_types >= 3
    assert "grades of one continuum" in str(types)
    assert cells.find_types(X[:500]).grades
    assert cells.find_types(X, grades=1).n_types == 1
    assert cells.find_types(X[:300], grades=5).grades == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("n", [200, 600, 2000])
def test_heavy_tails_make_no_grades(n):
    random = np.random.default_rng(n)
    X = random.normal(size=(n, 20)) / np.sqrt(random.chisquare(3, (n, 1)) / 3)
    assert cells.find_types(X).n_types == 1


def test_a_seed_repeats_on_any_number_of_threads():
    X, _ = planted([300, 200, 100], apart=0.8)
    one, two = (cells.find_types(X, random_state=3, n_jobs=n).labels for n in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.skipif("ILK_DATA" not in os.environ, reason="needs ILK_DATA")
def test_the_microglia_types_are_stable():
    path = Path(os.environ["ILK_DATA"], "cells", "microglia_lps_features.csv.gz")
    types = cells.find_types(path)
    assert list(types.left_out) == ["MouseID", "Sex", "Treatment"]
    assert 3 <= types.n_types <= 15
    assert types.describe().share.max() < 0.5
    part = types.measures.sample(frac=0.8, random_state=0)
    assert agreement(part, types.labels[part.index], random_state=1) > 0.8


def spherical(n, d, k, apart, seed, missing=0.0):
    """Unequal Gaussian types, the closest two `apart` deviations from each other."""
    random = np.random.default_rng(seed)
    shares = np.geomspace(4, 1, k)
    y = random.choice(k, n, p=shares / shares.sum())
    centres = random.normal(size=(k, d))
    X = centres[y] * apart / pdist(centres).min() + random.normal(size=(n, d))
    return np.where(random.random(X.shape) < missing, np.nan, X), y


@pytest.mark.parametrize("seed", range(4))
def test_a_type_that_an_early_split_cuts_is_rejoined(seed):
    X, y = spherical(4000, 6, 5, 6, seed, missing=0.05)
    types = cells.find_types(X)
    assert types.n_types == 5
    assert adjusted_rand_score(y, types.labels) > 0.93
    np.testing.assert_array_equal(types.assign(X).type, types.labels)


def test_only_pieces_of_one_cloud_are_rejoined():
    X = np.random.default_rng(0).normal(size=(900, 5))
    X[600:, 1] += 6
    groups = np.where(np.arange(900) < 600, 1 + (X[:, 0] > 1.5), 3)
    members = {group: np.flatnonzero(groups == group) for group in (1, 2, 3)}
    assert rejoin(X, members, {1: 0, 2: 4, 3: 5}) == {2: 1}


def test_cells_that_lack_the_telling_measure_are_no_type():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(2000, 4)), np.arange(2000) % 2
    X[:, 0] += 30 * y
    X[:200, 0] = np.nan
    types = cells.find_types(X)
    assert (types.n_types, adjusted_rand_score(y[200:], types.labels[200:])) == (2, 1)


def test_a_gap_that_is_narrow_beside_a_shared_size():
    random = np.random.default_rng(0)
    y = np.arange(1000) % 2
    X = random.normal(size=(1000, 6)) + random.normal(0, 12, (1000, 1))
    X[:, :2] += np.outer(y, [5, -5])
    assert agreement(X, y) > 0.97


def test_a_handful_beside_all_the_rest_is_a_type():
    X, y = np.random.default_rng(0).normal(size=(80, 4)), np.arange(80) < 8
    assert agreement(X + 3.2 * y[:, None], y) == 1


def test_a_handful_in_one_types_tail_is_not():
    wine = load_wine()
    types = cells.find_types(wine.data)
    assert types.n_types == 3
    assert adjusted_rand_score(wine.target, types.labels) > 0.9


@pytest.mark.parametrize("share", [0.5, 0.2, 0.03, 0.004])
def test_a_gap_along_no_axis_is_not_one_bell(share):
    random = np.random.default_rng(0)
    X, turn = random.normal(size=(2000, 12)), random.normal(size=(12, 12))
    assert is_one_bell(X @ turn, 4)
    X[: int(2000 * share), 0] += 7
    assert not is_one_bell(X @ turn, 4)


def test_the_rand_index_and_k_means_match_scikit_learn():
    random = np.random.default_rng(0)
    one, other = random.integers(0, 4, (2, 50))
    assert _rand_index(one, other) == pytest.approx(rand_score(one, other))
    X = random.normal(size=(500, 3))
    centres, cost = _k_means(X, X[:4], 0)
    reference = KMeans(4, init=X[:4], n_init=1, tol=0).fit(X)
    np.testing.assert_allclose(centres, reference.cluster_centers_)
    assert cost == pytest.approx(reference.inertia_)


@pytest.mark.skipif("ILK_DATA" not in os.environ, reason="needs ILK_DATA")
@pytest.mark.parametrize("n", [500, 1000, 2000, 5000])
def test_fewer_microglia_have_the_same_grades(n):
    table = pd.read_csv(Path(os.environ["ILK_DATA"], "cells", "microglia_lps_features.csv.gz"))
    assert cells.find_types(table.sample(n, random_state=7)).grades == [0, 1, 2, 3]
