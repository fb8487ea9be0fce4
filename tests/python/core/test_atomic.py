import os
import stat

import pytest

from ilk.core.atomic import atomic_write, check_writable

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


def test_the_old_content_stays_until_the_new_is_complete(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with atomic_write(path) as stream:
        stream.write(b"new")
        stream.flush()
        assert path.read_bytes() == b"old"
    assert path.read_bytes() == b"new"
    assert os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failure_leaves_nothing(tmp_path, failure):
    def write_half():
        with atomic_write(tmp_path / "out") as stream:
            stream.write(b"half")
            raise failure

    with pytest.raises(failure):
        write_half()
    assert os.listdir(tmp_path) == []


@posix_only
def test_permissions_are_those_that_open_would_give(tmp_path):
    (tmp_path / "ordinary").write_bytes(b"")
    (tmp_path / "private").touch(0o600)
    for name in ("new", "private"):
        with atomic_write(tmp_path / name):
            pass
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "ordinary").stat().st_mode
    assert stat.S_IMODE((tmp_path / "private").stat().st_mode) == 0o600


@posix_only
def test_a_link_is_followed(tmp_path):
    (tmp_path / "link").symlink_to("real")
    with atomic_write(tmp_path / "link") as stream:
        stream.write(b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"


@posix_only
def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with atomic_write(tmp_path / "pipe") as stream:
        stream.write(b"new")
    assert os.read(reader, 10) == b"new"
    os.close(reader)


def test_an_impossible_path_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"folder does not exist.*absent"):
        check_writable(tmp_path / "absent" / "out")
    with pytest.raises(IsADirectoryError):
        check_writable(tmp_path)
    with pytest.raises(IsADirectoryError):
        check_writable(f"{tmp_path / 'new'}{os.sep}")
