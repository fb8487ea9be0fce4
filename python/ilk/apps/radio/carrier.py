"""Carrier recovery for QPSK. The fourth power of any QPSK symbol is -1, which removes the data."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ilk.apps.radio.arrays import Floats, Mask, Samples


@dataclass(frozen=True)
class Estimates:
    """What a receiver measures in each of a batch of bursts."""

    frequency: Floats  # cycles a sample
    image: Floats  # |r|, where the transmitter sends s + r conj(s)
    cyclic: Floats
    locked: Mask  # whether the waveform was found; if not, the rest means nothing


def power(samples: Samples) -> Floats:
    return np.asarray(samples.real**2 + samples.imag**2)


def phasor(turns: Floats) -> Samples:
    """exp(2 pi i turns), in single precision, which is several times quicker."""
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    result = np.empty(angle.shape, np.complex64)
    np.cos(angle, out=result.real)
    np.sin(angle, out=result.imag)
    return result


def fourth_power(symbols: Samples) -> Samples:
    """Its phase, with the symbol's power as its size, so that large noise does not dominate."""
    squares = symbols * symbols
    return np.asarray(-squares * squares * (1 / (power(symbols) + 1e-12)))


def strongest_line(tones: Samples) -> tuple[Floats, Floats]:
    """The frequency, in cycles a step, of the line in each burst of (bursts, steps, channels).

    Also its height, which is about 1 for noise and the number of steps for a pure tone.
    """
    size = fft.next_fast_len(4 * tones.shape[1])
    spectrum = power(fft.fft(tones, size, axis=1)).sum(axis=2)
    peak = spectrum.argmax(axis=1)
    around = np.take_along_axis(spectrum, (peak[:, None] + [-1, 0, 1]) % size, axis=1)
    below, top, above = np.log(around.T.astype(np.float64) + 1e-30)
    offset = (above - below) / np.maximum(2 * (2 * top - below - above), 1e-12)
    height = around[:, 1] / (power(tones).sum(axis=(1, 2)) + 1e-30)
    return ((peak + offset) / size + 0.5) % 1 - 0.5, height


def decide(symbols: Samples) -> Samples:
    """The nearest QPSK symbols."""
    parts = np.ascontiguousarray(symbols, np.complex64).view(np.float32)
    return np.asarray(np.copysign(np.float32(0.5**0.5), parts).view(np.complex64))
