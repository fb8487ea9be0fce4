"""A continuum of cells: recognising one, and cutting it into grades."""

import numpy as np
from scipy import special
from scipy.cluster.vq import vq

from ilk.apps.cells.axes import LEAST_VARIANCE, Standardizer, principal_axes
from ilk.apps.cells.splits import Split
from ilk.apps.cells.swc import Floats

_SKEWED_AXES = 8
_IRREGULAR_SKEWNESS = 2.0
_STANDARD_ERRORS = 4.0
_MAJOR_AXIS = 0.1  # of the first one's variance
_GRADES = (3, 6)
_STARTS = 10
_STEPS = 300
# The least relative gain in a step of k-means: to choose among the starts, and for the best.
_ROUGH, _FINE = 1e-4, 1e-9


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
    n, d = white.shape
    skewness = sum((((white.T * axis) @ white / n) ** 2).sum() for axis in white.T)
    # In a Gaussian sample, it is 6 / n times a chi-square with a degree for each third moment.
    # Heavy tails raise that, as they do the sixth moment.
    tails = ((white**2).sum(axis=1) ** 3).mean() / max(d * (d + 2) * (d + 4), 1)
    moments = d * (d + 1) * (d + 2) / 6
    by_chance = 6 / n * max(tails, 1) * (moments + _STANDARD_ERRORS * np.sqrt(2 * moments))
    return bool(skewness > _IRREGULAR_SKEWNESS + by_chance)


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
    starts = [_k_means(points, _spread_out(points, count, random), _ROUGH) for _ in range(_STARTS)]
    best = min(starts, key=lambda start: start[1])[0]
    return Split.by_nearest(standardizer, view, _k_means(points, best, _FINE)[0])


def _spread_out(points: Floats, count: int, random: np.random.Generator) -> Floats:
    """k-means++: each centre is drawn by its squared distance from the earlier ones."""
    centres, squares = [random.choice(points)], np.full(len(points), np.inf)
    while len(centres) < count:
        squares = np.minimum(squares, ((points - centres[-1]) ** 2).sum(axis=1))
        centres.append(random.choice(points, p=squares / squares.sum()))
    return np.array(centres)


def _k_means(points: Floats, centres: Floats, tolerance: float) -> tuple[Floats, float]:
    """Lloyd's steps. Returns the centres, and the sum of the squared distances to them."""
    cost = np.inf
    for _ in range(_STEPS):
        nearest, distances = vq(points, centres, check_finite=False)
        last, cost = cost, float(distances @ distances)
        if last - cost <= tolerance * cost:
            break
        sizes = np.bincount(nearest, minlength=len(centres))[:, None]
        sums = np.column_stack([np.bincount(nearest, axis, len(centres)) for axis in points.T])
        centres = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres)
    return centres, cost
