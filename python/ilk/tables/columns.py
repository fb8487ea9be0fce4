"""Chosen columns of a file that may be too long to hold as text.

The reader settles the layout on the top of the file. If every later row is as regular, pandas
parses them a piece at a time and only the values are kept. One irregular row sends the whole file
through the reader, so the result and the errors are the reader's either way.
"""

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ilk.tables import limits
from ilk.tables.options import ReadOptions
from ilk.tables.reader import parse_table, read_table
from ilk.tables.records import Records, parse_rows
from ilk.tables.source import whole_lines
from ilk.tables.spelling import MISSING_WORDS
from ilk.tables.table import Table
from ilk.tables.totals import summary_label

_SHORT_FILE_BYTES = 1 << 20
_TOP_BYTES = 1 << 13
_TOP_LINES = 50
_PIECE_BYTES = 1 << 23
_MISSING = sorted({form for w in MISSING_WORDS for form in (w, w.lower(), w.capitalize())})


@dataclass(frozen=True)
class Columns:
    """Text as categories, and numbers with NaN for missing cells."""

    text: dict[str, "pd.Categorical[str]"]
    numbers: NDArray[np.float64]  # (rows, columns)
    lines: Sequence[int] | NDArray[np.int64]  # the line of the file, from 1, of each row
    skipped: list[str]  # the lines that are not rows, and why


class TableFile:
    """A table whose `top` shows the names and some cells, so that columns can be chosen."""

    def __init__(self, path: str | os.PathLike[str], options: ReadOptions | None = None) -> None:
        self._path = path
        self._options = options or ReadOptions()
        top = self._read_top()
        self._is_whole = top is None
        self.top: Table = read_table(path, options) if top is None else top

    def columns(self, text: Sequence[str], numbers: Sequence[str]) -> Columns:
        """Every row of these columns. A malformed row or number is a ValueError."""
        table = self.top
        if not self._is_whole:
            if (regular := self._read_regular(text, numbers)) is not None:
                return regular
            table = read_table(self._path, self._options)
        records = table.records
        positions = [table.positions[name] for name in text]
        collector = _TextCollector(text, positions, records)
        for block in records.blocks() if text else []:
            collector.parse(records.slice(*block), [], ".")
        values = table.numbers(numbers).to_numpy()
        return Columns(collector.finish(), values, records.lines, table.skipped)

    def _read_top(self) -> Table | None:
        """The first rows of a long file, unless they cannot stand for it."""
        if not os.path.isfile(self._path) or os.path.getsize(self._path) <= _SHORT_FILE_BYTES:
            return None
        with open(self._path, "rb") as file:
            lines = next(whole_lines(file, _SHORT_FILE_BYTES), b"").split(b"\n", _TOP_BYTES)[:-1]
        enough = np.searchsorted(np.cumsum([len(line) for line in lines]), _TOP_BYTES)
        text = b"\n".join(lines[: max(int(enough), _TOP_LINES)])
        try:
            text.decode()
            return parse_table(io.BytesIO(text), self._options)
        except ValueError:
            return None

    def _read_regular(self, text: Sequence[str], numbers: Sequence[str]) -> Columns | None:
        top, options = self.top, self._options
        records, first_line = top.records, int(top.records.lines[0])
        known = [top.number_columns.get(name) for name in numbers]
        marks = {column.decimal for column in known if column is not None}
        if (
            any(column is None or column.unit for column in known)
            or len(marks) > 1
            or options.missing
            or any(span.stop > first_line for span in options.skip_lines)
        ):
            return None

        text_at, numbers_at = ([top.positions[name] for name in names] for names in (text, numbers))
        collector, values, rows = _TextCollector(text, text_at, records), [], 0
        piece = b""
        for piece in self._pieces(first_line):
            count = self._count_regular_rows(piece)
            if count is None:
                return None
            rows += count
            if rows * records.width > limits.MAX_CELLS:
                raise ValueError(f"the table has more than the limit of {limits.MAX_CELLS:,} cells")
            parsed = collector.parse(piece, numbers_at, min(marks, default="."))
            if len(parsed) != count or any(dtype.kind not in "iuf" for dtype in parsed.dtypes):
                return None
            values.append(parsed.to_numpy(np.float64))
            if np.isinf(values[-1]).any():
                return None
            empty = collector.last_are_empty()
            if np.any(empty) and np.any(empty & np.isnan(values[-1]).all(axis=1)):
                return None
            if top.header and any(name in collector.known[name] for name in text):
                return None  # the header again
        last_row = records.dialect.split(piece[piece.rfind(b"\n", 0, -1) + 1 :].decode())
        if summary_label(last_row) or not last_row[0]:
            return None
        lines = range(first_line, first_line + rows)
        return Columns(collector.finish(), np.concatenate(values), lines, top.skipped)

    def _pieces(self, first_line: int) -> Iterator[bytes]:
        """The text from that line on, without the empty lines at its end."""
        with open(self._path, "rb") as file:
            pieces = whole_lines(file, _PIECE_BYTES)
            held = next(pieces)
            held = held[sum(map(len, islice(io.BytesIO(held), first_line - 1))) :]
            for piece in pieces:
                if not piece.isspace():
                    yield held
                    held = b""
                held += piece
            yield held.rstrip(b"\r\n") + b"\n"

    def _count_regular_rows(self, piece: bytes) -> int | None:
        """The number of lines, if all are UTF-8 and have the table's number of separators."""
        dialect, width = self.top.records.dialect, self.top.records.width
        separator = dialect.separator.encode()
        kept = separator + b"\n\0" + (b'"' if dialect.quoted else b"")
        skeleton = piece.translate(None, bytes(set(range(256)) - set(kept))).replace(b'""', b"")
        rows = len(skeleton) // width
        if width == 1 or skeleton != (separator * (width - 1) + b"\n") * rows:
            return None
        try:
            if not piece.isascii():
                piece.decode()
        except UnicodeDecodeError:
            return None
        return rows


