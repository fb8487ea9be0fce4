"""The centre and covariance of a group of rows, little moved by outliers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ilk.apps.radio.arrays import Floats


@dataclass(frozen=True)
class Blob:
    size: int
    centre: Floats
    covariance: Floats

    def whiten(self, points: Floats) -> Floats:
        """Coordinates in which the blob is a standard Gaussian."""
        return (points - self.centre) @ whitener_of(self.covariance)

    def squared_distances(self, points: Floats) -> Floats:
        white = self.whiten(points)
        return np.asarray(np.einsum("ij,ij->i", white, white))


def whitener_of(covariance: Floats) -> Floats:
    """W with W'CW = I. On such small matrices, numpy.linalg's checks cost more than the work."""
    factor, failed = lapack.dpotrf(covariance)
    if failed:  # columns that depend on one another, to rounding
        factor = lapack.dpotrf(covariance + 1e-9 * np.diag(covariance.diagonal()))[0]
    return np.asarray(lapack.dtrtri(factor)[0])


def median(values: Floats) -> Floats:
    """Down the first axis. On the few rows of one address, far quicker than numpy.median."""
    ordered = np.sort(values, axis=0)
    return np.asarray((ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2)


def pull_in(points: Floats, whitener: Floats) -> Floats:
    """The rows, with those over twice the median distance from the centre moved in to it."""
    centre = median(points)
    offsets = points - centre
    white = offsets @ whitener
    squares = np.einsum("ij,ij->i", white, white)
    # In few dimensions a Gaussian's own rows reach further beyond the median.
    limit = (3 + 12 / points.shape[1]) * float(median(squares)) + 1e-12
    if squares.max() <= limit:
        return points
    return np.asarray(centre + offsets * np.sqrt(limit / np.maximum(squares, limit))[:, None])


def moments(points: Floats) -> tuple[Floats, Floats]:
    """The mean, and the scatter about it."""
    centre = np.ones(len(points)) @ points / len(points)
    residuals = points - centre
    return centre, residuals.T @ residuals


def describe(points: Floats, typical: Floats) -> Blob:
    """Winsorised moments. The typical covariance counts as d + 2 rows, so few rows are enough."""
    size, width = points.shape
    whitener = whitener_of(typical)
    centre, scatter = moments(pull_in(points, whitener))
    # The typical shape is borrowed in full, and its size only as far as the rows leave it open.
    breadth = (np.vdot(scatter @ whitener, whitener) / width + 1) / size
    borrowed = width + 2
    return Blob(size, centre, (scatter + borrowed * breadth * typical) / (size - 1 + borrowed))


def typical_covariance(groups: Sequence[Floats]) -> Floats:
    """The covariance of a usual group: their mean shape, at their median size."""
    width = groups[0].shape[1]
    groups = [group[:: 1 + len(group) // 300] for group in groups if len(group) > 2]
    if not groups:
        return np.eye(width)
    weights = np.array([min(len(group) - 1, 50) for group in groups])
    deviations = np.concatenate([np.abs(group - median(group)) for group in groups])
    typical = np.diag((1.48 * median(deviations)) ** 2 + 1e-12)
    whitener = whitener_of(typical)
    covariances = np.array([moments(pull_in(g, whitener))[1] / (len(g) - 1) for g in groups])
    for _ in range(2):
        breadths = np.einsum("ij,kij->k", np.linalg.inv(typical), covariances) / width + 1e-12
        typical = np.einsum("k,kij->ij", weights / weights.sum() / breadths, covariances)
        typical *= median(np.repeat(breadths, weights))
        shrinkage = width / (width + sum(len(group) - 1 for group in groups))
        typical += shrinkage * (np.diag(np.diag(typical)) - typical) + 1e-12 * np.eye(width)
    return typical
