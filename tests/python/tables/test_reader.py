import csv
import gzip
import io
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ilk.tables import ReadOptions, limits, lines, parse_table, read_table, records

CLEAN = "name,height,weight\nJosé,171.5,70.25\nNA,165,-61.5\nZoë,180.25,\nCy,155.5,55.75\n"
NUMBERS = [[171.5, 70.25], [165, -61.5], [180.25, np.nan], [155.5, 55.75]]
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return parse_table(io.BytesIO(data), ReadOptions(**options))


def values(table, *names):
    return table.numbers(names or table.names).to_numpy()


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "spaces": CLEAN.replace(",", " , "),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "quoted with spaces": re.sub(r"[^,\n]+", r' "\g<0>" ', CLEAN),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "title": "Survey\n\n" + CLEAN,
    "title with a comma": "Survey, 2024\n" + CLEAN,
    "title with a quotation mark": '"Survey" of 2024\n' + CLEAN,
    "padded title": "Survey,,\nRows,4,\n,,\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas under a title": "Survey, 2024\n" + EUROPEAN,
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "n/a": CLEAN.replace(",\n", ",n/a\n"),
    "question mark": CLEAN.replace(",\n", ", ? \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": f"{HEADER},\n{BODY}",
    "trailing separators in the rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "accountants' negative": CLEAN.replace("-61.5", "(61.5)"),
    "full-width digits": CLEAN.replace("165", "\uff11\uff16\uff15"),
    "totals": CLEAN + "Total,672.25,64.5\n",
    "footer": CLEAN + "\nSource: a survey\n",
    "header repeated": CLEAN.replace("Zoë", f"{HEADER}\nZoë"),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_every_form_reads_as_the_clean_file(form):
    table = read(SAME_AS_CLEAN[form])
    assert table.names == ["name", "height", "weight"]
    assert_array_equal(values(table, "height", "weight"), NUMBERS)
    assert table.text(["name"])["name"].tolist() == ["José", "NA", "Zoë", "Cy"]


@pytest.mark.parametrize(
    ("content", "names", "expected"),
    [
        ("1.5,2\n3,4.5\n", ["column_1", "column_2"], [[1.5, 2], [3, 4.5]]),
        ("1,2,3,4\n5,6,7,8\n", [f"column_{i}" for i in (1, 2, 3, 4)], [[1, 2, 3, 4], [5, 6, 7, 8]]),
        ("1,5;2,5\n3,5;4\n", ["column_1", "column_2"], [[1.5, 2.5], [3.5, 4]]),
        ("Title\n1.5,2\n3,4.5\n", ["column_1", "column_2"], [[1.5, 2], [3, 4.5]]),
        (",2\n3,4.5\n1,7\n", ["column_1", "column_2"], [[np.nan, 2], [3, 4.5], [1, 7]]),
        ("temperature\n1.5\n2\n", ["temperature"], [[1.5], [2]]),
        ("body mass\n1.5\nNA\n2\n", ["body mass"], [[1.5], [np.nan], [2]]),
        ("mass\n1,5\n2,25\n", ["mass"], [[1.5], [2.25]]),
        ("Survey\n\nmass\n1.5\n2.5\n", ["mass"], [[1.5], [2.5]]),
        ("# Made today\n# By us\nmass\n1.5\n2.5\n", ["mass"], [[1.5], [2.5]]),
        ("Made,today\nRows,2\n\nx,y\n1,5\n2,25\n", ["x", "y"], [[1, 5], [2, 25]]),
        ("x,y\n1,5\n2,25\n", ["x", "y"], [[1, 5], [2, 25]]),
        ("x   y\n 1.5  2 \n-3   4\n", ["x", "y"], [[1.5, 2], [-3, 4]]),
        ("0,1\n1.5,2\n3,4.5\n", ["0", "1"], [[1.5, 2], [3, 4.5]]),
        ("2020,2021\n15,2\n3,45\n", ["2020", "2021"], [[15, 2], [3, 45]]),
        (",x\n0,1.5\n1,3\n", ["column_1", "x"], [[0, 1.5], [1, 3]]),
        ('"x" "y"\n"1" 5 2\n"2" 7 1\n', ["column_1", "x", "y"], [[1, 5, 2], [2, 7, 1]]),
        (",0,1\n0,7,3\n1,2,2\n", ["column_1", "0", "1"], [[0, 7, 3], [1, 2, 2]]),
        ("x,x,x_2\n1,5,3\n", ["x", "x_3", "x_2"], [[1, 5, 3]]),
        ('"two\nlines",y\n1,5\n', ["two lines", "y"], [[1, 5]]),
        ('x,y\n"1,234.5",1\n"2,000",2\n', ["x", "y"], [[1234.5, 1], [2000, 2]]),
        ("x;y\n1.234;1,5\n2.000;2\n", ["x", "y"], [[1234, 1.5], [2000, 2]]),
        ("x;y\n1\u202f234,5;1\n7;2\n", ["x", "y"], [[1234.5, 1], [7, 2]]),
        ("x,y\n$5.5,10%\n-$7,2.5 %\n", ["x", "y"], [[5.5, 10], [-7, 2.5]]),
    ],
)
def test_headers_separators_and_number_forms(content, names, expected):
    table = read(content)
    assert table.names == names
    assert_array_equal(values(table), expected)


@pytest.mark.parametrize(
    ("content", "message", "remedy", "expected"),
    [
        (
            "x,y\n1,2\n\nabout 3,4\n5,6\n",
            'line 4, column "x": "about 3".*--missing=\'about 3\'.*--skip-lines 4.*--exclude x',
            {"missing": ("about 3",)},
            [[1, 2], [np.nan, 4], [5, 6]],
        ),
        (
            "x,y\n1,2\n3,inf\n5,6\n",
            'line 3, column "y": "inf" is not a finite number',
            {"missing": ("inf",)},
            [[1, 2], [3, np.nan], [5, 6]],
        ),
        (
            "x,y\ncm,kg\n1,2\n5,6\n",
            'line 2, column "x": "cm".*--skip-lines 2',
            {"skip_lines": (range(2, 3),)},
            [[1, 2], [5, 6]],
        ),
        (
            "x,y\n5%,2\n0.07,1\n6%,6\n",
            'line 3, column "x": "0.07" is not written like',
            {"skip_lines": (range(3, 4),)},
            [[5, 2], [6, 6]],
        ),
        (
            "x;y\n7;2\n1,234;5\n",
            'line 3.*"1,234".*--decimal',
            {"decimal": ","},
            [[7, 2], [1.234, 5]],
        ),
        ("x;y\n7;2\n1,234;5\n", "is ambiguous", {"decimal": "."}, [[7, 2], [1234, 5]]),
        (
            "x,y\n1,2\n3\n5,6\n",
            "line 3 has 1 cell where the table has 2.*--pad-rows",
            {"pad_rows": True},
            [[1, 2], [3, np.nan], [5, 6]],
        ),
        (
            "x,y,z\n1,2\n3,5\n",
            "line 1 has 3 cells but line 2 has 2.*--pad-rows",
            {"pad_rows": True},
            [[1, 2, np.nan], [3, 5, np.nan]],
        ),
        (
            "x,y\n1,2\n3,4\n5,6,7\n",
            'line 4 has 3 cells.*"7".*--skip-lines 4',
            {"skip_lines": (range(4, 5),)},
            [[1, 2], [3, 4]],
        ),
        (
            "400,410,420,430\n5,1,4,2\n",
            "line 1 could be a header or data.*--header",
            {"header": True},
            [[5, 1, 4, 2]],
        ),
        (
            "oops,7,2\n1,5,3\n2,2,8\n",
            'line 1 could be a header or data.*"oops".*--no-header',
            {"header": False, "missing": ("oops",)},
            [[np.nan, 7, 2], [1, 5, 3], [2, 2, 8]],
        ),
    ],
)
def test_an_ambiguity_is_named_and_its_option_settles_it(content, message, remedy, expected):
    with pytest.raises(ValueError, match=message):
        values(read(content))
    assert_array_equal(values(read(content, **remedy)), expected)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Δt", "utf-8"), ("€ ÉTÉ ✅", "utf-8"), ("℃", "utf-16"), ("Sôfô-Beçvägé ±½", "cp1252")],
)
def test_symbols_are_decoded_however_short_the_table(name, encoding):
    assert read(f"{name},y\n1,5\n".encode(encoding)).names == [name, "y"]


