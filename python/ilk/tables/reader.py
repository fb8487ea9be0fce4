"""The steps from a file to a Table."""

import csv
import os
import re
import sys
from dataclasses import replace
from typing import IO

import numpy as np
from numpy.typing import NDArray

from ilk.core.wording import line_numbers, listed, quote
from ilk.tables import limits
from ilk.tables.dialect import Dialect, detect_dialect
from ilk.tables.header import Row, column_names, find_start
from ilk.tables.lines import Lines
from ilk.tables.numbers import NumberColumn, read_numbers, sample_columns, without_last
from ilk.tables.options import ReadOptions
from ilk.tables.records import Records, describe_left_out, find_records, unreadable_row
from ilk.tables.source import read_text
from ilk.tables.spelling import decimal_marks, is_number
from ilk.tables.table import Table
from ilk.tables.totals import SUMMARY, ends_in_totals, summary_label

_HEAD_LINES = 200
_MIN_HEAD_LINES = 12
_HEAD_BYTES = 1 << 18
_CONTENT = re.compile(rb'[^\s,;|"]')


def read_table(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Table:
    """Read a delimited text file, or standard input if the path is "-".

    Whatever is malformed or ambiguous is a ValueError that names the line and the remedy.
    """
    if path == "-":
        return parse_table(sys.stdin.buffer, options)
    with open(path, "rb") as stream:
        if (size := os.fstat(stream.fileno()).st_size) > limits.MAX_BYTES:
            raise ValueError(f"the file has {size:,} bytes; the limit is {limits.MAX_BYTES:,}")
        return parse_table(stream, options)


def parse_table(stream: IO[bytes], options: ReadOptions | None = None) -> Table:
    """Read a table from a binary stream."""
    options = options or ReadOptions()
    records, header, skipped = _delimit_table(Lines(read_text(stream)), options)
    sample = sample_columns(records)
    numbers = read_numbers(records, sample, options)

    remarks = []
    label = summary_label(records.cells(len(records) - 1))
    last_line = records.lines[-1]
    if ends_in_totals(numbers.values(), labelled=label is not None):
        skipped.append(f"line {last_line}: {SUMMARY}")
        records = records.without_last()
        sample = [cells[:-1] for cells in sample]
        numbers = {position: without_last(column) for position, column in numbers.items()}
    elif label:
        remarks.append(
            f"Line {last_line} starts with {quote(label)} but does not add up, so it is read as "
            f"data; --skip-lines {last_line} leaves it out."
        )

    width = _width_in_use(records, header, numbers)
    header = None if header is None else header[:width]
    names = column_names(header or [""] * width)
    table = Table(
        names,
        header,
        records,
        {names[position]: column for position, column in numbers.items() if position < width},
        dict(zip(names, sample, strict=False)),
        skipped,
        remarks,
    )
    return replace(table, remarks=remarks + _assumptions(table, options))


def _delimit_table(
    lines: Lines, options: ReadOptions
) -> tuple[Records, list[str] | None, list[str]]:
    """The data rows, the header, and the lines that are neither."""
    wanted = np.ones(len(lines), bool)
    for span in options.skip_lines:
        wanted[span.start - 1 : span.stop - 1] = False
    skipped = []
    if not wanted.all():
        skipped.append(f"{line_numbers((np.flatnonzero(~wanted) + 1).tolist())}: --skip-lines")

    separator = options.separator
    if declared := re.fullmatch(r'"?sep=([,;|\t])"?', lines[0]):  # Excel's convention
        separator = separator or declared[1]
        wanted[0] = False
    head = _head(lines, wanted)
    quoted = not options.plain_quotes
    if separator is None:
        dialect = detect_dialect([lines[index] for index in head], quoted)
    else:
        dialect = Dialect(separator, quoted)

    rows = _first_rows(lines, head, dialect)
    start = find_start(rows, options)
    if start.width > limits.MAX_COLUMNS:
        raise ValueError(
            f"the table has {start.width:,} columns; the limit is {limits.MAX_COLUMNS:,}"
        )
    if titles := [row.line for row in rows if row.line < start.line]:
        skipped.append(f"{line_numbers(titles)}: above the table")
    records = find_records(lines, wanted, start, dialect, options.pad_rows)
    return records, start.header, skipped + describe_left_out(records.left_out)


def _head(lines: Lines, wanted: NDArray[np.bool_]) -> list[int]:
    """The first lines that have any content."""
    head: list[int] = []
    position = size = 0
    while len(head) < (_HEAD_LINES if size < _HEAD_BYTES else _MIN_HEAD_LINES):
        content = _CONTENT.search(lines.text, position)
        if content is None:
            break
        index = int(np.searchsorted(lines.starts, content.start(), side="right")) - 1
        if wanted[index]:
            head.append(index)
            size += lines.starts[index + 1] - lines.starts[index]
            position = lines.starts[index + 1]
        else:
            ahead = int(wanted[index:].argmax())
            position = lines.starts[index + ahead] if ahead else len(lines.text)
    if not head:
        raise ValueError("the table is empty")
    # A line with no content can still close a quotation.
    quotes = (
        index
        for index in range(head[0], min(head[-1] + 2, head[0] + 10 * _HEAD_LINES, len(lines)))
        if wanted[index] and lines[index].count('"') % 2
    )
    return sorted({*head, *quotes})


def _first_rows(lines: Lines, head: list[int], dialect: Dialect) -> list[Row]:
    rows, consumed = [], 0
    try:
        for consumed_now, cells in dialect.rows(lines[index] + "\n" for index in head):
            index, consumed = head[consumed], consumed_now
            if any(cells):
                rows.append(Row(index + 1, cells, lines[index].startswith('"')))
    except csv.Error as error:
        raise ValueError(unreadable_row(head[consumed] + 1, lines[head[consumed]])) from error
    if not rows:
        raise ValueError("the table is empty")
    return rows


def _width_in_use(
    records: Records, header: list[str] | None, numbers: dict[int, NumberColumn]
) -> int:
    """The number of columns, less the empty ones that separators at the ends of lines make."""
    width = records.width
    while width > 1 and not (header and header[width - 1]):
        column = numbers.get(width - 1)
        if column is None or not np.isnan(column.values).all():
            break
        if any(any(records.strings(*block, [width - 1])[0]) for block in records.blocks()):
            break
        width -= 1
    return width


def _assumptions(table: Table, options: ReadOptions) -> list[str]:
    remarks = []
    if options.header is None and table.header is None:
        remarks.append("The first row is read as data; --header takes it for column names.")
    elif options.header is None and any(map(is_number, table.names)):
        remarks.append("The first row is read as column names; --no-header takes it for data.")
    if options.decimal is None:
        if commas := [name for name, c in table.number_columns.items() if c.decimal == ","]:
            remarks.append(f"A comma is read as the decimal mark in {listed(commas)}.")
        elif table.records.dialect.separator == ";":
            # Semicolons suggest a country where 1.234 is over a thousand.
            cells = [c for name in table.number_columns for c in table.sample[name] if "." in c]
            if cells and all(decimal_marks(cell) == ".," for cell in cells):
                remarks.append(
                    f"The point in {quote(cells[0])} is read as the decimal mark; "
                    "pass --decimal , if it marks thousands."
                )
    return remarks
