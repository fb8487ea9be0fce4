"""Files that released versions wrote must always open. Never write these files again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ilk

FORMAT_1 = Path(__file__).parent / "format_1"
CENTRES = pd.DataFrame([[0, 0, 7], [10, 10, 7]], columns=["a", "b", "c"])


@pytest.mark.parametrize(
    ("kind", "log_density"),
    [("full", [6.4310, 5.7128]), ("diag", [6.4299, 5.7120]), ("tied", [6.4272, 5.7083])],
)
def test_infinite_gaussian_mixture(kind, log_density):
    model = ilk.load(FORMAT_1 / f"infinite_gaussian_{kind}.ilk")
    assert model.covariance_type_ == kind
    assert model.labels_.tolist() == [0] * 40 + [1] * 20
    np.testing.assert_allclose(model.score_samples(CENTRES), log_density, atol=2e-4)
    assert model.partial_fit(CENTRES).labels_.tolist() == [0, 1]


def test_draws_and_prior():
    assert ilk.load(FORMAT_1 / "draws.ilk").coclustering([0, 59])[0, 1] == 0
    assert ilk.load(FORMAT_1 / "normal_inverse_wishart.ilk").kappa == 0.1