def test_a_stray_quotation_mark_does_not_swallow_rows():
    content = 'name,x\nAl,1\n"Bo,2\nCy,3\n"Di",4\n'
    with pytest.raises(ValueError, match=r"line 3 has a quotation mark.*--plain-quotes"):
        read(content)
    assert values(read(content, plain_quotes=True), "x").ravel().tolist() == [1, 2, 3, 4]


def test_line_numbers_count_titles_and_line_breaks_inside_cells():
    table = read('Title\nnote,x\n"a\n\nb",1\n\nc,2\nd,?!\n')
    assert table.records.lines.tolist() == [3, 7, 8]
    assert table.cell(0, "note") == "a\n\nb"
    assert table.skipped == ["line 1: above the table", "line 6: empty"]


def test_a_missing_code_matches_by_value():
    table = read("x\n1.5\n-999.0\n-999\n", missing=("-999",))
    assert_array_equal(values(table).ravel(), [1.5, np.nan, np.nan])


def test_a_last_row_that_does_not_add_up_is_kept_with_a_remark():
    table = read("firm,x\nShell,5\nBP,7\nTotal,9\n")
    assert len(table) == 3
    assert "--skip-lines 4" in table.remarks[0]


def test_a_point_that_may_mark_thousands_gets_a_remark():
    assert "--decimal ," in read("x;y\n1.234;5\n987;6\n").remarks[0]
    assert read("x;y\n1.234;5\n0.98;6\n").remarks == []


