"""Making figures and writing them to files. matplotlib is imported only when it is needed."""

from __future__ import annotations

import importlib.util
import os
import warnings
from pathlib import Path
from typing import IO, TYPE_CHECKING

from ilk.core.atomic import FilePath, atomic_write, check_writable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


FIGURE_SIZE = (8.0, 6.0)
NO_MATPLOTLIB = 'plots need matplotlib; in ilk\'s folder, run pip install ".[plot]"'
_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")


def picture_format(path: FilePath) -> str:
    """The format that a file's name asks for."""
    if (extension := Path(path).suffix.lower().removeprefix(".")) not in _FORMATS:
        raise ValueError(f"{os.fspath(path)}: the name must end in .png, .svg, .pdf or .jpg")
    return extension


def check_picture(path: FilePath | None) -> None:
    """Raise now, before the work is done, whatever drawing a picture there would raise."""
    if importlib.util.find_spec("matplotlib") is None:
        raise ImportError(NO_MATPLOTLIB)
    if path is not None:
        picture_format(path)
        check_writable(path)


def new_figure(path: FilePath | None, size: tuple[float, float] = FIGURE_SIZE) -> Figure:
    """A figure in pyplot; or, if it is bound for a file, one that needs no display."""
    check_picture(path)
    if path is None:
        from matplotlib import pyplot

        return pyplot.figure(figsize=size, layout="constrained")
    from matplotlib.figure import Figure

    return Figure(figsize=size, layout="constrained")


def axes_or_new(ax: Axes | None) -> Axes:
    return new_figure(None).add_subplot() if ax is None else ax


def write_figure(figure: Figure, stream: IO[bytes], file_format: str) -> None:
    with warnings.catch_warnings():
        # There would be one warning for each character of a name that the font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(stream, format=file_format, dpi=150)


def save_figure(figure: Figure, path: FilePath | None) -> Figure:
    """Write the picture whole or not at all, if there is a path."""
    if path is not None:
        with atomic_write(path) as stream:
            write_figure(figure, stream, picture_format(path))
    return figure
