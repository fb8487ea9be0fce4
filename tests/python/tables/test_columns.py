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


REGULAR = {
    "plain": text(),
    "windows": b"\xef\xbb\xbf" + text().replace(b"\n", b"\r\n") + b"\r\n\r\n",
    "title": b"Readings\n\n" + text().rstrip(),
    "decimal commas": text().replace(b",", b";").replace(b".", b","),
    "quoted": text([f'"{row}"'.replace(",", '","') for row in ROWS]),
    "missing": text(late="001,Zürich,Null"),
    "gzip": gzip.compress(text(), 0),
}
IRREGULAR = {
    "empty line": text(late=""),
    "empty cells": text(late=",,"),
    "header again": text(late="id,site,value"),
    "quoted separator": text(late='001,"a,\nb",1'),
    "thousands": text(late="001,a,1 234.5"),
    "windows-1252": text(late="001,Zürich,1").decode().encode("cp1252"),
    "utf-16": text().decode().encode("utf-16"),
    "old mac": text().replace(b"\n", b"\r"),
    "note": text([*ROWS, "End of report"]),
    "total": text([*ROWS, f"Total,,{sum(range(400)) / 8}"]),
}


@pytest.mark.parametrize("name", REGULAR | IRREGULAR)
def test_the_result_is_the_readers(name, tmp_path, monkeypatch):
    path = tmp_path / "long.csv"
    path.write_bytes((REGULAR | IRREGULAR)[name])
    table = read_table(path)
    if name in REGULAR:
        monkeypatch.delattr(columns, "read_table")
    found = TableFile(path).columns(["id", "site"], ["value"])
    for column, cells in table.text(["id", "site"]).items():
        assert list(found.text[column]) == cells.tolist()
        assert set(found.text[column].categories) == set(cells)
    np.testing.assert_array_equal(found.numbers, table.numbers(["value"]))
    assert list(found.lines) == table.records.lines.tolist()
    assert found.skipped == table.skipped


@pytest.mark.parametrize("late", ["001,a", "001,a,1,2", "001,a,many", "001,a,inf", "001,a,True"])
def test_a_late_fault_names_its_line(late, tmp_path):
    path = tmp_path / "long.csv"
    path.write_bytes(text(late=late))
    with pytest.raises(ValueError, match="line 302"):
        TableFile(path).columns(["id"], ["value"])
