"""A model's attributes as a JSON tree and a list of byte buffers, and back.

None, booleans, integers, finite floats, strings and lists are themselves. Every other value is
an object whose "type" says how to read its other keys.
"""

import dataclasses
import inspect
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ilk.core.public_names import public_class, public_name

_COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_PLAIN_DTYPE = re.compile(r"[<>|]([biufcSU][1-9]\d{0,8}|[mM]8(\[\w+\])?)")
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def encode(model: object) -> tuple[Any, list[memoryview]]:
    """The tree of a model, and the buffers to which it refers by index."""
    if public_name(type(model)) is None:
        raise TypeError(f"only ilk's models can be saved, not a {type(model).__qualname__}")
    encoder = _Encoder()
    try:
        return encoder.value(model, type(model).__name__), encoder.buffers
    except RecursionError as error:
        raise TypeError("the model cannot be saved: it contains itself") from error


def decode(tree: Any, take_buffer: Callable[[int], bytes]) -> Any:
    """Rebuild a model from a tree that nobody vouches for. Any fault is a ValueError."""
    if not isinstance(tree, dict) or tree.get("type") != "object":
        raise ValueError("the file is damaged: it holds no model")
    try:
        return _Decoder(take_buffer).value(tree)
    except (LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"the file is damaged ({type(error).__name__}: {error})") from error


class _Encoder:
    def __init__(self) -> None:
        self.buffers: list[memoryview] = []

    def value(self, value: Any, where: str) -> Any:
        # Exact types only: a subclass would come back as something else.
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"type": "float", "value": repr(value)}
        if kind is complex:
            return {"type": "complex", "parts": self.value([value.real, value.imag], where)}
        if kind is list:
            return [self.value(item, f"{where}[{index}]") for index, item in enumerate(value)]
        if kind in _COLLECTIONS.values():
            # The order of a set of strings changes from run to run.
            items = list(value) if kind is tuple else sorted(value, key=repr)
            return {"type": kind.__name__, "items": self.value(items, where)}
        if kind is dict:
            pairs = [
                [self.value(key, where), self.value(item, f"{where}[{key!r}]")]
                for key, item in value.items()
            ]
            return {"type": "dict", "items": pairs}
        if kind is np.str_:
            return str(value)
        if isinstance(value, np.generic):
            return {"type": "scalar", "array": self.array(np.asarray(value), where)}
        if kind in (np.ndarray, np.memmap):
            return self.array(value, where)
        if kind is np.random.RandomState:
            return {"type": "RandomState", "state": self.value(value.get_state(False), where)}
        if kind is np.random.Generator:
            return {"type": "Generator", "state": self.value(value.bit_generator.state, where)}
        if (name := _scipy_name(value)) is not None:
            arguments = self.value([list(value.args), value.kwds], where)
            return {"type": "distribution", "name": name, "arguments": arguments}
        return self.model(value, where)

    def array(self, array: NDArray[Any], where: str) -> dict[str, Any]:
        shape = list(array.shape)
        if array.dtype == object:
            items = self.value(array.ravel().tolist(), where)
            return {"type": "object array", "shape": shape, "items": items}
        if not _PLAIN_DTYPE.fullmatch(array.dtype.str):
            raise TypeError(f"{where} cannot be saved: it is an array of {array.dtype}")
        fortran = bool(np.isfortran(array))
        self.buffers.append(array.ravel("F" if fortran else "C").view(np.uint8).data)
        return {
            "type": "array",
            "dtype": array.dtype.str,
            "shape": shape,
            "fortran": fortran,
            "buffer": len(self.buffers) - 1,
        }

    def model(self, model: Any, where: str) -> dict[str, Any]:
        name = public_name(type(model))
        if name is None:
            raise TypeError(
                f"{where} cannot be saved: a {type(model).__qualname__} is neither plain data nor "
                "an estimator or dataclass that an ilk family exports"
            )
        if dataclasses.is_dataclass(model):
            state = {field.name: getattr(model, field.name) for field in dataclasses.fields(model)}
        else:
            state = vars(model)
        state = {key: self.value(item, f"{where}.{key}") for key, item in state.items()}
        return {"type": "object", "class": name, "state": state}


