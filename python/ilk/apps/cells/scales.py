"""Each measure on a scale where it is roughly symmetric."""

import numpy as np

from ilk.apps.cells.swc import Floats

_VALUES_TO_JUDGE = 4000
_PILE_WIDTH = 2  # in deviations, for each share of the cells
_KNEES = 2.0 ** np.array([1, 0, -1, -2, -4, -8])  # as multiples of the median size


def choose_knees(values: Floats) -> Floats:
    """For each column, the knee of `bend` under which a Gaussian fits it best."""
    return np.array([_knee_of(np.sort(column[~np.isnan(column)])) for column in values.T])


def bend(values: Floats, knees: Floats) -> Floats:
    """asinh(x / knee), a logarithm well above the knee that goes smoothly through zero.

    A knee of 0 leaves its column as it is.
    """
    bent = np.array(values)
    bent[:, knees > 0] = np.arcsinh(values[:, knees > 0] / knees[knees > 0])
    return bent


def fences(ascending: Floats) -> tuple[float, float]:
    """The range beyond which a value is far out: for a Gaussian, about 8 deviations."""
    tail = max(len(ascending) // 20, 1 if len(ascending) > 4 else 0)
    low, high = ascending[tail], ascending[-1 - tail]
    if low == high:
        return float(ascending[0]), float(ascending[-1])
    return float(low - 2 * (high - low)), float(high + 2 * (high - low))


def rounding_steps(column: Floats) -> Floats:
    """How coarsely each value is known: the step between tied values, or 0 if there are no ties."""
    present = ~np.isnan(column)
    distinct, places, counts = np.unique(column[present], return_inverse=True, return_counts=True)
    steps = np.zeros(len(column))
    if len(distinct) > 1:
        gaps, spread = np.diff(distinct), column[present].std()
        nearer, farther = np.sort([np.append(gaps[0], gaps), np.append(gaps, gaps[-1])], axis=0)
        own = nearer * (counts > 1)
        # A ratio of small counts has uneven steps, and a common value must bridge the wider one.
        common = counts > max(2, 0.02 * len(places))
        own[common] = np.maximum(own, np.minimum(farther, spread))[common]
        # A pile at a floor, such as 0, stands for the whole tail that would lie beyond it.
        ends = [0, -1]
        piles = _PILE_WIDTH * (counts[ends] - 1) / len(places) * spread
        own[ends] = np.maximum(own[ends], piles)
        steps[present] = own[places]
    return steps


def _knee_of(ascending: Floats) -> float:
    values = ascending[:: 1 + len(ascending) // _VALUES_TO_JUDGE]
    if not values.size or values[0] == values[-1]:
        return 0.0
    sizes = np.abs(values[values != 0])
    knees = np.median(sizes) * _KNEES
    if values[0] <= 0:
        # A knee below the other values would tear the zeros away from them.
        knees = knees[knees >= np.quantile(sizes, min(0.5, 0.05 + 2 * np.mean(values == 0)))]
    # The log-likelihood of the values themselves is the mean log slope less the log spread.
    ratios = np.clip(values / knees[:, None], -1e150, 1e150)
    spreads = np.append(values.std(), np.arcsinh(ratios).std(axis=1))
    slopes = np.append(0, -np.log(knees) - np.log1p(ratios**2).mean(axis=1) / 2)
    fits = slopes - np.log(np.where(spreads > 0, spreads, np.inf))
    return float(np.append(0, knees)[fits.argmax()])
