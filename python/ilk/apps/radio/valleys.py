"""A test for two peaks in a density, which assumes nothing about their shapes.

Take three windows in a row along a line. If the density has one peak, however skewed, flat or
heavy-tailed, the middle window is no emptier for its width than both of the others. Given the
rows in the middle and one outer window, the middle's share is binomial, which gives a likelihood
ratio for each side. The evidence is the smaller of the two, at the best choice of windows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from ilk.apps.radio.arrays import Floats
from ilk.apps.radio.blobs import Blob, median

# The edges of windows, in deviations from a peak.
_EDGES = np.array([0.5, 0.8, 1.15, 1.5, 2.0, 2.5, 3.2, 4.5])
_INSIDE = _EDGES[:, None] <= _EDGES  # whether a peak's window stops short of the valley's


@dataclass(frozen=True)
class Line:
    """Fisher's discriminant of two groups, which puts the first at 0 and the second at 1."""

    direction: Floats
    offset: float
    deviations: tuple[float, float]

    def place(self, points: Floats) -> Floats:
        return points @ self.direction - self.offset


def line_between(first: Floats, second: Floats, blobs: tuple[Blob, Blob]) -> Line | None:
    """None if the groups have one centre."""
    a, b = blobs
    direction = np.linalg.solve(a.covariance + b.covariance, b.centre - a.centre)
    places = first @ direction, second @ direction
    low, high = float(median(places[0])), float(median(places[1]))
    if high - low < 1e-6:
        return None
    direction /= high - low
    spreads = [float(np.sqrt(direction @ blob.covariance @ direction)) for blob in blobs]
    return Line(np.asarray(direction, np.float64), low / (high - low), (spreads[0], spreads[1]))


def valley_evidence(places: Floats, line: Line) -> float:
    """The log likelihood ratio for a valley between 0 and 1."""
    left, right = (_EDGES * deviation for deviation in line.deviations)
    edges = np.array([-left, left, 1 - right, 1 + right])
    before, start, stop, after = np.searchsorted(np.sort(places), edges)
    width = edges[2] - edges[1][:, None]
    if not (is_open := width > 0).any():
        return 0.0
    count = np.where(is_open, stop - start[:, None], 0)
    width = np.where(is_open, width, 1e-12)

    # The axes are the peak's window, the valley's start and the valley's end.
    left_side = _ratio(count, width, start - before, 2 * left) * _INSIDE[:, :, None]
    right_side = _ratio(count, width, after - stop, 2 * right) * _INSIDE[:, None, :]
    return float(np.minimum(left_side.max(axis=0), right_side.max(axis=0))[is_open].max())


def _ratio(count: Floats, width: Floats, peak_count: Floats, peak_width: Floats) -> Floats:
    """Two Poisson rates against one, where the valley's is the lower."""
    peak_count, peak_width = peak_count[:, None, None], peak_width[:, None, None]
    total = count + peak_count
    ratio = (
        xlogy(count, count / width)
        + xlogy(peak_count, peak_count / peak_width)
        - xlogy(total, total / (width + peak_width))
    )
    return np.where(count * peak_width < peak_count * width, ratio, 0.0)
