"""The separate clusters among one address's rows.

The infinite Gaussian mixture proposes components. Being more than one Gaussian proves nothing,
so components are merged, the nearest first, until every pair passes the valley test.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from ilk.apps.radio.arrays import Floats, Indices, groups_of
from ilk.apps.radio.blobs import Blob, describe, median
from ilk.apps.radio.standards import FEW_ROWS, Standard
from ilk.mixture import InfiniteGaussianMixture

MIN_ROWS = 5  # fewer are not compared with another address's

_TAIL_ROWS = 2000
_KNOTS = 3


@dataclass(frozen=True)
class Clustering:
    labels: Indices  # numbered from the largest cluster
    blobs: list[Blob]
    score: float  # the strongest separation, as a multiple of what is asked; 1 or more splits


def propose(points: Floats) -> Indices:
    """Each row's component."""
    if len(points) < 2 * MIN_ROWS:
        return np.zeros(len(points), np.intp)
    model = InfiniteGaussianMixture(
        join=False, max_components=40, random_state=0, n_jobs=1, progress=False
    )
    return model.fit(points).labels_.astype(np.intp)


def confirm(points: Floats, components: Indices, standard: Standard) -> Clustering:
    """The clusters that the components, or knots in their tails, are shown to form."""
    clustering = _merge(points, components, standard)
    if knots := _knots(points, clustering, standard.knot_rows):
        labels = clustering.labels.copy()
        for label, knot in enumerate(knots, len(clustering.blobs)):
            labels[knot] = label
        if len((second := _merge(points, labels, standard)).blobs) > len(clustering.blobs):
            return second
    return clustering


def _knots(points: Floats, clustering: Clustering, least: int) -> list[Indices]:
    """The densest groups far out in the tails, where a proposal takes them for more tail."""
    width = points.shape[1]
    squares = np.min([blob.squared_distances(points) for blob in clustering.blobs], axis=0)
    far = np.flatnonzero(squares > special.chdtri(width, 1e-4))[:_TAIL_ROWS]
    knots: list[Indices] = []
    while len(far) >= least and len(knots) < _KNOTS:
        white = clustering.blobs[0].whiten(points[far])
        near = cdist(white, white, "sqeuclidean") < special.chdtri(width, 0.5) * 2
        seed = np.argmax(near.sum(axis=1) * np.minimum(squares[far], 100))
        offsets = white - median(white[near[seed]])
        inside = (offsets**2).sum(axis=1) < special.chdtri(width, 0.01)
        if inside.sum() < least:
            break
        knots.append(far[inside])
        far = far[~inside]
    return knots


def _merge(points: Floats, components: Indices, standard: Standard) -> Clustering:
    typical = standard.typical
    least = FEW_ROWS if standard.gaussian else MIN_ROWS
    parts = groups_of(components) if components.any() else []
    groups = {k: rows for k, rows in enumerate(parts) if len(rows) >= least}
    if len(groups) < 2:
        return Clustering(np.zeros(len(points), np.intp), [describe(points, typical)], 0.0)
    blobs = {k: describe(points[rows], typical) for k, rows in groups.items()}
    # Rows left over must still count, or their absence would dig a valley.
    if (strays := np.flatnonzero(np.bincount(components)[components] < least)).size:
        nearest = np.argmin([blob.squared_distances(points[strays]) for blob in blobs.values()], 0)
        groups = {
            k: np.r_[rows, strays[nearest == i]] for i, (k, rows) in enumerate(groups.items())
        }

    def judge(a: int, b: int) -> tuple[float, float]:
        return standard.separation((points[groups[a]], points[groups[b]]), (blobs[a], blobs[b]))

    pairs = {pair: judge(*pair) for pair in combinations(groups, 2)}
    score = 0.0
    while pairs:
        score = max(pairs.values())[0]
        if not (unproven := [pair for pair, (evidence, _) in pairs.items() if evidence < 1]):
            break
        a, b = min(unproven, key=lambda pair: pairs[pair][1])
        groups[a] = np.r_[groups[a], groups.pop(b)]
        blobs[a] = describe(points[groups[a]], typical)
        pairs = {p: judge(*p) if a in p else found for p, found in pairs.items() if b not in p}

    kept = sorted(groups, key=lambda k: -len(groups[k]))
    labels = np.empty(len(points), np.intp)
    for label, k in enumerate(kept):
        labels[groups[k]] = label
    return Clustering(labels, [blobs[k] for k in kept], score)
