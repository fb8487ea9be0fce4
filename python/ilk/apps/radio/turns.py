"""Whether two clusters of one address are two devices taking turns, or one device's two places."""

from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ilk.apps.radio.arrays import Floats, Indices, Mask
from ilk.apps.radio.blobs import median
from ilk.apps.radio.clusters import MIN_ROWS, Clustering
from ilk.apps.radio.drift import drifts
from ilk.apps.radio.valleys import Line, line_between, valley_evidence

# A device may leave and come back three times before it is taken for two. More is allowed where
# a cluster is unsteady, because it may then hold several places.
_CHANGES = 7
_UNSTEADY_CHANGES = 10
_NEIGHBOURS = 3  # on each side of a row in time
_GUEST_EVIDENCE = 5.0


def rivals_in_time(points: Floats, clustering: Clustering) -> Mask:
    """For each pair of clusters, whether they alternate. The rows are in order of time."""
    labels, blobs = clustering.labels, clustering.blobs
    rivals = np.zeros((len(blobs), len(blobs)), bool)
    hosts = _hosts(labels)
    unsteady = [drifts(points[labels == label], blob) for label, blob in enumerate(blobs)]
    for a, b in combinations(range(len(blobs)), 2):
        either = (labels == a) | (labels == b)
        if well_mixed(labels[either] == a):
            rivals[a, b] = rivals[b, a] = True
            continue
        if _changes(labels[either]) < _CHANGES - 1:
            continue
        line = line_between(points[labels == a], points[labels == b], (blobs[a], blobs[b]))
        if line is None:
            continue
        places = line.place(points)
        allowed = _UNSTEADY_CHANGES if unsteady[a] or unsteady[b] else _CHANGES
        rivals[a, b] = rivals[b, a] = (
            _has_guests(places[hosts == a], line, 1)
            or _has_guests(places[hosts == b], line, 0)
            or _jumps(places[either]) >= allowed
        )
    return rivals


def _changes(labels: Indices | Mask) -> int:
    return int(np.count_nonzero(labels[1:] != labels[:-1]))


def well_mixed(is_first: Mask) -> bool:
    """Whether two groups change over at least 40% as often as they would in a random order.

    Half as often is asked of a few rows, and more than going away and coming back.
    """
    expected = 2 * is_first.sum() * (1 - is_first.mean())
    return bool(_changes(is_first) >= max(3, min(_CHANGES - 1, 0.5 * expected), 0.4 * expected))


def _hosts(labels: Indices) -> Indices:
    """The commonest cluster among each row's neighbours in time, or -1 for a tie."""
    window = np.ones(2 * _NEIGHBOURS + 1)
    window[_NEIGHBOURS] = 0
    votes = [np.convolve(labels == label, window, "same") for label in range(labels.max() + 1)]
    second, first = np.sort(votes, axis=0)[-2:]
    return np.where(first > second, np.argmax(votes, axis=0), -1)


def _has_guests(places: Floats, line: Line, guest: int) -> bool:
    """Whether the other cluster is a peak even among the rows sent while this one holds sway.

    The outliers of a device that has moved can land in its other cluster, but make no peak there.
    """
    near = np.count_nonzero(np.abs(places - guest) < 2.5 * line.deviations[guest])
    return bool(near >= MIN_ROWS and valley_evidence(places, line) >= _GUEST_EVIDENCE)


def _jumps(places: Floats) -> int:
    """How often a run of rows gives way at once to the other cluster. Drift crosses slowly."""
    level = median(sliding_window_view(places, 5).T)
    crossings = np.flatnonzero(np.diff(level > 0.5))
    before = np.clip(crossings[:, None] - np.arange(3), 0, len(level) - 1)
    after = np.clip(crossings[:, None] + 1 + np.arange(3), 0, len(level) - 1)
    steps = np.abs(median(level[after].T) - median(level[before].T))
    return int(np.count_nonzero(steps > 0.6))
