"""Chosen columns of a file that may be too long to hold as text.

The reader settles the layout on the top of the file. pandas parses the rest a piece at a time, and
only the values are kept. A piece with an irregular line has its rows delimited first. What only the
whole file can settle, such as an encoding or a malformed cell, sends it through the reader, so the
result and the errors are the reader's either way.
"""

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ilk.tables.header import Start
from ilk.tables.lines import Lines
from ilk.tables.numbers import NumberColumn
from ilk.tables.options import ReadOptions
from ilk.tables.reader import parse_table, read_table
from ilk.tables.records import (
    check_cell_count,
    describe_left_out,
    find_records,
    parse_rows,
)
from ilk.tables.source import whole_lines
from ilk.tables.spelling import MISSING_WORDS
from ilk.tables.table import Table
from ilk.tables.totals import SUMMARY, ends_in_totals, summary_label

LineNumbers = range | NDArray[np.int64]

_SHORT_FILE_BYTES = 1 << 20
_TOP_BYTES = 1 << 13
_TOP_LINES = 50
_PIECE_BYTES = 1 << 23
_WORD = "x"
_MISSING = sorted({form for w in MISSING_WORDS for form in (w, w.lower(), w.capitalize())})


@dataclass(frozen=True)
class Columns:
    """Text as categories, and numbers with NaN for missing cells."""

    text: dict[str, "pd.Categorical[str]"]
    numbers: NDArray[np.float64]  # (rows, columns)
    lines: list[LineNumbers]  # of the rows, piece by piece
    skipped: list[str]  # the lines that are not rows, and why

    def line(self, row: int) -> int:
        """The line of the file, from 1, on which a row starts."""
        for lines in self.lines:
            if row < len(lines):
                return int(lines[row])
            row -= len(lines)
        raise IndexError("there is no such row")


class _NeedsWholeFile(Exception):
    """Pieces cannot stand for this file."""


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
            try:
                return _PieceReader(table, self._options, text, numbers).read(self._path)
            except _NeedsWholeFile:
                table = read_table(self._path, self._options)
        records = table.records
        collector = _TextCollector(text, table)
        for block in records.blocks() if text else []:
            collector.add(collector.parse(records.slice(*block), [], "."))
        values = table.numbers(numbers).to_numpy()
        return Columns(collector.finish(), values, [records.lines], table.skipped)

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


class _PieceReader:
    """Reads the rows of a long file in the layout of its top."""

    def __init__(
        self, top: Table, options: ReadOptions, text: Sequence[str], numbers: Sequence[str]
    ) -> None:
        self.top, self.options = top, options
        self.dialect, self.width = top.records.dialect, top.records.width
        self.next_line = int(top.records.lines[0])
        known = [top.number_columns.get(name) for name in numbers]
        marks = {column.decimal for column in known if column is not None}
        if (
            any(column is None or column.unit for column in known)
            or len(marks) > 1
            or self.width == 1
            or options.missing
            or any(span.stop > self.next_line for span in options.skip_lines)
        ):
            raise _NeedsWholeFile
        self.decimal = min(marks, default=".")
        self.numbers_at = [top.positions[name] for name in numbers]
        self.text = _TextCollector(text, top)
        self.values: list[NDArray[np.float64]] = []
        self.lines: list[LineNumbers] = []
        self.left_out = {
            why: [lines[lines < self.next_line]] for why, lines in top.records.left_out.items()
        }
        self.header_line = b""

    def read(self, path: str | os.PathLike[str]) -> Columns:
        rows = b""
        for piece, is_last in self._pieces(path):
            rows = self._add(piece, is_last)
            check_cell_count(sum(map(len, self.lines)) * self.width)

        values = np.concatenate(self.values)
        in_top = describe_left_out(self.top.records.left_out)
        skipped = [note for note in self.top.skipped if note not in in_top and SUMMARY not in note]
        skipped += describe_left_out({why: np.concatenate(n) for why, n in self.left_out.items()})
        last_row = self.dialect.split(rows[rows.rfind(b"\n", 0, -1) + 1 :].decode())
        if (labelled := summary_label(last_row) is not None) or not last_row[0]:
            columns = (NumberColumn(column, self.decimal) for column in values.T)
            if not (labelled and ends_in_totals(columns, labelled)):
                raise _NeedsWholeFile
            skipped.append(f"line {self.lines[-1][-1]}: {SUMMARY}")
            values, self.lines[-1] = values[:-1], self.lines[-1][:-1]
            self.text.drop_last_row()
        return Columns(self.text.finish(), values, self.lines, skipped)

    def _pieces(self, path: str | os.PathLike[str]) -> Iterator[tuple[bytes, bool]]:
        """The text from the first row on. The last piece is long enough to hold any footer."""
        with open(path, "rb") as file:
            pieces = whole_lines(file, _PIECE_BYTES)
            *above, held = next(pieces).split(b"\n", self.next_line - 1)
            if any(b"\r" in line[:-1] for line in above):  # the reader counts it as a line
                raise _NeedsWholeFile
            if self.top.header is not None:
                self.header_line = next(line for line in above[::-1] if line.strip(b",;| \t\r"))
                self.header_line = self.header_line.removeprefix(b"\xef\xbb\xbf") + b"\n"
            for piece in pieces:
                if 2 * len(piece) > _PIECE_BYTES and not piece.isspace():
                    yield held, False
                    held = b""
                held += piece
            yield held.rstrip(b"\r\n") + b"\n", True

    def _add(self, piece: bytes, is_last: bool) -> bytes:
        """Keep the values of a piece, and return the text of its rows."""
        count = self._count_regular_rows(piece)
        lines: LineNumbers = range(self.next_line, self.next_line + count)
        frame = self._parse(piece, count) if count else None
        if frame is None or self.text.has_empty_rows(frame):
            count = piece.count(b"\n")
            piece, lines = self._delimit(piece, is_last)
            if (frame := self._parse(piece, len(lines))) is None:
                raise _NeedsWholeFile
        self.text.add(frame)
        self.values.append(frame[self.numbers_at].to_numpy(np.float64)[1:])
        self.lines.append(lines)
        self.next_line += count
        return piece

    def _count_regular_rows(self, piece: bytes) -> int:
        """The number of lines if all have the table's number of separators, or else 0."""
        separator = self.dialect.separator.encode()
        kept = separator + b"\n\0" + (b'"' if self.dialect.quoted else b"")
        skeleton = piece.translate(None, bytes(set(range(128)) - set(kept))).replace(b'""', b"")
        if b"\0" in skeleton:
            raise _NeedsWholeFile
        if not skeleton.isascii():
            try:
                piece.decode()
            except UnicodeDecodeError:
                raise _NeedsWholeFile from None
            skeleton = skeleton.translate(None, bytes(range(128, 256))).replace(b'""', b"")
        rows = len(skeleton) // self.width
        return rows if skeleton == (separator * (self.width - 1) + b"\n") * rows else 0

    def _parse(self, rows: bytes, count: int) -> pd.DataFrame | None:
        """None, unless there are that many rows, of finite numbers, and none repeats the header."""
        frame = self.text.parse(rows, self.numbers_at, self.decimal)
        numbers, header = frame[self.numbers_at], self.top.header or []
        if (
            len(frame) != count + 1
            or any(dtype.kind not in "iuf" for dtype in numbers.dtypes)
            or np.isinf(numbers.to_numpy(np.float64)).any()
            or any(
                header[at] not in ("", _WORD) and header[at] in frame[at].cat.categories
                for at in (self.text.positions.values() if header else [])
            )
        ):
            return None
        return frame

    def _delimit(self, piece: bytes, is_last: bool) -> tuple[bytes, NDArray[np.int64]]:
        """The text and the line numbers of the rows of a piece, as the reader finds them."""
        # A row after the piece keeps its last lines from being taken for the end of the file.
        after = b"" if is_last else self.top.records.slice(0, 1)
        text = (self.header_line + piece).replace(b"\r\n", b"\n")
        if b"\r" in text or not text.endswith(b"\n"):
            raise _NeedsWholeFile
        header = self.top.header and (self.top.header + [""] * self.width)[: self.width]
        try:
            lines = Lines(text + after)
            wanted, start = np.ones(len(lines), bool), Start(1, header, self.width)
            records = find_records(lines, wanted, start, self.dialect, self.options.pad_rows)
        except ValueError:
            raise _NeedsWholeFile from None
        shift = self.next_line - 1 - bool(header)
        for why, found in records.left_out.items():
            self.left_out[why].append(found + shift)
        if not is_last:
            records = records.without_last()
        if not len(records):
            raise _NeedsWholeFile
        return records.slice(0, len(records)), records.lines + shift


