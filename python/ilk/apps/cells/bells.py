"""Whether a cloud of cells is plainly one bell, in which a mixture would find no gap."""

import numpy as np

from ilk.apps.cells.swc import Floats

_STEPS = 4
_LARGE_SHARE = 0.1  # a group this large shows in a cut
# The least that a gap gives: the share of the variance that a cut explains, beyond a Gaussian's
# 2 / pi; the skewness; or the deviations by which a few cells lie out.
_GAP_CUT = 0.05
_GAP_SKEWNESS = 0.9
_FAR = 4.5


def is_one_bell(points: Floats, least: int) -> bool:
    """Search from each whitened axis for a line with two humps, or with a long tail.

    Two groups of like size show in the share of the variance that a cut explains; a small group
    beside a large one shows as skewness, or as `least` cells far out.
    """
    n, d = points.shape
    centred = points - points.mean(axis=0)
    # Cholesky's whitening leaves uncorrelated axes where they are.
    factor = np.linalg.cholesky(centred.T @ centred / n + 1e-9 * np.eye(d))
    white = (np.linalg.inv(factor) @ centred.T).astype(np.float32)
    # Among Gaussian points, the search seldom finds more than these multiples of sqrt(d / n).
    chance = np.sqrt(d / n)
    cut_limit = max(_GAP_CUT, 0.55 * chance)
    skew_limit = max(_GAP_SKEWNESS, 5 * chance * (1 + chance))

    along = white
    for _ in range(_STEPS):  # up the gradient of the third moment
        lines = along**2 @ white.T / n
        skews = np.linalg.norm(lines, axis=1, keepdims=True) + 1e-9
        along = lines / skews @ white
    tailed = skews.max() > skew_limit or (along > _FAR).sum(axis=1).max() >= least
    if tailed and least < _LARGE_SHARE * n:
        return False

    above = np.concatenate([white > 0, along > 1]).astype(np.float32)
    for _ in range(_STEPS):  # of 2-means
        lines, shares = above @ white.T / n, above.mean(axis=1, keepdims=True).clip(1e-6, 1 - 1e-6)
        squares = (lines**2).sum(axis=1, keepdims=True)
        if (squares / shares / (1 - shares)).max() > 2 / np.pi + cut_limit:
            return False
        above = (lines @ white > squares * (1 / shares - 1 / (1 - shares)) / 2).astype(np.float32)
    return True
