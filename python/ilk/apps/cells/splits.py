"""One division of a group of cells: at gaps that the mixture finds, or into grades."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from ilk.apps.cells.axes import Standardizer, principal_axes
from ilk.apps.cells.gaps import join_without_gaps
from ilk.apps.cells.swc import Floats, Indices
from ilk.mixture import InfiniteGaussianMixture

_AXES_IN_A_VIEW = (1, 2, 4, 8, 24)
_CELLS_FOR_AN_AXIS = 5
_LEAST_VARIANCE = 0.05
# Measures of one tree obey exact relations, which bend the cloud along its minor axes. Views that
# reach those axes get this much noise, in standard scores.
_RESOLUTION = 0.3
_SHARP_AXES = 4
_TWO_HUMPED_COLUMNS = 6

_SKEWED_AXES = 8
_IRREGULAR_SKEWNESS = 2.0
_MAJOR_AXIS = 0.1  # of the first one's variance
_GRADES = (3, 6)


@dataclass(frozen=True, eq=False)
class Split:
    """Sends each cell of a group to one of its parts."""

    standardizer: Standardizer
    view: Floats  # from standard scores to the coordinates in which cells are told apart
    mixture: InfiniteGaussianMixture | None
    centres: Floats | None  # of the grades, if there is no mixture
    parts: Indices  # the part that each of the mixture's clusters, or each centre, belongs to

    def part_of(self, bent: Floats) -> Indices:
        """The part of each cell."""
        points = self.standardizer.scores(bent) @ self.view
        if self.mixture is not None:
            return self.parts[self.mixture.predict(points)]
        assert self.centres is not None
        return np.asarray(self.parts[cdist(points, self.centres).argmin(axis=1)])


def split_at_gaps(
    bent: Floats, counts: Floats, least: int, random: np.random.Generator, n_jobs: int | None
) -> Split | None:
    """Fit the mixture in several views, and keep the one whose groups are the farthest apart."""
    standardizer = Standardizer.of(bent)
    scores = standardizer.scores(bent)
    blurred = standardizer.blurred(bent, scores, random)
    best, widest = None, 0.0
    for view in _views(blurred, np.isnan(bent)):
        points = blurred @ view
        if view.shape[1] > _SHARP_AXES:
            points += random.normal(0, _RESOLUTION, points.shape)
        seed = int(random.integers(2**63))
        mixture = InfiniteGaussianMixture(random_state=seed, n_jobs=n_jobs, progress=False)
        if mixture.fit(points).n_clusters_ > 1:
            clusters = mixture.predict(scores @ view).astype(np.intp)
            parts, separation = join_without_gaps(
                points, counts, clusters, mixture.n_clusters_, least
            )
            if separation > widest:
                best, widest = Split(standardizer, view, mixture, None, parts), separation
    return best


def _views(scores: Floats, missing: NDArray[np.bool_]) -> Iterator[Floats]:
    """More and more of the principal axes; then the columns that have two humps on their own.

    A few axes show large differences among few cells, which many axes would drown. A difference
    in one measure out of many is on no leading axis.
    """
    variances, axes = principal_axes(scores)
    most = max(1, min(int((variances > _LEAST_VARIANCE).sum()), len(scores) // _CELLS_FOR_AN_AXIS))
    for count in sorted({min(count, most) for count in _AXES_IN_A_VIEW}):
        yield axes[:, :count]
    humps = np.array([_two_humps(c[~gone]) for c, gone in zip(scores.T, missing.T, strict=True)])
    columns = np.argsort(-humps)[: min(most, _TWO_HUMPED_COLUMNS)]
    if (columns := columns[humps[columns] > 0]).size:
        yield np.eye(len(axes))[:, columns]


def _two_humps(column: Floats) -> float:
    """The share of the variance that the best cut explains, beyond a flat distribution's 3/4."""
    n = len(column)
    if n < 8 or not column.var():
        return 0.0
    below = np.arange(1, n)
    between = np.cumsum(np.sort(column) - column.mean())[:-1] ** 2 / below / (n - below)
    by_chance = 0.6 / np.sqrt(n)  # for the best of some dozens of columns
    return float(between.max() / column.var() - 0.75 - by_chance)


def is_irregular(bent: Floats, random: np.random.Generator) -> bool:
    """Whether a cloud is lopsided in a way that no rescaling of its measures would mend.

    Each measure is made Gaussian by its ranks. One kind of cell with random variation then has
    hardly any third moments; Mardia's skewness is the sum of their squares.
    """
    standardizer = Standardizer.of(bent)
    scores = standardizer.blurred(bent, standardizer.scores(bent), random)
    scores = scores[:, np.isfinite(standardizer.spreads)]
    normal = np.empty_like(scores)
    quantiles = special.ndtri((np.arange(len(scores)) + 0.5) / len(scores))
    np.put_along_axis(normal, scores.argsort(axis=0), quantiles[:, None], axis=0)
    variances, axes = principal_axes(normal)
    count = min(_SKEWED_AXES, int((variances > _LEAST_VARIANCE).sum()))
    white = normal @ axes[:, :count] / np.sqrt(variances[:count])
    skewness = sum((((white.T * axis) @ white / len(white)) ** 2).sum() for axis in white.T)
    return bool(skewness > _IRREGULAR_SKEWNESS)


def split_into_grades(bent: Floats, count: int | None, random: np.random.Generator) -> Split:
    """Cut a cloud that has no gaps into compact regions, by k-means on its major axes.

    The mixture's components would not do: they overlap, and many arrangements of them fit a
    smooth cloud equally well. By default there is one more grade than there are major axes,
    which is the fewest that can differ along all of them.
    """
    standardizer = Standardizer.of(bent)
    scores = standardizer.scores(bent)
    variances, axes = principal_axes(scores)
    view = axes[:, variances >= _MAJOR_AXIS * variances[0]]
    points = scores @ view
    count = count or int(np.clip(view.shape[1] + 1, *_GRADES))
    if count > (distinct := len(np.unique(points[:, 0]))):
        raise ValueError(f"grades is {count}, but the largest type has {distinct} distinct cells")
    means = KMeans(count, n_init=10, tol=1e-6, random_state=int(random.integers(2**32)))
    return Split(standardizer, view, None, means.fit(points).cluster_centers_, np.arange(count))
