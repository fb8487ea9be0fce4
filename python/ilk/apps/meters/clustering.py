"""From shapes to profiles, and the rule that gives any shape its profile."""

from dataclasses import dataclass

import numpy as np

from ilk.apps.meters.consensus import Labels, agreement, consensus, renumber
from ilk.apps.meters.features import ShapeFeatures, leading_components
from ilk.apps.meters.merging import CLEAR_GAP, Groups
from ilk.apps.meters.shapes import Floats, group_sums
from ilk.apps.meters.splitting import lie_far_apart, split, stand_clear
from ilk.mixture import InfiniteGaussianMixture

_FITS = {4: 0.995, 12: 0.97, 24: 0.97, 48: 0.0}  # and the agreement at which that many suffice
_QUORUM = 0.16
_FIT_SHARE = 0.8
_FEWEST_FITTED = 150
_MOST_FITTED = 1500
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

    sample = _Sample(shapes[studied], features[studied], most)
    weights, offsets = sample.rule(_partitions(sample, points, random, n_jobs))
    sizes = np.bincount((features @ weights + offsets).argmax(axis=1))
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return ProfileRule(representation, weights[:, order], offsets[order])


@dataclass(frozen=True)
class _Sample:
    """The homes that define the profiles."""

    shapes: Floats
    features: Floats
    most: int | None

    def rule(self, partitions: list[Labels]) -> tuple[Floats, Floats]:
        """The weights and offsets that follow from the mixtures' partitions, if there are any."""
        members, labels = self._groups(partitions)
        return _discriminant(self.features[members], labels)

    def profiles(self, partitions: list[Labels]) -> Labels:
        weights, offsets = self.rule(partitions)
        return np.asarray((self.features @ weights + offsets).argmax(axis=1))

    def _groups(self, partitions: list[Labels]) -> tuple[Labels, Labels]:
        """The rows that define the profiles, and their profiles.

        A few homes make a profile only if they stand clear of the others. Strays define nothing.
        """
        shapes, count = self.shapes, len(self.shapes)
        labels = consensus(partitions) if partitions else np.zeros(count, np.intp)
        fewest = 2 if count < 50 else 3
        if not partitions:
            labels = split(shapes, self.features, labels, max(2, int(count**0.5)), lie_far_apart)
        if count <= _FEWEST_FITTED:
            labels = split(shapes, self.features, labels, fewest, stand_clear)
        sizes = np.bincount(labels[labels >= 0])
        members = np.flatnonzero((labels >= 0) & (sizes[labels] >= min(fewest, sizes.max())))
        groups = Groups(shapes[members], renumber(labels[members]))
        groups.join_alike(None)
        large = groups.sizes >= min(0.4 * np.sqrt(count), groups.sizes.max())
        kept = (large | (groups.gap.min(axis=1) >= CLEAR_GAP))[groups.labels]
        if not kept.all():
            groups = Groups(shapes[members[kept]], renumber(groups.labels[kept]))
        groups.join_alike(self.most)
        return members[kept], groups.labels


def _partitions(
    sample: _Sample, points: Floats, random: np.random.Generator, n_jobs: int | None
) -> list[Labels]:
    """Mixtures' components, until two halves of them give one answer; clear groups need few.

    Among few homes, a mixture tends to find several groups or none. Those that find none abstain.
    """
    fits: list[Labels] = []
    for count, enough in _FITS.items():
        fits += [_partition(points, fit, random, n_jobs) for fit in range(len(fits), count)]
        found = [labels for labels in fits if labels.any()]
        if count == min(_FITS) and len(found) < count:
            continue
        if len(found) < _QUORUM * count:
            return []
        if agreement(sample.profiles(found[::2]), sample.profiles(found[1::2])) >= enough:
            break
    return found


def _partition(points: Floats, fit: int, random: np.random.Generator, n_jobs: int | None) -> Labels:
    """A mixture's components, from a random sample. Two fits in three omit the weakest axes."""
    rows, dimensions = points.shape
    view = points[:, : dimensions - fit % 3 * dimensions // 6]
    size = min(max(int(_FIT_SHARE * rows), _FEWEST_FITTED), _MOST_FITTED)
    sample = view[random.permutation(rows)[:size]]
    mixture = InfiniteGaussianMixture(
        covariance_type="tied", join=False, random_state=random, n_jobs=n_jobs, progress=False
    )
    # The blur keeps it from tiling a tight group along differences too small to matter.
    mixture.fit(sample + random.normal(0, _BLUR, sample.shape))
    return renumber(mixture.predict(view))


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
