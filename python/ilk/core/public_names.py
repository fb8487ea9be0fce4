"""The classes that a model file may name, and the names it uses for them.

A stored name is the one users import, so moving a private module breaks no file.
"""

import dataclasses
import importlib
import re
import sys

_PUBLIC_NAME = re.compile(r"ilk\.(?!(cli|core|tables)\.)([a-z][a-z0-9_]*\.){1,2}[A-Z]\w*", re.ASCII)


def public_name(cls: type) -> str | None:
    """The shortest name under which a family exports the class, if it is one that can be stored."""
    parts = cls.__module__.split(".")
    for depth in (2, 3):
        module = ".".join(parts[:depth])
        name = f"{module}.{cls.__name__}"
        if _PUBLIC_NAME.fullmatch(name) and _exported(sys.modules.get(module), cls.__name__) is cls:
            return name
    return None


def public_class(name: str) -> type:
    """The class of that public name. Only modules of ilk itself are ever imported."""
    if not _PUBLIC_NAME.fullmatch(name):
        raise ValueError(f"it names {name[:80]!r}, which is not a public ilk class")
    module, _, attribute = name.rpartition(".")
    try:
        cls = _exported(importlib.import_module(module), attribute)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        cls = None
    if cls is None:
        raise ValueError(f"it names {name[:80]!r}, which is not a model in this version of ilk")
    return cls


def _exported(module: object, attribute: str) -> type | None:
    if attribute not in getattr(module, "__all__", ()):
        return None
    cls = getattr(module, attribute)
    if not isinstance(cls, type) or not cls.__module__.startswith("ilk."):
        return None
    return cls if dataclasses.is_dataclass(cls) or hasattr(cls, "get_params") else None
