import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import ilk
from ilk.apps import cells
from ilk.tables import ReadOptions

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MEASURES = ["area", "perimeter", r"cost $\frac$", "branches"]
KIND = np.repeat([0, 1], [60, 40])


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    values = random.lognormal(3 + 2 * KIND[:, None], 0.2, (100, 4)).round(2)
    mouse = np.arange(100) % 5
    return pd.DataFrame(values, columns=MEASURES).assign(
        Treatment=np.where(np.arange(100) < 50, "PBS", "LPS"),
        MouseID=mouse * 100 + 7,
        body_weight=20.5 + mouse * 3.1,
        batch=random.integers(1, 4, 100),
        n=np.arange(100),
        centroid_x=random.uniform(0, 900, 100).round(2),
        blank=np.nan,
        stratum=random.choice(["1", "2/3", "5", "6"], 100),
    )


@pytest.fixture(scope="module")
def types(table):
    return cells.find_types(table)


def test_metadata_is_left_out_with_its_reason(types):
    assert types.columns == MEASURES
    assert types.left_out == {
        "Treatment": "text",
        "MouseID": "describes the experiment",
        "body_weight": "one value for each MouseID",
        "batch": "describes the experiment",
        "n": "row numbers",
        "centroid_x": "a position",
        "blank": "empty",
        "stratum": "categories",
    }
    assert "Left out centroid_x: a position." in types.summary()
    np.testing.assert_array_equal(types.assignments, KIND)


def test_the_choice_of_columns_can_be_overruled(table):
    chosen = cells.find_types(table, exclude="area", include=["centroid_x", "body_weight"])
    assert chosen.columns == [*MEASURES[1:], "body_weight", "centroid_x"]
    assert cells.find_types(table, columns=["batch", "Area"]).columns == ["batch", "area"]


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ","}, {"compression": "gzip"}])
def test_a_file_gives_what_its_frame_does(table, types, form, tmp_path):
    table.to_csv(tmp_path / "cells.csv", index=False, **form)
    read = cells.find_types(tmp_path / "cells.csv")
    assert read.left_out == types.left_out
    pd.testing.assert_frame_equal(read.describe(), types.describe())
    pd.testing.assert_frame_equal(read.shares("MouseID"), types.shares("MouseID"))


def test_a_stray_word_is_named(table, tmp_path):
    spoiled = table.astype({"area": object})
    spoiled.loc[7, "area"] = "#DIV/0!"
    spoiled.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match='row 7, column "area": "#DIV/0!"'):
        cells.find_types(spoiled)
    with pytest.raises(ValueError, match=r't\.csv: line 9, column "area".*ReadOptions'):
        cells.find_types(tmp_path / "t.csv")
    mended = cells.find_types(tmp_path / "t.csv", options=ReadOptions(missing=("#DIV/0!",)))
    assert mended.measures.isna().sum().tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(area=t.area / t.n), {}, 'row 0, column "area": "inf"'),
        (lambda t: t[:0], {}, "the table is empty"),
        (lambda t: t[["Treatment", "n"]], {}, "no column of measurements"),
        (lambda t: t, {"columns": "aera"}, 'did you mean "area"'),
        (lambda t: t, {"columns": "Treatment"}, "does not hold numbers"),
        (lambda t: t, {"columns": "blank"}, "no values in blank"),
        (lambda t: t, {"grades": 0}, "grades"),
        (lambda t: t, {"grades": 61}, "60 distinct cells"),
        (lambda t: t, {"picture": "heat.bmp"}, "must end in"),
        (lambda t: 5, {}, "the source must be"),
    ],
)
def test_bad_input_is_explained(table, change, options, message):
    with pytest.raises(ValueError, match=message):
        cells.find_types(change(table), **options)


def test_types_are_described_in_the_users_units(table, types):
    described = types.describe()
    assert described[["size", "share"]].to_numpy().tolist() == [[60, 0.6], [40, 0.4]]
    assert described.loc[1, "median area"] == table.area[60:].median()
    assert described.traits[1].startswith("high")


