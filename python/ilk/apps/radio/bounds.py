"""How well any classifier can tell two devices apart."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from ilk.apps.radio.arrays import Floats


def accuracy_bounds(divergence: ArrayLike) -> tuple[Floats, Floats]:
    """The lower and upper bounds on accuracy, for a KL divergence in nats.

    The devices are equally busy Gaussians of one covariance, which lie sqrt(2 D) deviations apart.
    The best rule cuts halfway, so nothing exceeds Phi(sqrt(D / 2)). Its error is the integral of
    min(p, q) / 2, which is at most that of sqrt(p q) / 2, or exp(-D / 4) / 2 (Bhattacharyya), so
    a classifier that has learned the devices does no worse than that.
    """
    nats = np.asarray(divergence, np.float64)
    if not (nats >= 0).all():
        raise ValueError(f"a divergence must be at least 0, but is {divergence!r}")
    return 1 - np.exp(-nats / 4) / 2, ndtr(np.sqrt(nats / 2))
