"""Which lines make up the data rows.

pandas pads short rows in silence and cannot say which line a row came from, so the rows are
delimited and measured here before it parses them.
"""

import csv
import io
import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ilk.core.wording import counted, line_numbers, quote
from ilk.tables import limits
from ilk.tables.dialect import Dialect
from ilk.tables.header import Start
from ilk.tables.lines import Lines
from ilk.tables.spelling import is_number

_MAX_FOOTER_ROWS = 10
_BLOCK_CELLS = 1 << 19

LeftOut = dict[str, NDArray[np.int64]]  # the lines, from 1, that are not rows, by reason


@dataclass(frozen=True)
class Records:
    """The text of the data rows and nothing else."""

    text: bytes
    offsets: NDArray[np.int64]  # row i is text[offsets[i]:offsets[i + 1]]
    lines: NDArray[np.int64]  # the line of the file, from 1, on which each row starts
    dialect: Dialect
    width: int
    ragged: bool  # whether any row has more or fewer than `width` cells
    left_out: LeftOut

    def __len__(self) -> int:
        return len(self.lines)

    def slice(self, start: int, stop: int) -> bytes:
        """The text of consecutive rows."""
        return self.text[self.offsets[start] : self.offsets[stop]]

    def cells(self, row: int) -> list[str]:
        """The stripped cells of one row."""
        cells = self.dialect.split(self.slice(row, row + 1).decode())
        return (cells + [""] * self.width)[: self.width]

    def blocks(self) -> list[tuple[int, int]]:
        """Ranges of rows small enough to hold as Python strings."""
        # pandas has a fixed cost for each column of each block, so wide tables get larger blocks.
        step = _BLOCK_CELLS // min(self.width, 4096)
        return [(start, min(start + step, len(self))) for start in range(0, len(self), step)]

    def parse(self, start: int, stop: int, columns: Sequence[int], **options: Any) -> pd.DataFrame:
        """Run pandas' C parser on consecutive rows. Columns are named by position."""
        return parse_rows([self.slice(start, stop)], self.dialect, self.width, columns, **options)

    def strings(self, start: int, stop: int, columns: Sequence[int]) -> list[list[str]]:
        """The stripped cells of consecutive rows, one list for each column."""
        frame = self.parse(start, stop, columns, dtype=object, na_filter=False)
        return [list(map(str.strip, frame[column].tolist())) for column in columns]

    def without_last(self) -> "Records":
        """The same records less the last row."""
        return replace(self, offsets=self.offsets[:-1], lines=self.lines[:-1])


def parse_rows(
    texts: list[bytes], dialect: Dialect, width: int, columns: Sequence[int], **options: Any
) -> pd.DataFrame:
    """Run pandas' C parser on rows whose widths have been checked."""
    # A full-width first line keeps pandas from inferring a width from the rows.
    header = dialect.separator.join(map(str, range(width))).encode() + b"\n"
    frame: pd.DataFrame = pd.read_csv(
        io.BytesIO(b"".join([header, *texts])),
        sep=dialect.separator,
        quoting=dialect.quoting,
        header=0,
        names=list(range(width)),
        usecols=list(columns),
        index_col=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
        **options,
    )
    return frame