class _TextCollector:
    """Joins the categories of successive blocks, less the spaces round each cell."""

    def __init__(self, names: Sequence[str], table: Table) -> None:
        self.dialect, self.width = table.records.dialect, table.records.width
        self.positions = {name: table.positions[name] for name in names}
        self.known: dict[str, dict[str, int]] = {name: {} for name in names}
        self.codes: dict[str, list[NDArray[np.int32]]] = {name: [] for name in names}

    def parse(self, rows: bytes, numbers: list[int], decimal: str) -> pd.DataFrame:
        """The columns of text and of numbers, by position, after one row of padding."""
        text = list(self.positions.values())
        # pandas makes numbers of categories such as 007 unless a word is among them.
        padding = (_WORD if at in text else "0" for at in range(self.width))
        return parse_rows(
            [self.dialect.separator.join(padding).encode(), b"\n", rows],
            self.dialect,
            self.width,
            text + numbers,
            dtype=dict.fromkeys(text, "category"),
            decimal=decimal,
            keep_default_na=False,
            na_values=dict.fromkeys(numbers, _MISSING),
        )

    def has_empty_rows(self, frame: pd.DataFrame) -> bool:
        """Whether a parsed row has no text and no number."""
        text = list(self.positions.values())
        if not all("" in frame[at].cat.categories for at in text):
            return False
        return bool((frame.isna() | (frame == "")).all(axis=1).any())

    def add(self, frame: pd.DataFrame) -> None:
        """Keep the text of parsed rows."""
        for name, position in self.positions.items():
            known, column = self.known[name], frame[position].array
            assert isinstance(column, pd.Categorical)
            cells, found = column.categories.tolist(), column.codes
            if found[0] not in found[1:]:
                cells[found[0]] = cells[found[1]]
            codes = [known.setdefault(cell.strip(), len(known)) for cell in cells]
            self.codes[name].append(np.array(codes, np.int32).take(found[1:]))

    def drop_last_row(self) -> None:
        for name, blocks in self.codes.items():
            last, blocks[-1] = blocks[-1][-1], blocks[-1][:-1]
            if not any(last in block for block in blocks):
                del self.known[name][list(self.known[name])[last]]
                for block in blocks:
                    block -= block > last

    def finish(self) -> dict[str, "pd.Categorical[str]"]:
        columns = {}
        for name, known in self.known.items():
            narrow = np.int16 if len(known) < 2**15 - 1 else np.int32
            codes: NDArray[np.integer] = np.concatenate(self.codes.pop(name), dtype=narrow)
            columns[name] = pd.Categorical.from_codes(codes, pd.Index(list(known), dtype=object))
        return columns
