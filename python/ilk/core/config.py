"""What this installation of ilk is."""

import ilk
from ilk.core.extension import LEVEL, native

_INSTRUCTIONS = {"baseline": "portable", "v3": "x86-64 with AVX2", "v4": "x86-64 with AVX-512"}


def show_config() -> None:
    """Print the version, the instruction set in use and the default thread count."""
    print(f"ilk {ilk.__version__}")
    print(f"instruction set: {LEVEL} ({_INSTRUCTIONS[LEVEL]})")
    print(f"threads: {native.default_threads()} ({'OpenMP' if native.openmp else 'no OpenMP'})")
