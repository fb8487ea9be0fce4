"""Which groups of rows, sent under different addresses, come from one distribution.

Sharing a cluster is not enough: two radios of one make often do. The groups must agree as closely
as two samples of their sizes would, and that must be more than this network's look-alikes explain.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.spatial.distance import pdist

from ilk.apps.radio.arrays import Floats, Indices
from ilk.apps.radio.blobs import Blob
from ilk.apps.radio.shapes import LEVEL

_CROWD = 300  # the nearest groups, among which near misses are counted
_NEAR = 3.0  # deviations
_REACH = 12.0  # deviations, within which the density of samples is measured


@dataclass(frozen=True)
class Sample:
    """Some of one address's rows, in order of time."""

    address: int
    points: Floats
    times: Floats | None
    blob: Blob


class Crowd:
    """Samples, with the pairs whose centres agree within their standard errors."""

    def __init__(self, samples: list[Sample]) -> None:
        self.centres = np.array([sample.blob.centre for sample in samples])
        width = self.centres.shape[1]
        # How many standard errors apart the centres of one device's samples can lie.
        self.radius = float(np.sqrt(special.chdtri(width, LEVEL)))
        self.near_misses = 0
        sizes = np.array([sample.blob.size for sample in samples])
        errors = np.array([sample.blob.covariance for sample in samples]) / sizes[:, None, None]
        found: list[tuple[float, int, int]] = []
        wide = errors * np.maximum(4 * self.radius**2, _NEAR**2 / 2 * sizes)[:, None, None]
        for first, others in within_reach(samples, wide, 1):
            gaps = self.centres[others] - self.centres[first]
            solved = np.linalg.solve(errors[others] + errors[first], gaps[..., None])[..., 0]
            squares = (gaps * solved).sum(axis=1)
            chances = hotelling(squares, sizes[first], sizes[others], width)
            close = chances > LEVEL
            near = squares < self._shell(sizes[first], sizes[others]) ** 2
            self.near_misses += int(np.count_nonzero(near & ~close))
            found += [
                (-p, first, int(o)) for p, o in zip(chances[close], others[close], strict=True)
            ]
        self.close_pairs = [(first, second) for _, first, second in sorted(found)]

    def _shell(self, size: int, other: int | Indices) -> Floats:
        """The standard errors out to which a gap is a near miss."""
        return np.maximum(2 * self.radius, _NEAR / np.sqrt(1 / size + 1 / other))

    def beyond_coincidence(self, first: Blob, second: Blob) -> bool:
        """Whether one device explains an agreement better than two that happen to be alike.

        Near misses measure the coincidences: gaps between different devices fall about as densely
        inside the test's radius as in the shell around it. The gaps inside that this
        leaves unexplained, and at least one, are taken to follow the Gaussian of one device's.
        """
        if not self.near_misses:
            return True
        width = self.centres.shape[1]
        error = error_of_gap(first, second)
        white = error.whiten(self.centres)
        nearest = white[np.argsort((white**2).sum(axis=1))[:_CROWD]]
        gaps = pdist(nearest)
        inside = int(np.count_nonzero(gaps < self.radius))
        outer = float(self._shell(first.size, second.size))
        shell = int(np.count_nonzero(gaps < outer)) - inside
        # By this pair's errors, a true match between smaller samples would look like a near miss.
        by_chance = min(shell, self.near_misses) / ((outer / self.radius) ** width - 1)
        genuine = max(1.0, min(inside, len(self.close_pairs)) - by_chance - 4 * np.sqrt(by_chance))
        # The ball's volume, over (2 pi)^(d/2).
        volume = (self.radius**2 / 2) ** (width / 2) / special.gamma(width / 2 + 1)
        density = np.exp(-error.squared_distances(second.centre[None])[0] / 2)
        return bool(genuine * density * volume > 3 * by_chance)

    def landings(self, first: Blob, second: Blob, places: int) -> float:
        """How many of that many places would agree with a sample by chance, at this density."""
        return self.flukes(first, self.radius * np.sqrt(1 / first.size + 1 / second.size), places)

    def flukes(self, blob: Blob, gap: float, tries: int) -> float:
        """How many tries land within `gap` deviations of a sample, if all are as dense as here."""
        neighbours = np.count_nonzero(blob.squared_distances(self.centres) < _REACH**2) - 2
        return float(tries * neighbours * (gap / _REACH) ** self.centres.shape[1])


def error_of_gap(first: Blob, second: Blob) -> Blob:
    """Where the second centre would lie if both were samples of one distribution."""
    return Blob(0, first.centre, first.covariance / first.size + second.covariance / second.size)


def within_reach(
    samples: list[Sample], covariances: Floats, radius: float
) -> Iterator[tuple[int, Indices]]:
    """For each sample, the later ones under other addresses that no single column rules out."""
    centres = np.array([sample.blob.centre for sample in samples])
    addresses = np.array([sample.address for sample in samples])
    variances = np.einsum("kii->ki", covariances)
    for first in range(len(samples) - 1):
        later = slice(first + 1, None)
        squares = (centres[later] - centres[first]) ** 2 / (variances[later] + variances[first])
        near = (squares.max(axis=1) < radius**2) & (addresses[later] != addresses[first])
        if near.any():
            yield first, first + 1 + np.flatnonzero(near)


def hotelling(squares: Floats, size: int, sizes: Indices, width: int) -> Floats:
    """The chance of a squared gap this large, with Welch's degrees of freedom."""
    borrowed = width + 2
    freedom = (1 / size + 1 / sizes) ** 2 / (
        1 / (size**2 * (size + borrowed)) + 1 / (sizes**2 * (sizes + borrowed))
    )
    rest = freedom - width + 1
    return np.asarray(special.fdtrc(width, rest, squares * rest / (width * freedom)))
