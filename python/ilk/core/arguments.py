"""Turns users' arguments into what the core takes, or says what is wrong with them."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ilk.core.extension import native

RandomSource = int | np.random.RandomState | np.random.Generator | None


def whole_number(name: str, value: object, least: int) -> int:
    """The value, if it is an integer of at least `least` that the core can hold."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, but is {value!r}")
    if int(value) >= 2**63:
        raise ValueError(f"{name} is too large: {value}")
    return int(value)


def real_number(name: str, value: object) -> float:
    """The value, if it is a real number. Its range is the core's to check."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ValueError(f"{name} must be a number, but is {value!r}")
    return float(value)


def flag(name: str, value: object) -> bool:
    """The value, if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, but is {value!r}")
    return bool(value)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """The value, if it is one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, but is {value!r}")
    return value


def seed_of(random_state: RandomSource) -> int:
    """An integer is the seed itself. A generator, or NumPy's global one for None, is drawn from."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**63))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**63 - 1, dtype=np.int64))
    return whole_number("random_state", random_state, 0)


def thread_count(n_jobs: object) -> int:
    """None and -1 are OpenMP's count, and -2 is one fewer, as in scikit-learn."""
    if n_jobs is None:
        n_jobs = -1
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, but is {n_jobs!r}")
    count = int(n_jobs)
    return min(count, 1024) if count > 0 else max(1, int(native.default_threads()) + 1 + count)


def viewable(table: NDArray[Any]) -> NDArray[Any]:
    """The array itself, unless the core cannot read it in place."""
    in_place = table.flags.aligned and all(
        stride >= 0 and stride % table.itemsize == 0 for stride in table.strides
    )
    return table if in_place else np.array(table)


def weights_of(sample_weight: ArrayLike | None, rows: int) -> NDArray[np.float64] | None:
    """One weight for each row. Their values are the core's to check."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        return np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {rows} rows")
    return weights
