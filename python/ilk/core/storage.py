"""Model files: an uncompressed zip archive of `model.json` and the raw bytes of each array."""

import json
import os
import zipfile
from typing import IO, Any

from ilk.core.atomic import atomic_write
from ilk.core.state import decode, encode

FORMAT = 1
_MANIFEST = "model.json"
_KIND = "ilk model"


def save(model: object, path: str | os.PathLike[str]) -> None:
    """Write an ilk estimator or result to a file, whole or not at all.

    Raises TypeError, naming the attribute, if the model holds something that is not data.
    """
    tree, buffers = encode(model)
    manifest = json.dumps({"kind": _KIND, "format": FORMAT, "model": tree}, allow_nan=False)
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        # A bare ZipInfo has a fixed date, so that equal models give equal files.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest)
        for index, buffer in enumerate(buffers):
            archive.writestr(zipfile.ZipInfo(_array_name(index)), buffer)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. No code in the file is run.

    Raises ValueError if the file is damaged, is not an ilk model or has a newer format.
    """
    with open(path, "rb") as stream:
        try:
            return _read(stream)
        except ValueError as error:
            raise ValueError(f"cannot load {os.fspath(path)}: {error}") from error


def _array_name(index: int) -> str:
    return f"arrays/{index}"


def _read(stream: IO[bytes]) -> Any:
    members = _read_members(stream)
    try:
        manifest = json.loads(members.pop(_MANIFEST))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the file is damaged: {_MANIFEST} is not valid JSON") from error
    if not isinstance(manifest, dict) or manifest.get("kind") != _KIND:
        raise ValueError("it is not an ilk model file")
    version = manifest.get("format")
    if type(version) is not int or version < 1:
        raise ValueError("the file is damaged: it has no format number")
    if version > FORMAT:
        raise ValueError(f"it has format {version}, and this ilk reads {FORMAT}; upgrade ilk")
    # Each array is handed out once, so that a small file cannot ask for endless copies of one.
    return decode(manifest.get("model"), lambda index: members.pop(_array_name(index)))


def _read_members(stream: IO[bytes]) -> dict[str, bytes]:
    if stream.read(2) != b"PK":
        raise ValueError("it is not an ilk model file" if stream.tell() else "the file is empty")
    size = stream.seek(0, os.SEEK_END)
    try:
        with zipfile.ZipFile(stream) as archive:
            entries = archive.infolist()
            if _MANIFEST not in archive.namelist():
                raise ValueError(f"it is not an ilk model file: the archive has no {_MANIFEST}")
            # With nothing compressed and nothing overlapping, memory is bounded by the file.
            if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
                raise ValueError("it has compressed parts, which ilk never writes")
            if sum(max(entry.file_size, entry.compress_size) for entry in entries) > size:
                raise ValueError("the file is damaged: it claims more data than it holds")
            return {entry.filename: archive.read(entry) for entry in entries}
    except (zipfile.BadZipFile, EOFError, OSError, RuntimeError, UnicodeError) as error:
        raise ValueError(f"the file is damaged or cut short ({error})") from error
