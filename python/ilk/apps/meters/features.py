"""The representation of a load shape in which homes are compared."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from ilk.apps.meters.shapes import Floats

_MOST_SHARPENING = 0.72
_SMOOTH_HOURS = 3.5
_MOST_DIMENSIONS = 8


@dataclass(frozen=True)
class ShapeFeatures:
    """How a shape rises and falls, drawn into the unit ball so that extreme homes set no axis.

    A square root evens out the noise of busy and quiet hours. Taking away part of the running
    mean stresses when loads switch, which homes share, over how large they are, which they do not.
    """

    slots: int  # in a day, or 0 if the shapes are not made of days
    window: int  # slots in the running mean
    sharpening: float
    typical_swing: float

    @classmethod
    def learn(cls, shapes: Floats, slots: int) -> Self:
        """Sharpening stresses noise too, so there is less of it where homes differ by noise."""
        window, sharpening = int(_SMOOTH_HOURS * slots / 24) // 2 * 2 + 1, 0.0
        if slots:
            roots = np.sqrt(shapes)
            roots -= roots.mean(axis=0)
            # White noise of variance v has second differences of variance 6 v.
            noise_share = np.mean(np.diff(roots, 2) ** 2) / 6 / (np.mean(roots**2) + 1e-24)
            sharpening = _MOST_SHARPENING * max(0.0, 1 - float(noise_share))
        swing = np.median(np.linalg.norm(_swings(shapes, slots, window, sharpening), axis=1))
        return cls(slots, window, sharpening, max(float(swing), 1e-3))

    def of(self, shapes: Floats) -> Floats:
        """A row of features for each shape."""
        swings = _swings(shapes, self.slots, self.window, self.sharpening)
        swings /= np.hypot(np.linalg.norm(swings, axis=1), self.typical_swing)[:, None]
        return swings


def leading_components(features: Floats) -> Floats:
    """The principal components above Gavish and Donoho's noise threshold, and one more."""
    centred = features - features.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    rank = min(features.shape)
    sizes = np.sqrt(np.maximum(variances[::-1][:rank], 0))
    threshold = np.polyval([0.56, -0.95, 1.82, 1.43], rank / max(features.shape)) * np.median(sizes)
    count = min(int((sizes > threshold).sum()) + 1, _MOST_DIMENSIONS, len(features) // 6)
    return np.asarray(centred @ axes[:, ::-1][:, : max(count, 2)])


def _swings(shapes: Floats, slots: int, window: int, sharpening: float) -> Floats:
    roots = np.sqrt(shapes)
    if slots:
        days = roots.reshape(len(roots), roots.shape[1] // slots, slots)
        days -= sharpening * ndimage.uniform_filter1d(days, window, axis=2, mode="wrap")
        roots = days.reshape(roots.shape)
    return np.asarray(roots - roots.mean(axis=1, keepdims=True))
