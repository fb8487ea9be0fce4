import dataclasses
import json
import os
import pickle
import sys
import types
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans

from ilk.core.storage import load, save


class Holder(BaseEstimator):
    __module__ = "ilk.testing._private"

    def __init__(self, value=None):
        self.value = value

    def _check_state(self):
        if isinstance(self.value, str) and self.value == "inconsistent":
            raise ValueError("the arrays disagree")


@dataclasses.dataclass(frozen=True, slots=True)
class Result:
    draws: object
    reason: str = "converged"


Result.__module__ = "ilk.testing._private"


@pytest.fixture(autouse=True)
def family(monkeypatch):
    """A family of which storage has never heard, as every later one will be."""
    module = types.ModuleType("ilk.testing")
    vars(module).update(Holder=Holder, Result=Result, KMeans=KMeans, Hidden=Holder)
    module.__all__ = ["Holder", "Result", "KMeans"]
    monkeypatch.setitem(sys.modules, "ilk.testing", module)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ilk"


def round_trip(value, path):
    save(Holder(value), path)
    return load(path).value


def rewrite(path, edit=lambda manifest: None, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["model.json"])
    edit(manifest)
    members["model.json"] = json.dumps(manifest)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 2**100, 0.1, -0.0, float("nan"), float("-inf"), 1 + 2j, "é\0\ud800"],
        (1, [2, (3,)], {4}, frozenset({"a"})),
        {"type": "array", 1: 2, (3, "x"): {None: 4}},
        [np.float32(0.1), np.float64("nan"), np.uint64(2**64 - 1), np.bool_(True)],
        Result(Holder([Result(1)])),
    ],
)
def test_values_come_back_with_their_types(value, path):
    assert repr(round_trip(value, path)) == repr(value)


@pytest.mark.parametrize(
    "array",
    [
        np.array([[np.nan, np.inf], [0.1, -2]]),
        np.asfortranarray(np.arange(24, dtype=np.float32).reshape(2, 3, 4)),
        np.arange(10)[::-3],
        np.array(2.5),
        np.empty((0, 3), np.int8),
        np.array([True, False]),
        np.array(["é", "long"]),
        np.array([["a", "b"], ["c", None]], dtype=object),
        np.fromiter([(1, 2), (3, 4)], object),
        np.array(["2024-01-02"], "datetime64[D]"),
    ],
)
def test_arrays_come_back_alike_and_writable(array, path):
    loaded = round_trip(array, path)
    assert_array_equal(loaded, array, strict=True)
    assert np.isfortran(loaded) == np.isfortran(array)
    assert loaded.flags.writeable


@pytest.mark.parametrize("kind", [np.random.RandomState, np.random.Generator])
@pytest.mark.parametrize("bits", [np.random.MT19937, np.random.PCG64, np.random.Philox])
def test_a_random_generator_carries_on_where_it_was(kind, bits, path):
    random = kind(bits(1))
    random.normal(size=3)
    assert_array_equal(round_trip(random, path).normal(size=5), random.normal(size=5))


def test_a_file_of_format_1_opens(path):
    array = {"type": "array", "dtype": ">i2", "shape": [2], "fortran": False, "buffer": 0}
    model = {"type": "object", "class": "ilk.testing.Holder", "state": {"value": array}}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "model.json", json.dumps({"kind": "ilk model", "format": 1, "model": model})
        )
        archive.writestr("arrays/0", b"\0\1\1\0")
    assert_array_equal(load(path).value, np.array([1, 256], np.int16), strict=True)


def test_the_file_names_the_public_class_and_depends_on_the_model_alone(path):
    save(Holder(np.arange(3)), path)
    content = path.read_bytes()
    assert b'"ilk.testing.Holder"' in content
    assert b"_private" not in content
    save(load(path), path)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (KMeans(), "only ilk's models"),
        (Holder({"kernel": len}), r"Holder.value\['kernel'\] cannot be saved"),
        (Holder([KMeans()]), r"Holder.value\[0\] cannot be saved: a KMeans"),
        (Holder(np.zeros(1, "i4,f8")), "Holder.value cannot be saved"),
        (Holder(np.ma.masked_all(2)), "a MaskedArray"),
    ],
)
def test_what_is_not_data_is_refused_and_nothing_is_written(model, message, path):
    with pytest.raises(TypeError, match=message):
        save(model, path)
    assert os.listdir(path.parent) == []


