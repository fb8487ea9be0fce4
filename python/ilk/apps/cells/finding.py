"""The one call from traces or a table to cell types."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ilk.apps.cells.cell_types import CellTypes
from ilk.apps.cells.sources import Source, choose_measures, names_in, open_cells
from ilk.apps.cells.typology import learn_typology
from ilk.core.arguments import RandomSource, seed_of, thread_count, whole_number
from ilk.core.atomic import FilePath
from ilk.core.figures import check_picture
from ilk.core.progress import Progress
from ilk.tables import ReadOptions

_MOST_GRADES = 100


def find_types(
    source: Source,
    *,
    picture: FilePath | None = None,
    columns: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] | None = None,
    include: str | Iterable[str] | None = None,
    grades: int | Literal["auto"] = "auto",
    options: ReadOptions | None = None,
    random_state: RandomSource = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> CellTypes:
    """Find the types of cells from their shapes, without being told how many there are.

    Parameters
    ----------
    source : path, list of paths, DataFrame or array
        A folder or list of SWC files; or a table with a row for each cell, as a file or in memory.
    picture : path, optional
        Where to save the ordered heat map. Needs the `plot` extra.
    columns : names, optional
        Use exactly these measures. By default, every numeric column but identifiers and metadata.
    exclude, include : names, optional
        Take columns from, or add them to, the automatic choice.
    grades : int or "auto"
        How many grades to cut the largest type into; 1 leaves it whole. "auto" cuts it only if
        it is a large, irregular continuum that holds nearly all the cells.
    options : ilk.tables.ReadOptions, optional
        Settles what is ambiguous in a table file.
    random_state : int, RandomState, Generator or None
        The default is fixed, so that a run repeats exactly.
    n_jobs : int, optional
        The mixture's threads. The default is OpenMP's count.
    progress : bool or "auto"
        "auto" shows a bar in a terminal or notebook once traces have taken a second.

    Raises
    ------
    ValueError
        If a trace or the table is malformed. The message names the file and the line.
    """
    automatic = isinstance(grades, str) and grades == "auto"
    count = None if automatic else whole_number('grades, unless "auto",', grades, 1)
    if count is not None and count > _MOST_GRADES:
        raise ValueError(f"grades is {count}; the limit is {_MOST_GRADES}")
    random, threads = np.random.default_rng(seed_of(random_state)), thread_count(n_jobs)
    chosen = names_in(columns), names_in(exclude), names_in(include)
    if columns is not None and not chosen[0]:
        raise ValueError("columns is empty")
    if picture is not None:
        check_picture(picture)

    cells = open_cells(source, options, progress)
    names, values, left_out, metadata = choose_measures(cells, *chosen)
    typology, labels = learn_typology(values, count, random, threads)
    index = cells.index
    types = CellTypes(
        labels=labels,
        columns=names,
        left_out=left_out,
        values=values,
        index_names=[None if name is None else str(name) for name in index.names],
        index_levels=[_plain(index.get_level_values(level)) for level in range(index.nlevels)],
        others={name: _plain(metadata[name]) for name in left_out},
        notes=cells.notes,
        typology=typology,
    )
    if picture is not None:
        types.plot(picture)
    return types


def _plain(column: "pd.Index[Any] | pd.Series[Any]") -> NDArray[Any]:
    """A copy that a model file can hold: what is not a number or a NumPy time becomes text."""
    values = np.array(column)
    if values.dtype != object:
        return values
    values[pd.isna(values)] = None
    kept = (str, int, float, bool, type(None))
    return np.array([item if type(item) in kept else str(item) for item in values], object)
