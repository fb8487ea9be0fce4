"""The measures of compartments, segments and branches. docs/cells.md defines each one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ilk.apps.cells.forest import Forest
from ilk.apps.cells.swc import Floats, Indices
from ilk.apps.cells.trees import (
    Groups,
    child_counts,
    ratio,
    roots_of,
    strahler_orders,
    sum_from_root,
    sum_of_subtree,
)

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Arbors:
    """The tables below cell level, and the geometry that the cell level also needs."""

    compartments: Columns
    segments: Columns
    branches: Columns
    near: Floats  # (3, compartments): the end towards the soma
    far: Floats
    segment_starts: Floats  # each segment's straight distance from the soma, where it begins


@dataclass(frozen=True)
class _Layout:
    """How the compartments form segments."""

    nodes: Indices  # each compartment's far node
    above: Indices  # and its near node
    previous: Indices  # the compartment before it in its segment, or -1
    segments: Groups
    first: Indices  # each segment's first compartment
    last: Indices
    parents: Indices  # each segment's parent segment, or -1


def measure_arbors(forest: Forest) -> Arbors:
    """Measure every compartment, segment and branch."""
    layout = _lay_out(forest.parents)
    nodes, above, first, last = layout.nodes, layout.above, layout.first, layout.last
    by_segment, segment_of = layout.segments, layout.segments.owners
    near, far = forest.points.take(above, axis=1), forest.points.take(nodes, axis=1)
    shape = _frusta(forest, layout, _norm(far - near))

    lengths = by_segment.sum(shape["length"])
    path_at_end = sum_from_root(layout.parents, lengths)
    path_at_start = np.where(layout.parents < 0, 0, path_at_end[layout.parents])
    along = sum_from_root(layout.previous, shape["length"])
    orders = sum_from_root(layout.parents, layout.parents >= 0).astype(np.intp)
    stem_of = roots_of(layout.parents)
    branch_ids, segment_ids = forest.ids[nodes[first[stem_of]]], forest.ids[nodes[last]]
    compartments: Columns = {
        "cell": forest.cells.owners[nodes],
        "branch": branch_ids[segment_of],
        "segment": segment_ids[segment_of],
        "node": forest.ids[nodes],
        "parent": forest.ids[above],
        "swc_type": forest.types[nodes],
        **shape,
        "order": orders[segment_of],
        "path_distance": path_at_start[segment_of] + along,
        "euclidean_distance": _norm(far),
    }

    chords = far[:, last] - near[:, first]
    children = child_counts(layout.parents)
    end_diameters = shape["diameter"][first], shape["diameter"][last]
    segments: Columns = {
        "cell": compartments["cell"][first],
        "branch": branch_ids,
        "segment": segment_ids,
        "parent": np.where(layout.parents < 0, -1, segment_ids[layout.parents]),
        "swc_type": compartments["swc_type"][first],
        "compartments": by_segment.sizes(),
        "length": lengths,
        "diameter": by_segment.mean(shape["diameter"], shape["length"]),
        "surface": by_segment.sum(shape["surface"]),
        "volume": by_segment.sum(shape["volume"]),
        "contraction": np.minimum(ratio(_norm(chords), lengths), 1),
        "taper": ratio(end_diameters[0] - end_diameters[1], end_diameters[0]),
        "order": orders,
        "strahler_order": strahler_orders(layout.parents),
        "path_distance": path_at_end,
        "euclidean_distance": compartments["euclidean_distance"][last],
        "children": children,
        "tips": sum_of_subtree(layout.parents, children == 0).astype(np.intp),
    }
    # A tracer often repeats the fork's point, so a segment sets out with its first real step.
    steps = np.flatnonzero((along > 0) & ((layout.previous < 0) | (along[layout.previous] == 0)))
    headings = np.zeros_like(chords)
    headings[:, segment_of[steps]] = far[:, steps] - near[:, steps]
    segments |= _bifurcations(layout.parents, segments, headings, chords, end_diameters[0])

    stems = np.flatnonzero(layout.parents < 0)
    by_branch = Groups(np.searchsorted(stems, stem_of), len(stems))
    reach = by_segment.max(compartments["euclidean_distance"])
    branches: Columns = {
        "cell": segments["cell"][stems],
        "branch": branch_ids[stems],
        "swc_type": segments["swc_type"][stems],
        "attached": forest.in_body[above[first[stems]]],
        "segments": by_branch.sizes(),
        "forks": by_branch.sizes(children > 0),
        "tips": segments["tips"][stems],
        **{name: by_branch.sum(segments[name]) for name in ("length", "surface", "volume")},
        "stem_diameter": end_diameters[0][stems],
        "max_order": by_branch.max(orders),
        "strahler_order": segments["strahler_order"][stems],
        "max_path_distance": by_branch.max(path_at_end),
        "max_euclidean_distance": by_branch.max(reach),
    }
    return Arbors(compartments, segments, branches, near, far, _norm(near[:, first]))


def _lay_out(parents: Indices) -> _Layout:
    nodes = np.flatnonzero(parents >= 0)
    above = parents[nodes]
    compartment_of = np.full(len(parents), -1)
    compartment_of[nodes] = np.arange(len(nodes))
    before = compartment_of[above]
    children = child_counts(parents)
    previous = np.where(children[above] == 1, before, -1)

    first = np.flatnonzero(previous < 0)
    segment_of = (np.cumsum(previous < 0) - 1)[roots_of(previous)]
    ends = np.flatnonzero(children[nodes] != 1)
    last = np.empty_like(first)
    last[segment_of[ends]] = ends
    segment_parents = np.where(before[first] < 0, -1, segment_of[before[first]])
    segments = Groups(segment_of, len(first))
    return _Layout(nodes, above, previous, segments, first, last, segment_parents)


def _frusta(forest: Forest, layout: _Layout, lengths: Floats) -> Columns:
    """Each compartment is a cut cone. One that leaves the body is a cylinder of its own radius."""
    far = forest.radii[layout.nodes]
    near = np.where(forest.in_body[layout.above], far, forest.radii[layout.above])
    # A repeated point with another radius is a step in the record, not a ring of membrane.
    slant = np.sqrt(lengths**2 + (near - far) ** 2) * (lengths > 0)
    return {
        "length": lengths,
        "diameter": 2 * far,
        "surface": np.pi * (near + far) * slant,
        "volume": np.pi / 3 * lengths * (near * near + near * far + far * far),
    }


def _bifurcations(
    parents: Indices, segments: Columns, headings: Floats, chords: Floats, diameters: Floats
) -> Columns:
    """Measures of the two daughters, for the segments that end in exactly two."""
    daughters = np.flatnonzero((parents >= 0) & (segments["children"][parents] == 2))
    one, other = daughters[np.argsort(parents[daughters], kind="stable")].reshape(-1, 2).T
    tips, widths = segments["tips"], np.sort([diameters[one], diameters[other]], axis=0)
    measures = {
        "partition_asymmetry": abs(tips[one] - tips[other])
        / np.maximum(tips[one] + tips[other] - 2, 1),
        "local_angle": _degrees_between(headings[:, one], headings[:, other]),
        "remote_angle": _degrees_between(chords[:, one], chords[:, other]),
        "daughter_ratio": ratio(widths[1], widths[0]),
    }
    columns = {name: np.full(len(parents), np.nan) for name in measures}
    for name, values in measures.items():
        columns[name][parents[one]] = values
    return columns


def _degrees_between(one: Floats, other: Floats) -> Floats:
    angles = np.arctan2(_norm(np.cross(one, other, axis=0)), (one * other).sum(axis=0))
    return np.where(_norm(one) * _norm(other) > 0, np.degrees(angles), np.nan)


def _norm(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", vectors, vectors)))
