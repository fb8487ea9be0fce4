"""Simulated bursts from imperfect transmitters, through multipath and noise. Nothing is sent."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ilk.apps.radio.arrays import Samples
from ilk.apps.radio.waveforms import GFSK, OFDM, QPSK, Waveform, check_waveform, within
from ilk.core.arguments import RandomSource, seed_of, whole_number

MAX_SAMPLES = 1 << 28
_BATCH_SAMPLES = 1 << 18


@dataclass(frozen=True)
class Transmitter:
    """One radio's impairments, and its channel to the receiver.

    Attributes
    ----------
    frequency_hz : the error of its carrier.
    gain_imbalance_db : the gain of its I branch over that of its Q branch.
    skew_deg : how far the branches are from a right angle.
    shaping : from -1 to 1. Scales QPSK's roll-off or GFSK's bandwidth by 1 + shaping / 2, and
        tapers (1 + shaping) / 4 of an OFDM prefix. It sets the cyclostationary feature.
    power_db : the strength of the direct path at the receiver.
    echoes : the gains of the paths that come 1, 2, ... samples after the direct one.
    jitter_hz : the deviation of its carrier from burst to burst.
    """

    frequency_hz: float = 0.0
    gain_imbalance_db: float = 0.0
    skew_deg: float = 0.0
    shaping: float = 0.0
    power_db: float = 0.0
    echoes: tuple[complex, ...] = ()
    jitter_hz: float = 0.0

    def __post_init__(self) -> None:
        within("frequency_hz", self.frequency_hz, -1e12, 1e12)
        within("gain_imbalance_db", self.gain_imbalance_db, -6, 6)
        within("skew_deg", self.skew_deg, -30, 30)
        within("shaping", self.shaping, -1, 1)
        within("power_db", self.power_db, -200, 200)
        within("jitter_hz", self.jitter_hz, 0)
        if np.ndim(self.echoes) != 1 or not np.isfinite(np.asarray(self.echoes, complex)).all():
            raise ValueError(f"echoes must be finite complex numbers, but is {self.echoes!r}")

    @property
    def image(self) -> complex:
        """The r for which the imbalanced branches send a multiple of s + r conj(s)."""
        ratio = 10 ** (-self.gain_imbalance_db / 20) * np.exp(1j * math.radians(self.skew_deg))
        return complex((1 - ratio) / (1 + ratio))

    @property
    def phase_shift_deg(self) -> float:
        """The true value of the feature of that name."""
        return math.degrees(2 * math.atan(abs(self.image)))


def random_transmitters(
    count: int, waveform: Waveform, *, multipath: float = 0.05, random_state: RandomSource = None
) -> list[Transmitter]:
    """Radios with independent impairments. `multipath` is the echoes' mean share of power."""
    check_waveform(waveform)
    random = np.random.default_rng(seed_of(random_state))
    profile = np.exp(-np.arange(3.0))
    profile *= within("multipath", multipath, 0, 1) / profile.sum()
    return [
        Transmitter(
            frequency_hz=random.uniform(-0.3, 0.3) * waveform.max_frequency,
            gain_imbalance_db=random.uniform(-1, 1),
            skew_deg=random.uniform(-5, 5),
            shaping=random.uniform(-0.8, 0.8),
            power_db=random.uniform(-3, 3),
            echoes=tuple((np.sqrt(profile) * _gaussian(random, (3,))).tolist()),
            jitter_hz=0.002 * waveform.max_frequency,
        )
        for _ in range(whole_number("count", count, 1))
    ]


