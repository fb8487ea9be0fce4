"""SWC files: finding them, and reading one into arrays."""

import io
import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ilk.core.atomic import FilePath
from ilk.core.wording import counted, one_line, quote
from ilk.tables.source import read_text

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MAX_FILE_BYTES = 1 << 30
# Past this, doubles cannot tell neighbouring ids apart. It also keeps volumes finite.
_LARGEST = 2.0**53
_FIELDS = ("id", "type", "x", "y", "z", "radius", "parent")
_WHOLE_FIELDS = [0, 1, 6]
_UNKNOWN_RADIUS = -1
_EXTENSION = re.compile(r"\.e?swc(\.gz)?$", re.IGNORECASE)
_DATA_LINE = re.compile(rb"^[^\S\n]*([^#\s][^#\n]*)", re.MULTILINE)
_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Trace:
    """The nodes of one file, in the file's order."""

    path: Path
    text: bytes
    rows: Floats  # id, type, x, y, z, radius and the parent's id
    parents: Indices  # the row of each node's parent; -1 at a root

    def fault(self, row: int, what: str) -> ValueError:
        """An error about one node."""
        return _fault(self.path, _line_of(self.text, row), what)


def is_trace(path: FilePath) -> bool:
    """Whether the name is that of an SWC file."""
    return _EXTENSION.search(os.fspath(path)) is not None


def find_traces(source: FilePath | Iterable[FilePath]) -> dict[str, Path]:
    """The files, by the cells' names: their paths below what they share, less the extension."""
    given = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not all(isinstance(item, str | os.PathLike) for item in given):
        raise ValueError("traces must be a folder, an SWC file or a list of them")
    if not given:
        raise ValueError("the list of traces is empty")
    paths: dict[str, Path] = {}
    folders = set()
    for item in map(Path, given):
        is_folder = item.is_dir()
        found = sorted(_traces_below(item)) if is_folder else [item]
        if not found:
            raise ValueError(f"{one_line(str(item))} holds no .swc or .swc.gz file")
        folders.add(os.path.abspath(item if is_folder else item.parent))
        paths |= {os.path.abspath(path): path for path in found}
    shared = len(os.path.join(os.path.commonpath(list(folders)), ""))
    names = [path[shared:].replace(os.sep, "/") for path in paths]
    bare = [_EXTENSION.sub("", name) for name in names]
    return dict(zip(bare if len(set(bare)) == len(bare) else names, paths.values(), strict=True))


def _traces_below(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    # Hidden files include the "._cell.swc" that macOS leaves beside each real one.
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, n) for n in names if is_trace(n) and not n.startswith("."))


def read_trace(path: Path) -> Trace:
    """Read one file. Whatever is malformed is a ValueError that names the file and the line."""
    with open(path, "rb") as stream:
        try:
            if (size := os.fstat(stream.fileno()).st_size) > MAX_FILE_BYTES:
                raise ValueError(f"the file has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}")
            text = _plainly_spelled(read_text(stream))
        except ValueError as error:
            raise ValueError(f"{one_line(str(path))}: {error}") from error
    if not _DATA_LINE.search(text):
        raise _fault(path, text.count(b"\n"), "the file ends without a node")
    try:
        rows = np.loadtxt(io.BytesIO(text), usecols=range(7), ndmin=2, encoding="latin-1")
    except ValueError as error:
        raise _unreadable(path, text) from error
    whole = rows[:, _WHOLE_FIELDS]
    if not np.abs(rows).max() < _LARGEST or (whole != np.rint(whole)).any():
        raise _unreadable(path, text)

    trace = Trace(path, text, rows, np.empty(len(rows), np.intp))
    radii = rows[:, 5]
    if radii.min() < 0:
        radii[radii == _UNKNOWN_RADIUS] = 0
        if radii[row := int(np.argmax(radii < 0))] < 0:
            raise trace.fault(row, f"the radius {radii[row]:g} is negative")
    trace.parents[:] = _parent_rows(trace, whole[:, 0].astype(int), whole[:, 2].astype(int))
    return trace


def _plainly_spelled(text: bytes) -> bytes:
    """The same lines, with spaces between fields, decimal points and no bare header."""
    first = _DATA_LINE.search(text)
    if first is None:
        return text
    if b";" in first[1]:
        text = text.replace(b";", b" ").replace(b",", b".")
    elif b"," in first[1] and len(re.split(rb"(?<!,)\s+", first[1].strip(), maxsplit=7)) < 7:
        text = text.replace(b",", b" ")
    elif b"," in text:
        text = text.replace(b",", b".")
    start, stop = first.span()
    names = text[start:stop].lower().split(maxsplit=7)
    if [name.strip(b'"') for name in names[2:5]] == [b"x", b"y", b"z"]:
        text = text[:start] + text[stop:]
    return text


def _parent_rows(trace: Trace, ids: Indices, parents: Indices) -> Indices:
    order = np.argsort(ids, kind="stable")
    ascending = ids[order]
    if (repeats := order[1:][ascending[1:] == ascending[:-1]]).size:
        row = int(repeats.min())
        earlier = _line_of(trace.text, int(np.argmax(ids == ids[row])))
        raise trace.fault(row, f"the id {ids[row]} was already used on line {earlier}")
    if ascending[0] < 0:
        raise trace.fault(int(order[0]), f"the id {ascending[0]} is negative")
    if ascending[-1] - ascending[0] == len(ids) - 1:
        places = parents - ascending[0]
    else:
        places = np.searchsorted(ascending, parents)
    rows: Indices = order.take(places, mode="clip")
    # Some programs mark a root with a parent of 0, which is clear if no node has that id.
    is_root = parents < (1 if ascending[0] > 0 else 0)
    if (orphans := np.flatnonzero((ids[rows] != parents) & ~is_root)).size:
        row = int(orphans[0])
        raise trace.fault(row, f"node {ids[row]} has parent {parents[row]}, which no line defines")
    rows[is_root] = -1
    return rows


def _unreadable(path: Path, text: bytes) -> ValueError:
    """The error for the first line that is not seven numbers of the right kinds."""
    for match in _DATA_LINE.finditer(text):
        if what := _fault_in(match[1].split(maxsplit=7)[:7]):
            return _fault(path, text.count(b"\n", 0, match.start()) + 1, what)
    return ValueError(f"{one_line(str(path))}: this is not an SWC file")


def _fault_in(cells: list[bytes]) -> str | None:
    if len(cells) < len(_FIELDS):
        return f"the row has {counted(len(cells), 'field')}, and needs 7: {', '.join(_FIELDS)}"
    for position, (name, cell) in enumerate(zip(_FIELDS, cells, strict=True)):
        value = float(cell) if len(cell) < 400 and _NUMBER.fullmatch(cell) else math.nan
        shown = f"the {name} {quote(cell.decode())}"
        if math.isnan(value):
            return f"{shown} is not a finite number"
        if abs(value) >= _LARGEST:
            return f"{shown} is too large; the limit is 2^53"
        if position in _WHOLE_FIELDS and not value.is_integer():
            return f"{shown} is not a whole number"
    return None


def _line_of(text: bytes, row: int) -> int:
    return text.count(b"\n", 0, next(islice(_DATA_LINE.finditer(text), row, None)).start()) + 1


def _fault(path: Path, line: int, what: str) -> ValueError:
    return ValueError(f"{one_line(str(path))}, line {line}: {what}")
