"""From a stream of bytes to UTF-8 text whose every line ends in a line feed."""

import gzip
import io
import math
import zlib
from typing import IO

import charset_normalizer

from ilk.tables import limits

_BLOCK_BYTES = 1 << 20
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
    too_large = f"the table is larger than the limit of {limits.MAX_BYTES:,} bytes"
    raw = _read_at_most(stream, limits.MAX_BYTES, too_large)
    if raw.startswith(b"\x1f\x8b"):
        raw = _gunzip(raw, too_large)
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


def _read_at_most(stream: IO[bytes] | gzip.GzipFile, limit: int, complaint: str) -> bytes:
    collected = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        collected.write(block)
        if collected.tell() > limit:
            raise ValueError(complaint)
    return collected.getvalue()


def _gunzip(packed: bytes, too_large: str) -> bytes:
    limit = max(limits.GZIP_RATIO_EXEMPT_BYTES, limits.MAX_GZIP_RATIO * len(packed))
    complaint = (
        f"the gzip file unpacks to more than {limits.MAX_GZIP_RATIO} times its size; "
        "if you trust it, unpack it first"
    )
    if limit > limits.MAX_BYTES:
        limit, complaint = limits.MAX_BYTES, too_large
    try:
        return _read_at_most(gzip.GzipFile(fileobj=io.BytesIO(packed)), limit, complaint)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"the gzip file is damaged or cut short ({error})") from error
