"""Checks on the files that a command will write, made before it starts work."""

import os
import sys
from collections.abc import Mapping

from ilk.core.atomic import check_writable
from ilk.core.figures import check_picture, picture_format


def check_outputs(inputs: Mapping[str, str | None], outputs: Mapping[str, str | None]) -> None:
    """Refuse an output that cannot be written, or that is also an input or another output.

    Both mappings go from the name of an argument to its path, if it was given.
    """
    claimed = {role: path for role, path in inputs.items() if path is not None}
    for option, path in outputs.items():
        if path is None:
            continue
        if path in ("", "-"):
            raise ValueError(f"{option} needs the name of a file")
        check_writable(path)
        for role, other in claimed.items():
            if _same_file(path, other):
                raise ValueError(f"{option} {path} would overwrite {role}; choose another name")
        claimed[f"the file of {option}"] = path


def plot_format(path: str) -> str:
    """The format that --plot asks for, if pictures can be drawn at all."""
    try:
        check_picture(path)
    except ValueError as error:
        raise ValueError(f"--plot {error}") from None
    except ImportError as error:
        raise ValueError(f"--plot: {error}") from None
    return picture_format(path)


def _same_file(path: str, other: str) -> bool:
    if not os.path.exists(path):
        return os.path.realpath(path) == os.path.realpath(other)
    if not os.path.isfile(path):
        return False
    try:
        other_status = os.fstat(sys.stdin.fileno()) if other == "-" else os.stat(other)
    except (OSError, AttributeError):  # no such file, or no standard input
        return False
    return os.path.samestat(os.stat(path), other_status)
