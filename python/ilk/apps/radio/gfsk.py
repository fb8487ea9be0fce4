"""A blind receiver for binary GFSK, such as Bluetooth's. It has no constellation to bend."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from ilk.apps.radio.arrays import Samples
from ilk.apps.radio.carrier import Estimates
from ilk.apps.radio.clock import symbol_samples
from ilk.apps.radio.waveforms import GFSK

_EXPLAINED = 0.9  # of the variance, by the bits; the signs of Gaussian noise explain 2 / pi


def measure_gfsk(bursts: Samples, waveform: GFSK) -> Estimates:
    """The bursts have one length and unit power."""
    period = waveform.samples_per_symbol
    turns = np.angle(bursts[:, 1:] * bursts[:, :-1].conj()) / np.float32(2 * np.pi)
    turns = uniform_filter1d(turns, round(period), axis=1)
    middle = np.quantile(turns, [0.1, 0.9], axis=1).mean(axis=0, dtype=np.float32)[:, None]
    # Clipped at a quarter of a bit's swing, this dips only between unlike bits. Unclipped, it would
    # have no line at the bit rate after a receiver's narrow filter.
    envelope = np.minimum((turns - middle) ** 2, (1 / 16 / period) ** 2)
    levels, cyclic = symbol_samples(turns, envelope, period)

    # The carrier is what remains once each bit and its neighbours are accounted for, so it does
    # not depend on how many of the bits are ones.
    bits = sliding_window_view(np.sign(levels - middle), 3, axis=1)
    design = np.concatenate([bits, np.ones((*bits.shape[:2], 1))], axis=2)
    levels, across = levels[:, 1:-1, None], design.transpose(0, 2, 1)
    weights = np.linalg.solve(across @ design + 1e-6 * np.eye(4), across @ levels)
    left = (levels - design @ weights).var(axis=(1, 2))
    locked = left < (1 - _EXPLAINED) * levels.var(axis=(1, 2))
    return Estimates(weights[:, -1, 0], np.full(len(bursts), np.nan), cyclic, locked)
