"""Each address's components: from a quick look if that settles it, or else from the mixture."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from ilk.apps.radio.arrays import Floats, Indices, groups_of
from ilk.apps.radio.blobs import moments, pull_in, typical_covariance, whitener_of
from ilk.apps.radio.clusters import propose
from ilk.apps.radio.standards import FEW_ROWS

_USUAL_ADDRESSES = 4  # with fewer, an attack distorts what is usual
_MANY_ROWS = 80  # with fewer, moments say little, and the mixture misses what a cut finds
_LIMIT = 3.0  # standard errors
_WIDE = 4.0  # times the usual variance
_TAIL = 0.06  # the share of rows that a heavy tail puts far out
_CUT_ROWS = 200
_DEPTH = 6
_CUT_SHARE = 0.12  # of many rows; a smaller group shows as skew, or as a knot
_GAIN = 1.5  # the log likelihood ratio that suggests a cut, and half more for each column
_CLEAR_GAP = 5.0  # deviations


@dataclass(frozen=True)
class _Look:
    direction: Floats  # of the best cut
    divided: bool  # whether two Gaussians fit better than one
    plain: bool  # whether nothing suggests a second cluster


def find_components(groups: list[Floats]) -> list[Indices]:
    """For each address, each row's component."""
    if len(groups) >= _USUAL_ADDRESSES:
        whitener = whitener_of(typical_covariance(groups))
        return [_screened(points, whitener) for points in groups]
    whitener = np.eye(groups[0].shape[1])
    found = []
    for points in groups:
        cut, fitted = _cut(points, whitener), propose(points)
        found.append(_unless_one(*((cut, fitted) if len(points) < _MANY_ROWS else (fitted, cut))))
    return found


def _unless_one(components: Indices, otherwise: Indices) -> Indices:
    return components if components.any() else otherwise


def _screened(points: Floats, whitener: Floats) -> Indices:
    look = _look(points, whitener)
    if look.plain:
        return np.zeros(len(points), np.intp)
    components = _cut(points, whitener, look)
    if len(points) < _MANY_ROWS or _is_clear(points, components, look.direction, whitener):
        return components
    return _unless_one(propose(points), components)


def _cut(points: Floats, whitener: Floats, look: _Look | None = None, depth: int = 0) -> Indices:
    """Cuts along the axis of the look that is given, and then as long as the sides are divided."""
    components = np.zeros(len(points), np.intp)
    if depth == _DEPTH or (look is None and not (look := _look(points, whitener)).divided):
        return components
    places = points @ look.direction
    ordered = np.sort(places)[:: 1 + len(places) // _CUT_ROWS]
    first = FEW_ROWS + _cut_gains(ordered[None], FEW_ROWS).argmax()
    beyond = places > (ordered[first - 1] + ordered[first]) / 2
    if beyond.any():
        low, high = (_cut(points[side], whitener, depth=depth + 1) for side in (~beyond, beyond))
        components[~beyond], components[beyond] = low, low.max() + 1 + high
    return components


def _is_clear(points: Floats, components: Indices, direction: Floats, whitener: Floats) -> bool:
    """Whether there are two components, far apart and each plainly one cluster."""
    if components.max() != 1:
        return False
    sides = [points[rows] for rows in groups_of(components)]
    low, high = (side @ direction for side in sides)
    far = high.mean() - low.mean() > _CLEAR_GAP * max(low.std(), high.std())
    return bool(far) and all(_look(side, whitener).plain for side in sides)


def _look(points: Floats, whitener: Floats) -> _Look:
    """Looks along the columns, and the principal axes once the usual covariance is whitened.

    Far rows are pulled in first, so heavy tails raise no doubt. A knot among them is sought later.
    """
    size, width = points.shape
    if size < 2 * FEW_ROWS:
        return _Look(whitener[:, 0], divided=False, plain=True)
    inner = pull_in(points, whitener)
    centre, scatter = moments(inner)
    widths, principal = np.linalg.eigh(whitener.T @ scatter @ whitener)
    directions = np.concatenate([(whitener @ principal).T, np.eye(width)])
    variances = np.abs(np.concatenate([widths, scatter.diagonal()]))[:, None] / size
    axes = directions / np.sqrt(variances + 1e-12) @ (inner - centre).T
    ordered = np.sort(axes[:, :: 1 + size // _CUT_ROWS])
    least = FEW_ROWS if size < _MANY_ROWS else int(_CUT_SHARE * ordered.shape[1])
    gains = _cut_gains(ordered, least).max(axis=1)
    divided = bool(gains.max() > _GAIN + width / 2)
    # Three devices in a row can have a Gaussian's moments, but not the usual width.
    wide = widths[-1] > _WIDE * (math.sqrt(size) + math.sqrt(width)) ** 2
    far = 0 if inner is points else np.count_nonzero(np.abs(inner - points).sum(axis=1) > 1e-3)
    many_far = far > _TAIL * size + 2 * math.sqrt(_TAIL * size)
    plain = not (divided or wide or many_far) and (size < _MANY_ROWS or _one_peak(axes))
    return _Look(directions[gains.argmax() if divided else width - 1], divided, plain)


def _one_peak(axes: Floats) -> bool:
    """An even mixture raises the mean absolute deviation (Geary's test). An uneven one skews."""
    size = axes.shape[1]
    squares = axes * axes
    hermite = (squares - 3) * axes  # its own variance allows for heavy tails
    variances = np.maximum(np.einsum("ij,ij->i", hermite, hermite), 6 * size)
    geary = np.abs(axes).sum(axis=1).max() / size - math.sqrt(2 / math.pi)
    return bool(
        (hermite.sum(axis=1) ** 2 / variances).max() < _LIMIT**2
        and geary < _LIMIT * math.sqrt((1 - 3 / math.pi) / size)
    )


def _cut_gains(ordered: Floats, least: int) -> Floats:
    """For each cut of each sorted axis, the log likelihood of two Gaussians over that of one."""
    size = ordered.shape[1]
    weights, cost = _cuts(size, least)
    centred = ordered - ordered.sum(axis=1, keepdims=True) / size
    sums = centred.cumsum(axis=1)[:, least - 1 : -least]
    totals = (centred * centred).sum(axis=1, keepdims=True) + 1e-12
    return np.asarray(-size / 2 * np.log(1 + 1e-9 - sums * sums * weights / totals) - cost)


@lru_cache(256)
def _cuts(size: int, least: int) -> tuple[Floats, Floats]:
    """For each cut, the scatter between its sides per squared partial sum, and its labels' cost."""
    shares = np.arange(least, size - least + 1) / size
    entropy = special.entr(shares) + special.entr(1 - shares)
    return 1 / (size * shares * (1 - shares)), size * entropy
