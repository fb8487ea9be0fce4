"""From shapes to profiles, and the rule that gives any shape its profile."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, ndimage

from ilk.apps.meters.consensus import Labels, consensus, renumber
from ilk.apps.meters.merging import CLEAR_GAP, Groups
from ilk.apps.meters.shapes import Floats, group_sums
from ilk.mixture import InfiniteGaussianMixture

_FITS = 16
_FIT_SHARE = 0.8
_FEWEST_FITTED = 60
_MOST_FITTED = 4000
_MOST_DIMENSIONS = 8
_SHARPENING = 0.6
_SMOOTH_HOURS = 3.5
_SHRINKAGE = 0.3
_COV = "tied"
_JOIN = False
_SOFT = 1.0


@dataclass(frozen=True, eq=False)
class ProfileRule:
    """A linear rule: a shape gets the profile with the highest score."""

    slots: int  # in a day, or 0 if the shapes are not made of days
    typical_swing: float
    weights: Floats  # (values, profiles)
    offsets: Floats

    def apply(self, shapes: Floats) -> Labels:
        """Each shape's profile, or -1 for a row of NaN."""
        scores = _features(shapes, self.slots, self.typical_swing) @ self.weights + self.offsets
        return np.where(np.isnan(shapes[:, 0]), -1, scores.argmax(axis=1))


def find_profiles(
    shapes: Floats, slots: int, most: int | None, seed: int, n_jobs: int | None
) -> ProfileRule:
    """A rule whose profiles are numbered from the largest, and each have some of these shapes."""
    swing = max(_SOFT * float(np.median(np.linalg.norm(_swings(shapes, slots), axis=1))), 1e-6)
    features = _features(shapes, slots, swing)
    labels = consensus(_partitions(_leading_components(features), seed, n_jobs))
    members, labels = _substantial(shapes, labels, most)
    weights, offsets = _discriminant(features[members], labels)
    sizes = np.bincount((features @ weights + offsets).argmax(axis=1))
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return ProfileRule(slots, swing, weights[:, order], offsets[order])


def _swings(shapes: Floats, slots: int) -> Floats:
    """How a shape rises and falls.

    The square root evens out the noise of busy and quiet hours. Taking away part of the running
    mean stresses when loads switch, which homes share, over how large they are, which they do not.
    """
    roots = np.sqrt(shapes)
    if slots:
        window = int(_SMOOTH_HOURS * slots / 24) // 2 * 2 + 1
        days = roots.reshape(len(roots), -1, slots)
        days -= _SHARPENING * ndimage.uniform_filter1d(days, window, axis=2, mode="wrap")
        roots = days.reshape(len(roots), -1)
    return np.asarray(roots - roots.mean(axis=1, keepdims=True))


def _features(shapes: Floats, slots: int, typical_swing: float) -> Floats:
    """Swings drawn into the unit ball, so that a few extreme homes cannot set the axes."""
    swings = _swings(shapes, slots)
    return np.asarray(swings / np.hypot(np.linalg.norm(swings, axis=1), typical_swing)[:, None])


def _leading_components(features: Floats) -> Floats:
    """The principal components above Gavish and Donoho's noise threshold, and one more."""
    centred = features - features.mean(axis=0)
    variances, axes = linalg.eigh(centred.T @ centred)
    rank = min(features.shape)
    sizes = np.sqrt(np.maximum(variances[::-1][:rank], 0))
    ratio = rank / max(features.shape)
    threshold = np.polyval([0.56, -0.95, 1.82, 1.43], ratio) * np.median(sizes)
    count = min(int((sizes > threshold).sum()) + 1, _MOST_DIMENSIONS, len(features) // 6)
    # Rounding errors are no component, though standardising would make them look like one.
    count = max(1, min(max(count, 2), int((sizes > 1e-5 * np.sqrt(len(features))).sum())))
    return np.asarray(centred @ axes[:, ::-1][:, :count])


def _partitions(points: Floats, seed: int, n_jobs: int | None) -> list[Labels]:
    """Mixtures of random samples, with the weakest components left out of some."""
    random = np.random.default_rng(seed)
    rows, dimensions = points.shape
    size = min(max(int(_FIT_SHARE * rows), _FEWEST_FITTED), _MOST_FITTED)
    partitions = []
    for fit in range(_FITS):
        view = points[:, : dimensions - fit % 3 * dimensions // 6]
        mixture = InfiniteGaussianMixture(
            covariance_type=_COV, join=_JOIN, random_state=random, n_jobs=n_jobs, progress=False
        )
        partitions.append(
            renumber(mixture.fit(view[random.permutation(rows)[:size]]).predict(view))
        )
    return partitions


def _substantial(shapes: Floats, labels: Labels, most: int | None) -> tuple[Labels, Labels]:
    """The rows that define the profiles, and their profiles.

    A few homes make a profile only if they stand clear of all the others. Strays define nothing.
    """
    sizes = np.bincount(labels)
    fewest = min(2 if len(labels) < 50 else 3, sizes.max())
    members = np.flatnonzero(sizes[labels] >= fewest)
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
    weights = linalg.solve(kept * covariance + sphere * np.eye(width), means.T, assume_a="pos")
    return weights, np.log(sizes) - np.einsum("kd,dk->k", means, weights) / 2
