"""Files that are written whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

FilePath = str | os.PathLike[str]


def check_writable(path: FilePath) -> None:
    """Raise now the OSError that writing the path would raise after the work is done."""
    target = Path(os.path.realpath(path))
    if target.is_dir() or os.fspath(path).endswith(os.sep):
        code = errno.EISDIR
    elif os.path.exists(path) and not os.access(path, os.W_OK):
        code = errno.EACCES
    elif _is_stream(path):
        return
    elif not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "Its folder does not exist", os.fspath(path))
    elif not os.access(target.parent, os.W_OK | os.X_OK):
        code = errno.EACCES
    else:
        return
    raise OSError(code, os.strerror(code), os.fspath(path))


@contextmanager
def atomic_write(path: FilePath) -> Iterator[IO[bytes]]:
    """A binary file that takes the place of `path` only if the block ends without an exception.

    As with open(), a new file follows the umask, an old one keeps its permissions, and a
    symbolic link is followed. A device or a pipe cannot be replaced, so it is written directly.
    """
    check_writable(path)
    if _is_stream(path):
        with open(path, "wb") as stream:
            yield stream
        return

    target = Path(os.path.realpath(path))
    # Not tempfile, whose files only their owner can read.
    draft = target.with_name(f".ilk-{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == os.fspath(draft):
            error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: FilePath) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)
