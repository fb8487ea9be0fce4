"""One division of a group of cells, and the search for one at gaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.metrics import rand_score

from ilk.apps.cells.axes import LEAST_VARIANCE, Standardizer, principal_axes
from ilk.apps.cells.gaps import join_without_gaps
from ilk.apps.cells.swc import Floats, Indices
from ilk.mixture import InfiniteGaussianMixture

_TRIALS = 5
_FEW_CELLS = 1000  # among which a narrow gap is tried again
_VERY_FEW_CELLS = 100  # among which the lack of one is too
_SURE_SEPARATION = 8.0
_AXES_IN_A_VIEW = (1, 2, 4, 8, 24)
_CELLS_FOR_AN_AXIS = 5
# Measures of one tree obey exact relations, which bend the cloud along its minor axes. Views that
# reach those axes get this much noise, in standard scores.
_RESOLUTION = 0.3
_SHARP_AXES = 4
_TWO_HUMPED_COLUMNS = 6


@dataclass(frozen=True, eq=False)
class Split:
    """Sends each cell of a group to one of its parts."""

    standardizer: Standardizer | None  # None puts 1 for each missing value and 0 for the rest
    view: Floats  # from standard scores to the coordinates in which cells are told apart
    mixture: InfiniteGaussianMixture | None
    centres: Floats | None  # a cell goes to the nearest, if there is no mixture
    parts: Indices  # the part that each of the mixture's clusters, or each centre, belongs to

    def part_of(self, bent: Floats) -> Indices:
        """The part of each cell."""
        scores = np.isnan(bent) if self.standardizer is None else self.standardizer.scores(bent)
        points = scores @ self.view
        if self.mixture is not None:
            return self.parts[self.mixture.predict(points)]
        assert self.centres is not None
        return np.asarray(self.parts[cdist(points, self.centres).argmin(axis=1)])


def split_at_gaps(
    bent: Floats, counts: Floats, least: int, random: np.random.Generator, n_jobs: int | None
) -> Split | None:
    """Among few cells a gap can come and go with the noise, so the most typical trial is kept."""
    standardizer = Standardizer.of(bent)
    scores = standardizer.scores(bent)
    trial = partial(_widest_split, standardizer, bent, scores, counts, least, random, n_jobs)
    first, separation = trial()
    if separation > _SURE_SEPARATION or len(bent) > (_FEW_CELLS if first else _VERY_FEW_CELLS):
        return first
    trials: list[Split | None] = []
    labels: list[Indices] = []
    while len(trials) < _TRIALS:
        trials.append(split := trial()[0] if trials else first)
        labels.append(np.zeros(len(bent), np.intp) if split is None else split.part_of(bent))
        if len(trials) == 2 and rand_score(*labels) > 0.98:
            return first
    # A vote decides whether to split: trials that split in different places still agree on that.
    found = [index for index, split in enumerate(trials) if split is not None]
    if 2 * len(found) < len(trials):
        return None
    return trials[max(found, key=lambda i: sum(rand_score(labels[i], labels[j]) for j in found))]


def _widest_split(
    standardizer: Standardizer,
    bent: Floats,
    scores: Floats,
    counts: Floats,
    least: int,
    random: np.random.Generator,
    n_jobs: int | None,
) -> tuple[Split | None, float]:
    """Fit the mixture in several views, and keep the one whose groups are the farthest apart."""
    blurred = standardizer.blurred(bent, scores, random)
    best, widest = None, 0.0
    for view in _views(blurred, np.isnan(bent)):
        points = blurred @ view
        if view.shape[1] > _SHARP_AXES:
            points += random.normal(0, _RESOLUTION, points.shape)
        seed = int(random.integers(2**63))
        mixture = InfiniteGaussianMixture(random_state=seed, n_jobs=n_jobs, progress=False)
        if mixture.fit(points).n_clusters_ > 1:
            clusters = mixture.predict(scores @ view).astype(np.intp)
            parts, separation = join_without_gaps(
                points, counts, clusters, mixture.n_clusters_, least
            )
            if separation > widest:
                best, widest = Split(standardizer, view, mixture, None, parts), separation
    return best, widest


def _views(scores: Floats, missing: NDArray[np.bool_]) -> Iterator[Floats]:
    """More and more of the principal axes; then the columns that have two humps on their own.

    A few axes show large differences among few cells, which many axes would drown. A difference
    in one measure out of many is on no leading axis.
    """
    variances, axes = principal_axes(scores)
    most = max(1, min(int((variances > LEAST_VARIANCE).sum()), len(scores) // _CELLS_FOR_AN_AXIS))
    for count in sorted({min(count, most) for count in _AXES_IN_A_VIEW}):
        yield axes[:, :count]
    humps = np.array([_two_humps(c[~gone]) for c, gone in zip(scores.T, missing.T, strict=True)])
    columns = np.argsort(-humps)[: min(most, _TWO_HUMPED_COLUMNS)]
    if (columns := columns[humps[columns] > 0]).size:
        yield np.eye(len(axes))[:, columns]


def _two_humps(column: Floats) -> float:
    """The share of the variance that the best cut explains, beyond 0.7. A Gaussian has 0.64."""
    n = len(column)
    if n < 8 or not column.var():
        return 0.0
    below = np.arange(1, n)
    between = np.cumsum(np.sort(column) - column.mean())[:-1] ** 2 / below / (n - below)
    by_chance = 0.8 / np.sqrt(n)  # for the best of some dozens of columns
    return float(between.max() / column.var() - 0.7 - by_chance)
