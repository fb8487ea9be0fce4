"""A long file's columns, read in pieces, are what the reader gives."""

import gzip

import numpy as np
import pytest

from ilk.tables import TableFile, columns, read_table

ROWS = [f"{row % 7:03},site {row % 3} ,{row / 8}" for row in range(400)]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr("ilk.tables.source._BLOCK_BYTES", 256)
    monkeypatch.setattr(columns, "_SHORT_FILE_BYTES", 1200)
    monkeypatch.setattr(columns, "_TOP_BYTES", 100)
    monkeypatch.setattr(columns, "_PIECE_BYTES", 1000)


def text(rows=ROWS, late=None):
    rows = rows if late is None else [*rows[:300], late, *rows[300:]]
    return "\n".join(["id,site,value", *rows, ""]).encode()


IN_PIECES = {
    "plain": text(),
    "windows": b"\xef\xbb\xbf" + text().replace(b"\n", b"\r\n") + b"\r\n\r\n",
    "title": b"Readings\n\n" + text().rstrip(),
    "decimal commas": text().replace(b",", b";").replace(b".", b","),
    "quoted": text([f'"{row}"'.replace(",", '","') for row in ROWS]),
    "missing": text(late="001,Zürich,Null"),
    "gzip": gzip.compress(text(), 0),
    "empty line": text(late=""),
    "empty cells": text(late=",,"),
    "header again": text(late="id,site,value"),
    "quoted separator": text(late='001,"a,\nb",1'),
    "note": text([*ROWS, "", "End of report"]),
    "total": text([*ROWS, f"Total,,{sum(range(400)) / 8}", ",,"]),
    "double spaced": text().replace(b"\n", b"\r\n\r\n"),
    "header on every page": b"Readings\n" + b"".join(text(ROWS[:n]) + b"\n" for n in range(9, 40)),
    "no header": text(late="").partition(b"\n")[2],
}
WHOLE = {
    "thousands": text(late="001,a,1 234.5"),
    "windows-1252": text(late="001,Zürich,1").decode().encode("cp1252"),
    "utf-16": text().decode().encode("utf-16"),
    "stray return": text().replace(b"\n", b"\r\r\n", 1),
    "old mac": text().replace(b"\n", b"\r"),
    "false total": text([*ROWS, "Total,,1"]),
}


@pytest.mark.parametrize("name", IN_PIECES | WHOLE)
def test_the_result_is_the_readers(name, tmp_path, monkeypatch):
    path = tmp_path / "long.csv"
    path.write_bytes((IN_PIECES | WHOLE)[name])
    table = read_table(path)
    if name in IN_PIECES:
        monkeypatch.delattr(columns, "read_table")
    assert_same(table, path)


def assert_same(table, path):
    keys, values = table.names[:2], table.names[2:]
    found = TableFile(path).columns(keys, values)
    for column, cells in table.text(keys).items():
        assert list(found.text[column]) == cells.tolist()
        assert set(found.text[column].categories) == set(cells)
    np.testing.assert_array_equal(found.numbers, table.numbers(values))
    assert list(map(found.line, range(len(table)))) == table.records.lines.tolist()
    assert found.skipped == table.skipped


@pytest.mark.parametrize("line", ["", " , ,", "id,site,value", '001,"a,\nb",1', '002,"é",'])
def test_an_odd_line_anywhere_in_a_piece(line, tmp_path):
    path = tmp_path / "long.csv"
    for at in range(100, 160, 2):
        path.write_bytes(text([*ROWS[:at], line, line, *ROWS[at:200]]))
        assert_same(read_table(path), path)


@pytest.mark.parametrize("late", ["001,a", "001,a,1,2", "001,a,many", "001,a,inf", "001,a,True"])
def test_a_late_fault_names_its_line(late, tmp_path):
    path = tmp_path / "long.csv"
    path.write_bytes(text(late=late))
    with pytest.raises(ValueError, match="line 302"):
        TableFile(path).columns(["id"], ["value"])
