"""From SWC files to tables of measures."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ilk.apps.cells.arbors import Arbors, Columns, measure_arbors
from ilk.apps.cells.forest import plant
from ilk.apps.cells.swc import Trace, find_traces, read_trace
from ilk.apps.cells.whole_cell import measure_whole_cells
from ilk.core.atomic import FilePath
from ilk.core.progress import Progress, progress_bar
from ilk.core.wording import counted

# Enough to hide NumPy's cost for each call, and few enough to stay in the processor's cache.
_NODES_IN_A_BATCH = 30_000


@dataclass(frozen=True, repr=False, eq=False)
class Morphology:
    """The measures of some traced cells, as one DataFrame for each level.

    Attributes
    ----------
    compartments
        The straight pieces from each node to its parent.
    segments
        The unbranched runs from the soma or a fork to the next fork or a tip.
    branches
        The whole trees that each grow from one stem.
    cells
        One row for each file, indexed by the cell's name.
    """

    compartments: pd.DataFrame
    segments: pd.DataFrame
    branches: pd.DataFrame
    cells: pd.DataFrame

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(level):,}" for name, level in vars(self).items())
        return f"Morphology({sizes})"


def measure(traces: FilePath | Iterable[FilePath], *, progress: Progress = "auto") -> Morphology:
    """Measure traced cells at compartment, segment, branch and cell level.

    Parameters
    ----------
    traces : path or list of paths
        SWC files, or folders to search for them at any depth. Each file is one cell.
    progress : bool or "auto"
        "auto" shows a bar in a terminal or notebook once the call has taken a second.

    Raises
    ------
    ValueError
        If a trace is malformed. The message names the file and the line.
    """
    paths = find_traces(traces)
    levels: list[list[Columns]] = [[], [], []]
    cells, done = [], 0
    for arbors, whole in _measured_batches(paths, progress):
        parts = (arbors.compartments, arbors.segments, arbors.branches)
        for level, part in zip(levels, parts, strict=True):
            level.append(part | {"cell": part["cell"] + done})
        cells.append(whole)
        done += len(whole["nodes"])
    names = pd.Index(list(paths), name="cell")
    frames = []
    for columns in map(_joined, levels):
        owners = pd.Categorical.from_codes(columns["cell"], names)
        frames.append(pd.DataFrame({**columns, "cell": owners}, copy=False))
    compartments, segments, branches = frames
    return Morphology(compartments, segments, branches, pd.DataFrame(_joined(cells), index=names))


def measure_cells(traces: FilePath | Iterable[FilePath], progress: Progress) -> pd.DataFrame:
    """The cell level alone, in memory that does not grow with the number of nodes."""
    paths = find_traces(traces)
    cells = [whole for _, whole in _measured_batches(paths, progress)]
    return pd.DataFrame(_joined(cells), index=pd.Index(list(paths), name="cell"))


def _measured_batches(
    paths: Mapping[str, Path], progress: Progress
) -> Iterator[tuple[Arbors, Columns]]:
    batch: list[Trace] = []
    nodes = 0
    with progress_bar(progress, f"measuring {counted(len(paths), 'cell')}") as show:
        for done, path in enumerate(paths.values(), start=1):
            batch.append(read_trace(path))
            nodes += len(batch[-1].rows)
            if nodes >= _NODES_IN_A_BATCH or done == len(paths):
                forest = plant(batch)
                arbors = measure_arbors(forest)
                yield arbors, measure_whole_cells(forest, arbors)
                batch, nodes = [], 0
                if show is not None:
                    show(done / len(paths))


def _joined(parts: list[Columns]) -> Columns:
    """The parts are emptied as they are copied, so that only one column is ever held twice."""
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
