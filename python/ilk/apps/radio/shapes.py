"""Two-sample permutation tests, for groups of rows whose centres agree. They need no Gaussian."""

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from ilk.apps.radio.arrays import Floats, Indices, Mask
from ilk.apps.radio.blobs import describe, pull_in, whitener_of

LEVEL = 1e-4  # the chance that a test wrongly parts two addresses of one device
_CLUMPING = 5.0  # deviations
_COMPARED_ROWS = 150


def same_shape(first: Floats, second: Floats, typical: Floats, *, neighbours: bool = True) -> bool:
    """Whether the groups have one spread along each axis, and mingle as neighbours."""
    first, second = (rows[:: -(-len(rows) // 2000)] for rows in (first, second))
    both = np.concatenate([first, second])
    blob = describe(both, typical)
    white = blob.whiten(pull_in(both, whitener_of(blob.covariance)))
    is_first = np.arange(len(both)) < len(first)
    if chance_of_gap(np.abs(white), is_first) < LEVEL:
        return False
    few = np.concatenate([_spaced(len(first)), len(first) + _spaced(len(second))])
    return not neighbours or clumping(white[few], is_first[few]) < _CLUMPING


def _spaced(size: int) -> Indices:
    return np.arange(count := min(size, _COMPARED_ROWS)) * size // count


def chance_of_gap(values: Floats, is_first: Mask) -> float:
    """Under shuffling, the share of the group's variance that the columns explain is near beta."""
    size, width = values.shape
    if size < width + 3:
        return 1.0
    values, group = values - values.mean(axis=0), is_first - is_first.mean()
    fitted = values @ np.linalg.lstsq(values, group)[0]
    share = min(1.0, fitted @ fitted / (group @ group))
    return float(special.betaincc(width / 2, (size - 1 - width) / 2, share))


def clumping(points: Floats, is_first: Mask) -> float:
    """By how many deviations too few edges of the 3-nearest-neighbour graph join the groups.

    The mean and variance are Friedman and Rafsky's, exact under shuffling for any graph.
    """
    size, a, b = len(points), int(is_first.sum()), int((~is_first).sum())
    distances = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    linked = np.zeros((size, size), bool)
    rows = np.arange(size)
    for _ in range(3):
        nearest = distances.argmin(axis=1)
        linked[rows, nearest], distances[rows, nearest] = True, np.inf
    linked |= linked.T
    degrees = linked.sum(axis=1)
    edges, touching = degrees.sum() / 2, (degrees * (degrees - 1)).sum() / 2
    one = 2 * a * b / (size * (size - 1))
    two = 2 * one * (a - 1) * (b - 1) / ((size - 2) * (size - 3))
    square = edges * one + touching * one + (edges * (edges - 1) - 2 * touching) * two
    joining = linked[is_first][:, ~is_first].sum()
    return float((edges * one - joining) / np.sqrt(max(square - (edges * one) ** 2, 1e-9)))
