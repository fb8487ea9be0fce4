"""Correlations between measures, and the order of the heat map's rows and columns."""

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from ilk.apps.cells.axes import principal_axes
from ilk.apps.cells.swc import Floats, Indices

_OPTIMALLY_ORDERED = 300  # that takes cubic time


def correlations_of(values: Floats, method: str) -> Floats:
    """Each pair's correlation over the rows that have both. Ranks are within each column."""
    frame = pd.DataFrame(values)
    frame = frame.rank() if method == "spearman" else frame
    present = frame.notna().to_numpy(np.float64)
    x = (frame - frame.median()).fillna(0).to_numpy()
    pairs = present.T @ present
    sums, squares = x.T @ present, (x * x).T @ present  # of the row's measure, where both are
    scatter = pairs * squares - sums**2
    spread = np.sqrt(np.where((scatter > 1e-12 * pairs * squares) & (pairs >= 3), scatter, np.nan))
    return np.asarray(np.clip((pairs * (x.T @ x) - sums * sums.T) / spread / spread.T, -1, 1))


def order_measures(scores: Floats) -> Indices:
    """The leaves of an average-linkage tree of the measures, by their correlations."""
    if scores.shape[1] < 3:
        return np.arange(scores.shape[1])
    distances = pdist(scores.T, "sqeuclidean")  # 2 n (1 - r)
    optimal = scores.shape[1] <= _OPTIMALLY_ORDERED
    tree = hierarchy.linkage(distances, "average", optimal_ordering=optimal)
    return np.asarray(hierarchy.leaves_list(tree), np.intp)


def order_cells(scores: Floats, labels: Indices) -> Indices:
    """The cells that have a type: by type, and within it along its first principal axis."""
    ordered = []
    for label in range(labels.max() + 1):
        rows = np.flatnonzero(labels == label)
        axis = principal_axes(scores[rows])[1][:, 0]
        ordered.append(rows[np.argsort(scores[rows] @ axis * (1 if axis.sum() < 0 else -1))])
    return np.concatenate(ordered)