class _Decoder:
    def __init__(self, take_buffer: Callable[[int], bytes]) -> None:
        self.take_buffer = take_buffer

    def value(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.value(item) for item in node]
        if not isinstance(node, dict):
            return node
        match node["type"]:
            case "float":
                return float(node["value"])
            case "complex":
                return complex(*self.value(node["parts"]))
            case "tuple" | "set" | "frozenset":
                return _COLLECTIONS[node["type"]](self.value(node["items"]))
            case "dict":
                return dict(self.value(node["items"]))
            case "scalar":
                return self.array(node["array"]).reshape(())[()]
            case "array":
                return self.array(node)
            case "object array":
                return np.fromiter(self.value(node["items"]), object).reshape(node["shape"])
            case "RandomState":
                state = self.value(node["state"])
                random_state = np.random.RandomState(_bit_generator(state))
                random_state.set_state(state)
                return random_state
            case "Generator":
                return np.random.Generator(_bit_generator(self.value(node["state"])))
            case "distribution":
                positional, named = self.value(node["arguments"])
                return _scipy_family(node["name"])(*positional, **named)
            case "object":
                return self.model(node)
        raise ValueError(f"the file is damaged: unknown kind of value {str(node['type'])[:40]!r}")

    def array(self, node: dict[str, Any]) -> NDArray[Any]:
        if not _PLAIN_DTYPE.fullmatch(node["dtype"]):
            raise ValueError(f"the file is damaged: an array has type {node['dtype'][:40]!r}")
        dtype, shape = np.dtype(node["dtype"]), node["shape"]
        buffer = self.take_buffer(node["buffer"])
        valid = len(shape) <= 32 and all(type(length) is int and length >= 0 for length in shape)
        if not valid or math.prod(shape) * dtype.itemsize != len(buffer):
            raise ValueError("the file is damaged: an array's shape does not match its data")
        # The copy is aligned, writable and in this machine's byte order.
        values = np.frombuffer(buffer, dtype).astype(dtype.newbyteorder("="))
        return values.reshape(shape, order="F" if node["fortran"] else "C")

    def model(self, node: dict[str, Any]) -> Any:
        cls = public_class(node["class"])
        if dataclasses.is_dataclass(cls):
            fields = {field.name for field in dataclasses.fields(cls)}
            if node["state"].keys() != fields:
                raise ValueError(f"the file is damaged: wrong fields for a {cls.__name__}")
        else:
            fields = set()
        model: Any = object.__new__(cls)
        for key, item in node["state"].items():
            # Data must not hide a method or reach a property's setter.
            hides_code = hasattr(inspect.getattr_static(cls, key, None), "__get__")
            if key.startswith("__") or (hides_code and key not in fields):
                raise ValueError(f"the file is damaged: it sets {cls.__name__}.{key[:40]}")
            object.__setattr__(model, key, self.value(item))
        if hasattr(model, "_check_state"):
            model._check_state()
        return model


def _scipy_name(value: Any) -> str | None:
    """The name in scipy.stats of a frozen distribution's family, if it is one of SciPy's own."""
    if not type(value).__module__.startswith("scipy.stats.") or not hasattr(value, "dist"):
        return None
    from scipy import stats

    name: str = value.dist.name
    return name if type(getattr(stats, name, None)) is type(value.dist) else None


def _scipy_family(name: str) -> Any:
    from scipy import stats

    family = vars(stats).get(name)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise ValueError(f"the file is damaged: scipy.stats has no distribution {name[:40]!r}")
    return family


def _bit_generator(state: dict[str, Any]) -> np.random.BitGenerator:
    name = state["bit_generator"]
    if name not in _BIT_GENERATORS:
        raise ValueError("the file is damaged: it names an unknown random generator")
    # NumPy uses these positions as indices without checking them.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("the file is damaged: a random generator's position is out of range")
    generator: np.random.BitGenerator = getattr(np.random, name)(0)
    generator.state = state
    return generator
