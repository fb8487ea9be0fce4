"""Every way of writing the same readings gives the same meter-days."""

import numpy as np
import pandas as pd
import pytest

from ilk.apps import meters
from ilk.tables import ReadOptions

LONG = meters.simulate(5, 3, start="2024-01-12")[0].astype({"meter": str})
EXPECTED = LONG["energy"].to_numpy().reshape(15, 48)
WIDE = LONG.pivot(index="time", columns="meter", values="energy")
DATE, CLOCK = LONG["time"].dt.strftime("%d.%m.%Y"), LONG["time"].dt.strftime("%H:%M")
ENDS = LONG["time"] + pd.Timedelta("30min")
END_CLOCK = ENDS.dt.strftime("%H:%M").replace("00:00", "24:00")


def days(headings):
    keys = pd.DataFrame({"Customer": LONG["meter"][::48], "Date": DATE[::48]})
    return keys.reset_index(drop=True).join(pd.DataFrame(EXPECTED, columns=list(headings)))


TABLES = {
    "long": LONG,
    "shuffled": LONG.sample(frac=1, random_state=0)[["energy", "time", "meter"]],
    "by time": LONG.sort_values("time"),
    "capitals": LONG.rename(columns=str.upper),
    "london": LONG.set_axis(["LCLid", "DateTime", "KWH/hh (per half hour) "], axis=1).assign(
        stdorToU="Std"
    ),
    "spelled out": LONG.set_axis(["Meter ID", "Read at", "Consumption (kWh)"], axis=1).assign(
        id=range(len(LONG)), temperature=3.5
    ),
    "unknown names": LONG.set_axis(["a", "b", "c"], axis=1),
    "date and time": LONG.assign(date=DATE, time=CLOCK),
    "timedelta": LONG.assign(date=DATE, time=pd.to_timedelta(CLOCK + ":00")),
    "date and 24:00": LONG.assign(date=DATE, time=END_CLOCK),
    "date and period": LONG.drop(columns="time").assign(date=DATE, period=LONG.index % 48 + 1),
    "spare date": LONG.assign(date=DATE),
    "start and end": LONG.rename(columns={"time": "start"}).assign(end=ENDS),
    "ends": LONG.assign(time=ENDS),
    "24:00": LONG.assign(time=DATE + " " + END_CLOCK),
    "23:59": LONG.assign(time=ENDS - pd.Timedelta("1min")),
    "unix": LONG.assign(time=LONG["time"].astype("datetime64[s]").astype("int64")),
    "column per meter": WIDE.reset_index(),
    "numbered meters": WIDE.set_axis([71, 205, 3001, 4000, 9999], axis=1).reset_index(),
    "with a note": WIDE.assign(note="checked").reset_index(),
    "with a total": WIDE.assign(Total=WIDE.sum(axis=1)).reset_index(),
    "row per meter": WIDE.T.reset_index(),
    "starts": days(CLOCK[:48]),
    "starts, backwards": days(CLOCK[:48]).iloc[:, ::-1],
    "endings": days(END_CLOCK[:48]),
    "endings to 00:00": days(ENDS[:48].dt.strftime("%H:%M")),
    "ranges": days(CLOCK[:48] + "-" + END_CLOCK[:48]),
    "numbers": days(range(1, 49)),
    "hh_0": days(f"hh_{number}" for number in range(48)),
}


def check(readings):
    frame = readings.to_frame()
    np.testing.assert_allclose(frame, EXPECTED, rtol=1e-6)
    assert frame.index.get_level_values("date").day.tolist() == [12, 13, 14] * 5


@pytest.mark.parametrize("name", TABLES)
def test_frames_and_files(name, tmp_path):
    check(meters.read_readings(TABLES[name]))
    TABLES[name].to_csv(tmp_path / "a.csv", index=name in ("long", "column per meter"))
    check(meters.read_readings(tmp_path / "a.csv"))


def test_keys_in_the_index():
    for frame in (WIDE, WIDE.T, LONG.set_index(["meter", "time"]), LONG.set_index("time")):
        check(meters.read_readings(frame))
    check(meters.read_readings(WIDE.rename_axis(index=None, columns=None)))


