"""Fingerprints from IQ samples."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ilk.apps.radio.arrays import Floats, Indices, Samples, groups_of
from ilk.apps.radio.carrier import power
from ilk.apps.radio.gfsk import measure_gfsk
from ilk.apps.radio.ofdm import measure_ofdm
from ilk.apps.radio.qpsk import measure_qpsk
from ilk.apps.radio.recordings import errors_naming, read_bursts
from ilk.apps.radio.waveforms import GFSK, QPSK, Waveform, check_waveform
from ilk.core.wording import counted

FEATURES = ("frequency_hz", "phase_shift_deg", "cyclic", "amplitude_db")
MAX_BURST_SAMPLES = 1 << 24
_BATCH_SAMPLES = 1 << 16  # so that a batch's arrays stay in the cache


def extract_features(bursts: Any, waveform: Waveform) -> pd.DataFrame:
    """One fingerprint for each burst.

    Parameters
    ----------
    bursts : complex array of shape (bursts, samples) or (samples,), list of arrays, or path
        The bursts may differ in length. A path is read by `read_bursts`.
    waveform : QPSK, GFSK or OFDM

    Returns
    -------
    DataFrame
        `frequency_hz`, the carrier frequency difference; `phase_shift_deg`, by how much I/Q
        imbalance bends the constellation's right angles; `cyclic`, the normalised cyclic
        autocorrelation at the symbol rate; and `amplitude_db`. All are NaN for a burst
        in which the waveform is not found, and GFSK has no phase shift.
    """
    check_waveform(waveform)
    if isinstance(bursts, str | os.PathLike):
        recorded = read_bursts(bursts)
        with errors_naming(bursts):
            return extract_features(recorded, waveform)
    rows = _checked(bursts, waveform)
    table = np.empty((len(rows), len(FEATURES)))
    for numbers in _batches(rows):
        table[numbers] = _measure(np.array([rows[n] for n in numbers]), numbers, waveform)
    return pd.DataFrame(table, columns=list(FEATURES))


def _checked(bursts: Any, waveform: Waveform) -> list[Samples]:
    if isinstance(bursts, pd.DataFrame):
        bursts = bursts.to_numpy()
    if not pd.api.types.is_list_like(bursts):
        raise ValueError("bursts must be an array of IQ samples, a list of them or a path")
    if not isinstance(bursts, np.ndarray):
        bursts = list(bursts)
    if not len(bursts):
        raise ValueError("there are no bursts")
    rows = [np.asarray(bursts)] if np.isscalar(bursts[0]) else [np.asarray(b) for b in bursts]
    for number, row in enumerate(rows):
        if row.size and (row.ndim != 1 or row.dtype.kind != "c"):
            raise ValueError(
                f"burst {number} must be a row of complex samples (I + 1j * Q), but holds "
                f"{row.dtype} in the shape {row.shape}"
            )
        if row.size < waveform.min_samples:
            raise ValueError(
                f"burst {number} is too short: it has {counted(row.size, 'sample')}, and this "
                f"waveform needs {waveform.min_samples:,}"
            )
        if row.size > MAX_BURST_SAMPLES:
            raise ValueError(
                f"burst {number} has {row.size:,} samples; the limit is {MAX_BURST_SAMPLES:,}"
            )
    return rows


def _batches(rows: list[Samples]) -> Iterator[Indices]:
    """The numbers of bursts of one length."""
    lengths, kinds = np.unique([len(row) for row in rows], return_inverse=True)
    for length, numbers in zip(lengths, groups_of(kinds), strict=True):
        count = max(1, _BATCH_SAMPLES // length)
        yield from np.split(numbers, range(count, len(numbers), count))


def _measure(batch: Samples, numbers: Indices, waveform: Waveform) -> Floats:
    parts = batch.view(batch.real.dtype)
    peaks = np.maximum(parts.max(axis=1), -parts.min(axis=1))
    if (bad := np.flatnonzero(~np.isfinite(peaks) | (peaks == 0))).size:
        if peaks[bad[0]] == 0:
            raise ValueError(f"burst {numbers[bad[0]]} is all zeros")
        sample = np.flatnonzero(~np.isfinite(batch[bad[0]]))[0]
        raise ValueError(f"burst {numbers[bad[0]]} is not finite at sample {sample}")
    parts /= peaks[:, None]  # first, so that no scale overflows single precision
    batch = batch.astype(np.complex64, copy=False)
    levels = np.sqrt(power(batch).mean(axis=1))
    batch *= 1 / levels[:, None]

    if isinstance(waveform, QPSK):
        found = measure_qpsk(batch, waveform)
    elif isinstance(waveform, GFSK):
        found = measure_gfsk(batch, waveform)
    else:
        found = measure_ofdm(batch, waveform)
    columns = [
        found.frequency * waveform.sample_rate,
        np.degrees(2 * np.arctan(found.image)),
        found.cyclic,
        20 * np.log10(levels * peaks.astype(np.float64)),
    ]
    return np.where(found.locked, columns, np.nan).T
