import io

import numpy as np
import pandas as pd
import pytest

from ilk.tables import choose_numeric_columns, parse_table

N = 200
RANDOM = np.random.default_rng(0)
MEASURED = RANDOM.normal(size=N).round(3)


def table_of(columns, **to_csv):
    text = pd.DataFrame(columns).to_csv(**{"index": False, **to_csv})
    return parse_table(io.BytesIO(text.encode()))


@pytest.mark.parametrize(
    ("name", "column", "reason"),
    [
        ("n", np.arange(N), "row numbers"),
        ("n", np.arange(N, 0, -1.0), "row numbers"),
        ("n", RANDOM.permutation(N) + 1, "row numbers"),
        ("customer", np.arange(N) + 5000, "identifiers"),
        ("customer", RANDOM.choice(2 * N, N, replace=False), "identifiers"),
        ("PatientID", RANDOM.integers(1, 20, N), "identifiers"),
        ("userid", RANDOM.integers(1, 10**7, N), "identifiers"),
        ("Order No.", RANDOM.integers(1, 10**7, N), "identifiers"),
        ("area", [f"{code:05d}" for code in RANDOM.integers(0, 30_000, N)], "identifiers"),
        ("card", RANDOM.integers(10**15, 10**16, N), "identifiers"),
        ("id", [*range(7, 7 * N, 7), "x9"], "identifiers"),
        ("start_date", RANDOM.integers(45_000, 45_300, N), "dates"),
        ("class", RANDOM.integers(0, 3, N), "labels"),
        ("city", RANDOM.choice(["Oslo", "Rome"], N), "text"),
        ("lead", RANDOM.choice(["<0.1", "<0.1", "<0.1", "0.4"], N), "mostly text"),
        ("flag", RANDOM.random(N) < 0.5, "text"),
        ("note", [None] * N, "empty"),
        ("version", [2.5] * N, "one value throughout"),
    ],
)
def test_what_is_not_a_measurement_is_left_out_with_its_reason(name, column, reason):
    choice = choose_numeric_columns(table_of({"x": MEASURED, name: column}))
    assert (choice.used, choice.left_out) == (["x"], {name: reason})


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("depth", np.sort(RANDOM.normal(size=N))),
        ("age", np.sort(RANDOM.integers(18, 90, N))),
        ("income", np.sort(RANDOM.choice(10**5, N, replace=False))),
        ("frequency", 2_400_000_000 + RANDOM.choice(10**6, N, replace=False)),
        ("dose", np.arange(20, 30)),
        ("number of rooms", RANDOM.integers(1, 8, N)),
        ("atomic number", RANDOM.integers(1, 90, N)),
        ("refractive index", RANDOM.normal(1.5, 0.01, N)),
        ("amount paid", RANDOM.integers(1, 10**6, N)),
        ("smoker", RANDOM.integers(0, 2, N)),
    ],
)
def test_sorted_and_whole_number_measurements_are_kept(name, column):
    table = table_of({name: column, "x": MEASURED[: len(column)]})
    assert choose_numeric_columns(table).used == [name, "x"]


def test_the_index_of_a_filtered_data_frame_is_left_out():
    table = table_of(pd.DataFrame({"x": [1.5, 2.5, 0.5]}, index=[4, 90, 17]), index=True)
    assert choose_numeric_columns(table).left_out == {"column_1": "row numbers"}


@pytest.fixture(scope="module")
def table():
    return table_of({"id": range(N), "Mass, kg": MEASURED, "b": -MEASURED, "c": 2 * MEASURED})


@pytest.mark.parametrize(
    ("options", "used"),
    [
        ({"columns": ["c,id"]}, ["c", "id"]),
        ({"columns": ["mass, KG", "4"]}, ["Mass, kg", "c"]),
        ({"exclude": ["b"]}, ["Mass, kg", "c"]),
        ({"include": ["id"], "exclude": ["2"]}, ["id", "b", "c"]),
        ({"reserved": {"c": "the weights"}}, ["Mass, kg", "b"]),
    ],
)
def test_the_user_overrules_the_choice(table, options, used):
    choice = choose_numeric_columns(table, **options)
    assert choice.used == used
    assert sorted([*choice.used, *choice.left_out]) == sorted(table.names)


def test_an_unknown_column_gets_a_suggestion(table):
    with pytest.raises(ValueError, match='no column "Mass kg"; did you mean "Mass, kg"'):
        choose_numeric_columns(table, exclude=["Mass kg"])


def test_nothing_left_is_explained(table):
    with pytest.raises(ValueError, match=r"id: row numbers; Mass, kg, b, c: --exclude.*--columns"):
        choose_numeric_columns(table, exclude=["2,3,4"])


def test_a_single_row_keeps_its_measurements():
    assert choose_numeric_columns(table_of({"id": [7], "x": [1.5]})).used == ["x"]
