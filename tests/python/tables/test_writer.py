import csv
import io

import numpy as np
import pytest

from ilk.tables import parse_table, records, write_csv


def written(content, **added):
    table = parse_table(io.BytesIO(content.encode()))
    stream = io.BytesIO()
    write_csv(table, added or {"cluster": np.arange(len(table))}, stream)
    return stream.getvalue().decode()


@pytest.mark.parametrize(
    "content",
    [
        "id,x,note\n007,1.50,NA\n12345678901234567890,-1e-3,\n",
        "id\tx\tnote\r\n007\t1.50\tNA\r\n12345678901234567890\t-1e-3\t\r\n",
        "Title\nid; x; note;\n007; 1,50; NA;\n\n12345678901234567890; -1e-3;;\n",
        '"id","x","note"\n"007","1.50","NA"\n"12345678901234567890","-1e-3",""\n',
    ],
)
def test_cells_keep_every_digit(content):
    assert written(content) == "id,x,note,cluster\n007,1.50,NA,0\n12345678901234567890,-1e-3,,1\n"


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("=1+1", "'=1+1"),
        ("+cmd|x", "'+cmd|x"),
        ("-2+3", "'-2+3"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("\t =A1", "'=A1"),
        ("\uff1dA1", "'\uff1dA1"),
        ("-2.5", "-2.5"),
        ("+.5e-3", "+.5e-3"),
        ("-5%", "-5%"),
        ("-", "-"),
        ("a=b", "a=b"),
        ("\x1b[31mred", r"\x1b[31mred"),
        ("a\x9bb\x07", r"a\x9bb\x07"),
        ("a\0b", r"a\x00b"),
        ("a\u202eb", r"a\u202eb"),
        ('say "a,\nb"', 'say "a,\nb"'),
        ("Zoë 骨", "Zoë 骨"),
    ],
)
def test_text_cannot_become_a_formula_or_a_terminal_escape(cell, expected):
    text = io.StringIO()
    csv.writer(text).writerows([("note", "x"), (cell, 1.5), *[("plain words", 2.5)] * 20])
    output = written(text.getvalue(), reason=np.array([cell.strip()] * 21, dtype=object))
    assert list(csv.reader(io.StringIO(output)))[1] == [expected, "1.5", expected]


def test_only_measurements_lose_their_local_spelling():
    output = written("phone;x;price\n612 345 678;1.234,50;5,5 €\n699 000 111;2,5-;7 €\n")
    assert output.splitlines()[1:] == ['612 345 678,1234.50,"5,5 €",0', "699 000 111,-2.5,7 €,1"]


def test_names_are_made_safe_and_distinct():
    output = written("=A1,\x1b[2J,cluster\n1,2,3\n")
    assert output.splitlines()[0] == r"'=A1,\x1b[2J,previous_cluster,cluster"


def test_a_file_with_no_header_gets_one():
    assert written("1.5,7\n") == "column_1,column_2,cluster\n1.5,7,0\n"


def test_rows_stay_with_their_values_across_blocks(monkeypatch):
    monkeypatch.setattr(records, "_BLOCK_CELLS", 4)
    cluster = np.ma.masked_equal([5, 6, -1, 8, 9], -1)
    output = written('a,x\np,1\nq,2\n"r\nr",3\n\ns,4\nt,5\n', cluster=cluster)
    assert output == 'a,x,cluster\np,1,5\nq,2,6\n"r\nr",3,\ns,4,8\nt,5,9\n'
