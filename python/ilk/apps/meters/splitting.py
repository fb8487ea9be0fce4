"""Dividing groups of homes that are too few for a mixture to tell apart."""

from collections.abc import Callable

import numpy as np

from ilk.apps.meters.consensus import Labels
from ilk.apps.meters.merging import CLEAR_GAP, Groups
from ilk.apps.meters.shapes import Floats

Test = Callable[[Groups], bool]

_FAR_UNLIKE = 2.5  # a correlation of 0.5
_FAR_MOVED = 0.08  # of the energy
_FAR_CONTRAST = 0.12
_CLEAR_CONTRAST = 1.0


def stand_clear(pair: Groups) -> bool:
    """Whether two groups have different patterns and a gap between them."""
    return bool(
        pair.unlike[0, 1] >= 1
        and pair.gap[0, 1] >= CLEAR_GAP
        and pair.contrast[0, 1] >= _CLEAR_CONTRAST
    )


def lie_far_apart(pair: Groups) -> bool:
    """Whether two groups differ too much for one profile, though homes may lie between them."""
    return bool(
        pair.unlike[0, 1] >= _FAR_UNLIKE
        and pair.moved[0, 1] >= _FAR_MOVED
        and pair.contrast[0, 1] >= _FAR_CONTRAST
    )


def split(shapes: Floats, features: Floats, labels: Labels, fewest: int, test: Test) -> Labels:
    """Cut each group in two, again and again, while parts of `fewest` or more pass the test."""
    labels = labels.copy()
    waiting = list(range(labels.max() + 1))
    while waiting:
        group = waiting.pop()
        rows = np.flatnonzero(labels == group)
        if len(rows) < 2 * fewest:
            continue
        sides = _cut(features[rows], fewest)
        parts = Groups(shapes[rows], sides)
        if parts.difference[0, 1] >= 1 and test(parts):
            waiting += [group, labels.max() + 1]
            labels[rows[sides == 1]] = waiting[-1]
    return labels


def _cut(features: Floats, fewest: int) -> Labels:
    """The cut across the main axis that explains the most variance, as sides 0 and 1."""
    centred = features - features.mean(axis=0)
    order = np.argsort(np.linalg.svd(centred, full_matrices=False)[0][:, 0])
    sizes = np.arange(fewest, len(order) - fewest + 1)
    sums = centred[order].cumsum(axis=0)[sizes - 1]
    explained = np.square(sums).sum(axis=1) / (sizes * (len(order) - sizes))
    sides = np.zeros(len(order), np.intp)
    sides[order[sizes[explained.argmax()] :]] = 1
    return sides
