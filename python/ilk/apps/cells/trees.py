"""Sums over trees and groups, for all nodes at once.

A forest is an array of parents, with -1 at the roots. If A maps each node to its parent, the sum
over all ancestors is I + A + A^2 + ... = (I + A)(I + A^2)(I + A^4)..., so a depth of D takes
log2(D) array operations, in any order of nodes. The transpose sums over descendants.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ilk.apps.cells.swc import Floats, Indices


def _jumps(parents: Indices) -> Iterator[Indices]:
    """The ancestors 1, 2, 4, ... steps up. Above the roots is an extra node, its own parent."""
    above = len(parents)
    jump = np.append(np.where(parents < 0, above, parents), above)
    while jump.min() < above:
        yield jump
        jump = jump[jump]


def sum_from_root(parents: Indices, values: NDArray[Any]) -> Floats:
    """Each node's value plus those of its ancestors."""
    sums = np.append(values, 0.0)
    for jump in _jumps(parents):
        sums += sums[jump]
    return sums[:-1]


def sum_of_subtree(parents: Indices, values: NDArray[Any]) -> Floats:
    """Each node's value plus those of its descendants."""
    sums = np.append(values, 0.0)
    for jump in _jumps(parents):
        sums += np.bincount(jump, sums)
        sums[-1] = 0
    return sums[:-1]


def roots_of(parents: Indices) -> Indices:
    """Each node's root. A node in or below a cycle has none, and gets a node of that cycle."""
    tops = np.where(parents < 0, np.arange(len(parents)), parents)
    for _ in range(len(parents).bit_length()):
        higher = tops[tops]
        if np.array_equal(higher, tops):
            break
        tops = higher
    return tops


def child_counts(parents: Indices) -> Indices:
    """How many children each node has."""
    return np.bincount(parents + 1, minlength=len(parents) + 1)[1:]


def strahler_orders(parents: Indices) -> Indices:
    """A node's order exceeds k if, at or below it, two children of order k or more meet."""
    orders = np.zeros(len(parents), np.intp)
    reached = np.ones(len(parents), bool)
    while reached.any():
        orders += reached
        reached = sum_of_subtree(parents, child_counts(np.where(reached, parents, -1)) > 1) > 0
    return orders


def ratio(above: NDArray[Any], below: NDArray[Any]) -> Floats:
    """The quotient, or NaN where the divisor is not positive."""
    return np.asarray(above / np.where(below > 0, below, np.nan))


class Groups:
    """Items that each belong to one of `count` groups, any of which may be empty."""

    def __init__(self, owners: Indices, count: int) -> None:
        self.owners, self.count = owners, count

    def sizes(self, where: NDArray[np.bool_] | None = None) -> Indices:
        return np.bincount(self.owners if where is None else self.owners[where], None, self.count)

    def sum(self, values: NDArray[Any]) -> Floats:
        return np.bincount(self.owners, values, self.count).astype(np.float64, copy=False)

    def mean(self, values: NDArray[Any], weights: NDArray[Any] | float = 1.0) -> Floats:
        """The mean of the values that are not NaN, or NaN if there are none."""
        known = ~np.isnan(values)
        return ratio(self.sum(np.where(known, values * weights, 0)), self.sum(known * weights))

    def max(self, values: NDArray[Any], least: float = 0) -> NDArray[Any]:
        largest = np.full(self.count, least, values.dtype)
        np.maximum.at(largest, self.owners, values)
        return largest
