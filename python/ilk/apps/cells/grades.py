"""A continuum of cells: recognising one, and cutting it into grades."""

import numpy as np
from scipy import special
from sklearn.cluster import KMeans

from ilk.apps.cells.axes import LEAST_VARIANCE, Standardizer, principal_axes
from ilk.apps.cells.splits import Split
from ilk.apps.cells.swc import Floats

_SKEWED_AXES = 8
_IRREGULAR_SKEWNESS = 2.0
_MAJOR_AXIS = 0.1  # of the first one's variance
_GRADES = (3, 6)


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
    count = min(_SKEWED_AXES, int((variances > LEAST_VARIANCE).sum()))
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
