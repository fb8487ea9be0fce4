"""The plane in which a mixture's clusters lie furthest apart."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def separating_plane(
    weights: Floats, means: Floats, covariances: Floats, clusters: NDArray[np.int32]
) -> Floats:
    """A (d, 2) matrix that maps rows to the plane, in units of the components' pooled spread.

    The arguments describe the components. This is Fisher's discriminant analysis with a cap on
    what each pair contributes: otherwise the furthest cluster takes an axis for itself, and the
    close pairs, which need one, overlap. Two clusters fix only one axis and one cluster none;
    the direction of greatest standardised variance fills in.
    """
    weights = weights / weights.sum()
    within = np.einsum("k,kij->ij", weights, covariances)
    scale = np.sqrt(np.diag(within))
    variances, directions = np.linalg.eigh(within / np.outer(scale, scale))
    variances = np.maximum(variances, 1e-6)
    whiten = directions / np.sqrt(variances) / scale[:, None]

    centres = (means - weights @ means) @ whiten
    first, second = np.triu_indices(len(weights), 1)
    gaps = centres[first] - centres[second]
    # Beyond about four standard deviations, more distance makes a pair no easier to see.
    importance = np.sqrt(weights[first] * weights[second]) / (16 + (gaps**2).sum(axis=1))
    importance[clusters[first] == clusters[second]] *= 0.01
    between = (gaps.T * importance) @ gaps
    between /= np.trace(between) or 1.0

    _, axes = np.linalg.eigh(between + 1e-3 * np.diag(variances / variances.sum()))
    plane: Floats = whiten @ axes[:, [-1, -2]]
    # An eigenvector's sign is arbitrary: let the leading column increase along each axis.
    leading = np.abs(plane * scale[:, None]).argmax(axis=0)
    plane *= np.sign(plane[leading, [0, 1]])
    return plane