def test_shares_by_any_kind_of_group(table, types):
    expected = [[0.2, 0.8], [1, 0]]
    named = table.Treatment
    for by in (
        "Treatment",
        ["Treatment"],
        named[::-1],
        named.to_dict(),
        named.to_numpy(),
        list(named),
    ):
        assert types.shares(by).loc[["LPS", "PBS"]].to_numpy().tolist() == expected
    assert types.shares(["Treatment", "MouseID"], counts=True).loc[("LPS", 7)].tolist() == [2, 8]
    assert types.shares(named[:50], counts=True).to_numpy().tolist() == [[50, 0], [10, 40]]
    with pytest.raises(ValueError, match=r'Treatment, MouseID.*"drug"'):
        types.shares("drug")


def test_correlations_match_pandas(table, types):
    for method in ("spearman", "pearson"):
        expected = table[MEASURES][60:].corr(method)
        pd.testing.assert_frame_equal(types.correlations(method)[1], expected)
    holed = table[MEASURES].mask(np.random.default_rng(1).random((100, 4)) < 0.1)
    holed.loc[60:, "branches"] = 150.1
    found = cells.find_types(holed)
    for label, matrix in found.correlations("pearson").items():
        pd.testing.assert_frame_equal(matrix, holed[found.labels == label].corr())


def test_the_heat_map_puts_like_with_like():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 2))[:, [0, 1, 0, 1, 0]] + random.normal(0, 0.2, (200, 5))
    X[3, 1] = np.nan
    heat = cells.find_types(pd.DataFrame(X, columns=list("aAbBc")), grades=2).heat_map()
    assert "".join(heat).strip("abc").isupper()
    assert "".join(heat).strip("AB").islower()
    assert heat.index.get_level_values("type").is_monotonic_increasing
    assert heat.droplevel("type").isna().stack().loc[lambda gone: gone].index.tolist() == [(3, "A")]


def test_new_cells(table, types):
    new = table.iloc[[0, 99, 1, 2], ::-1].rename(columns={"area": "Area"}).set_axis(list("abcd"))
    new.loc["c", "perimeter"] *= 1e3
    new.loc["d", ["Area", *MEASURES[1:]]] = np.nan
    assigned = types.assign(new)
    assert assigned.type[["a", "b", "d"]].tolist() == [0, 1, -1]
    assert assigned.distance[["a", "b"]].max() < 2
    assert assigned.distance["c"] > 3
    np.testing.assert_array_equal(types.assign(table).type, types.labels)
    with pytest.raises(ValueError, match=r"lack 1 measure.*: area"):
        types.assign(table.drop(columns="area"))


def test_a_cell_with_no_measures_has_no_type(table):
    holed = table[MEASURES].copy()
    holed.iloc[0] = np.nan
    found = cells.find_types(holed)
    assert (found.labels[0], len(found.heat_map()), found.describe()["size"].sum()) == (-1, 99, 99)


def test_saving_keeps_everything(table, tmp_path):
    dated = table.assign(
        when=pd.date_range("2020-01-01", periods=100, tz="UTC"),
        sex=pd.Categorical(["f", None] * 50),
        branches=table.branches.round().astype("Int64"),
    )
    found = cells.find_types(dated.set_index(["Treatment", "n"]), grades=2)
    ilk.save(found, tmp_path / "types.ilk")
    for copy in (ilk.load(tmp_path / "types.ilk"), pickle.loads(pickle.dumps(found))):
        assert copy.summary() == found.summary()
        pd.testing.assert_frame_equal(copy.metadata, found.metadata)
        pd.testing.assert_frame_equal(copy.shares("Treatment"), found.shares("Treatment"))
        np.testing.assert_array_equal(copy.assign(dated).type, found.labels)


def test_pictures(table, tmp_path):
    found = cells.find_types(table, picture=tmp_path / "heat.PNG")
    assert Image.open(tmp_path / "heat.PNG").convert("L").getextrema() == (0, 255)
    figure = found.plot_correlations(tmp_path / "matrices.svg")
    names = [label.get_text() for label in figure.axes[0].get_xticklabels()]
    assert sorted(names) == sorted(MEASURES)
    drawn = figure.axes[1].images[0].get_array()
    np.testing.assert_allclose(drawn, found.correlations()[1].loc[names, names])


def test_matplotlib_is_not_needed_without_a_picture():
    code = "import sys; from ilk.apps import cells; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