def simulate(
    transmitter: Transmitter,
    waveform: Waveform,
    n_bursts: int = 100,
    *,
    n_samples: int = 2048,
    snr_db: float = 20.0,
    fading: float = 0.03,
    random_state: RandomSource = None,
) -> NDArray[np.complex64]:
    """Received bursts, one a row, each with its own data, timing and carrier phase.

    `snr_db` is the ratio, over the sampled band, for a direct path of `power_db` 0. `fading` is
    the deviation of each path's gain from burst to burst, as a share of that gain.
    """
    check_waveform(waveform)
    if not isinstance(transmitter, Transmitter):
        raise ValueError(f"transmitter must be a Transmitter, but is {transmitter!r}")
    shape = whole_number("n_bursts", n_bursts, 1), whole_number("n_samples", n_samples, 1)
    if math.prod(shape) > MAX_SAMPLES:
        raise ValueError(f"that is {math.prod(shape):,} samples; the limit is {MAX_SAMPLES:,}")
    noise = 10 ** (-within("snr_db", snr_db, -100, 300) / 20)
    within("fading", fading, 0, 10)
    random = np.random.default_rng(seed_of(random_state))
    paths = np.array([1, *transmitter.echoes], complex) * 10 ** (transmitter.power_db / 20)
    length = n_samples + len(paths)

    bursts = np.empty(shape, np.complex64)
    for batch in np.array_split(bursts, min(n_bursts, -(-bursts.size // _BATCH_SAMPLES))):
        count = len(batch)
        if isinstance(waveform, OFDM):
            clean = _multicarrier(waveform, transmitter.shaping, count, length, random)
        else:
            clean = _single_carrier(waveform, transmitter.shaping, count, length, random)
        if isinstance(waveform, GFSK):  # each bit turns the phase by a right angle
            rate = math.sqrt(2) * clean.real / waveform.samples_per_symbol
            clean = np.exp(0.5j * np.pi * np.cumsum(rate, axis=1))
        sent = (clean + transmitter.image * clean.conj()) / math.hypot(1, abs(transmitter.image))
        gains = paths * (1 + fading * _gaussian(random, (count, len(paths))))
        heard = sum(
            gains[:, delay, None] * sent[:, len(paths) - delay : length - delay]
            for delay in range(len(paths))
        )
        frequencies = random.normal(transmitter.frequency_hz, transmitter.jitter_hz, (count, 1))
        turns = frequencies / waveform.sample_rate * np.arange(n_samples) + random.random(
            (count, 1)
        )
        batch[:] = heard * np.exp(2j * np.pi * turns) + noise * _gaussian(random, batch.shape)
    return bursts


def _gaussian(random: np.random.Generator, shape: tuple[int, ...]) -> Samples:
    """Circular, with unit power."""
    return random.normal(0, 0.5**0.5, (*shape, 2)).view(complex)[..., 0]


def _symbols(random: np.random.Generator, shape: tuple[int, ...]) -> Samples:
    return np.asarray(np.exp(0.5j * np.pi * (np.arange(4) + 0.5))[random.integers(4, size=shape)])


def _single_carrier(
    waveform: QPSK | GFSK, shaping: float, count: int, length: int, random: np.random.Generator
) -> Samples:
    """A periodic train of QPSK pulses, built from its spectrum, which allows any delay."""
    period = waveform.samples_per_symbol
    # The number of symbols whose duration is nearest to a whole number of samples.
    choices = math.ceil(length / period) + np.arange(1000)
    n_symbols = int(
        choices[np.abs(choices * period - np.round(choices * period)).round(9).argmin()]
    )
    size = round(n_symbols * period)
    frequencies = fft.fftfreq(size)
    lines = np.round(frequencies * size).astype(int) % n_symbols
    spectrum = fft.fft(_symbols(random, (count, n_symbols)))[:, lines]
    spectrum *= waveform.pulse(frequencies, 1 + shaping / 2)
    spectrum *= np.exp(-2j * np.pi * frequencies * random.uniform(0, period, (count, 1)))
    return np.asarray(fft.ifft(spectrum)[:, :length] * period)


def _multicarrier(
    waveform: OFDM, shaping: float, count: int, length: int, random: np.random.Generator
) -> Samples:
    """Symbols of unit power, each fading in over its prefix while the one before fades out."""
    size, prefix, period = waveform.subcarriers, waveform.prefix, waveform.samples_per_symbol
    grid = np.zeros((count, length // period + 3, size), complex)
    grid[..., waveform.carriers] = _symbols(random, (*grid.shape[:2], waveform.used))
    bodies = fft.ifft(grid) * size / math.sqrt(waveform.used)
    taper = max(prefix * (1 + shaping) / 4, 1e-9)
    angle = np.pi / 2 * np.minimum((np.arange(prefix) + 0.5) / taper, 1)
    guards = np.sin(angle) * bodies[:, 1:, -prefix:] + np.cos(angle) * bodies[:, :-1, :prefix]
    stream = np.concatenate([guards, bodies[:, 1:]], axis=2).reshape(count, -1)
    starts = random.integers(period, size=(count, 1))
    return np.take_along_axis(stream, starts + np.arange(length), axis=1)