def find_records(
    lines: Lines, wanted: NDArray[np.bool_], start: Start, dialect: Dialect, pad_rows: bool
) -> Records:
    """Delimit the data rows among the wanted lines."""
    wanted = wanted.copy()
    wanted[: start.line - 1] = False
    first, last, widths = _delimit(lines, wanted, dialect)

    def text_of(row: int) -> str:
        return lines.text[lines.starts[first[row]] : lines.starts[last[row] + 1]].decode()

    keep = np.ones(len(first), bool)
    left_out: LeftOut = {}

    def leave_out(rows: NDArray[np.bool_], reason: str) -> None:
        left_out[reason] = first[keep & rows] + 1
        keep[rows] = False

    def consist_of(pattern: bytes) -> NDArray[np.bool_]:
        found = re.finditer(rb"\n(?:" + pattern + rb")(?=\n)", lines.text)
        offsets = np.fromiter((match.start() + 1 for match in found), np.int64)
        matching = np.isin(first, np.searchsorted(lines.starts, offsets))
        matching[first != last] = False
        return matching

    separator = re.escape(dialect.separator.encode())
    empty = consist_of(rb"(?:[ \t\x1a" + separator + rb']|\xc2\xa0|""(?!"))*')
    if start.header is not None:
        keep[0] = False
        repeat = rb"(?:\xef\xbb\xbf)?" + re.escape(lines[start.line - 1].encode())
        leave_out(consist_of(repeat), "the header again")
    filled = np.flatnonzero(keep & ~empty)
    if not filled.size:
        raise ValueError("the table has a header but no data rows")

    footer = np.zeros(len(first), bool)
    for row in filled[:0:-1][:_MAX_FOOTER_ROWS].tolist():
        if widths[row] > 1 or start.width == 1 or is_number(text_of(row)):
            break
        footer[row] = True
    leave_out(footer, "a note below the table")
    keep[filled[~footer[filled]][-1] + 1 :] = False  # empty lines at the end are not worth a note
    leave_out(empty, "empty")

    # A header that ends in a separator does not oblige the rows to.
    needed = start.width
    while start.header is not None and needed > 1 and not start.header[needed - 1]:
        needed -= 1
    misfits = (widths > start.width) | (widths < (0 if pad_rows else needed))
    for row in np.flatnonzero(keep & misfits).tolist():
        _check_width(dialect.split(text_of(row)), first[row] + 1, start.width)

    first, last, widths = first[keep], last[keep], widths[keep]
    check_cell_count(len(first) * start.width)
    edges = np.zeros(len(lines) + 1, np.int8)
    edges[first] += 1
    edges[last + 1] -= 1
    kept_lines = wanted & (np.cumsum(edges[:-1], dtype=np.int8) > 0)
    ends = np.cumsum(np.diff(lines.starts) * kept_lines)[last]
    offsets = np.concatenate([[0], ends])
    ragged = bool((widths != start.width).any())
    return Records(
        lines.join(kept_lines), offsets, first + 1, dialect, start.width, ragged, left_out
    )


def describe_left_out(left_out: LeftOut) -> list[str]:
    """A note for each reason."""
    return [
        f"{line_numbers(lines.tolist())}: {why}" for why, lines in left_out.items() if len(lines)
    ]


def check_cell_count(cells: int) -> None:
    """Refuse a table past the limit."""
    if cells > limits.MAX_CELLS:
        raise ValueError(f"the table has more than the limit of {limits.MAX_CELLS:,} cells")


def _check_width(cells: list[str], line: int, width: int) -> None:
    complaint = f"line {line} has {counted(len(cells), 'cell')} where the table has {width}"
    if len(cells) < width:
        raise ValueError(
            f"{complaint}; it ends at {quote(cells[-1])}. Pass --pad-rows if its last cells are "
            f"missing values, or --skip-lines {line} to leave it out"
        )
    if extra := [cell for cell in cells[width:] if cell]:
        raise ValueError(
            f"{complaint}; {quote(extra[0])} has no column. Put quotation marks round any cell "
            f"that contains the separator, or pass --skip-lines {line} to leave the line out"
        )


def _delimit(
    lines: Lines, wanted: NDArray[np.bool_], dialect: Dialect
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """The first line, last line and number of cells of each row."""
    indices = np.flatnonzero(wanted)
    separator = dialect.separator.encode()
    if separator != b" " and not (dialect.quoted and b'"' in lines.text):
        return indices, indices, lines.count(separator)[indices] + 1

    # Strict mode catches a stray quotation mark that would swallow the rows after it. It also
    # objects to spaces after a closing mark, which do not change the count and so can go.
    text = lines.join(wanted)
    if separator != b" ":
        text = re.sub(rb'" +(?=[\n' + re.escape(separator) + rb"])", b'"', text)
    reader = csv.reader(
        io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="\n"),
        delimiter=dialect.separator,
        quoting=dialect.quoting,
        skipinitialspace=True,
        strict=True,
    )
    consumed, widths = array("q", [0]), array("q")
    try:
        for row in reader:
            consumed.append(reader.line_num)
            widths.append(len(row))
    except csv.Error as error:
        line = int(indices[consumed[-1]])
        raise ValueError(unreadable_row(line + 1, lines[line])) from error
    bounds = np.asarray(consumed)
    return indices[bounds[:-1]], indices[bounds[1:] - 1], np.asarray(widths)


def unreadable_row(line: int, text: str) -> str:
    """The message for a row that the csv module rejects."""
    if '"' not in text:
        return f"line {line} has a cell longer than {csv.field_size_limit():,} characters"
    return (
        f"line {line} has a quotation mark that is not closed at the end of its cell, or within "
        f"{csv.field_size_limit():,} characters: {quote(text)}. Pass --plain-quotes if quotation "
        f"marks are ordinary text, or --skip-lines {line} to leave the line out"
    )
