"""Radio fingerprints, and the attacks that they expose. It works on samples, and sends nothing."""

from ilk.apps.radio.blocklist import BlockList
from ilk.apps.radio.bounds import accuracy_bounds
from ilk.apps.radio.emulation import Emulation, detect_emulation
from ilk.apps.radio.features import extract_features
from ilk.apps.radio.findings import Findings
from ilk.apps.radio.logs import inspect_log
from ilk.apps.radio.recordings import read_bursts
from ilk.apps.radio.simulator import Transmitter, random_transmitters, simulate
from ilk.apps.radio.spoofing import detect_spoofing
from ilk.apps.radio.waveforms import GFSK, OFDM, QPSK

__all__ = [
    "GFSK",
    "OFDM",
    "QPSK",
    "BlockList",
    "Emulation",
    "Findings",
    "Transmitter",
    "accuracy_bounds",
    "detect_emulation",
    "detect_spoofing",
    "extract_features",
    "inspect_log",
    "random_transmitters",
    "read_bursts",
    "simulate",
]
