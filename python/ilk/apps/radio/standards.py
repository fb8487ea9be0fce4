"""How much evidence a valley needs, given what the rest of the network looks like."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from ilk.apps.radio.arrays import Floats, Indices, groups_of
from ilk.apps.radio.blobs import Blob, median, moments, typical_covariance, whitener_of
from ilk.apps.radio.valleys import Line, line_between, valley_evidence

# A log likelihood ratio of 9 is enough for any two groups. Less is asked of two tight ones, from
# the gap that parts the halves of a flat density to one a deviation wider.
_EVIDENCE = 9.0
_LEAST_EVIDENCE = 3.0
_GAPS = (3.5, 4.5)
# Flat and skewed densities break into tight groups by chance more often than Gaussians do.
_WARY_GAPS = (5.0, 7.0)
_TIGHT_ROWS = 10
_TIGHT_BREADTH = 2.0
# A group this much wider than the other and than the typical one, and this rare, is interference.
_DIFFUSE_BREADTH = 3.0
_DIFFUSE_SHARE = 0.15
# Where devices are Gaussian, a few rows far out cannot be a tail, and need no valley.
FEW_ROWS = 3
_FLAT, _HEAVY = 0.55, 0.6  # excess kurtosis for each column; a uniform density's is -1.2
_GAUSSIAN_GAP = 4.2
_GAUSSIAN_VOID = 1.0  # deviations without a row
_GAUSSIAN_EVIDENCE = 6.0
_BORROWED_ROWS = 8  # what the usual device adds to the knowledge of a variance


@dataclass(frozen=True)
class Standard:
    typical: Floats  # the covariance of a usual device
    gaps: tuple[float, float]
    caution: float  # further evidence, because more addresses have more flukes
    gaussian: bool

    @property
    def knot_rows(self) -> int:
        """The fewest rows in a tail that could be shown to be a device."""
        return FEW_ROWS if self.gaussian else _TIGHT_ROWS

    @classmethod
    def of(cls, groups: list[Floats], components: list[Indices]) -> "Standard":
        """From each address's rows and their components."""
        parts, whole, apart = [], [], []
        for rows, own in zip(groups, components, strict=True):
            whole.append(_kurtosis(rows))
            pieces = [rows[each] for each in groups_of(own)] if own.any() else []
            parts += pieces or [rows]
            apart += [_kurtosis(piece) for piece in pieces] or whole[-1:]
        # An attack flattens its address, or hides in a tail, so the extreme one is left out.
        flat = any(_pooled(each, 60) < -_FLAT for each in (sorted(whole)[1:], apart))
        heavy = _pooled(sorted(apart)[: max(2, len(apart) - 1)], 1) > _HEAVY
        # Components can also hide a tail, by taking it for one more Gaussian.
        heavy |= len(whole) >= 3 and sorted(whole)[(len(whole) - 1) // 2][0] > _HEAVY
        wary = flat or _are_skewed(groups)
        return cls(
            typical_covariance(parts),
            _WARY_GAPS if wary else _GAPS,
            max(0.0, math.log(len(groups) / 8) / 2),
            not (wary or heavy),
        )

    def separation(
        self, rows: tuple[Floats, Floats], blobs: tuple[Blob, Blob]
    ) -> tuple[float, float]:
        """The evidence for a valley as a multiple of what is asked, and the gap in deviations."""
        line = line_between(*rows, blobs)
        if line is None:
            return 0.0, 0.0
        gap = 1 / float(np.sqrt(np.mean(np.square(line.deviations))))
        larger = int(blobs[1].size > blobs[0].size)
        small, large = blobs[1 - larger], blobs[larger]
        breadth = _breadth(small, large.covariance)
        rare = small.size < _DIFFUSE_SHARE * large.size
        least_breadth = min(breadth, _breadth(small, self.typical))
        if rare and least_breadth > _DIFFUSE_BREADTH:
            return 0.0, gap

        asked = _EVIDENCE
        if small.size >= _TIGHT_ROWS and breadth < _TIGHT_BREADTH and gap > self.gaps[0]:
            # Among many outliers as far out, a few can bunch by chance.
            reach = large.squared_distances(small.centre[None])[0] * 0.75**2
            if not rare or (large.squared_distances(rows[larger]) > reach).sum() <= small.size:
                asked = float(
                    np.interp(gap, self.gaps, (_EVIDENCE, _LEAST_EVIDENCE + self.caution))
                )
        places = line.place(rows[0]), line.place(rows[1])
        score = valley_evidence(np.concatenate(places), line) / asked
        if score < 1 and self.gaussian and least_breadth < _TIGHT_BREADTH:
            furthest = large.squared_distances(rows[larger]).max()
            if furthest < special.chdtri(len(self.typical), 1e-3 / large.size):  # it has no tail
                score = max(score, self._gaussian_score(places, line))
        return score, gap

    def _gaussian_score(self, places: tuple[Floats, Floats], line: Line) -> float:
        """Two Gaussians against one along the line, neither narrower than a usual device."""
        sizes = np.array([len(each) for each in places])
        size, shares = sizes.sum(), sizes / sizes.sum()
        own = shares @ np.square(line.deviations)
        variance = max(own, line.direction @ self.typical @ line.direction)
        squared_gap = (places[1].mean() - places[0].mean()) ** 2 / variance
        void = (places[1].min() - places[0].max()) / math.sqrt(variance)
        if squared_gap < _GAUSSIAN_GAP**2 or void < _GAUSSIAN_VOID:
            return 0.0
        rows = size + _BORROWED_ROWS
        between = size * shares.prod() * squared_gap
        gain = rows / 2 * math.log1p(between / rows) + sizes @ np.log(shares)
        return float(gain / (_GAUSSIAN_EVIDENCE + len(self.typical) / 2 + 2 * self.caution))


def _breadth(blob: Blob, covariance: Floats) -> float:
    return math.sqrt(np.trace(np.linalg.solve(covariance, blob.covariance)) / len(covariance))


def _kurtosis(group: Floats) -> tuple[float, int]:
    """Mardia's excess kurtosis for each column, and the rows that it rests on."""
    points = group[:: 1 + len(group) // 150]
    size, width = points.shape
    if size <= width + 3:
        return 0.0, 0
    centre, scatter = moments(points)
    white = (points - centre) @ whitener_of(scatter + 1e-12 * np.eye(width))
    squares = np.einsum("ij,ij->i", white, white)
    return float(squares @ squares) * size * (size + 1) / (size - 1) / width - width - 2, size


def _pooled(kurtoses: list[tuple[float, int]], least_rows: int) -> float:
    rows = sum(size for _, size in kurtoses)
    return sum(excess * size for excess, size in kurtoses) / rows if rows >= least_rows else 0.0


def _are_skewed(groups: list[Floats]) -> bool:
    """Whether in some column most addresses have their mean well to one side of their median."""
    offsets = [points[:200] - median(points[:200]) for points in groups]
    leans = np.array([rows.sum(axis=0) / (np.abs(rows).sum(axis=0) + 1e-300) for rows in offsets])
    # An exponential leans by 0.44, and a Gaussian by chance by about 1 / sqrt(rows).
    chance = 4 / math.sqrt(sum(map(len, offsets)))
    return len(groups) >= 3 and bool(np.abs(median(leans)).max() > max(0.25, chance))
