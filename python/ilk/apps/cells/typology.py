"""The cell types as a sequence of splits, each of one group that earlier ones left."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ilk.apps.cells.absences import split_by_absence
from ilk.apps.cells.grades import is_irregular, split_into_grades
from ilk.apps.cells.scales import bend, choose_knees
from ilk.apps.cells.splits import Split, split_at_gaps
from ilk.apps.cells.swc import Floats, Indices

_SEARCHED_CELLS = 20_000
_LEAST_CELLS = 4
_LEAST_SHARE = 0.001
_CELLS_TO_SPLIT_AGAIN = 12
# A continuum is graded unasked if it is nearly all there is, and has cells enough to cut it at
# the same places in another sample.
_CONTINUUM_SHARE = 0.9
_CONTINUUM_CELLS = 2500


@dataclass(frozen=True, eq=False)
class Typology:
    """The rule that gives a cell its type.

    Every cell starts in group 0. Each split divides one group, and its parts get the next
    unused numbers. The groups that are never split are the types.
    """

    knees: Floats
    splits: list[Split]
    split_groups: list[int]  # the group that each split divides
    group_types: Indices  # each group's type, from the largest; -1 if it was split
    grades: list[int]  # the types that are grades of one continuum

    def types_of(self, values: Floats) -> Indices:
        """The type of each row of measures, or -1 if it has none of them."""
        bent = bend(values, self.knees)
        groups, unused = _first_groups(values), 1
        for group, split in zip(self.split_groups, self.splits, strict=True):
            unused = _divide(bent, groups, group, split, unused)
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
    original = np.ones(len(values), bool) if whole.all() else ~pd.DataFrame(values).duplicated()
    groups, unused = _first_groups(values), 1
    splits: dict[int, Split] = {}

    def sample_of(group: int) -> tuple[Indices, int]:
        """Some of the group's rows, and how many of them would make a type."""
        rows = np.flatnonzero((groups == group) & original)
        share = min(1.0, _SEARCHED_CELLS / max(len(rows), 1))
        least = max(_LEAST_CELLS, int(_LEAST_SHARE * len(values) * share))
        return (rows if share == 1 else random.choice(rows, _SEARCHED_CELLS, False)), least

    group = 0
    while group < unused:
        rows, least = sample_of(group)
        if len(rows) >= max(2 * least, _CELLS_TO_SPLIT_AGAIN if group else 0):
            counts = values[np.ix_(rows, np.flatnonzero(whole))]
            split = split_by_absence(bent[rows], counts, least)
            if split := split or split_at_gaps(bent[rows], counts, least, random, n_jobs):
                splits[group] = split
                unused = _divide(bent, groups, group, split, unused)
        group += 1

    sizes = np.bincount(groups[groups >= 0])
    largest, first_grade = int(sizes.argmax()), unused
    if grades is None:
        rows = sample_of(largest)[0]
        dominant = sizes[largest] >= _CONTINUUM_SHARE * sizes.sum()
        graded = dominant and len(rows) >= _CONTINUUM_CELLS and is_irregular(bent[rows], random)
    else:
        graded = grades > 1
    if graded:
        splits[largest] = split_into_grades(bent[groups == largest], grades, random)
        unused = _divide(bent, groups, largest, splits[largest], unused)

    sizes = np.bincount(groups[groups >= 0], minlength=unused)
    group_types = np.where(sizes > 0, np.argsort(np.argsort(-sizes, kind="stable")), -1)
    grade_types = sorted(group_types[first_grade:].tolist())
    typology = Typology(knees, list(splits.values()), list(splits), group_types, grade_types)
    return typology, np.where(groups < 0, -1, group_types[groups])


def _first_groups(values: Floats) -> Indices:
    return np.where(np.isnan(values).all(axis=1), -1, 0)


def _divide(bent: Floats, groups: Indices, group: int, split: Split, unused: int) -> int:
    """Move a group's cells to its parts, in place. Returns the next unused number."""
    if (rows := np.flatnonzero(groups == group)).size:
        groups[rows] = unused + split.part_of(bent[rows])
    return unused + int(split.parts.max()) + 1
