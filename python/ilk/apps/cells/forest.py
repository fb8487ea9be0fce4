"""Many traces as one set of arrays, checked for cycles and rooted at their somata."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ilk.apps.cells.swc import Floats, Indices, Trace
from ilk.apps.cells.trees import Groups, child_counts, roots_of

_SOMA = 1


@dataclass(frozen=True)
class Forest:
    """One entry for each node, and a soma for each cell."""

    cells: Groups
    ids: Indices
    types: Indices
    points: Floats  # (3, nodes), from the centre of the cell's body
    radii: Floats
    parents: Indices  # -1 at the roots and throughout a soma
    in_body: NDArray[np.bool_]  # the soma, or the root that stands in for it
    soma_radii: Floats


def plant(traces: Sequence[Trace]) -> Forest:
    """Join traces. A cycle is a ValueError that names the file and the line."""
    sizes = [len(trace.rows) for trace in traces]
    cells = Groups(np.repeat(np.arange(len(traces)), sizes), len(traces))
    starts = np.cumsum([0, *sizes])
    columns = np.concatenate([trace.rows.T for trace in traces], axis=1)
    ids, types = columns[0].astype(np.intp), columns[1].astype(np.intp)
    points, radii = np.ascontiguousarray(columns[2:5]), np.ascontiguousarray(columns[5])
    parents = np.concatenate([trace.parents for trace in traces])
    parents = np.where(parents < 0, -1, parents + starts[cells.owners])

    roots = roots_of(parents)
    if (in_cycles := roots[parents[roots] >= 0]).size:
        node = int(in_cycles.min())
        cell = cells.owners[node]
        what = f"node {ids[node]} is its own ancestor: the parents form a cycle"
        raise traces[cell].fault(int(node - starts[cell]), what)

    soma = _root_at_somata(parents, roots, types == _SOMA, cells)
    in_body = soma | _stand_in_roots(roots, ids, cells, cells.sizes(soma) == 0)
    bodies = Groups(cells.owners[in_body], cells.count)
    for axis in points:
        axis -= bodies.mean(axis[in_body])[cells.owners]
    # One point, or three in a row, give the radius itself; an outline gives it by its size.
    outline = bodies.mean(np.linalg.norm(points[:, in_body], axis=0))
    soma_radii = np.maximum(outline, bodies.mean(radii[in_body]))
    soma_radii[(cells.sizes(soma) == 0) | (soma_radii == 0)] = np.nan
    parents[soma] = -1
    return Forest(cells, ids, types, points, radii, parents, in_body, soma_radii)


def _root_at_somata(
    parents: Indices, roots: Indices, marked: NDArray[np.bool_], cells: Groups
) -> NDArray[np.bool_]:
    """Turn each tree that has a soma to grow from it, in place. Returns the somata's nodes."""
    # A branching trace that is type 1 throughout was written by a program that sets no types.
    if (all_marked := cells.sizes(~marked) == 0).any():
        forking = cells.sizes((child_counts(parents) > 1) & (parents >= 0)) > 0
        marked = marked & ~(all_marked & forking)[cells.owners]

    misrooted = np.flatnonzero(marked & ~marked[roots])
    for node in misrooted[np.unique(roots[misrooted], return_index=True)[1]]:
        below = -1
        while node >= 0:
            parents[node], below, node = below, node, parents[node]

    # Type 1 further out along a process, past nodes of other types, is a swelling of it.
    nodes = np.flatnonzero(marked)
    above = parents[nodes]
    links = np.where((above >= 0) & marked[above], np.searchsorted(nodes, above), -1)
    soma = np.zeros(len(parents), bool)
    soma[nodes] = above[roots_of(links)] < 0
    return soma


def _stand_in_roots(
    roots: Indices, ids: Indices, cells: Groups, lacks_soma: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """The root of the largest tree of each cell that has no soma."""
    chosen = np.zeros(len(roots), bool)
    if lacks_soma.any():
        tops, sizes = np.unique(roots[lacks_soma[cells.owners]], return_counts=True)
        tops = tops[np.lexsort((ids[tops], -sizes))]
        chosen[tops[np.unique(cells.owners[tops], return_index=True)[1]]] = True
    return chosen
