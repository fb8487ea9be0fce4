"""Cells that lack a whole part, such as an apical dendrite, and so all the measures of it."""

import numpy as np
from numpy.typing import NDArray

from ilk.apps.cells.axes import Standardizer, principal_axes
from ilk.apps.cells.gaps import one_step_apart
from ilk.apps.cells.splits import Split
from ilk.apps.cells.swc import Floats

_LEAST_BLOCK = 3
_LEAST_BLOCK_SHARE = 0.2  # of the measures
_TOGETHER = 0.8  # how much more often one side lacks a measure of the block than the other does
_LEAST_SEPARATION = 2.5  # at which the other measures alone would place nine cells in ten


def split_by_absence(bent: Floats, counts: Floats, least: int) -> Split | None:
    """Part the cells that lack a block of measures from the rest, if they differ otherwise too.

    If they do not, the block was merely not measured in some, and is filled in as usual.
    """
    missing = np.isnan(bent)
    needed = max(_LEAST_BLOCK, _LEAST_BLOCK_SHARE * (~missing.all(axis=0)).sum())
    if (missing.any(axis=0) & ~missing.all(axis=0)).sum() < needed:
        return None
    along = missing @ principal_axes(missing.astype(np.float64))[1][:, 0]
    side = along > (along.min() + along.max()) / 2
    if min(side.sum(), (~side).sum()) < least:
        return None
    rates = np.array([missing[~side].mean(axis=0), missing[side].mean(axis=0)])
    block, shared = abs(rates[0] - rates[1]) >= _TOGETHER, (rates < 0.5).all(axis=0)
    if block.sum() < needed or not shared.any() or one_step_apart(counts[side], counts[~side]):
        return None
    if _separation(bent[:, shared], side) < _LEAST_SEPARATION:
        return None
    line = (rates[1] - rates[0])[:, None] * block[:, None]
    return Split.by_nearest(None, line, rates @ line)


def _separation(bent: Floats, side: NDArray[np.bool_]) -> float:
    """Mahalanobis's distance between two sides, less what their sizes would give by chance."""
    scores = Standardizer.of(bent).scores(bent)
    (n, d), one, other = scores.shape, scores[side], scores[~side]
    residuals = np.concatenate([one - one.mean(axis=0), other - other.mean(axis=0)])
    within = residuals.T @ residuals / (n - 2) + (0.01 + d / n) * np.eye(d)
    step = one.mean(axis=0) - other.mean(axis=0)
    square = step @ np.linalg.solve(within, step) - d * n / len(one) / len(other)
    return float(np.sqrt(max(square, 0)))
