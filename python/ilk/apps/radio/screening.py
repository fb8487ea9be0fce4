"""A quick look that spares the mixture the many addresses whose rows are plainly one Gaussian."""

import math

import numpy as np
from scipy import special

from ilk.apps.radio.arrays import Floats
from ilk.apps.radio.blobs import Blob

_ROWS = 80  # with fewer, the moments could miss two clusters
_LIMIT = 3.0  # standard errors


def plainly_one(points: Floats, usual: Blob) -> bool:
    """Whether the rows have no far group, and a Gaussian's moments along every telling axis.

    A second device widens an address beyond the usual one, so the axes are the columns and the
    principal axes relative to the usual covariance. An even mixture raises the mean absolute
    deviation (Geary's test), and an uneven one skews.
    """
    size, width = points.shape
    if size < max(_ROWS, 8 * width):
        return False
    centred = points - points.mean(axis=0)
    white = usual.whiten(centred + usual.centre)
    axes = np.vstack([np.linalg.eigh(white.T @ white)[1].T @ white.T, centred.T])
    axes /= np.sqrt((axes * axes).mean(axis=1, keepdims=True)) + 1e-300
    squares = axes * axes
    skewness = (squares * axes).mean(axis=1) / math.sqrt(6 / size)
    geary = (np.abs(axes).mean(axis=1) - math.sqrt(2 / math.pi)) / math.sqrt(
        (1 - 3 / math.pi) / size
    )
    far = np.count_nonzero(squares[:width].sum(axis=0) > special.chdtri(width, 0.5 / size))
    return bool(far < 3 and np.abs(skewness).max() < _LIMIT and np.abs(geary).max() < _LIMIT)
