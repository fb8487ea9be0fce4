"""The types that were found, and the questions that they answer."""

from __future__ import annotations

import textwrap
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ilk.apps.cells.axes import Standardizer
from ilk.apps.cells.ordering import correlations_of, order_cells, order_measures
from ilk.apps.cells.scales import bend
from ilk.apps.cells.sources import Source, measures_named, open_cells
from ilk.apps.cells.swc import Floats, Indices
from ilk.apps.cells.typology import Typology
from ilk.core.arguments import one_of
from ilk.core.atomic import FilePath
from ilk.core.progress import Progress
from ilk.core.wording import counted, listed, one_line, quote
from ilk.mixture.summary import describe_clusters
from ilk.tables import ColumnChoice, ReadOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Of a type's spread in a measure, in standard scores of all the cells.
_LEAST_SPREAD = 0.1


@dataclass(frozen=True, repr=False, eq=False)
class CellTypes:
    """What `find_types` returns. It holds only arrays, so that `ilk.save` can keep it.

    Attributes
    ----------
    labels
        Each cell's type, numbered from the largest; -1 for a cell with no measures at all.
    columns
        The names of the measures used.
    left_out
        The reason for leaving out each of the other columns.
    """

    labels: Indices
    columns: list[str]
    left_out: dict[str, str]
    values: Floats
    index_names: list[Any]
    index_levels: list[NDArray[Any]]
    others: dict[str, NDArray[Any]]
    notes: list[str]
    typology: Typology

    @property
    def n_types(self) -> int:
        """How many types there are."""
        return int(self.labels.max()) + 1

    @property
    def grades(self) -> list[int]:
        """The types that no gap separates: they are regions of one continuum."""
        return list(self.typology.grades)

    @property
    def assignments(self) -> pd.Series[int]:
        """Each cell's type, by the trace's name or the table's index."""
        return pd.Series(self.labels, self._index(), name="type", copy=True)

    @property
    def measures(self) -> pd.DataFrame:
        """The measures used, in the user's units."""
        return pd.DataFrame(self.values, self._index(), self.columns, copy=True)

    @property
    def metadata(self) -> pd.DataFrame:
        """The columns left out. Traces in several folders also have a `folder`."""
        return pd.DataFrame(self.others, self._index())

    def describe(self) -> pd.DataFrame:
        """One row for each type: its `size`, `share` and `traits`, and each measure's median."""
        typed = self.labels >= 0
        overview = describe_clusters(
            self.values[typed], self.columns, self.labels[typed], self.n_types
        )
        medians = self.measures.groupby(self.labels).median().add_prefix("median ")
        return overview[["size", "share", "traits"]].join(medians).rename_axis("type")

    def shares(
        self, by: str | list[str] | Mapping[Any, Any] | ArrayLike, *, counts: bool = False
    ) -> pd.DataFrame:
        """One row for each group, with the share of its cells in each type.

        Parameters
        ----------
        by : name, list of names, Series, dict or array
            Columns of `metadata`; or each cell's group, by the cell's name or in the cells' order.
            Cells whose group is missing get a row of their own.
        counts : bool
            Give numbers of cells, and not shares.
        """
        typed = self.labels >= 0
        members = pd.DataFrame(self.labels[typed, None] == np.arange(self.n_types))
        groups = [group[typed].reset_index(drop=True) for group in self._groups(by)]
        table = members.groupby(groups, dropna=False, observed=True).sum()
        table = table.rename_axis(columns="type")
        return table if counts else table.div(table.sum(axis="columns"), axis="index")

    def correlations(self, method: str = "spearman") -> dict[int, pd.DataFrame]:
        """For each type, the correlations between the measures over its cells.

        The method is "spearman" or "pearson". Each pair uses the cells that have both measures,
        and is NaN if there are under three, or if one of the measures does not vary.
        """
        method = one_of("method", method, ("spearman", "pearson"))
        return {
            label: pd.DataFrame(
                correlations_of(self.values[self.labels == label], method),
                self.columns,
                self.columns,
            )
            for label in range(self.n_types)
        }

    def heat_map(self) -> pd.DataFrame:
        """The standard scores that `plot` draws, with like cells and like measures together.

        The index has the type, and then the cell. Missing values are NaN.
        """
        bent = bend(self.values, self.typology.knees)
        scores = Standardizer.of(bent).scores(bent)
        rows, columns = order_cells(scores, self.labels), order_measures(scores)
        scores[np.isnan(bent)] = np.nan
        levels = [level[rows] for level in (self.labels, *self.index_levels)]
        index = pd.MultiIndex.from_arrays(levels, names=["type", *self.index_names])
        return pd.DataFrame(
            scores[np.ix_(rows, columns)], index, [self.columns[c] for c in columns]
        )

    def assign(
        self, source: Source, *, options: ReadOptions | None = None, progress: Progress = "auto"
    ) -> pd.DataFrame:
        """Give new cells these types. The source is as for `find_types`.

        Returns each cell's `type`, and its `distance` from that type's centre: the root mean
        square over the measures, in the type's own deviations. About 1 is usual, and past 3 the
        cell is unlike the type, which is only the nearest.
        """
        cells = open_cells(source, options, progress)
        values = measures_named(cells, self.columns)
        labels = self.typology.types_of(values)
        return pd.DataFrame(
            {"type": labels, "distance": self._distances(values, labels)}, cells.index
        )

    def plot(self, path: FilePath | None = None) -> Figure:
        """Draw the ordered heat map, and save it if there is a path. Needs the `plot` extra."""
        from ilk.apps.cells.pictures import draw_heat_map

        return draw_heat_map(self, path)

    def plot_correlations(self, path: FilePath | None = None, method: str = "spearman") -> Figure:
        """Draw each type's correlation matrix, and save the picture if there is a path."""
        from ilk.apps.cells.pictures import draw_correlations

        return draw_correlations(self, path, method)

    def summary(self) -> str:
        """The columns used and left out, and what sets each type apart."""
        cells = counted(len(self.labels), "cell")
        lines = [f"{cells}, {counted(len(self.columns), 'measure')}: {listed(self.columns, 50)}."]
        lines += [f"Left out {why}." for why in ColumnChoice(self.columns, self.left_out).reasons()]
        lines += self.notes
        if missing := int(np.isnan(self.values).sum()):
            lines.append(f"Missing: {counted(missing, 'value')}; such cells go by their others.")
        if untyped := int((self.labels < 0).sum()):
            lines.append(f"With no measures, and so type -1: {counted(untyped, 'cell')}.")
        lines += ["", f"{counted(self.n_types, 'type')}. Each range holds 80% of the type."]
        if self.grades:
            lines.append(
                f"No gap separates types {listed(self.grades, 20)}: they are grades of one "
                "continuum, and a cell near a border could be on either side."
            )
        elif self.n_types == 1:
            lines.append("No gap was found. To divide the cells anyway, pass grades=3, say.")
        lines = [_wrap(line, "", "  ") for line in lines]
        lines.append("type    cells   share  what sets it apart")
        for label, size, share, traits in self.describe().iloc[:, :3].itertuples():
            start = f"{label:>4}  {size:>7,}  {share:>6.1%}  "
            lines.append(_wrap(traits, start, " " * len(start)))
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return f"CellTypes({counted(len(self.labels), 'cell')}, {counted(self.n_types, 'type')})"

    def _index(self) -> pd.Index:
        if len(self.index_levels) == 1:
            index: pd.Index = pd.Index(self.index_levels[0], name=self.index_names[0])
            return index
        return pd.MultiIndex.from_arrays(self.index_levels, names=self.index_names)

    def _groups(self, by: Any) -> list[pd.Series[Any]]:
        index = self._index()
        if isinstance(by, Mapping):
            by = pd.Series(by)
        if isinstance(by, pd.Series):
            if not by.index.equals(index):
                if not (by.index.is_unique and index.isin(by.index).any()):
                    raise ValueError(
                        f"by must name each cell once, as in {listed(index[:3].tolist())}"
                    )
                by = by.reindex(index)
            return [by]
        items = list(by) if np.iterable(by) and not isinstance(by, str) else [by]
        levels = zip(self.index_names, self.index_levels, strict=True)
        known = {name: pd.Series(level, name=name) for name, level in levels if name}
        known |= {**dict(self.measures.items()), **dict(self.metadata.items())}
        unknown = [item for item in items if not isinstance(item, Hashable) or item not in known]
        if items and not unknown:
            return [known[name] for name in items]
        if len(items) == len(index) and not isinstance(by, str):
            return [pd.Series(items, name="group")]
        raise ValueError(
            f"by must be columns of the metadata ({listed(list(self.others), 20) or 'none'}) or a "
            f"group for each of the {len(index):,} cells, but has "
            + (quote(str(unknown[0])) if len(items) == 1 else counted(len(items), "item"))
        )

    def _distances(self, values: Floats, labels: Indices) -> Floats:
        known, new = (pd.DataFrame(bend(v, self.typology.knees)) for v in (self.values, values))
        types = known.groupby(self.labels)
        centres, spreads = (t.reindex(labels).to_numpy() for t in (types.mean(), types.std()))
        spreads = np.fmax(spreads, _LEAST_SPREAD * known.std().to_numpy())
        scores = (new - centres) / np.where(spreads > 0, spreads, np.nan)
        return np.asarray(pd.DataFrame(scores**2).mean(axis="columns") ** 0.5)

    def _check_state(self) -> None:
        """Refuse a stored result whose parts do not agree."""
        lengths = {len(column) for column in [*self.index_levels, *self.others.values()]}
        if (
            lengths != {len(self.labels)}
            or self.values.shape != (len(self.labels), len(self.columns))
            or self.typology.knees.shape != (len(self.columns),)
            or self.n_types != self.typology.group_types.max() + 1
            or self.n_types > len(self.labels)
        ):
            raise ValueError("the cell types' parts do not agree")


def _wrap(text: str, first: str, rest: str) -> str:
    return textwrap.fill(one_line(text), 100, initial_indent=first, subsequent_indent=rest)
