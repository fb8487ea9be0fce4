import numpy as np
import pandas as pd
import pytest

from ilk.apps import radio

A, B, C, D = (f"02:00:00:00:0A:0{k}" for k in range(4))
BURSTS = radio.simulate(radio.Transmitter(1000), radio.QPSK(), 3, n_samples=512, random_state=0)


@pytest.fixture
def log():
    """A is masqueraded, B and C are one device, and D moves."""
    random = np.random.default_rng(0)
    rows = np.arange(240)
    place = rows % 4 + (rows % 4 == 3) * (rows >= 120)
    return pd.DataFrame(
        {
            "Time": pd.Timestamp("2026-03-14 09:00") + pd.to_timedelta(rows, "s"),
            "Source MAC": np.array([A, A, B, D, A, A, C, D])[rows % 8],
            "cfo": (random.normal(size=240) + 12 * place).round(3),
            "gain": random.normal(size=240).round(3),
        }
    )


def inspected(frame, folder, csv=(), **options):
    frame.to_csv(folder / "log.csv", index=False, **dict(csv))
    return radio.inspect_log(folder / "log.csv", **options)


@pytest.mark.parametrize(
    ("change", "csv"),
    [
        (lambda t: t, {}),
        (lambda t: t, {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M:%S"}),
        (lambda t: t, {"header": False}),
        (lambda t: t.assign(Time=np.arange(240) / 7), {}),
        (lambda t: t.assign(Time=t.Time.dt.time), {}),
        (lambda t: t.assign(Date=t.Time.dt.date, Time=t.Time.dt.time), {}),
        (lambda t: t.assign(destination="ff:ff:ff:ff:ff:ff", note="ok", id=t.index), {}),
        (
            lambda t: t.assign(
                **{
                    "Source MAC": t["Source MAC"].mask(
                        t.index % 5 == 0, t["Source MAC"].str.lower().str.replace(":", "-")
                    )
                }
            ),
            {},
        ),
    ],
)
def test_a_log_as_people_save_it(log, tmp_path, change, csv):
    found = inspected(change(log), tmp_path, csv)
    assert (found.masquerade, found.sybil, found.moved) == ({A}, {B, C}, {D})


def test_columns_can_be_named(log, tmp_path):
    log = log.assign(node=log.pop("Source MAC").str[-1].astype(int))
    with pytest.raises(ValueError, match=r"log\.csv: it is not clear .* with address="):
        inspected(log, tmp_path)
    found = inspected(log, tmp_path, address="node", time=False, features=["cfo"])
    assert (found.masquerade, found.sybil) == ({0, 3}, {1, 2})
    assert "Features: cfo." in found.report()


@pytest.mark.parametrize(
    ("column", "cell"), [("Time", "soon"), ("Time", ""), ("Source MAC", ""), ("cfo", "oops")]
)
def test_a_bad_cell_is_named(log, tmp_path, column, cell):
    log = log.astype(str)
    log.loc[30, column] = cell
    with pytest.raises(ValueError, match=rf'log\.csv: line 32, column "{column}"'):
        inspected(log, tmp_path)


@pytest.mark.parametrize("width", [1, 2, 3])
def test_the_picture_keeps_text_as_text(log, tmp_path, width):
    names = ["cfo", "gain", r"$\bad$"]
    log = log.assign(**{names[2]: log.gain[::-1].to_numpy()}).replace({A: r"$\a$", B: "_b"})
    found = inspected(
        log, tmp_path, features=names[:width], time=width > 1, plot=tmp_path / "a.png"
    )
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    panels = found.plot().axes[1:]
    assert panels[0].get_title() == r"A. Masquerade: 2 devices under $\a$"
    assert "_b" in [text.get_text() for ax in panels for text in ax.get_legend().texts]


def test_a_bad_picture_name_is_refused_before_anything_is_saved(log, tmp_path):
    with pytest.raises(ValueError, match="must end in"):
        inspected(log, tmp_path, plot=tmp_path / "a.txt", block_list=tmp_path / "blocked.json")
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_recordings_give_their_bursts(tmp_path):
    np.save(tmp_path / "a.npy", BURSTS)
    np.savez(tmp_path / "a.npz", *BURSTS, rate=4e6)
    BURSTS.tofile(tmp_path / "a.CF32")
    expected = radio.extract_features(BURSTS, radio.QPSK())
    for source in (
        tmp_path / "a.npy",
        tmp_path / "a.npz",
        radio.read_bursts(tmp_path / "a.CF32", 512),
    ):
        assert radio.extract_features(source, radio.QPSK()).equals(expected)


def test_sigmf_gives_a_burst_for_each_annotation(tmp_path):
    sigmf = pytest.importorskip("sigmf")
    BURSTS.tofile(data := tmp_path / "a.sigmf-data")
    recording = sigmf.SigMFFile(data_file=data, global_info={"core:datatype": "cf32_le"})
    recording.add_annotation(0, 400)
    recording.add_annotation(1024, 512)
    recording.tofile(tmp_path / "a.sigmf-meta")
    first, second = radio.read_bursts(tmp_path / "a.sigmf-meta")
    assert np.array_equal(first, BURSTS[0, :400])
    assert np.array_equal(second, BURSTS[2])
    (tmp_path / "a.sigmf-meta").write_text("{}")
    with pytest.raises(ValueError, match="not a readable SigMF"):
        radio.read_bursts(data)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.npy", lambda p: p.write_bytes(b""), "the file is empty"),
        ("a.npy", lambda p: p.write_text("1,2"), "it is not a readable NumPy file"),
        ("a.npz", lambda p: p.write_bytes(b"PK\x03\x04..."), "it is not a readable NumPy file"),
        ("a.npy", lambda p: np.save(p, BURSTS.real), "it holds float32"),
        ("a.npz", lambda p: np.savez(p, rate=1), r"none of its arrays \(rate\)"),
        ("a.npy", lambda p: np.save(p, BURSTS[:, :9]), "burst 0 is too short"),
        ("a.bin", lambda p: p.write_bytes(b"123"), "its 3 bytes"),
        ("a.mp3", lambda p: p.write_bytes(b"123"), "the name must end in"),
    ],
)
def test_a_bad_recording_is_named(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(ValueError, match=f"{name}: {message}"):
        radio.extract_features(tmp_path / name, radio.QPSK())
