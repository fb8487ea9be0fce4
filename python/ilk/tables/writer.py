"""A table written back as UTF-8 CSV, with columns added."""

import re
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ilk.core.wording import escape_controls
from ilk.tables.header import column_names
from ilk.tables.identifiers import why_not_a_measurement
from ilk.tables.spelling import is_number, plain_number
from ilk.tables.table import Table

_FORMULA_SIGNS = "=+-@\uff1d\uff0b\uff0d\uff20"
# Run on cells that each follow a comma: finds a sign that does not start a plain number.
_POSSIBLE_FORMULA = re.compile(rb",[-+=@](?:(?<=[=@])|(?!\d+\.?\d*(?:[eE][-+]?\d+)?,))")
_PLAIN_BYTES = bytes(range(0x20, 0x7F)).replace(b'"', b"") + b"\n"
_ONLY_DECIMAL_COMMAS = re.compile(r"[-+0-9eE,\0]*")
_NEEDS_QUOTES = re.compile(r'[",\n]')


def write_csv(table: Table, added: Mapping[str, NDArray[Any]], stream: IO[bytes]) -> None:
    """Write the table's rows, each followed by its values of the added columns.

    Cells keep their value, and numbers their digits. Text that a spreadsheet would run as a
    formula gets an apostrophe in front, and control characters are spelled out. A masked value
    of an added column is an empty cell.
    """
    names = [f"previous_{name}" if name in added else name for name in table.names]
    stream.write(",".join(map(_safe_cell, column_names([*names, *added]))).encode() + b"\n")
    decimals = _columns_to_respell(table)
    for start, stop in table.records.blocks():
        rows = None if decimals else _rows_as_they_are(table, start, stop)
        columns = _rewritten_columns(table, start, stop, decimals) if rows is None else [rows]
        columns += [_added_cells(values[start:stop]) for values in added.values()]
        text = "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"
        stream.write(text.encode())


def _safe_cell(cell: str) -> str:
    if cell.lstrip()[:1] in _FORMULA_SIGNS and cell.strip("- ") and not is_number(cell):
        cell = "'" + cell
    if not cell.isprintable():
        cell = escape_controls(cell)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def _is_plain(cells: bytes) -> bool:
    """Whether cells joined by commas are sure to need no escaping, stripping or quoting."""
    cells = b"," + cells + b","
    return not (
        cells.translate(None, _PLAIN_BYTES)
        or (b" " in cells and (b", " in cells or b" ," in cells))
        or _POSSIBLE_FORMULA.search(cells)
    )


def _rows_as_they_are(table: Table, start: int, stop: int) -> list[str] | None:
    """The rows' own text, if it is already what would be written: the usual case, and fast."""
    records = table.records
    separator = records.dialect.separator.encode()
    if records.ragged or records.width != len(table.names) or separator == b" ":
        return None
    text = records.slice(start, stop)[:-1]
    if separator != b",":
        if b"," in text:
            return None
        text = text.replace(separator, b",")
    return text.decode().split("\n") if _is_plain(text.replace(b"\n", b",")) else None


def _columns_to_respell(table: Table) -> dict[int, str]:
    """The decimal mark of each column, by position, that is surely numbers in a local spelling."""
    return {
        table.positions[name]: column.decimal
        for name, column in table.number_columns.items()
        if column.respelled
        and not (column.unit or column.stray_rows.size or column.ambiguous_row is not None)
        and why_not_a_measurement(table, name) is None
    }


def _rewritten_columns(
    table: Table, start: int, stop: int, decimals: dict[int, str]
) -> list[list[str]]:
    columns = table.records.strings(start, stop, range(len(table.names)))
    for position, decimal in decimals.items():
        columns[position] = _with_plain_numbers(columns[position], decimal)
    return [_safe_cells(cells) for cells in columns]


def _with_plain_numbers(cells: list[str], decimal: str) -> list[str]:
    """1.234,5 becomes 1234.5, which is what it means to a reader of comma-separated files."""
    joined = "\0".join(cells)  # the reader leaves no NUL in a cell
    if decimal == "," and "-\0" not in joined + "\0" and _ONLY_DECIMAL_COMMAS.fullmatch(joined):
        return joined.replace(",", ".").split("\0")
    return [plain_number(cell, decimal) or cell for cell in cells]


def _safe_cells(cells: list[str]) -> list[str]:
    joined = ",".join(cells).encode()
    if joined.count(b",") == len(cells) - 1 and b"\n" not in joined and _is_plain(joined):
        return cells
    safe = {cell: _safe_cell(cell) for cell in set(cells)}
    return [safe[cell] for cell in cells]


def _added_cells(values: NDArray[Any]) -> list[str]:
    cells = ["" if value is None else str(value) for value in values.tolist()]
    return cells if np.issubdtype(values.dtype, np.number) else _safe_cells(cells)
