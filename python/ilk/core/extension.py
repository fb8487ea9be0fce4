"""Loads the best build of the C++ core that this processor can run."""

import importlib
import importlib.util
import os
from typing import Any

_LEVELS = ("baseline", "v3", "v4")


def _choose_level() -> str:
    supported = _LEVELS[: _LEVELS.index(importlib.import_module("ilk._cpu").level()) + 1]
    usable = [level for level in supported if importlib.util.find_spec(f"ilk._native_{level}")]
    if not usable:
        raise ImportError(
            "ilk was built for a newer processor than this one; install it again here"
        )
    wanted = os.environ.get("ILK_LEVEL") or usable[-1]
    if wanted not in usable:
        raise ImportError(
            f"ILK_LEVEL is {wanted!r}, but the builds that can run here are: {', '.join(usable)}"
        )
    return wanted


LEVEL = _choose_level()
native: Any = importlib.import_module(f"ilk._native_{LEVEL}")