def test_a_model_that_contains_itself_is_refused(path):
    model = Holder()
    model.value = [model]
    with pytest.raises(TypeError, match="contains itself"):
        save(model, path)


def test_nested_models_check_their_state(path):
    with pytest.raises(ValueError, match=r"model\.ilk: the arrays disagree"):
        round_trip([Holder("inconsistent")], path)


@pytest.mark.parametrize(
    "name",
    [
        "subprocess.Popen",
        "ilk.testing.KMeans",
        "ilk.testing.Hidden",
        "ilk.testing._private.Holder",
        "ilk.tables.ReadOptions",
        "ilk.__main__.Holder",
        "ilk.absent.Holder",
    ],
)
def test_only_public_ilk_models_can_be_named(name, path):
    save(Holder(), path)
    rewrite(path, lambda manifest: manifest["model"].update({"class": name}))
    with pytest.raises(ValueError, match=f"names '{name}', which is not"):
        load(path)


def state(manifest):
    return manifest["model"]["state"]


def array(manifest):
    return state(manifest)["value"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.update(format=2), "format 2.*upgrade ilk"),
        (lambda m: m.update(format="1"), "no format number"),
        (lambda m: m.update(kind="other"), "not an ilk model"),
        (lambda m: m.update(model=[1]), "holds no model"),
        (lambda m: array(m).update(shape=[10**12]), "shape does not match"),
        (lambda m: array(m).update(shape=[-1, -3]), "shape does not match"),
        (lambda m: array(m).update(dtype="|O8"), "an array has type"),
        (lambda m: array(m).update(buffer=7), "damaged"),
        (lambda m: array(m).update(type="pickle"), "unknown kind of value"),
        (lambda m: state(m).update(copy=array(m)), "damaged"),
        (lambda m: state(m).update(_check_state=None), "sets Holder._check_state"),
        (lambda m: state(m).update(__class__=None), "sets Holder.__class__"),
        (lambda m: state(m).clear(), "damaged.*value"),
    ],
)
def test_an_edited_file_is_refused(edit, message, path):
    save(Holder(np.arange(3)), path)
    rewrite(path, edit)
    with pytest.raises(ValueError, match=message):
        load(path)


def test_a_random_generator_cannot_point_outside_its_state(path):
    def move_position(manifest):
        generator = dict(array(manifest)["state"]["items"])["state"]
        generator["items"][1] = ["pos", -(10**6)]

    save(Holder(np.random.RandomState(0)), path)
    rewrite(path, move_position)
    with pytest.raises(ValueError, match="position is out of range"):
        load(path)


def test_a_compressed_file_is_not_unpacked(path):
    save(Holder(np.zeros(100_000)), path)
    rewrite(path, compression=zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match="compressed"):
        load(path)


def test_deep_nesting_is_refused(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", "[" * 200_000)
    with pytest.raises(ValueError, match="not valid JSON"):
        load(path)


def test_foreign_files_are_named_as_such(path):
    path.write_bytes(pickle.dumps([1]))
    with pytest.raises(ValueError, match="not an ilk model"):
        load(path)
    with path.open("wb") as stream:
        np.savez(stream, x=np.arange(3))
    with pytest.raises(ValueError, match="not an ilk model"):
        load(path)


def test_no_cut_or_flipped_byte_changes_the_model_in_silence(path):
    save(Holder(np.arange(3)), path)
    content = path.read_bytes()
    for position in range(len(content)):
        path.write_bytes(content[:position])
        with pytest.raises(ValueError, match="cannot load"):
            load(path)
        flipped = bytearray(content)
        flipped[position] ^= 0xFF
        path.write_bytes(flipped)
        try:
            outcome = str(load(path).value)
        except ValueError as error:
            outcome = str(error)
        assert outcome == "[0 1 2]" or outcome.startswith("cannot load")
