"""Addresses of one drifting device, which differ only a little, or not where their times meet."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from ilk.apps.radio.arrays import Floats
from ilk.apps.radio.blobs import Blob, describe
from ilk.apps.radio.matching import Sample, error_of_gap, hotelling, within_reach
from ilk.apps.radio.shapes import same_shape

_ROWS = 20  # each side of a handover
# Few rows are compared, so the agreement must be good, not just possible.
_LEVEL = 0.01
WANDER = 1.25  # deviations
_WIDER = 1.0  # the log of the ratio of variances


def drifting_pairs(samples: list[Sample], typical: Floats) -> Iterator[tuple[int, int, Blob, Blob]]:
    """Each pair that agrees, with the blobs of the rows that were compared."""
    restless = [s.times is not None and drifts(s.points, s.blob) for s in samples]
    if not any(restless):
        return
    covariances = np.array([sample.blob.covariance for sample in samples])
    for first, others in within_reach(samples, covariances, 4):
        for second in others.tolist():
            if (restless[first] or restless[second]) and (
                blobs := _agreement(samples[first], samples[second], typical)
            ):
                yield first, second, *blobs


def wandering_pairs(samples: list[Sample]) -> Iterator[tuple[int, int]]:
    """The pairs that are never heard together, and differ by no more than a fingerprint wanders."""
    covariances = np.array([sample.blob.covariance for sample in samples])
    for first, others in within_reach(samples, covariances / 2, WANDER):
        for second in others.tolist():
            a, b = samples[first], samples[second]
            if not _overlap(a.times, b.times) and _within_wander(a.blob, b.blob):
                yield first, second


def _overlap(ours: Floats | None, theirs: Floats | None) -> bool:
    return ours is not None and theirs is not None and ours[0] < theirs[-1] and theirs[0] < ours[-1]


def _within_wander(a: Blob, b: Blob) -> bool:
    pooled = Blob(0, a.centre, (a.covariance + b.covariance) / 2)
    wider = np.linalg.slogdet(a.covariance)[1] - np.linalg.slogdet(b.covariance)[1]
    near = pooled.squared_distances(b.centre[None])[0] < WANDER**2
    return bool(near and abs(wider) < _WIDER * len(a.centre))


def drifts(points: Floats, blob: Blob) -> bool:
    """Whether the means of five periods differ more than independent rows allow."""
    if len(points) < _ROWS:
        return False
    white = blob.whiten(points).clip(-3, 3)
    white -= white.mean(axis=0)
    between = sum((part.sum(axis=0) ** 2).sum() / len(part) for part in np.array_split(white, 5))
    return bool(special.chdtrc(4 * white.shape[1], between) < 1e-3)


def _agreement(first: Sample, second: Sample, typical: Floats) -> tuple[Blob, Blob] | None:
    """Compares the period that the samples share, or the rows each side of a prompt handover."""
    assert first.times is not None
    assert second.times is not None
    if first.times[0] > second.times[0]:
        return _agreement(second, first, typical)
    start, stop = second.times[0], min(first.times[-1], second.times[-1])
    ours = first.points[(first.times >= start) & (first.times <= stop)]
    theirs = second.points[second.times <= stop]
    if len(ours) + len(theirs) > 0.9 * (len(first.points) + len(second.points)):
        return None  # the wholes were compared
    handover = min(len(ours), len(theirs)) < _ROWS / 2
    if handover:
        last = first.times[-_ROWS:]
        if abs(start - last[-1]) > last[-1] - last[0]:
            return None
        ours, theirs = first.points[-_ROWS:], second.points[:_ROWS]

    a, b = describe(ours, typical), describe(theirs, typical)
    error = error_of_gap(a, b)
    squares = error.squared_distances(b.centre[None])
    if handover:
        # The step at the handover is judged by the steps that each address makes by itself.
        wander = max(1.0, _usual_step([first.points, second.points], error) / len(typical))
        a, b = (Blob(blob.size, blob.centre, wander * blob.covariance) for blob in (a, b))
        squares /= wander
    close = hotelling(squares, a.size, np.array([b.size]), len(typical))[0] > _LEVEL
    return (a, b) if close and same_shape(ours, theirs, typical, neighbours=not handover) else None


def _usual_step(series: list[Floats], error: Blob) -> float:
    """The median squared step from the mean of one run of rows to that of the next."""
    steps = []
    for points in series:
        sums = np.cumsum(error.whiten(points), axis=0)
        means = (sums[_ROWS:] - sums[:-_ROWS]) / _ROWS
        steps.append(((means[_ROWS:] - means[:-_ROWS]) ** 2).sum(axis=1))
    # The quieter address decides, or a restless one would match whatever follows it.
    return min((float(np.median(each)) for each in steps if each.size), default=0.0)