def test_a_table_of_text_keeps_its_cells():
    table = read("user,code,action\nann,007,None\nbo,010,NA\n")
    assert table.text(table.names).to_numpy().tolist() == [
        ["ann", "007", "None"],
        ["bo", "010", "NA"],
    ]
    assert read("ann,open\nbo,open\nann,close\n").header is None


def test_what_the_sample_misses_is_found_in_any_block(monkeypatch):
    monkeypatch.setattr(records, "_BLOCK_CELLS", 1000)
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 1000)
    rows = [f"{i % 7};{i % 5};{i % 3}" for i in range(3000)]
    rows[2001] = "1.5;2,5;oops"
    table = read("x;y;z\n" + "\n".join(rows))
    assert values(table, "x", "y")[2000:2003].tolist() == [[5, 0], [1.5, 2.5], [0, 2]]
    with pytest.raises(ValueError, match='line 2003, column "z": "oops"'):
        values(table, "z")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n,,\n", "is empty"),
        (b"x,y\n", "no data rows"),
        (b"PK\x03\x04rest", "export it as CSV"),
        (bytes(1000), "not UTF-8, UTF-16 or Windows-1252"),
        (np.random.default_rng(0).bytes(5000), "not UTF-8, UTF-16 or Windows-1252"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged or cut short"),
        (gzip.compress(b"1" * (1 << 20)) * 100, "more than 200 times its size"),
        (b"x\n" + b"1" * (5 << 20), "line 2 is longer than the limit"),
        (b"x,y\n" + b"a" * 200_000 + b",1\n", "line 2 has a cell longer than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_table_is_refused(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_LINES", "MAX_COLUMNS", "MAX_CELLS"])
def test_each_limit_is_enforced(limit, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, limit, 2)
    path = tmp_path / "table.csv"
    path.write_text(CLEAN, encoding="utf-8")
    for attempt in (lambda: read_table(path), lambda: read(CLEAN)):
        with pytest.raises(ValueError, match=r"limit (of|is) 2\b"):
            attempt()


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(
            st.text('ab ,;\t"\n', max_size=6), st.floats(allow_nan=False, allow_infinity=False)
        ),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_is_read_back(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("note", "x"), *rows])
    table = read(text.getvalue(), separator=separator)
    assert table.text(["note"])["note"].tolist() == [note.strip() for note, _ in rows]
    assert values(table, "x").ravel().tolist() == pytest.approx([x for _, x in rows], rel=1e-15)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.text('a1,,;. "\n\n\t-\0', max_size=40))
def test_any_text_gives_a_consistent_table_or_one_of_our_messages(content):
    try:
        table = read(content)
    except ValueError as error:
        if not re.match(r"line \d+ |the table |this is not", str(error)):
            raise
    else:
        cells = [table.records.cells(row)[: len(table.names)] for row in range(len(table))]
        assert table.text(table.names).to_numpy().tolist() == cells
