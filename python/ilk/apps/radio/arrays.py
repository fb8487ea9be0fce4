"""The array types of this package, and two operations on labels."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Samples = NDArray[np.complexfloating[Any, Any]]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def groups_of(labels: Indices) -> list[Indices]:
    """The positions of each label from 0, in order."""
    ends = np.bincount(labels).cumsum().tolist()
    narrow = labels.astype(np.min_scalar_type(len(ends)))  # short integers get a radix sort
    order = narrow.argsort(kind="stable")
    return [order[start:end] for start, end in pairwise([0, *ends])]


def by_size(labels: Indices) -> Indices:
    """The labels renumbered from 0, the most frequent first."""
    ranks: Indices = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    return ranks[labels]
