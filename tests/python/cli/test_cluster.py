import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ilk
from ilk.cli import clustering, main
from ilk.mixture import InfiniteGaussianMixture

TRUTH = [0] * 60 + [1] * 40


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    """Two groups of people, saved as people.csv in the working folder."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    people = pd.DataFrame(
        {
            "id": range(1, 101),
            "name": [f"p{row}" for row in range(100)],
            "height": (random.normal(170, 3, 100) - 60 * np.array(TRUTH)).round(1),
            "balance": random.normal(0, 5, 100).round(2),
        }
    )
    people.to_csv("people.csv", index=False)
    return people


@pytest.fixture
def run(capsys):
    def run_cluster(*arguments, status=0):
        assert main(["cluster", *arguments]) == status
        return capsys.readouterr()

    return run_cluster


def labels(output):
    return pd.read_csv(io.StringIO(output))["cluster"].tolist()


def test_the_table_comes_back_with_its_clusters_and_a_summary(run):
    out, err = run("people.csv")
    original = Path("people.csv").read_text().splitlines()
    assert out.splitlines() == [
        f"{line},{cluster}" for line, cluster in zip(original, ["cluster", *TRUTH], strict=True)
    ]
    assert err.splitlines()[:3] == [
        "Used 100 rows and 2 columns: height, balance.",
        "Left out id: row numbers.",
        "Left out name: text.",
    ]
    assert "0    60   60.0%  high height (16" in err
    assert "1    40   40.0%  low height (10" in err


def test_standard_input_and_an_output_file_give_the_same_table(run, monkeypatch):
    expected = run("people.csv").out
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("people.csv").read_bytes())))
    assert run("-", "-o", "out.csv", "--quiet") == ("", "")
    assert Path("out.csv").read_text() == expected


def test_its_own_output_can_be_clustered_again(run):
    run("people.csv", "-o", "once.csv")
    out, err = run("once.csv")
    assert out.startswith("id,name,height,balance,previous_cluster,cluster\n")
    assert "Left out cluster: labels." in err


def test_an_example_needs_no_file(run):
    table = pd.read_csv(io.StringIO(run("--example", "iris").out))
    setosa = table["species"] == "setosa"
    assert setosa.sum() == 50
    assert set(table["cluster"][setosa]).isdisjoint(table["cluster"][~setosa])


def test_options_reach_the_saved_model(run):
    options = "--seed 7 --covariance diag --threads 1 --columns balance,height --save m.ilk"
    run("people.csv", *options.split())
    model = ilk.load("m.ilk")
    assert (model.random_state, model.covariance_type_, model.n_jobs) == (7, "diag", 1)
    assert model.feature_names_in_.tolist() == ["balance", "height"]


def test_reading_options_reach_the_reader(run):
    Path("odd.txt").write_text('junk\n1:"a:1,5\n2:b:none!\n3:c:2,5\n4:d\n')
    options = "--separator : --decimal , --no-header --skip-lines 1 --pad-rows --plain-quotes"
    out, err = run("odd.txt", *options.split(), "--missing", "none!")
    assert out.splitlines()[1:] == ['1,"""a",1.5,0', "2,b,none!,", "3,c,2.5,0", "4,d,,"]
    assert "Left out lines 3, 5: no values in the columns used" in err


def test_weights_count_and_are_not_clustered(run, frame):
    frame.assign(count=[1] * 60 + [2] * 40).to_csv("weighted.csv", index=False)
    out, err = run("weighted.csv", "--weight", "count")
    assert labels(out) == [1 - cluster for cluster in TRUTH]
    assert "Left out count: the weights." in err
    assert "0    40   57.1%" in err


def test_a_saved_model_labels_new_rows_by_column_name(run):
    run("people.csv", "--save", "m.ilk")
    Path("new.csv").write_text("Balance,age,height\n1,30,109\n1,5,\n1,41,171\n")
    out, err = run("new.csv", "--model", "m.ilk")
    assert labels(out) == [1, 0, 0]
    assert "Left out age: not in the model." in err

    Path("new.csv").write_text("h,b\n109,1\n9000,1\n")
    assert "needs height, balance" in run("new.csv", "--model", "m.ilk", status=2).err
    out, err = run("new.csv", "--model", "m.ilk", "--columns", "h,b")
    assert labels(out)[0] == 1
    assert "Unlike every cluster, and given the nearest: 1 row." in err


def test_a_model_fitted_on_an_array_goes_by_position(run, frame):
    model = InfiniteGaussianMixture(random_state=0).fit(frame[["height", "balance"]].to_numpy())
    ilk.save(model, "m.ilk")
    assert labels(run("people.csv", "--model", "m.ilk").out) == TRUTH
    assert (
        "needs 2 columns" in run("people.csv", "--model", "m.ilk", "--columns", "3", status=2).err
    )


def test_the_picture_has_the_format_of_its_name(run):
    run("people.csv", "--plot", "clusters.SVG")
    assert "2 clusters in 100 rows" in Path("clusters.SVG").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "FILE --example is required"),
        ("absent.csv", "absent.csv: No such file"),
        ("stray.csv -o out.csv --save m.ilk", r'line 3, column "x": "\x1b[2J" is not'),
        ("people.csv --columns hieght", 'did you mean "height"'),
        ("people.csv --columns name", 'column "name" holds text'),
        ("people.csv --weight balance", "is not a weight of zero or more"),
        ("people.csv --seed -1", "not a whole number from 0"),
        ("people.csv --threads 0", "not a whole number from 1"),
        ("people.csv --skip-lines 3-1", "not a list of lines"),
        ("people.csv --separator ab", "--separator must be"),
        ("people.csv -o ./people.csv", "would overwrite the input"),
        ("people.csv -o a.png --plot a.png", "would overwrite the file of -o"),
        ("stray.csv --save absent/m.ilk", "absent/m.ilk: Its folder does not exist"),
        ("stray.csv --plot picture.doc", "must end in .png"),
        ("people.csv --model stray.csv", "not an ilk model"),
        ("people.csv --model m.ilk --covariance diag", "cannot go with --model"),
    ],
)
def test_bad_input_is_one_message_and_no_file(run, arguments, message):
    Path("stray.csv").write_text("x\n1.5\n\x1b[2J\n2.5\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    out, err = run(*arguments.split(), status=2)
    assert out == ""
    assert err.startswith("ilk: error: ")
    assert err.count("\n") == 1
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_redirected_input_is_not_overwritten(run, monkeypatch):
    with open("people.csv") as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert "would overwrite the input" in run("-", "-o", "people.csv", status=2).err


def test_an_interrupt_while_writing_is_quiet_and_leaves_no_file(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(clustering, "save", interrupt)
    assert run("people.csv", "-o", "out.csv", "--save", "m.ilk", status=130) == ("", "")
    assert os.listdir() == ["people.csv"]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_a_closed_pipe_is_quiet_and_the_model_is_still_saved():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "ilk", "cluster", "people.csv", "-q", "--save", "m.ilk"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")
    assert ilk.load("m.ilk").labels_.tolist() == TRUTH


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ilk", "cluster", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "--covariance" in result.stdout
    assert "ilk.cli.cluster" in imported
    assert imported.isdisjoint({"pandas", "sklearn", "matplotlib", "scipy"})


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"ilk {ilk.__version__}\n"
