"""Joining groups of homes that a utility would not call different profiles."""

import numpy as np

from ilk.apps.meters.consensus import Labels, renumber
from ilk.apps.meters.shapes import Floats, group_sums

CLEAR_GAP = 4.0  # deviations; the two halves of a uniform spread are 3.5 apart
_ALIKE = 0.8  # correlation
_LEAST_MOVED = 0.03  # of the energy
_NOISIER = 2.0  # times the scatter
_CHANCE = 3.0  # times the squared distance that sampling alone puts between two means


class Groups:
    """Each group's sums over the square roots of its shapes, and how the groups compare."""

    def __init__(self, shapes: Floats, labels: Labels) -> None:
        self.shapes, self.roots, self.labels = shapes, np.sqrt(shapes), labels
        self._compare()

    def join_alike(self, most: int | None) -> None:
        """Join the most alike pair until all differ, and there are no more than `most`."""
        while len(self.sizes) > 1:
            costs = self.difference
            if costs.min() >= 1:
                if most is None or len(self.sizes) <= most:
                    return
                costs = self.ward
            kept, absorbed = divmod(int(costs.argmin()), len(costs))
            self.labels = renumber(np.where(self.labels == absorbed, kept, self.labels))
            self._compare()

    def _compare(self) -> None:
        labels = self.labels
        self.sizes = sizes = np.bincount(labels)
        count, spare = len(sizes), np.maximum(sizes - 1, 1)
        means, typical = (
            group_sums(values, labels, count) / sizes[:, None]
            for values in (self.roots, self.shapes)
        )
        squared = np.maximum(np.square(means[:, None] - means).sum(axis=2), 1e-24)
        residuals = self.roots - means[labels]
        scatter = np.bincount(labels, np.einsum("ij,ij->i", residuals, residuals)) / spare
        error = scatter / sizes
        chance = error[:, None] + error + 1e-24

        # Each group's deviation along the line to each other group.
        along = residuals @ means.T
        along -= along[np.arange(len(labels)), labels, None]
        deviation = np.sqrt(group_sums(along**2, labels, count) / spare[:, None] / squared)
        self.gap = np.sqrt(np.maximum(squared - chance, 0)) / (
            (deviation + deviation.T) / 2 + 1e-12
        )

        # Noise in a mean lowers its correlation with every other, so some is allowed for.
        swings = means - means.mean(axis=1, keepdims=True)
        products = swings @ swings.T
        lengths = np.sqrt(
            np.maximum(products.diagonal() - error, 0.7 * products.diagonal()) + 1e-24
        )
        self.unlike = (1 - products / np.outer(lengths, lengths)) / (1 - _ALIKE)
        self.moved = np.abs(typical[:, None] - typical).mean(axis=2) / 2

        # Very noisy homes gather by chance, no further from their kind than from one another.
        excess = np.maximum(scatter[:, None] - _NOISIER * scatter, 1e-24)

        # The thinner a slice of a tail, the further it lies from the rest with no gap between.
        clear = CLEAR_GAP + 1.5 * np.abs(np.log(sizes[:, None] / sizes))

        # Each is under 1 for a pair that should be one profile.
        same_pattern_and_no_gap = np.maximum(self.gap / clear, self.unlike)
        noisy_copy = squared / np.maximum(excess, excess.T)
        slight = np.minimum(squared / chance / _CHANCE, self.moved / _LEAST_MOVED)
        self.difference = np.minimum.reduce([same_pattern_and_no_gap, noisy_copy, slight])
        # The distance between means, beyond chance, against the spread of the homes about them.
        self.contrast = (squared - _CHANCE * chance) / ((scatter[:, None] + scatter) / 2 + 1e-24)
        self.ward = squared * np.outer(sizes, sizes) / (sizes[:, None] + sizes)
        for pairs in (self.gap, self.difference, self.ward):
            np.fill_diagonal(pairs, np.inf)
