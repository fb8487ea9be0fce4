"""One division of a group of cells, and the search for one at gaps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ilk.apps.cells.axes import LEAST_VARIANCE, Standardizer, principal_axes
from ilk.apps.cells.bells import is_one_bell
from ilk.apps.cells.gaps import Group, join_without_gaps
from ilk.apps.cells.swc import Floats, Indices
from ilk.mixture import InfiniteGaussianMixture

_TRIALS = 5
_FEW_CELLS = 1000  # among which a narrow gap is tried again
_VERY_FEW_CELLS = 100  # among which the lack of one is too
_SURE_SEPARATION = 6.5  # in deviations: the cut then misplaces under one cell in a thousand
_SURE_AMONG_VERY_FEW = 8.0
_AXES_IN_A_VIEW = (4, 8, 2, 1, 24)  # in the order tried
_CELLS_FOR_AN_AXIS = 5
# Measures of one tree obey exact relations, which bend the cloud along its minor axes. Views that
# reach those axes get this much noise, in standard scores.
_RESOLUTION = 0.3
_SHARP_AXES = 4
_TWO_HUMPED_COLUMNS = 6
# The last resort has no noise, so it may only set apart a good share of the cells.
_FINEST_VARIANCE = 0.002
_SHARP_CELLS = 5
_SHARP_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Split:
    """Sends each cell of a group to the most probable of some Gaussians, and so to a part."""

    standardizer: Standardizer | None  # None puts 1 for each missing value and 0 for the rest
    view: Floats  # from standard scores to the coordinates in which cells are told apart
    centres: Floats
    whiteners: Floats | None  # None if the Gaussians are round and alike: the nearest wins
    costs: Floats  # added to each squared distance: the log determinant less twice the log weight
    parts: Indices  # the part that each Gaussian belongs to

    @classmethod
    def by_nearest(cls, standardizer: Standardizer | None, view: Floats, centres: Floats) -> Self:
        """A split with one part for each centre."""
        count = len(centres)
        return cls(standardizer, view, centres, None, np.zeros(count), np.arange(count))

    def part_of(self, bent: Floats) -> Indices:
        """The part of each cell."""
        scores = np.isnan(bent) if self.standardizer is None else self.standardizer.scores(bent)
        return self.part_of_scores(scores)

    def part_of_scores(self, scores: NDArray[Any]) -> Indices:
        """The same, for cells that are in standard scores already."""
        points = scores @ self.view
        if self.whiteners is None:
            squares = cdist(self.centres, points, "sqeuclidean")
        else:
            whites = ((points - c) @ w for c, w in zip(self.centres, self.whiteners, strict=True))
            squares = np.array([np.einsum("ij,ij->i", white, white) for white in whites])
        return np.asarray(self.parts[(squares.T + self.costs).argmin(axis=1)])


def split_at_gaps(
    bent: Floats, group: Group, random: np.random.Generator, n_jobs: int | None
) -> Split | None:
    """Among few cells a gap can come and go with the noise, so the most typical trial is kept."""
    standardizer = Standardizer.of(bent)
    scores = standardizer.scores(bent)
    trial = partial(_widest_split, standardizer, bent, scores, group, random, n_jobs)
    first, separation = trial()
    if _is_sure(separation, len(bent)) or len(bent) > (_FEW_CELLS if first else _VERY_FEW_CELLS):
        return first
    trials: list[Split | None] = []
    labels: list[Indices] = []
    while len(trials) < _TRIALS:
        trials.append(split := trial()[0] if trials else first)
        labels.append(
            np.zeros(len(bent), np.intp) if split is None else split.part_of_scores(scores)
        )
        if len(trials) == 2 and _rand_index(*labels) > 0.98:
            return first
    # A vote decides whether to split: trials that split in different places still agree on that.
    found = [index for index, split in enumerate(trials) if split is not None]
    if 2 * len(found) < len(trials):
        return None
    return trials[max(found, key=lambda i: sum(_rand_index(labels[i], labels[j]) for j in found))]


def _is_sure(separation: float, n_cells: int) -> bool:
    return separation > (_SURE_SEPARATION if n_cells > _VERY_FEW_CELLS else _SURE_AMONG_VERY_FEW)


def _rand_index(one: Indices, other: Indices) -> float:
    """The share of the pairs of cells that two labellings both join or both part."""
    both = one * (other.max() + 1) + other
    a, b, ab = ((np.bincount(labels) ** 2).sum() for labels in (one, other, both))
    return float(1 - (a + b - 2 * ab) / len(one) / (len(one) - 1))


def _widest_split(
    standardizer: Standardizer,
    bent: Floats,
    scores: Floats,
    group: Group,
    random: np.random.Generator,
    n_jobs: int | None,
) -> tuple[Split | None, float]:
    """Fit the mixture in several views, and keep the one with the most and the widest gaps."""
    blurred = standardizer.blurred(bent, scores, random)
    best, merit = None, (0, 0.0)
    for view, last_resort in _views(blurred, np.isnan(bent)):
        points = blurred @ view
        if last_resort:
            if best:
                break
            least = max(group.least, _SHARP_CELLS, math.ceil(_SHARP_SHARE * len(points)))
            group = replace(group, least=least)
        elif view.shape[1] > _SHARP_AXES:
            points += random.normal(0, _RESOLUTION, points.shape)
        if len(points) > _VERY_FEW_CELLS and is_one_bell(points, group.least):
            continue
        seed = int(random.integers(2**63))
        mixture = InfiniteGaussianMixture(random_state=seed, n_jobs=n_jobs, progress=False)
        if mixture.fit(points).n_clusters_ == 1:
            continue
        split = _into_clusters(standardizer, view, mixture)
        clusters = split.part_of_scores(scores)
        parts, separation = join_without_gaps(points, group, clusters, mixture.n_clusters_)
        if (parts.max(), separation) > merit:
            best, merit = replace(split, parts=parts[split.parts]), (parts.max(), separation)
        if _is_sure(merit[1], len(points)):
            break  # what this view lumps together is parted later
    return best, merit[1]


def _into_clusters(
    standardizer: Standardizer, view: Floats, mixture: InfiniteGaussianMixture
) -> Split:
    variances, axes = np.linalg.eigh(mixture.covariances_)
    costs = np.log(variances).sum(axis=1) - 2 * np.log(mixture.weights_)
    clusters = mixture.component_clusters_.astype(np.intp)
    whiteners = axes / np.sqrt(variances)[:, None, :]
    return Split(standardizer, view, mixture.means_, whiteners, costs, clusters)


def _views(scores: Floats, missing: NDArray[np.bool_]) -> Iterator[tuple[Floats, bool]]:
    """Various numbers of the principal axes; then the columns that have two humps on their own.

    A few axes show large differences among few cells, which many axes would drown. A difference
    in one measure out of many is on no leading axis. The view marked as the last resort has the
    minor axes too, for a gap that is narrow beside what the measures share.
    """
    variances, axes = principal_axes(scores)
    most = max(1, min(int((variances > LEAST_VARIANCE).sum()), len(scores) // _CELLS_FOR_AN_AXIS))
    for count in dict.fromkeys(min(count, most) for count in _AXES_IN_A_VIEW):
        yield axes[:, :count], False
    humps = np.array([_two_humps(c[~gone]) for c, gone in zip(scores.T, missing.T, strict=True)])
    columns = np.argsort(-humps)[: min(most, _TWO_HUMPED_COLUMNS)]
    if (columns := columns[humps[columns] > 0]).size:
        yield np.eye(len(axes))[:, columns], False
    count = min(int((variances > _FINEST_VARIANCE).sum()), len(scores) // 2, max(_AXES_IN_A_VIEW))
    if count > min(most, _SHARP_AXES):
        yield axes[:, :count], True


def _two_humps(column: Floats) -> float:
    """The share of the variance that the best cut explains, beyond 0.7. A Gaussian has 0.64."""
    n = len(column)
    if n < 8 or column.min() == column.max():
        return 0.0
    centred = np.sort(column) - column.sum() / n
    below = np.arange(1, n)
    between = np.cumsum(centred)[:-1] ** 2 / below / (n - below)
    by_chance = 0.8 / np.sqrt(n)  # for the best of some dozens of columns
    return float(between.max() * n / (centred @ centred) - 0.7 - by_chance)
