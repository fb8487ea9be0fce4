"""Dates and times as people write them."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ilk.tables import parse_times


def read(*cells, **options):
    return parse_times(pd.Series(cells, dtype=object), **options)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-17 19:30:00",
        "2024-03-17T19:30",
        " 2024/3/17  19:30:00.0000000 ",
        "17.03.2024 19:30",
        "17.3.24, 19.30",
        "17/03/2024 19h30",
        "3/17/2024 7:30 PM",
        "03-17-2024 7:30:00 p.m.",
        "17-Mar-24 19:30",
        "17MAR2024:19:30:00",
        "Sunday, March 17th, 2024 at 7:30pm",
        "2024-03-17 19:30 CET",
        "202403171930",
        "20240317T193000Z",
        "1710703800",
        1710703800000,
        45368.8125,
        dt.datetime(2024, 3, 17, 19, 30),
    ],
)
def test_one_time_in_many_spellings(cell):
    assert read(cell).local()[0] == pd.Timestamp("2024-03-17 19:30")


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.datetimes(dt.datetime(1971, 1, 1), dt.datetime(2060, 1, 1)), min_size=1),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%Y%m%d%H%M%S", "%b %d %Y %I:%M:%S %p"]),
)
def test_what_strftime_writes_is_read_back(times, pattern):
    found = read(*(time.strftime(pattern) for time in times), day_first=True).local()
    assert found.tolist() == [time.replace(microsecond=0) for time in times]


def test_offsets_are_kept_apart_from_the_clock():
    cells = ["2024-10-27T02:30+02:00", "2024-10-27 02:30:00+0100", "2024-10-27 02:30 UTC"]
    times = read(*cells, "2024-10-27 02:30 -03:30", "2024-10-27 02:30")
    assert (times.local() == "2024-10-27 02:30").all()
    np.testing.assert_array_equal(times.offset[times.codes] / 3600, [2, 1, 0, -3.5, np.nan])


def test_a_zoned_column_and_a_format_with_offsets_agree():
    zoned = pd.date_range("2024-10-27", periods=6, freq="h", tz="Europe/Zurich")
    text = read(*zoned.strftime("%H%M %j %Y %z"), time_format="%H%M %j %Y %z")
    for times in (parse_times(zoned), text):
        assert times.local().hour.tolist() == [0, 1, 2, 2, 3, 4]
        assert (times.offset / 3600).tolist() == [2, 2, 2, 1, 1, 1]


def test_24_00_is_the_next_midnight():
    times = read("2024-02-29 24:00", "2024-02-29 12:00 AM")
    assert times.local().tolist() == [pd.Timestamp("2024-03-01"), pd.Timestamp("2024-02-29")]
    assert times.has_hour_24


def test_one_date_settles_the_order_for_the_column():
    assert read("01/02/2024", "13/02/2024").local().month.tolist() == [2, 2]
    assert read("01/02/2024", "01/13/2024").local().month.tolist() == [1, 1]
    assert read("01/02/2024", day_first=False).local().month.tolist() == [1]
    assert read("02/02/2024").local().month.tolist() == [2]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024"], r'row 1: "01/02/2024" could have .* day_first=True'),
        (["13/01/2024", "01/14/2024"], r"row 0.* day first, but row 1.* month first"),
        (["24-01-15 00:00", "24-01-16 00:00"], "year first or last"),
    ],
)
def test_ambiguous_dates_are_refused(cells, message):
    with pytest.raises(ValueError, match=message):
        read(*cells)


@pytest.mark.parametrize(
    "cell",
    ["soon", "now", "2024-02-30 00:00:00", "2024-01-01 24:30", "2024-01-01 10:61", "45000", "2024"],
)
def test_an_unreadable_cell_is_named(cell):
    with pytest.raises(ValueError, match=f'row 2: "{cell}" is not a date and time'):
        read("2024-01-01 00:00:00", "2024-01-01 00:30", cell)


def test_missing_cells_and_unused_categories():
    assert read("2024-01-01", None, "", "n/a").local().isna().tolist() == [False, True, True, True]
    column = pd.Categorical(["2024-01-01", None], categories=["unused", "2024-01-01"])
    assert parse_times(column).local().isna().tolist() == [False, True]
