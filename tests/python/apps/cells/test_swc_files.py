import gzip

import numpy as np
import pandas as pd
import pytest

from ilk.apps import cells

ROWS = [
    (1, 1, 0, 0, 0, 2.5, -1),
    (2, 3, 3, 4, 0, 1, 1),
    (3, 3, 3, 10.5, 0, 0.5, 2),
    (4, 3, 6, 14.5, 0, 0.5, 3),
    (5, 3, 3, 10.5, 2, 0.25, 3),
    (6, 2, -7, 0, 0, 0.5, 1),
]


def text(rows=ROWS, between=" ", end="\n"):
    return "".join(between.join(map(str, row)) + end for row in rows)


def measured(folder, content, name="cell.swc"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return cells.measure(folder / name).cells


def renumbered(new_id, root=-1):
    return [(new_id(row[0]), *row[1:6], root if row[6] < 0 else new_id(row[6])) for row in ROWS]


SPELLINGS = {
    "comments": "# by hand, 2020; in µm\n\n" + text(end=" # a, b\n") + "  # the end",
    "tabs": text(between="\t"),
    "padded": "  " + text(between="   ", end=" \n \n  "),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "no last line end": text().strip(),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text().encode("utf-16"),
    "windows-1252": ("# µm\n" + text()).encode("cp1252"),
    "gzip": gzip.compress(text().encode()),
    "commas": text(between=","),
    "commas and spaces": text(between=", "),
    "decimal commas": text().replace(".", ","),
    "semicolons": text(between=";").replace(".", ","),
    "header": "n type x y z radius parent\n" + text(),
    "header with commas": "id,label,X,Y,Z,r,parent\n" + text(between=","),
    "extra columns": text([(*row, 7, "word")[: 7 + row[0] % 3] for row in ROWS]),
    "floats": text([[f"{value:e}" for value in row] for row in ROWS]),
    "children first": text(ROWS[::-1]),
    "sparse ids": text(renumbered(lambda i: 10**12 - 17 * i * i)),
    "ids from 0": text(renumbered(lambda i: i - 1)),
    "root's parent is 0": text(renumbered(lambda i: i, root=0)),
    "rooted at a tip": text(
        [(*row[:6], {4: -1, 3: 4, 2: 3, 1: 2}.get(row[0], row[6])) for row in ROWS]
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_write_it_gives_the_clean_result(spelling, tmp_path):
    clean = measured(tmp_path, text())
    assert clean.total_length.item() == 25.5
    pd.testing.assert_frame_equal(measured(tmp_path, SPELLINGS[spelling]), clean)


@pytest.mark.parametrize(
    ("last_rows", "message"),
    [
        ("7 3 0 0 0 1 8\n8 3 0 0 1 1 7\n9 3 0 0 2 1 8", "node 7 is its own ancestor"),
        ("7 3 0 0 0 1 7", "node 7 is its own ancestor"),
        ("7 3 0 0 0 1 99", "node 7 has parent 99, which no line defines"),
        ("70 3 0 0 0 1 9", "node 70 has parent 9, which no line defines"),
        ("3 3 0 0 0 1 1", "the id 3 was already used on line 5"),
        ("-7 3 0 0 0 1 1", "the id -7 is negative"),
        ("7 3 0 0 0 1", "the row has 6 fields, and needs 7"),
        ("7 3 0 0 # 0 1 1", "the row has 4 fields"),
        ("7 3 0 abc 0 1 1", 'the y "abc" is not a finite number'),
        ("7 3 NaN 0 0 1 1", 'the x "NaN" is not a finite number'),
        ("7 3 0 0 0 inf 1", 'the radius "inf" is not a finite number'),
        ("7 3 0 0 1e200 1 1", 'the z "1e200" is too large'),
        ("7 3 0 0 0 1 1.5", 'the parent "1.5" is not a whole number'),
        ("7 3 0 0 0 -0.5 1", "the radius -0.5 is negative"),
        ("7 3 0 0 0 1 \x1b[2J", r'the parent "\x1b[2J" is not'),
    ],
)
def test_a_malformed_trace_is_named_with_its_line(last_rows, message, tmp_path):
    (tmp_path / "a.swc").write_text(text())
    (tmp_path / "b.swc").write_text("# a comment\n\n" + text() + last_rows)
    for call in (cells.measure, cells.find_types):
        with pytest.raises(ValueError, match=r"b\.swc, line 9: ") as error:
            call(tmp_path)
        assert message in str(error.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", ", line 1: the file ends without a node"),
        ("# only\n# comments\n", ", line 2: the file ends without a node"),
        ("1 3 0 0 0 1 2\n2 3 1 0 0 1 1\n", ", line 1: node 1 is its own ancestor"),
        ("<html>\n", ", line 1: the row has 1 field"),
        (gzip.compress(text().encode())[:-9], ": the gzip file is damaged"),
    ],
)
def test_a_file_with_no_trace_is_named(content, message, tmp_path):
    with pytest.raises(ValueError, match=rf"cell\.swc{message}"):
        measured(tmp_path, content)


def test_folders_are_searched_and_cells_named_by_their_paths(tmp_path):
    for name in ["x/a.SWC", "x/deep/a.swc.gz", "y/b.eswc", "x/._a.swc", ".git/c.swc", "notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text())
    assert list(cells.measure(tmp_path).cells.index) == ["x/a", "x/deep/a", "y/b"]
    listed = [tmp_path / "y/b.eswc", str(tmp_path / "x/deep"), tmp_path / "y/b.eswc"]
    assert list(cells.measure(listed).cells.index) == ["y/b", "x/deep/a"]
    (tmp_path / "y/b.swc").write_text(text())
    assert list(cells.measure(tmp_path / "y").cells.index) == ["b.eswc", "b.swc"]


def test_no_traces(tmp_path):
    with pytest.raises(ValueError, match=r"holds no \.swc"):
        cells.measure(tmp_path)
    with pytest.raises(ValueError, match="empty"):
        cells.find_types([])
    with pytest.raises(FileNotFoundError, match="absent"):
        cells.measure(tmp_path / "absent.swc")


@pytest.mark.parametrize(
    "soma",
    [
        [(1, 1, 0, 0, 0, 2, -1)],
        [(1, 1, 0, 0, 0, 2, -1), (2, 1, 0, -2, 0, 2, 1), (3, 1, 0, 2, 0, 2, 1)],
        [
            (2, 1, 2, 0, 0, 0, -1),
            (3, 1, 0, 2, 0, 0, 2),
            (4, 1, -2, 0, 0, 0, 3),
            (1, 1, 0, -2, 0, 0, 4),
        ],
    ],
    ids=["one point", "three points", "outline"],
)
def test_a_soma_has_one_radius_and_no_cable_however_it_is_drawn(soma, tmp_path):
    x, y = next(row[2:4] for row in soma if row[0] == 1)
    cell = measured(tmp_path, text([*soma, (9, 3, x, y - 5, 0, 1, 1)])).iloc[0]
    assert (cell.soma_radius, cell.stems, cell.forks, cell.tips) == (2, 1, 0, 1)
    assert (cell.total_length, cell.max_euclidean_distance) == (5, 5 - y)


@pytest.mark.parametrize("swc_type", [0, 1, 3])
def test_a_trace_without_types_grows_from_its_root(swc_type, tmp_path):
    cell = measured(tmp_path, text([(row[0], swc_type, *row[2:]) for row in ROWS])).iloc[0]
    assert np.isnan(cell.soma_radius)
    assert (cell.stems, cell.forks, cell.tips, cell.total_length) == (2, 1, 3, 25.5)


@pytest.mark.parametrize("root_type", [1, 3])
def test_a_loose_piece_adds_cable_but_no_stem(root_type, tmp_path):
    loose = [(20, 3, 50, 0, 0, 1, -1), (21, 3, 53, 0, 0, 1, 20)]
    cell = measured(tmp_path, text([*loose, (1, root_type, *ROWS[0][2:]), *ROWS[1:]])).iloc[0]
    assert (cell.stems, cell.fragments, cell.total_length) == (2, 1, 28.5)
    assert cell.max_euclidean_distance == 53


def test_type_1_along_a_process_is_not_the_soma(tmp_path):
    swollen = [(row[0], 1 if row[0] == 3 else row[1], *row[2:]) for row in ROWS]
    pd.testing.assert_frame_equal(measured(tmp_path, text(swollen)), measured(tmp_path, text()))


@pytest.mark.parametrize("radius", [0, -1])
def test_radii_that_were_not_recorded_are_missing(radius, tmp_path):
    cell = measured(tmp_path, text([(*row[:5], radius, row[6]) for row in ROWS])).iloc[0]
    assert cell[["soma_radius", "total_surface", "mean_diameter", "mean_taper"]].isna().all()
    assert cell.total_length == 25.5


def test_a_soma_alone(tmp_path):
    cell = measured(tmp_path, text(ROWS[:1])).iloc[0]
    assert (cell.soma_radius, cell.stems, cell.total_length, cell.sholl_peak) == (2.5, 0, 0, 0)
