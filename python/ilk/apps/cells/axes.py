"""A group of cells in standard scores, with missing values filled, and its principal axes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ilk.apps.cells.scales import fences, rounding_steps
from ilk.apps.cells.swc import Floats

LEAST_VARIANCE = 0.05  # of an axis that is worth looking along
_SHARED_BLUR = 0.7  # in steps, beside one step of independent noise
_RIDGE = 0.1
_FILLING_ROUNDS = 4
_SOLVER_STEPS = 12


@dataclass(frozen=True, eq=False)
class Standardizer:
    """Turns bent measures into standard scores with no missing values.

    A column that does not vary in the group has an infinite spread, and so scores 0.
    """

    lows: Floats
    highs: Floats
    centres: Floats
    spreads: Floats
    precision: Floats  # of the scores, to predict the missing ones from the rest

    @classmethod
    def of(cls, bent: Floats) -> Self:
        """Fit one to a group of cells."""
        lows, highs, centres, spreads = _extents(bent)
        scores = (np.clip(bent, lows, highs) - centres) / spreads
        missing = np.isnan(scores)
        scores[missing] = 0
        ridge = (_RIDGE + len(lows) / len(bent) / 4) * np.eye(len(lows))
        for rounds_left in reversed(range(_FILLING_ROUNDS if missing.any() else 1)):
            precision = linalg.inv(scores.T @ scores / len(scores) + ridge)
            if rounds_left:
                _fill(scores, missing, precision)
        return cls(lows, highs, centres, spreads, precision)

    def scores(self, bent: Floats) -> Floats:
        """Far outliers stop at the fences, so that none can take an axis for itself."""
        scores = (np.clip(bent, self.lows, self.highs) - self.centres) / self.spreads
        _fill(scores, np.isnan(scores), self.precision)
        return scores

    def blurred(self, bent: Floats, scores: Floats, random: np.random.Generator) -> Floats:
        """The scores with their ties broken, so that 2 stems and 3 stems are not two types.

        Several measures can follow one count, and independent noise in them would average away.
        So part of the noise has the measures' own correlations.
        """
        clipped = np.clip(bent, self.lows, self.highs)
        steps = np.zeros_like(clipped)
        for column in np.flatnonzero((np.diff(np.sort(clipped.T)) == 0).any(axis=1)):
            steps[:, column] = rounding_steps(clipped[:, column]) / self.spreads[column]
        tied = steps.max(axis=0) > 0.02
        blurred = scores.copy()
        if tied.any():
            variances, axes = principal_axes(scores[:, tied])
            shared, own = random.normal(size=(2, len(scores), len(variances)))
            noise = own + _SHARED_BLUR * shared @ (axes * np.sqrt(variances)).T
            blurred[:, tied] += steps[:, tied] * noise
        return blurred


def principal_axes(scores: Floats) -> tuple[Floats, Floats]:
    """The variances, largest first, and their axes as columns."""
    centred = scores - scores.mean(axis=0)
    variances, axes = linalg.eigh(centred.T @ centred / len(scores))
    return np.maximum(variances[::-1], 0), axes[:, ::-1]


def _extents(bent: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each column's fences, and the mean and the deviation of its values within them."""
    columns = np.sort(bent.T)  # with the missing values last
    present = ~np.isnan(columns)
    sizes = np.maximum(present.sum(axis=1), 1)
    columns[~present] = 0
    lows, highs = np.array([fences(c[:size]) for c, size in zip(columns, sizes, strict=True)]).T
    columns = np.clip(columns, lows[:, None], highs[:, None])
    centres = columns.sum(axis=1, where=present) / sizes
    spreads = np.sqrt(((columns - centres[:, None]) ** 2).sum(axis=1, where=present) / sizes)
    # A spread this small is the arithmetic's, as when one constant is reached by several sums.
    spreads[spreads <= 1e-10 * abs(centres)] = np.inf
    return lows.copy(), highs.copy(), centres, spreads


def _fill(scores: Floats, missing: NDArray[np.bool_], precision: Floats) -> None:
    """Put each missing score at its Gaussian conditional mean, in place.

    That mean minimises z'Pz over the missing entries. Conjugate gradients find it for every row
    at once, whatever its pattern, and exactly if it has no more of them than there are steps.
    """
    rows = np.flatnonzero(missing.any(axis=1))
    free = missing[rows]
    z = np.where(free, 0, scores[rows])
    residual = -(z @ precision) * free
    direction = residual.copy()
    size = np.einsum("ij,ij->i", residual, residual)
    for _ in range(min(_SOLVER_STEPS, free.sum(axis=1).max(initial=0))):
        pulled = direction @ precision * free
        step = (size / (np.einsum("ij,ij->i", direction, pulled) + 1e-30))[:, None]
        z += step * direction
        residual -= step * pulled
        size, last = np.einsum("ij,ij->i", residual, residual), size
        direction = residual + (size / (last + 1e-30))[:, None] * direction
    scores[rows] = z
