"""From a stream of bytes to UTF-8 text whose every line ends in a line feed."""

import gzip
import io
import math
import zlib
from collections.abc import Iterable, Iterator
from typing import IO

import charset_normalizer

from ilk.tables import limits

_BLOCK_BYTES = 1 << 20
_GZIP = b"\x1f\x8b"
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or a spreadsheet workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "a Parquet file",
    b"\x93NUMPY": "a NumPy array",
    b"%PDF-": "a PDF document",
}


def read_text(stream: IO[bytes]) -> bytes:
    """Read, unpack and decode a whole stream.

    The text stays in UTF-8: pandas parses that directly, and one emoji would make a str four
    times the size.
    """
    raw = _collect(iter(lambda: stream.read(_BLOCK_BYTES), b""))
    if raw.startswith(_GZIP):
        raw = _collect(_gunzip(io.BytesIO(raw)))
    for signature, kind in _OTHER_FORMATS.items():
        if raw.startswith(signature):
            raise ValueError(f"this is {kind}, not a text table; export it as CSV")

    # The library scores a sample for how much it looks like prose, and by that score a UTF-8
    # table of symbols and names can lose to Windows-1252. With a one-byte sample and no
    # threshold, all that counts is which encodings the whole text is valid in.
    match = charset_normalizer.from_bytes(
        raw,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    text = b"" if match is None else str(match).encode()
    if match is None or text.count(b"\0") > len(text) / 3:
        raise ValueError("this is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8 CSV")

    # pandas would cut a cell short at a NUL, so it gets the spelling that the writer gives it.
    text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\0", rb"\x00")
    return text if text.endswith(b"\n") else text + b"\n"


def whole_lines(file: IO[bytes], size: int) -> Iterator[bytes]:
    """A file's bytes, unpacked but not decoded, in pieces of about `size` that end with a line."""
    packed = file.read(2) == _GZIP
    file.seek(0)
    held: list[bytes | memoryview] = []
    for block in _gunzip(file) if packed else iter(lambda: file.read(_BLOCK_BYTES), b""):
        if sum(map(len, held)) + len(block) < size:
            held.append(block)
            continue
        cut = block.rfind(b"\n") + 1 or len(block)
        yield b"".join([*held, memoryview(block)[:cut]])
        held = [block[cut:]]
    if any(held):
        yield b"".join(held)


def _collect(blocks: Iterable[bytes]) -> bytes:
    collected = io.BytesIO()
    for block in blocks:
        collected.write(block)
        if collected.tell() > limits.MAX_BYTES:
            raise ValueError(f"the table is larger than the limit of {limits.MAX_BYTES:,} bytes")
    return collected.getvalue()


def _gunzip(packed: IO[bytes]) -> Iterator[bytes]:
    """The ratio is checked as the blocks come, so that a bomb is refused near its start."""
    stream = gzip.GzipFile(fileobj=packed)
    try:
        while block := stream.read(_BLOCK_BYTES):
            allowed = max(limits.GZIP_RATIO_EXEMPT_BYTES, limits.MAX_GZIP_RATIO * packed.tell())
            if stream.tell() > allowed:
                raise ValueError(
                    f"the gzip file unpacks to more than {limits.MAX_GZIP_RATIO} times its size; "
                    "if you trust it, unpack it first"
                )
            yield block
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"the gzip file is damaged or cut short ({error})") from error
