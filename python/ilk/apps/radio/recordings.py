"""Bursts from users' files."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ilk.apps.radio.arrays import Samples
from ilk.core.arguments import whole_number
from ilk.core.wording import listed

MAX_UNPACKED_BYTES = 4 << 30
_RAW = (".cfile", ".cf32", ".fc32", ".c64", ".iq", ".raw", ".bin", ".dat")
_SIGMF = (".sigmf", ".sigmf-meta", ".sigmf-data")


@contextmanager
def errors_naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put the file's name in front of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from error


def read_bursts(path: str | os.PathLike[str], burst_length: int | None = None) -> list[Samples]:
    """The bursts in a file, by its extension.

    .npy holds one burst, or one in each row. .npz gives those of each complex array in turn.
    SigMF gives one for each annotation. Raw files (.cfile, .cf32, .iq, .bin and the like) hold
    little-endian complex64. `burst_length` cuts each of these into bursts of that many samples.
    """
    if burst_length is not None:
        whole_number("burst_length", burst_length, 1)
    suffix, size = Path(path).suffix.lower(), os.path.getsize(path)
    with errors_naming(path):
        if not size:
            raise ValueError("the file is empty")
        if suffix in (".npy", ".npz"):
            arrays = _numpy_arrays(path)
        elif suffix in _SIGMF:
            arrays = _sigmf_arrays(path)
        elif suffix not in _RAW:
            raise ValueError(f"the name must end in {', '.join(['.npy', '.npz', *_SIGMF, *_RAW])}")
        elif size % 8:
            raise ValueError(f"its {size:,} bytes are not a whole number of complex64 samples")
        else:
            arrays = [np.asarray(np.memmap(path, "<c8", "r"))]

        bursts: list[Samples] = []
        for array in arrays:
            if array.dtype.kind != "c" or array.ndim not in (1, 2):
                raise ValueError(
                    f"it holds {array.dtype} in the shape {array.shape}, not complex samples"
                )
            if burst_length is not None and array.shape[-1] % burst_length:
                raise ValueError(
                    f"{array.shape[-1]:,} samples are not a whole number of bursts of "
                    f"{burst_length:,}"
                )
            bursts += list(
                array.reshape(-1, burst_length) if burst_length else np.atleast_2d(array)
            )
        return bursts


def _numpy_arrays(path: str | os.PathLike[str]) -> list[Samples]:
    try:
        content = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(content, np.ndarray):
            return [np.asarray(content)]
        with content:
            if sum(entry.file_size for entry in content.zip.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES:,} bytes")
            arrays = {name: np.asarray(content[name]) for name in content}
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        reason = str(error).split(". ")[0]  # NumPy goes on to suggest unpickling it
        raise ValueError(f"it is not a readable NumPy file of numbers ({reason})") from error
    if not (found := [array for array in arrays.values() if array.dtype.kind == "c"]):
        raise ValueError(f"none of its arrays ({listed(list(arrays))}) is complex")
    return found


def _sigmf_arrays(path: str | os.PathLike[str]) -> list[Samples]:
    try:
        import sigmf  # type: ignore[import-untyped, import-not-found, unused-ignore]
    except ModuleNotFoundError as error:
        raise ImportError(
            'SigMF files need sigmf; in ilk\'s folder, run pip install ".[radio]"'
        ) from error
    try:
        recording = sigmf.fromfile(os.fspath(path))
        if recording.num_channels != 1:
            raise ValueError(f"it has {recording.num_channels} channels, not one")
        offset = recording.get_global_field("core:offset", 0)
        spans = [
            (note["core:sample_start"] - offset, note.get("core:sample_count", -1))
            for note in recording.get_annotations()
        ]
        return [recording.read_samples(*span) for span in spans or [(0, -1)]]
    except (sigmf.error.SigMFError, ValueError, LookupError, TypeError, OSError) as error:
        raise ValueError(f"it is not a readable SigMF recording ({error})") from error
