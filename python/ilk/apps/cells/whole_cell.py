"""The measures of whole cells. docs/cells.md defines each one."""

from itertools import combinations_with_replacement

import numpy as np

from ilk.apps.cells.arbors import Arbors, Columns
from ilk.apps.cells.forest import Forest
from ilk.apps.cells.swc import Floats, Indices
from ilk.apps.cells.trees import Groups, ratio

_AXON = 2

# These are worth reporting, but say how a cell was traced or how it lay, and not what it is.
NOT_SHAPE = {
    **dict.fromkeys(["nodes", "fragments", "mean_local_angle"], "depends on the tracing"),
    **dict.fromkeys(["width", "height", "depth"], "depends on how the cell lies"),
}


def measure_whole_cells(forest: Forest, arbors: Arbors) -> Columns:
    """One row for each cell."""
    compartments, segments, branches = arbors.compartments, arbors.segments, arbors.branches
    by_compartment, by_segment, by_branch = (
        Groups(level["cell"], forest.cells.count) for level in (compartments, segments, branches)
    )
    lengths, is_tip = segments["length"], segments["children"] == 0
    # Radii of zero throughout mean that none were recorded.
    recorded = np.where(by_segment.sum(segments["volume"]) > 0, 1, np.nan)
    width, height, depth = (
        forest.cells.max(axis, -np.inf) + forest.cells.max(-axis, -np.inf) for axis in forest.points
    )
    averaged = ("partition_asymmetry", "local_angle", "remote_angle", "daughter_ratio")
    return {
        "nodes": forest.cells.sizes(),
        "fragments": by_branch.sizes(~branches["attached"]),
        "soma_radius": forest.soma_radii,
        "stems": by_branch.sizes(branches["attached"]),
        "forks": by_segment.sizes(~is_tip),
        "tips": by_segment.sizes(is_tip),
        "segments": by_segment.sizes(),
        "total_length": by_segment.sum(lengths),
        "axon_length": by_compartment.sum(
            compartments["length"] * (compartments["swc_type"] == _AXON)
        ),
        "total_surface": by_segment.sum(segments["surface"]) * recorded,
        "total_volume": by_segment.sum(segments["volume"]) * recorded,
        "mean_diameter": by_segment.mean(segments["diameter"], lengths) * recorded,
        "width": width,
        "height": height,
        "depth": depth,
        **_moments(arbors, by_compartment),
        "max_euclidean_distance": by_branch.max(branches["max_euclidean_distance"]),
        "max_path_distance": by_branch.max(branches["max_path_distance"]),
        "mean_tip_path_distance": by_segment.mean(segments["path_distance"], is_tip),
        "max_order": by_branch.max(branches["max_order"]),
        "mean_order": by_segment.mean(segments["order"]),
        "strahler_order": by_branch.max(branches["strahler_order"]),
        "sholl_peak": _sholl_peak(
            by_segment, arbors.segment_starts, segments["euclidean_distance"]
        ),
        "mean_segment_length": by_segment.mean(lengths),
        "mean_terminal_length": by_segment.mean(lengths, is_tip),
        "mean_contraction": by_segment.mean(segments["contraction"], lengths),
        "mean_taper": by_segment.mean(segments["taper"]),
        **{f"mean_{name}": by_segment.mean(segments[name]) for name in averaged},
    }


def _moments(arbors: Arbors, cells: Groups) -> Columns:
    """The centroid and principal axes of the cable, as a wire of even weight.

    A straight piece with midpoint m and step s has second moments m m' + s s' / 12, so the
    result does not depend on how finely it is sampled.
    """
    lengths = arbors.compartments["length"]
    total = cells.sum(lengths)
    weights = lengths / np.where(total > 0, total, 1)[cells.owners]
    middles, steps = (arbors.far + arbors.near) / 2, (arbors.far - arbors.near) / np.sqrt(12)
    centroids = np.column_stack([cells.sum(weights * axis) for axis in middles])
    moments = np.empty((cells.count, 3, 3))
    for i, j in combinations_with_replacement(range(3), 2):
        products = middles[i] * middles[j] + steps[i] * steps[j]
        moments[:, i, j] = moments[:, j, i] = cells.sum(weights * products)
    variances = np.linalg.eigvalsh(moments - centroids[:, :, None] * centroids[:, None, :])
    # A flat trace must have no thickness at all: rounding error would pass for a measure.
    variances[variances < 1e-12 * variances[:, 2:]] = 0
    minor, middle, major = np.sqrt(variances).T
    mean_square = np.trace(moments, axis1=1, axis2=2)
    return {
        "major_spread": major,
        "middle_spread": middle,
        "minor_spread": minor,
        "polarity": np.sqrt(ratio((centroids**2).sum(axis=1), mean_square)),
    }


def _sholl_peak(cells: Groups, starts: Floats, ends: Floats) -> Indices:
    """Sweep a sphere outwards: each segment counts from its inner end up to its outer end."""
    radii = np.concatenate([np.maximum(starts, ends), np.minimum(starts, ends)])
    changes = np.repeat([-1, 1], len(starts))
    owners = np.tile(cells.owners, 2)
    order = np.lexsort((radii, owners))  # stable, so at one radius the ends come first
    return Groups(owners[order], cells.count).max(np.cumsum(changes[order]))
