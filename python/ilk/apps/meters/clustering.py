"""From shapes to profiles, and the rule that gives any shape its profile."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ilk.apps.meters.consensus import Labels, agreement, consensus, renumber
from ilk.apps.meters.features import ShapeFeatures, leading_components
from ilk.apps.meters.merging import CLEAR_GAP, Groups
from ilk.apps.meters.shapes import Floats, group_sums
from ilk.mixture import InfiniteGaussianMixture

Covariance = Literal["tied", "auto"]

_FITS = (12, 24, 48)
_SETTLED = 0.97
_QUORUM = 0.16
_FIT_SHARE = 0.8
_FEWEST_FITTED = 150
_MOST_FITTED = 1500
_FEW_HOMES = 400
_MOST_STUDIED = 10_000
_BLUR = 0.035  # the features lie in the unit ball

_SHRINKAGE = 0.3


@dataclass(frozen=True, eq=False)
class ProfileRule:
    """A linear rule: a shape gets the profile with the highest score."""

    features: ShapeFeatures
    weights: Floats  # (values, profiles)
    offsets: Floats

    def apply(self, shapes: Floats) -> Labels:
        """Each shape's profile, or -1 for a row of NaN."""
        scores = self.features.of(shapes) @ self.weights + self.offsets
        return np.where(np.isnan(shapes[:, 0]), -1, scores.argmax(axis=1))


def find_profiles(
    shapes: Floats, slots: int, most: int | None, seed: int, n_jobs: int | None
) -> ProfileRule:
    """A rule whose profiles are numbered from the largest, and each have some of these shapes."""
    representation = ShapeFeatures.learn(shapes, slots)
    features = representation.of(shapes)
    random = np.random.default_rng(seed)
    studied = np.sort(random.permutation(len(shapes))[:_MOST_STUDIED])
    points = leading_components(features)[studied]

    def settle(partitions: list[Labels]) -> tuple[Floats, Floats]:
        members, labels = _substantial(shapes[studied], consensus(partitions), most)
        return _discriminant(features[studied[members]], labels)

    def profiles(partitions: list[Labels]) -> Labels:
        weights, offsets = settle(partitions)
        return np.asarray((features[studied] @ weights + offsets).argmax(axis=1))

    # Clear groups need few mixtures. More are fitted until two halves of them give one answer.
    partitions: list[Labels] = []
    for count in _FITS:
        partitions += _partitions(points, count - len(partitions), random, n_jobs)
        if len(partitions) < 2:
            partitions = [np.zeros(len(points), np.intp)]
            break
        if agreement(profiles(partitions[::2]), profiles(partitions[1::2])) >= _SETTLED:
            break
    weights, offsets = settle(partitions)
    sizes = np.bincount((features @ weights + offsets).argmax(axis=1))
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return ProfileRule(representation, weights[:, order], offsets[order])


def _partitions(
    points: Floats, count: int, random: np.random.Generator, n_jobs: int | None
) -> list[Labels]:
    """The components of that many mixtures, or nothing if too few of them find any groups.

    Among few homes, a mixture tends to find several groups or none. Those that find none abstain.
    Tied covariances agree best, and free ones get a turn only if nearly all the tied ones abstain.
    """
    kinds: list[Covariance] = ["tied", "auto"] if len(points) <= _FEW_HOMES else ["tied"]
    for kind in kinds:
        fits = (_partition(points, fit, kind, random, n_jobs) for fit in range(count))
        partitions = [labels for labels in fits if labels.any()]
        if len(partitions) >= _QUORUM * count:
            return partitions
    return []


def _partition(
    points: Floats, fit: int, kind: Covariance, random: np.random.Generator, n_jobs: int | None
) -> Labels:
    """A mixture's components, from a random sample. Two fits in three omit the weakest axes."""
    rows, dimensions = points.shape
    view = points[:, : dimensions - fit % 3 * dimensions // 6]
    size = min(max(int(_FIT_SHARE * rows), _FEWEST_FITTED), _MOST_FITTED)
    sample = view[random.permutation(rows)[:size]]
    mixture = InfiniteGaussianMixture(
        covariance_type=kind, join=False, random_state=random, n_jobs=n_jobs, progress=False
    )
    # The blur keeps it from tiling a tight group along differences too small to matter.
    mixture.fit(sample + random.normal(0, _BLUR, sample.shape))
    return renumber(mixture.predict(view))


def _substantial(shapes: Floats, labels: Labels, most: int | None) -> tuple[Labels, Labels]:
    """The rows that define the profiles, and their profiles.

    A few homes make a profile only if they stand clear of all the others. Strays define nothing.
    """
    sizes = np.bincount(labels[labels >= 0])
    fewest = min(2 if len(labels) < 50 else 3, sizes.max())
    members = np.flatnonzero((labels >= 0) & (sizes[labels] >= fewest))
    groups = Groups(shapes[members], renumber(labels[members]))
    groups.join_alike(None)
    large = groups.sizes >= min(0.4 * np.sqrt(len(labels)), groups.sizes.max())
    kept = (large | (groups.gap.min(axis=1) >= CLEAR_GAP))[groups.labels]
    groups = Groups(shapes[members[kept]], renumber(groups.labels[kept]))
    groups.join_alike(most)
    return members[kept], groups.labels


def _discriminant(features: Floats, labels: Labels) -> tuple[Floats, Floats]:
    """Linear discriminant analysis, with the shared covariance shrunk towards a sphere."""
    rows, width = features.shape
    sizes = np.bincount(labels)
    means = group_sums(features, labels, len(sizes)) / sizes[:, None]
    residuals = features - means[labels]
    covariance = residuals.T @ residuals / rows
    kept = (1 - _SHRINKAGE) * rows / (rows + width)
    sphere = (1 - kept) * covariance.trace() / width + 1e-9
    weights = np.linalg.solve(kept * covariance + sphere * np.eye(width), means.T)
    return weights, np.log(sizes) - np.einsum("kd,dk->k", means, weights) / 2
