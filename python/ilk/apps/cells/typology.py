"""The cell types as a sequence of splits, each of one group that earlier ones left."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ilk.apps.cells.absences import split_by_absence
from ilk.apps.cells.gaps import Group
from ilk.apps.cells.grades import is_irregular, split_into_grades
from ilk.apps.cells.rejoining import rejoin
from ilk.apps.cells.scales import bend, choose_knees
from ilk.apps.cells.splits import Split, split_at_gaps
from ilk.apps.cells.swc import Floats, Indices

_SEARCHED_CELLS = 20_000
_REJOINED_CELLS = 2000  # of each group
_LEAST_CELLS = 4
_LEAST_SHARE = 0.001
_CELLS_TO_SPLIT_AGAIN = 12
_CONTINUUM_SHARE = 0.9  # a continuum is graded unasked only if it is nearly all there is


@dataclass(frozen=True, eq=False)
class Typology:
    """The rule that gives a cell its type.

    Every cell starts in group 0. Each split in turn sends the cells of one group on to others,
    which its `parts` name. The groups in which cells end are the types.
    """

    knees: Floats
    splits: list[Split]
    split_groups: list[int]  # the group that each split divides
    group_types: Indices  # each group's type, from the largest; -1 if no cell ends in it
    grades: list[int]  # the types that are grades of one continuum

    def types_of(self, values: Floats) -> Indices:
        """The type of each row of measures, or -1 if it has none of them."""
        bent = bend(values, self.knees)
        groups = _first_groups(values)
        for group, split in zip(self.split_groups, self.splits, strict=True):
            _divide(bent, groups, group, split)
        return np.where(groups < 0, -1, self.group_types[groups])


def learn_typology(
    values: Floats, grades: int | None, random: np.random.Generator, n_jobs: int | None
) -> tuple[Typology, Indices]:
    """Split until no group has a gap; then grade the largest, if it is a continuum.

    Each group is standardised afresh, so that fine differences are not lost beside large ones.
    Also returns the type of each row.
    """
    knees = choose_knees(values)
    bent = bend(values, knees)
    whole = ~(values % 1 > 0).any(axis=0)
    # Copies of a row are no evidence of a type, unless the measures are so coarse that cells tie.
    original = whole.all() | ~pd.DataFrame(values).duplicated().to_numpy()
    groups = _first_groups(values)
    splits: dict[int, Split] = {}
    parents = {0: 0}
    families = {0: 0}  # groups of one family lack the same parts, and only they can be rejoined

    def sample_of(group: int) -> tuple[Indices, int]:
        """Some of the group's rows, and how many of them would make a type."""
        rows = np.flatnonzero((groups == group) & original)
        share = min(1.0, _SEARCHED_CELLS / max(len(rows), 1))
        least = max(_LEAST_CELLS, int(_LEAST_SHARE * len(values) * share))
        return (rows if share == 1 else random.choice(rows, _SEARCHED_CELLS, False)), least

    def apply(group: int, split: Split) -> None:
        splits[group] = replace(split, parts=split.parts + len(parents))
        for part in np.unique(splits[group].parts).tolist():
            parents[part] = group
            families[part] = part if split.standardizer is None else families[group]
        _divide(bent, groups, group, splits[group])

    group = 0
    while group in parents:
        rows, least = sample_of(group)
        if len(rows) >= max(2 * least, _CELLS_TO_SPLIT_AGAIN if group else 0):
            counts = values[np.ix_(rows, np.flatnonzero(whole))]
            split = split_by_absence(bent[rows], counts, least)
            judged = Group(counts, least, is_part=group > 0)
            if split := split or split_at_gaps(bent[rows], judged, random, n_jobs):
                apply(group, split)
        group += 1

    ends = np.unique(groups[groups >= 0]).tolist()
    samples = {g: random.permutation(np.flatnonzero(groups == g))[:_REJOINED_CELLS] for g in ends}
    for family in {families[end] for end in ends}:
        members = {end: samples[end] for end in ends if families[end] == family}
        for piece, home in rejoin(bent, members, parents).items():
            parts = splits[parents[piece]].parts
            groups[groups == piece] = parts[parts == piece] = home

    sizes = np.bincount(groups[groups >= 0])
    largest, first_grade = int(sizes.argmax()), len(parents)
    if grades is None:
        dominant = sizes[largest] >= _CONTINUUM_SHARE * sizes.sum()
        graded = dominant and is_irregular(bent[sample_of(largest)[0]], random)
    else:
        graded = grades > 1
    if graded:
        apply(largest, split_into_grades(bent[sample_of(largest)[0]], grades, random))

    sizes = np.bincount(groups[groups >= 0], minlength=len(parents))
    group_types = np.where(sizes > 0, np.argsort(np.argsort(-sizes, kind="stable")), -1)
    grade_types = sorted(group_types[first_grade:].tolist())
    typology = Typology(knees, list(splits.values()), list(splits), group_types, grade_types)
    return typology, np.where(groups < 0, -1, group_types[groups])


def _first_groups(values: Floats) -> Indices:
    return np.where(np.isnan(values).all(axis=1), -1, 0)


def _divide(bent: Floats, groups: Indices, group: int, split: Split) -> None:
    """Move a group's cells to its parts, in place."""
    if (rows := np.flatnonzero(groups == group)).size:
        groups[rows] = split.part_of(bent[rows])
