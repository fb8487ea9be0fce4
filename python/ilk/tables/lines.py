"""Text addressed by line, without a Python object for each line."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ilk.tables import limits

_BLOCK_BYTES = 1 << 22


class Lines:
    """UTF-8 text that ends in a line feed. Indices start at 0; messages add 1."""

    def __init__(self, text: bytes) -> None:
        if text.count(b"\n") > limits.MAX_LINES:
            raise ValueError(f"the table has more than the limit of {limits.MAX_LINES:,} lines")
        self.text = text
        ends = [found + 1 for found in self._positions(b"\n")]
        self.starts: NDArray[np.int64] = np.concatenate([np.zeros(1, np.int64), *ends])
        too_long = np.flatnonzero(np.diff(self.starts) > limits.MAX_LINE_BYTES)
        if too_long.size:
            raise ValueError(
                f"line {too_long[0] + 1} is longer than the limit of "
                f"{limits.MAX_LINE_BYTES:,} bytes"
            )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> str:
        return self.text[self.starts[index] : self.starts[index + 1] - 1].decode()

    def count(self, character: bytes) -> NDArray[np.int64]:
        """How often an ASCII character occurs in each line."""
        before = np.zeros(len(self.starts), np.int64)
        total, done = 0, 0
        for block, found in enumerate(self._positions(character), start=1):
            stop = int(np.searchsorted(self.starts, block * _BLOCK_BYTES, side="right"))
            before[done:stop] = total + np.searchsorted(found, self.starts[done:stop])
            total, done = total + len(found), stop
        return np.diff(before)

    def join(self, keep: NDArray[np.bool_]) -> bytes:
        """The text of the marked lines."""
        edges = np.flatnonzero(np.diff(keep, prepend=False, append=False))
        if len(edges) == 2:
            return self.text[self.starts[edges[0]] : self.starts[edges[1]]]
        codes = np.frombuffer(self.text, np.uint8)
        return codes[np.repeat(keep, np.diff(self.starts))].tobytes()

    def _positions(self, character: bytes) -> Iterator[NDArray[np.int64]]:
        codes = np.frombuffer(self.text, np.uint8)
        for start in range(0, len(codes), _BLOCK_BYTES):
            yield start + np.flatnonzero(codes[start : start + _BLOCK_BYTES] == ord(character))
