"""Draws from the Dirichlet process prior, in its two classic forms."""

import numpy as np
from numpy.typing import NDArray

from ilk.core.arguments import RandomSource, real_number, seed_of, whole_number
from ilk.core.extension import native


def stick_breaking(
    concentration: float = 1.0, n_sticks: int | None = None, *, random_state: RandomSource = None
) -> NDArray[np.float64]:
    """The weights of a Dirichlet process, in the order in which they are broken off.

    Each takes a Beta(1, concentration) share of what is left. The last takes all the rest, so
    they sum to 1; by default there are enough for that rest to be about 1e-9 or less.
    """
    weights: NDArray[np.float64] = native.mixture.stick_breaking(
        real_number("concentration", concentration),
        None if n_sticks is None else whole_number("n_sticks", n_sticks, 1),
        seed_of(random_state),
    )
    return weights


def chinese_restaurant(
    n_customers: int, concentration: float = 1.0, *, random_state: RandomSource = None
) -> NDArray[np.int32]:
    """A random partition: each customer's table, with tables numbered in order of opening.

    A customer joins a table in proportion to its size, or opens one in proportion to
    `concentration`.
    """
    tables: NDArray[np.int32] = native.mixture.chinese_restaurant(
        whole_number("n_customers", n_customers, 0),
        real_number("concentration", concentration),
        seed_of(random_state),
    )
    return tables
