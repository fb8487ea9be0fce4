"""Symbol timing, from the line that a signal's power has at the symbol rate (Oerder and Meyr)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ilk.apps.radio.arrays import Floats
from ilk.apps.radio.carrier import phasor

_EDGE = 3  # symbols at each end that a filter has not seen whole


def symbol_samples(
    signals: NDArray[Any], envelope: Floats, period: float
) -> tuple[NDArray[Any], Floats]:
    """Each row at the instants at which its envelope peaks, and the line's share of the envelope.

    That share is the normalised cyclic autocorrelation at lag 0.
    """
    length = signals.shape[1]
    envelope = envelope[:, : round(length // period * period)]
    clock = phasor(-np.arange(envelope.shape[1]) / period).view(np.float32).reshape(-1, 2)
    line = (envelope @ clock) @ np.array([1, 1j]) / (envelope.sum(axis=1) + 1e-30)
    steps = np.arange(_EDGE, int(length / period) - _EDGE)
    instants = (steps - np.angle(line)[:, None] / (2 * np.pi)) * period
    return _interpolate(signals, instants), np.abs(line)


def _interpolate(samples: NDArray[Any], instants: Floats) -> NDArray[Any]:
    """Cubic Lagrange interpolation."""
    whole = np.floor(instants)
    t = (instants - whole).astype(np.float32)
    at = whole.astype(np.intp) + samples.shape[1] * np.arange(len(samples))[:, None]
    flat = samples.ravel()
    outer, inner = t * (t - 1) / 6, (t + 1) * (t - 2) / 2
    return np.asarray(
        flat[at - 1] * (outer * (2 - t))
        + flat[at] * (inner * (t - 1))
        - flat[at + 1] * (inner * t)
        + flat[at + 2] * (outer * (t + 1))
    )
