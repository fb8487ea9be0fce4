"""How much evidence a valley needs, given what the rest of the network looks like."""

import math
from dataclasses import dataclass

import numpy as np

from ilk.apps.radio.arrays import Floats, Indices, groups_of
from ilk.apps.radio.blobs import Blob, median, typical_covariance
from ilk.apps.radio.valleys import line_between, valley_evidence

# A log likelihood ratio of 9 is enough for any two groups. Less is asked of two tight ones, from
# the gap that parts the halves of a flat density to one a deviation wider.
_EVIDENCE = 9.0
_LEAST_EVIDENCE = 3.0
_GAPS = (3.5, 4.5)
# Flat and skewed densities break into tight groups by chance more often than Gaussians do.
_WARY_GAPS = (5.0, 7.0)
TIGHT_ROWS = 10
_TIGHT_BREADTH = 2.0
# A group this much wider than the other and than the typical one, and this rare, is interference.
_DIFFUSE_BREADTH = 3.0
_DIFFUSE_SHARE = 0.15


@dataclass(frozen=True)
class Standard:
    typical: Floats  # the covariance of a usual device
    gaps: tuple[float, float]
    least_evidence: float

    @classmethod
    def of(cls, groups: list[Floats], components: list[Indices]) -> "Standard":
        """From each address's rows and their components. More addresses have more flukes."""
        pairs = list(zip(groups, components, strict=True))
        typical = typical_covariance([rows[part] for rows, own in pairs for part in groups_of(own)])
        flat = _are_flat([rows for rows, own in pairs if not own.any()])
        least = _LEAST_EVIDENCE + max(0.0, math.log(len(groups) / 8) / 2)
        return cls(typical, _WARY_GAPS if flat or _are_skewed(groups) else _GAPS, least)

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
        if rare and min(breadth, _breadth(small, self.typical)) > _DIFFUSE_BREADTH:
            return 0.0, gap

        asked = _EVIDENCE
        if small.size >= TIGHT_ROWS and breadth < _TIGHT_BREADTH and gap > self.gaps[0]:
            # Among many outliers as far out, a few can bunch by chance.
            reach = large.squared_distances(small.centre[None])[0] * 0.75**2
            if not rare or (large.squared_distances(rows[larger]) > reach).sum() <= small.size:
                asked = float(np.interp(gap, self.gaps, (_EVIDENCE, self.least_evidence)))
        return valley_evidence(line.place(np.concatenate(rows)), line) / asked, gap


def _breadth(blob: Blob, covariance: Floats) -> float:
    return math.sqrt(np.trace(np.linalg.solve(covariance, blob.covariance)) / len(covariance))


def _are_flat(groups: list[Floats]) -> bool:
    """Whether Mardia's kurtosis, pooled, is nearer a uniform density's than a Gaussian's."""
    excess, rows = 0.0, 0
    for points in groups:
        size, width = points[:100].shape
        if size > width + 3:
            basis = np.linalg.qr(points[:100] - points[:100].mean(axis=0))[0]
            kurtosis = size * ((basis**2).sum(axis=1) ** 2).sum()
            excess += size * (kurtosis * (size + 1) / (size - 1) / width - width - 2)
            rows += size
    # For each column the uniform's excess is -1.2, and the standard error up to sqrt(24 / rows).
    return rows >= 100 and excess / rows < -0.6


def _are_skewed(groups: list[Floats]) -> bool:
    """Whether in some column most addresses have their mean well to one side of their median."""
    offsets = [points[:200] - median(points[:200]) for points in groups]
    leans = np.array([rows.sum(axis=0) / (np.abs(rows).sum(axis=0) + 1e-300) for rows in offsets])
    # An exponential leans by 0.44, and a Gaussian by chance by about 1 / sqrt(rows).
    chance = 4 / math.sqrt(sum(map(len, offsets)))
    return len(groups) >= 4 and bool(np.abs(median(leans)).max() > max(0.25, chance))