def test_a_spreadsheets_file_and_one_with_no_header(tmp_path):
    path = tmp_path / "a.csv"
    text = LONG.to_csv(index=False, sep=";", decimal=",", date_format="%d/%m/%Y %H:%M")
    path.write_text(f"Zählerdaten;;\n\n{text}\n;;\n", encoding="cp1252")
    check(meters.read_readings(path))
    LONG.to_csv(path, index=False, header=False)
    check(meters.read_readings(path))


def test_meters_keep_their_labels(tmp_path):
    path = tmp_path / "a.csv"
    for labels in ([9, 10, 11, 200, 1000], ["007", "07", "1", "2", "7"]):
        frame = LONG.assign(meter=np.repeat(labels, 144))
        frame.to_csv(path, index=False)
        assert meters.read_readings(frame).meters.tolist() == labels
        assert meters.read_readings(path).meters.tolist() == labels


def test_options_name_the_columns():
    frame = LONG.set_axis(["a", "b", "c"], axis=1).assign(a=LONG.index // 144, d=1.5)
    with pytest.raises(ValueError, match='name it with meter="'):
        meters.read_readings(frame)
    with pytest.raises(ValueError, match='with energy="'):
        meters.read_readings(frame, meter="a")
    check(meters.read_readings(frame, meter="A", time="b", energy="c"))
    check(meters.read_readings(WIDE.assign(outside=3.0), exclude="outside"))


def test_an_unreadable_time_names_file_line_and_value(tmp_path):
    frame = LONG.astype({"time": str})
    frame.loc[40, "time"] = "2024-01-12 25:00"
    frame.to_csv(tmp_path / "homes.csv", index=False)
    with pytest.raises(ValueError, match=r'homes\.csv: line 42, column "time": "2024-01-12 25:00"'):
        meters.read_readings(tmp_path / "homes.csv")
    with pytest.raises(ValueError, match='row 40, column "time": "2024-01-12 25:00"'):
        meters.read_readings(frame[10:])
    frame = TABLES["date and time"].replace({"time": {"01:00": "one"}})
    with pytest.raises(ValueError, match='row 2, column "time": "one" is not a time of day'):
        meters.read_readings(frame)


def test_an_unreadable_number_names_its_remedy(tmp_path):
    frame = LONG.astype({"energy": object})
    frame.loc[7, "energy"] = "fault"
    with pytest.raises(ValueError, match='row 7, column "energy": "fault"'):
        meters.read_readings(frame)
    frame.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(ValueError, match=r"line 9.*ReadOptions"):
        meters.read_readings(tmp_path / "a.csv")
    readings = meters.read_readings(
        tmp_path / "a.csv", read_options=ReadOptions(missing=("fault",))
    )
    assert np.isnan(readings.rates).sum() == 1


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (LONG[:0], {}, "empty"),
        (LONG.drop(columns="time"), {}, 'time="'),
        (LONG.drop(columns="energy"), {}, 'energy="'),
        (LONG.assign(energy=np.nan), {}, "no row has"),
        (LONG.assign(energy=0), {}, "above zero"),
        (LONG[::48], {}, "4 hours or less"),
        (LONG.rename(columns={"energy": "kWh in"}).assign(kwh_out=1), {}, "could be in any"),
        (pd.concat([LONG, LONG.assign(energy=0.0)]), {}, "several channels"),
        (LONG[:48].assign(time="01/02/2024 " + CLOCK), {}, "day_first"),
        (LONG, {"meter": "home"}, "names no column"),
        (LONG, {"timezone": "Europe/Zurich"}, "utc=True"),
        (LONG, {"timezone": "Mars", "utc": True}, "timezone must be"),
        (LONG, {"resolution": 7}, "resolution must be"),
    ],
)
def test_what_cannot_be_read_is_refused(frame, options, message):
    with pytest.raises(ValueError, match=message):
        meters.read_readings(frame, **options)
