"""The Indian buffet on planted features. The sampler's exactness is a C++ test."""

import itertools

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from ilk.mixture import IndianBuffet


def planted(n=400, d=36, k=6, noise=0.3, share=0.5, seed=0, pixels=0.25):
    random = np.random.default_rng(1000 + seed)
    A = (random.random((k, d)) < pixels).astype(float)
    Z = random.random((n, k)) < share
    return Z @ A + noise * random.normal(size=(n, d)), A, Z


def fitted(X, **options):
    return IndianBuffet(random_state=0, **options).fit(X)


def matches(A, model):
    correlations = np.corrcoef(A, model.components_)[: len(A), len(A) :]
    assert correlations.max(axis=1).min() > 0.9
    return correlations.argmax(axis=1)


@parametrize_with_checks([IndianBuffet(max_components=8)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "case",
    [
        *({"seed": seed} for seed in range(5)),
        {"n": 80},
        {"n": 6000},
        {"noise": 0.0},
        {"noise": 0.6, "n": 1000},
        {"share": 0.1},
        {"share": 0.85},
        {"share": 0.004, "n": 15_000},
        {"k": 15, "d": 80, "n": 1000, "share": 0.3},
        {"d": 1000, "n": 200, "noise": 1.0},
    ],
    ids=str,
)
def test_planted_features_and_noise_are_recovered(case):
    X, A, Z = planted(**case)
    model = fitted(X)
    assert model.n_components_ == len(A)
    assert (model.assignments_[:, matches(A, model)] == Z).mean() > 0.97
    assert model.noise_ == pytest.approx(case.get("noise", 0.3), rel=0.05, abs=1e-4)
    assert (np.diff(model.weights_) <= 0).all()


def test_features_that_often_come_together_stay_apart():
    X, A, Z = planted(600, share=0.4)
    tied = Z.copy()
    tied[:450, 1] = Z[:450, 0]
    model = fitted(X + (tied.astype(int) - Z) @ A)
    assert model.n_components_ == 6
    matches(A, model)


@pytest.mark.parametrize("level", [5, 1000])
def test_a_background_is_one_feature_of_every_row(level):
    X, A, _ = planted(share=0.3)
    model = fitted(X + level)
    assert model.n_components_ == 7
    assert model.assignments_[:, 0].all()
    matches(A, model)


@pytest.mark.parametrize("border", [0, 255])
def test_constant_columns_are_set_aside(border):
    X, A, Z = planted()
    model = fitted(np.c_[X, np.full((400, 28), border)])
    assert model.n_components_ == 6 + (border != 0)
    rebuilt = model.inverse_transform(model.assignments_)
    assert (rebuilt[:, 36:] == border).all()
    assert (rebuilt[:, :36] - Z @ A).std() < 0.06


@pytest.mark.parametrize("seed", range(4))
def test_small_overlapping_pictures_leave_no_spare_features(seed):
    X, A, _ = planted(1000, 16, seed=seed, pixels=0.75)
    model = fitted(X)
    assert model.n_components_ == 6
    matches(A, model)


def test_a_wild_row_is_one_feature_and_spoils_no_other():
    X, A, _ = planted()
    X[5] = np.random.default_rng(0).normal(0, 300, 36)
    model = fitted(X)
    assert model.n_components_ == 7
    assert np.flatnonzero(model.assignments_[:, 6]).tolist() == [5]
    matches(A, model)


@pytest.mark.parametrize("X", [np.random.default_rng(0).normal(size=(500, 20)), np.zeros((9, 3))])
def test_noise_has_no_features(X):
    model = fitted(X)
    assert model.components_.shape == (0, X.shape[1])
    np.testing.assert_array_equal(model.inverse_transform(model.transform(X)), np.zeros_like(X))


def test_transform_is_the_most_probable_of_all_subsets():
    model = fitted(planted(noise=0.5)[0])
    new = np.random.default_rng(0).normal(0.7, 0.8, (300, 36))
    subsets = np.array(list(itertools.product([0, 1], repeat=model.n_components_)))
    misfit = ((new[:, None] - subsets @ model.components_) ** 2).sum(axis=2)
    scores = subsets @ np.log(model.weights_ / (1 - model.weights_)) - misfit / (
        2 * model.noise_**2
    )
    np.testing.assert_array_equal(model.transform(new), subsets[scores.argmax(axis=1)])


def test_new_rows_are_denoised():
    X, A, Z = planted(800)
    model = fitted(X[:400])
    np.testing.assert_array_equal(model.transform(X[:400]), model.assignments_)
    assert (model.inverse_transform(model.transform(X[400:])) - Z[400:] @ A).std() < 0.06


def test_units_and_threads_change_nothing():
    X, _, _ = planted(2000)
    model = fitted(X, n_jobs=1)
    np.testing.assert_array_equal(fitted(X, n_jobs=3).components_, model.components_)
    for unit in (2.0**-400, 2.0**400):
        np.testing.assert_allclose(
            fitted(X * unit).components_ / unit, model.components_, atol=1e-9
        )


def test_the_ceiling_holds_and_bad_input_is_named():
    X, _, _ = planted(100)
    assert fitted(X, max_components=3).n_components_ == 3
    with pytest.raises(ValueError, match="max_components must be from 1 to 500"):
        fitted(X, max_components=501)
    with pytest.raises(ValueError, match="X has 2 columns, but the model has 6 features"):
        fitted(X).inverse_transform([[0, 1]])
    X[3, 4] = np.nan
    with pytest.raises(ValueError, match="nan in row 3, column 4"):
        fitted(X)
