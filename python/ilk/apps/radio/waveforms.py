"""The signals whose bursts can be fingerprinted and simulated."""

import math
from dataclasses import dataclass

import numpy as np

from ilk.apps.radio.arrays import Floats, Indices
from ilk.core.arguments import real_number, whole_number


def within(name: str, value: object, low: float, high: float = math.inf) -> float:
    """The value, if it is a finite number from `low` to `high`."""
    number = real_number(name, value)
    if not (low <= number <= high and math.isfinite(number)):
        span = f"from {low:g} to {high:g}" if high < math.inf else f"finite and at least {low:g}"
        raise ValueError(f"{name} must be {span}, but is {value!r}")
    return number


@dataclass(frozen=True)
class _SingleCarrier:
    sample_rate: float = 4e6
    samples_per_symbol: float = 4

    def __post_init__(self) -> None:
        within("sample_rate", self.sample_rate, 1e-9)
        within("samples_per_symbol", self.samples_per_symbol, 3, 1000)

    @property
    def min_samples(self) -> int:
        """The length of the shortest burst that can be measured: 64 symbols."""
        return math.ceil(64 * self.samples_per_symbol)

    @property
    def max_frequency(self) -> float:
        """The largest carrier frequency difference that can be measured, in hertz."""
        return self.sample_rate / self.samples_per_symbol / 8


@dataclass(frozen=True)
class QPSK(_SingleCarrier):
    """Single-carrier QPSK with root-raised-cosine pulses.

    `sample_rate` is in hertz, `samples_per_symbol` need not be whole, and `rolloff` is the
    pulses' nominal excess bandwidth.
    """

    rolloff: float = 0.35

    def __post_init__(self) -> None:
        super().__post_init__()
        within("rolloff", self.rolloff, 0.05, 1)

    def pulse(self, frequencies: Floats, widening: float = 1) -> Floats:
        """The pulse's spectrum, at frequencies in cycles a sample."""
        rolloff = min(1, self.rolloff * widening)
        edge = (np.abs(frequencies) * self.samples_per_symbol - (1 - rolloff) / 2) / rolloff
        return np.asarray(np.cos(np.pi / 2 * edge.clip(0, 1)))


@dataclass(frozen=True)
class GFSK(_SingleCarrier):
    """Binary GFSK as in Bluetooth Low Energy: modulation index 0.5, bandwidth half the bit rate."""

    def pulse(self, frequencies: Floats, widening: float = 1) -> Floats:
        """The spectrum of one bit's change in frequency: a rectangle through a Gaussian filter."""
        cycles = frequencies * self.samples_per_symbol
        return np.asarray(np.sinc(cycles) * 2 ** (-2 * (cycles / widening) ** 2))


@dataclass(frozen=True)
class OFDM:
    """OFDM with QPSK on the `used` subcarriers round an empty centre. The defaults are 802.11a's.

    `subcarriers` is the transform's length and `prefix` the cyclic prefix's, in samples.
    """

    sample_rate: float = 20e6
    subcarriers: int = 64
    used: int = 52
    prefix: int = 16

    def __post_init__(self) -> None:
        within("sample_rate", self.sample_rate, 1e-9)
        within("subcarriers", whole_number("subcarriers", self.subcarriers, 16), 16, 65_536)
        within("prefix", whole_number("prefix", self.prefix, 4), 4, self.subcarriers)
        if whole_number("used", self.used, 8) % 2 or self.used >= self.subcarriers:
            raise ValueError(f"used must be even and under {self.subcarriers}, but is {self.used}")

    @property
    def samples_per_symbol(self) -> int:
        return self.subcarriers + self.prefix

    @property
    def min_samples(self) -> int:
        """The length of the shortest burst that can be measured: 8 symbols."""
        return 8 * self.samples_per_symbol

    @property
    def max_frequency(self) -> float:
        """The largest carrier frequency difference that is unambiguous, in hertz."""
        return self.sample_rate / self.subcarriers / 2

    @property
    def carriers(self) -> Indices:
        """The used subcarriers from the lowest, so that reversing them gives their mirrors."""
        half = np.arange(1, self.used // 2 + 1)
        return np.concatenate([-half[::-1], half])


Waveform = QPSK | GFSK | OFDM


def check_waveform(waveform: object) -> None:
    if not isinstance(waveform, Waveform):
        raise ValueError(f"waveform must be radio.QPSK(), GFSK() or OFDM(), but is {waveform!r}")