class _TextCollector:
    """Joins the categories of successive blocks, less the spaces round each cell."""

    def __init__(self, names: Sequence[str], positions: list[int], layout: Records) -> None:
        self.dialect, self.width = layout.dialect, layout.width
        self.positions = dict(zip(names, positions, strict=True))
        self.known: dict[str, dict[str, int]] = {name: {} for name in names}
        self.codes: dict[str, list[NDArray[np.int32]]] = {name: [] for name in names}

    def parse(self, rows: bytes, numbers: list[int], decimal: str) -> pd.DataFrame:
        """Keep the text of these rows, and return the columns of numbers."""
        text = list(self.positions.values())
        # pandas makes numbers of categories such as 007 unless a word is among them.
        guard = self.dialect.separator.join("x" if at in text else "0" for at in range(self.width))
        frame = parse_rows(
            guard.encode() + b"\n" + rows,
            self.dialect,
            self.width,
            text + numbers,
            dtype=dict.fromkeys(text, "category"),
            decimal=decimal,
            keep_default_na=False,
            na_values=dict.fromkeys(numbers, _MISSING),
        )
        for name, position in self.positions.items():
            known, column = self.known[name], frame[position].cat
            cells, found = column.categories.tolist(), column.codes.to_numpy()
            if found[0] not in found[1:]:
                cells[found[0]] = cells[found[1]]
            codes = [known.setdefault(cell.strip(), len(known)) for cell in cells]
            self.codes[name].append(np.array(codes, np.int32)[found[1:]])
        return frame[numbers].iloc[1:]

    def last_are_empty(self) -> NDArray[np.bool_] | bool:
        """For each row of the last block, whether all its text is empty."""
        empty: NDArray[np.bool_] | bool = True
        for name, known in self.known.items():
            if "" not in known:
                return False
            empty = empty & (self.codes[name][-1] == known[""])
        return empty

    def finish(self) -> dict[str, "pd.Categorical[str]"]:
        return {
            name: pd.Categorical.from_codes(
                np.concatenate(self.codes.pop(name)), pd.Index(list(known), dtype=object)
            )
            for name, known in self.known.items()
        }
