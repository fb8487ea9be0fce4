import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from synthetic import blobs, fitted

TYPES = ["full", "diag", "tied"]


@pytest.mark.parametrize("covariance_type", TYPES)
def test_the_density_integrates_to_one_in_the_users_units(covariance_type):
    X = blobs(300)[0] * [1e-3, 50] + [7, -2000]
    model = fitted(X, covariance_type=covariance_type)
    first, second = (np.linspace(-8, 8, 700) * X[:, j].std() + X[:, j].mean() for j in (0, 1))
    grid = np.stack(np.meshgrid(first, second, indexing="ij"), axis=-1)
    density = np.exp(model.score_samples(grid.reshape(-1, 2))).reshape(700, 700)
    marginal = integrate.trapezoid(density, second)
    assert integrate.trapezoid(marginal, first) == pytest.approx(1, abs=2e-4)
    # A missing cell is that integral.
    alone = np.exp(model.score_samples(np.c_[first, np.full(700, np.nan)]))
    np.testing.assert_allclose(alone, marginal, atol=1e-4 * marginal.max())


def test_with_many_rows_the_predictions_are_those_of_the_gaussians():
    X, _ = blobs(40_000, 5, 4, gap=3)
    model = fitted(X, join=False)
    parts = zip(model.weights_, model.means_, model.covariances_, strict=True)
    joint = np.transpose(
        [np.log(w) + stats.multivariate_normal(m, c).logpdf(X) for w, m, c in parts]
    )
    assert np.abs(model.score_samples(X) - special.logsumexp(joint, axis=1)).mean() < 2e-3
    np.testing.assert_allclose(model.predict_proba(X), special.softmax(joint, axis=1), atol=0.02)


def test_probabilities_have_one_column_for_each_cluster():
    random = np.random.default_rng(0)
    X = random.gamma(2, size=(6000, 2)) + 15 * (np.arange(6000) % 2)[:, None]
    model = fitted(X)
    probabilities = model.predict_proba(X)
    assert probabilities.shape[1] == model.n_clusters_ < model.n_components_
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.labels_)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("covariance_type", TYPES)
@pytest.mark.parametrize(("d", "k"), [(1, 1), (2, 3), (30, 1), (30, 3)])
def test_novelty(covariance_type, d, k):
    X, _ = blobs(1200, d, k)
    model = fitted(X[:900], covariance_type=covariance_type)
    assert np.mean(model.novelty(X[900:]) > 0.5) < 0.02
    far = X.max(axis=0) + np.outer([30, 1e4, 1e30, 1e300], np.ones(d))
    assert (model.novelty(far) > 0.999).all()
    assert np.isfinite(model.score_samples(far)).all()
    np.testing.assert_allclose(model.predict_proba(far).sum(axis=1), 1)


@pytest.mark.parametrize("covariance_type", TYPES)
def test_samples_follow_the_gaussians(covariance_type):
    model = fitted(blobs(900, 3)[0] * [1, 3, 0.5], covariance_type=covariance_type, join=False)
    rows, labels = model.sample(200_000)
    np.testing.assert_allclose(np.bincount(labels) / len(rows), model.weights_, atol=0.005)
    np.testing.assert_allclose(rows[labels == 0].mean(axis=0), model.means_[0], atol=0.05)
    np.testing.assert_allclose(
        np.cov(rows[labels == 0].T), model.covariances_[0], atol=0.04, rtol=0.03
    )
    assert (model.sample(5)[0] == model.sample(5)[0]).all()
    assert (model.sample(5)[0] != model.sample(5, random_state=1)[0]).all()


def test_dataframes_keep_their_column_names():
    frame = pd.DataFrame(blobs()[0], columns=["height", "weight"])
    model = fitted(frame)
    assert list(model.feature_names_in_) == list(model.sample(3)[0].columns) == ["height", "weight"]
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["weight", "height"]])
    nullable = frame.astype("Float64")
    nullable.iloc[0, 0] = pd.NA
    np.testing.assert_array_equal(model.predict(nullable)[1:], model.labels_[1:])
