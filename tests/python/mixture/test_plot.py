import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from ilk.mixture import InfiniteGaussianMixture
from ilk.mixture.plot import plot_clusters
from ilk.mixture.projection import separating_plane


def blobs(columns, rows=400):
    """Two sheared groups that differ in the last column only."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    X[:, 0] += 0.8 * X[:, -1]
    X[: rows // 4, -1] += 30
    return X


def fitted(X):
    return InfiniteGaussianMixture(random_state=0).fit(X)


def draw(model, X, **options):
    ax = Figure().add_subplot()
    assert plot_clusters(model, X, ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return ax


def dots(ax):
    return np.asarray(ax.collections[0].get_offsets())


def test_two_columns_are_drawn_as_they_are_with_a_colour_for_each_cluster():
    X = blobs(2)
    ax = draw(fitted(X), X)
    assert sorted(dots(ax).tolist()) == sorted(X.tolist())
    colours = ax.collections[0].get_facecolors()
    upper = dots(ax)[:, 1] > 15
    assert len(np.unique(colours[upper], axis=0)) == len(np.unique(colours[~upper], axis=0)) == 1
    assert len(np.unique(colours, axis=0)) == 2
    assert [text.get_text() for text in ax.get_legend().texts] == ["0: 300 rows", "1: 100 rows"]


def test_an_ellipse_is_its_components_95_percent_contour_in_any_units():
    X = blobs(2) * [1e-4, 1e5]
    model = fitted(X)
    ax = draw(model, X)
    angles = np.linspace(0, 6, 7)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    for ellipse, mean, covariance in zip(ax.patches, model.means_, model.covariances_, strict=True):
        offsets = (ellipse.get_transform() - ax.transData).transform(circle) - mean
        distances = np.einsum("ni,ij,nj->n", offsets, np.linalg.inv(covariance), offsets)
        assert_allclose(distances, 5.9915, rtol=1e-3)


def test_one_column_gives_bars_that_count_every_row():
    X = blobs(1).round(1)
    ax = draw(fitted(X), X)
    bars = [patch.get_data() for patch in ax.patches]
    assert [(bar.values - bar.baseline).sum() for bar in bars] == [300, 100]
    x, y = ax.lines[0].get_data()
    area = np.nansum(y) * (x[1] - x[0]) / np.diff(bars[0].edges)[0]
    assert area == pytest.approx(300, rel=0.05)


def test_the_projection_finds_the_column_that_separates():
    X = pd.DataFrame(blobs(5) * [1, 1e6, 1, 1, 1], columns=list("abcde"))
    ax = draw(fitted(X), X)
    gaps = np.diff(np.sort(dots(ax)[:, 0]))
    assert gaps.argmax() == 299
    assert gaps.max() > 15
    assert ax.get_xlabel().startswith("projection 1, led by e")


def test_a_distant_cluster_does_not_take_an_axis_from_the_close_ones():
    means = np.array([[0.0, 0, 0], [6, 0, 0], [0, 6, 0], [6, 6, 0], [3, 3, 1e4]])
    weights = np.array([1, 1, 1, 1, 0.01])
    plane = separating_plane(weights, means, np.tile(np.eye(3), (5, 1, 1)), np.arange(5))
    assert_allclose(plane[2], 0, atol=0.01)


def test_named_columns_are_drawn_and_their_names_stay_text():
    X = pd.DataFrame(blobs(3), columns=[r"$\frac{$", "b", "$ per $"])
    model = fitted(X)
    ax = draw(model, X, columns=["$ per $", 0])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$ per $", r"$\frac{$")
    assert sorted(dots(ax)[:, 0]) == sorted(X["$ per $"])
    with pytest.raises(ValueError, match="no column 'c'"):
        draw(model, X, columns=["b", "c"])
    with pytest.raises(ValueError, match="one or two columns"):
        draw(model, X, columns=[0, 1, 2])


@pytest.mark.parametrize("columns", [1, 2, 4])
def test_a_far_outlier_is_marked_at_the_edge(columns):
    X = blobs(columns)
    model = fitted(X)
    X[0] = 1e6
    ax = draw(model, X)
    assert np.abs([*ax.get_xlim(), ax.get_ylim()[0]]).max() < 100
    assert len(ax.collections[-1].get_offsets()) == 1
    assert "beyond the edge" in ax.get_title("left")


@pytest.mark.parametrize("columns", [2, 4])
def test_rows_with_missing_cells_are_still_shown(columns):
    X = blobs(columns)
    X[::10, 0] = np.nan
    ax = draw(fitted(X), X)
    drawn = np.concatenate([collection.get_offsets() for collection in ax.collections])
    assert drawn.shape == (400, 2)
    assert np.isfinite(drawn).all()


def test_a_sample_of_a_large_table_keeps_a_small_cluster_whole():
    X = blobs(2)
    large = np.concatenate([X[:20], np.tile(X[100:], (700, 1))])
    drawn = dots(draw(fitted(X), large))
    assert len(drawn) < 21_000
    assert (drawn[:, 1] > 15).sum() == 20


def test_many_clusters_are_numbered_in_place_of_a_legend():
    grid = 40.0 * np.array([(i, j) for i in range(4) for j in range(4)])
    X = np.repeat(grid, 60, axis=0) + np.random.default_rng(0).normal(size=(960, 2))
    ax = draw(fitted(X), X)
    assert ax.get_legend() is None
    assert [text.get_text() for text in ax.texts] == [str(cluster) for cluster in range(16)]
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == 16


def test_without_matplotlib_the_error_says_what_to_install():
    program = "import sys; sys.modules['matplotlib'] = None; import ilk.mixture.plot"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
    assert b'pip install ".[plot]"' in result.stderr.splitlines()[-1]
