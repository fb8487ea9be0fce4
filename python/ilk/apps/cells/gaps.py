"""Whether a gap separates two clusters. Those that none separates are one type."""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from ilk.apps.cells.swc import Floats, Indices

_VALLEY_DEPTH = 0.7  # the most that a valley may hold, as a share of the lower peak
_VALLEY_EVIDENCE = 3.0  # in standard errors
# In deviations within the clusters. The two halves of one Gaussian are 2.7 apart, and of a flat
# cloud 3.5; a line chosen from d dimensions to part n cells adds to that by chance.
_CLEAR_SEPARATION = 4.0
_CHANCE_SEPARATION = 3.5  # times sqrt(d / n)
_BEYOND_A_STEP = 8.0
_HANDFUL = 10  # fewer cells than this can gather in a heavy tail by chance
_BEYOND_A_TAIL = 7.0


@dataclass(frozen=True)
class Group:
    """What the judging of gaps needs to know of a group of cells, beside where they lie."""

    counts: Floats  # the cells' whole-number measures
    least: int  # how many cells make a type
    is_part: bool  # of an earlier split: each part is one more chance of a false gap


def join_without_gaps(
    points: Floats, group: Group, clusters: Indices, n_clusters: int
) -> tuple[Indices, float]:
    """Join clusters, the closest first, until every two have a gap and enough cells each.

    Returns the part that each cluster is in, and the separation of the closest two parts, which
    is 0 if there is only one.
    """
    members = {int(c): np.flatnonzero(clusters == c) for c in np.unique(clusters)}
    parts = np.full(n_clusters, np.bincount(clusters).argmax())
    parts[list(members)] = list(members)
    verdicts: dict[tuple[int, int], tuple[bool, float]] = {}
    while len(members) > 1:
        for i, j in combinations(members, 2):
            if (i, j) not in verdicts:
                verdicts[i, j] = _judge(points, group, members[i], members[j])
        i, j = min(verdicts, key=verdicts.__getitem__)
        apart, separation = verdicts[i, j]
        if apart:
            return np.unique(parts, return_inverse=True)[1], separation
        members[i] = np.concatenate([members[i], members.pop(j)])
        parts[parts == j] = i
        verdicts = {pair: old for pair, old in verdicts.items() if i not in pair and j not in pair}
    return np.zeros_like(parts), 0.0


def is_one_cloud(scores: Floats, side: NDArray[np.bool_]) -> tuple[bool, float]:
    """Whether nothing parts two sides, in any measure or along any line; and their separation."""
    one, other = scores[~side], scores[side]
    a, b, spread = _along_discriminant(one, other)
    by_chance = scores.size / len(a) / len(b)
    separation = float(np.sqrt(max(((b.mean() - a.mean()) / spread) ** 2 - by_chance, 0)))
    within = np.sqrt((len(a) * one.var(axis=0) + len(b) * other.var(axis=0)) / len(scores))
    in_a_measure = (abs(one.mean(axis=0) - other.mean(axis=0)) / (within + 1e-9)).max()
    close = max(separation, in_a_measure) < _CLEAR_SEPARATION
    return bool(close and not _has_valley(a, b)), separation


def _along_discriminant(a: Floats, b: Floats) -> tuple[Floats, Floats, float]:
    """Two clusters on Fisher's line, the first lower, and their deviation along it."""
    n, d = len(a) + len(b), a.shape[1]
    centres = a.mean(axis=0), b.mean(axis=0)
    residuals = np.concatenate([a - centres[0], b - centres[1]])
    within = residuals.T @ residuals / n
    within += (np.trace(within) / n + 1e-9) * np.eye(d)
    line = np.linalg.solve(within, centres[1] - centres[0])
    spread = np.sqrt(((residuals @ line) ** 2).sum() / max(n - 2, 1))
    return a @ line, b @ line, float(spread + 1e-9)


def _judge(points: Floats, group: Group, one: Indices, other: Indices) -> tuple[bool, float]:
    """Whether two clusters are apart, and their separation along Fisher's discriminant."""
    a, b, spread = _along_discriminant(points[one], points[other])
    n, d = len(a) + len(b), points.shape[1]
    separation = float((b.mean() - a.mean()) / spread)
    smaller = min(len(a), len(b))
    handful = group.is_part and smaller < min(_HANDFUL, 0.2 * n)
    if smaller < group.least or (handful and separation < _BEYOND_A_TAIL):
        return False, separation
    clear = separation > _CLEAR_SEPARATION + _CHANCE_SEPARATION * np.sqrt(d / n)
    # The end of a long tail is far from the rest too, so a few cells also need empty space.
    few = smaller < max(20, 0.2 * n)
    apart = (clear and (not few or b.min() - a.max() > spread)) or _has_valley(a, b)
    if apart and separation < _BEYOND_A_STEP:
        apart = not one_step_apart(group.counts[one], group.counts[other])
    return bool(apart), separation


def _has_valley(low: Floats, high: Floats) -> bool:
    """Count the cells in a window that slides from one cluster's median to the other's."""
    values = np.sort(np.concatenate([low, high]))
    stops = np.linspace(np.median(low), np.median(high), 25)
    for reach in (stops[-1] - stops[0]) * np.array([1 / 8, 1 / 4]):
        held = np.searchsorted(values, stops + reach) - np.searchsorted(values, stops - reach)
        peak = np.minimum(np.maximum.accumulate(held), np.maximum.accumulate(held[::-1])[::-1])
        sure = peak - held > _VALLEY_EVIDENCE * np.sqrt(np.abs(peak + held))
        if (sure & (held < _VALLEY_DEPTH * peak)).any():
            return True
    return False


def one_step_apart(one: Floats, other: Floats) -> bool:
    """Whether one cluster is just the cells with a count of 0, or of 1, that runs on in the other.

    In a small tree one more fork moves every measure, which leaves a gap but makes no type.
    """
    for (fixed, rest), value in product([(one, other), (other, one)], (0, 1)):
        parted = ((fixed == value).mean(axis=0) >= 0.85) & ((rest > value).mean(axis=0) >= 0.85)
        next_up, beyond = (rest == value + 1).mean(axis=0), (rest > value + 1).mean(axis=0)
        if (parted & (next_up >= 0.1) & (beyond >= 0.1)).any():
            return True
    return False
