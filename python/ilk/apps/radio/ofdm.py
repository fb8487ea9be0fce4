"""A blind receiver for OFDM with QPSK: it needs no preamble, pilots or timing."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import uniform_filter1d

from ilk.apps.radio.arrays import Floats, Indices, Samples
from ilk.apps.radio.carrier import Estimates, decide, fourth_power, phasor, power, strongest_line
from ilk.apps.radio.waveforms import OFDM


def measure_ofdm(bursts: Samples, waveform: OFDM) -> Estimates:
    """The bursts have one length and unit power."""
    size, period = waveform.subcarriers, waveform.samples_per_symbol
    starts, coarse, cyclic = _find_prefix(bursts, waveform)

    # The transform starts a little inside the prefix, clear of the next symbol.
    starts = (starts + waveform.prefix - waveform.prefix // 4) % period
    steps = np.arange((bursts.shape[1] - size + 1) // period)
    windows = sliding_window_view(bursts, size, axis=1)
    bodies = windows[np.arange(len(bursts))[:, None], starts[:, None] + period * steps]
    bodies *= phasor(-coarse[:, None] * np.arange(size))[:, None]
    cells = fft.fft(bodies, overwrite_x=True)[..., waveform.carriers]
    cells *= phasor(-coarse[:, None] * period * steps)[..., None]

    fine, height = strongest_line(fourth_power(cells))
    cells *= phasor(-fine[:, None] / 4 * steps)[..., None]
    # For noise, the height is a mean of one unit exponential for each subcarrier.
    locked = height > 1 + 6 / np.sqrt(waveform.used)
    return Estimates(coarse + fine / 4 / period, _image(cells, waveform.carriers), cyclic, locked)


def _find_prefix(bursts: Samples, waveform: OFDM) -> tuple[Indices, Floats, Floats]:
    """A prefix repeats the end of its symbol, turned by the carrier's error (van de Beek et al.).

    Returns where it starts, that error, and the cyclic autocorrelation at the repeat's lag and
    the symbol rate.
    """
    size, prefix, period = waveform.subcarriers, waveform.prefix, waveform.samples_per_symbol
    length = (bursts.shape[1] - size) // period * period
    products = bursts[:, size : size + length] * bursts[:, :length].conj()
    folded = products.reshape(len(bursts), -1, period).mean(axis=1)
    sums = uniform_filter1d(folded, prefix, axis=1, mode="wrap", origin=-(prefix // 2))
    starts = np.abs(sums).argmax(axis=1)
    turn = np.angle(sums[np.arange(len(bursts)), starts]).astype(np.float64)
    # The product of unrelated samples is noise in any phase, so only the prefix's phase is kept.
    in_phase = (folded * phasor(-turn / (2 * np.pi))[:, None]).real
    cyclic = np.abs(in_phase @ phasor(-np.arange(period) / period)) / period
    return starts, turn / (2 * np.pi * size), cyclic


def _image(cells: Samples, carriers: Indices) -> Floats:
    """Subcarrier k carries H_k (s_k + r conj(s_-k)). Regress what s_k leaves on its mirror."""
    # The fourth power leaves each H_k a quarter turn open. The channel is smooth, so following
    # its phase across the band settles all but one, which only changes the sign of r.
    tones = fourth_power(cells).mean(axis=1)
    adjacent = (tones[:, 1:] * tones[:, :-1].conj())[:, np.diff(carriers) == 1]
    slope = np.angle(adjacent.sum(axis=1, keepdims=True)) * carriers
    smooth = uniform_filter1d(tones * phasor(-slope / (2 * np.pi)), 3, axis=1)
    cells = cells * phasor(-(np.unwrap(np.angle(smooth)) + slope) / (8 * np.pi))[:, None]

    symbols = decide(cells)
    channel = (cells * symbols.conj()).mean(axis=1)
    mirrors = symbols[..., ::-1].conj()
    # Part of a short run of mirrors is in line with the symbols, and is already in the channel.
    mirrors -= symbols * (mirrors * symbols.conj()).mean(axis=1, keepdims=True)
    leak = ((cells * mirrors.conj()).sum(axis=1) * channel.conj()).sum(axis=1)
    scale = (power(mirrors).sum(axis=1) * power(channel)).sum(axis=1)
    return np.asarray(np.abs(leak) / (scale + 1e-30))
