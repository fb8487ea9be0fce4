"""A blind receiver for single-carrier QPSK: it needs no preamble and no timing."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ilk.apps.radio.arrays import Floats, Samples
from ilk.apps.radio.carrier import Estimates, decide, fourth_power, phasor, power, strongest_line
from ilk.apps.radio.clock import symbol_samples
from ilk.apps.radio.waveforms import QPSK

_REACH = 2  # symbols each side that multipath can mix in


def measure_qpsk(bursts: Samples, waveform: QPSK) -> Estimates:
    """The bursts have one length and unit power."""
    length, period = bursts.shape[1], waveform.samples_per_symbol
    size = fft.next_fast_len(length)
    matched = waveform.pulse(fft.fftfreq(size)).astype(np.float32)
    filtered = fft.ifft(fft.fft(bursts, size) * matched, overwrite_x=True)[:, :length]

    symbols, cyclic = symbol_samples(filtered, power(filtered), period)
    steps = np.arange(symbols.shape[1])

    frequency, height = strongest_line(fourth_power(symbols)[..., None])
    symbols *= phasor(-frequency[:, None] / 4 * steps)
    symbols *= phasor(-np.angle(fourth_power(symbols).sum(axis=1, keepdims=True)) / (8 * np.pi))
    # Noise alone peaks near log(steps), and exceeds it by 9 once in some thousands of bursts.
    locked = height > np.log(len(steps)) + 9
    return Estimates(frequency / 4 / period, _image(symbols), cyclic, locked)


def _image(symbols: Samples) -> Floats:
    """Regress each symbol on the decided symbols near it, and on its own conjugate.

    The channel multiplies s and r conj(s) alike, so the ratio of their weights is r.
    """
    nearby = sliding_window_view(decide(symbols), 2 * _REACH + 1, axis=1).transpose(0, 2, 1)
    design = np.concatenate([nearby, nearby[:, _REACH, None].conj()], axis=1)
    conjugate = design.conj()
    gram = conjugate @ design.transpose(0, 2, 1) + 1e-2 * np.eye(design.shape[1])
    weights = np.linalg.solve(gram, conjugate @ symbols[:, _REACH:-_REACH, None])[..., 0]
    return np.asarray(np.abs(weights[:, -1]) / (np.abs(weights[:, _REACH]) + 1e-30))
