"""Columns of numbers that say where a cell came from, and not what shape it has."""

import re

import numpy as np
import pandas as pd

from ilk.apps.cells.swc import Floats

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_DESIGN = re.compile(
    "age|animal|batch|brain|case|cell|class|cluster|cohort|concentration|condition|days?|donor|"
    "dose|experiment|field|file|fov|frame|gender|genotype|group|hours?|image|kind|label|layer|"
    "litter|months?|mouse|neuron|object|patient|plate|rat|region|rep(licate)?|roi|run|sample|"
    "session|sex|site|slice|slide|subject|time(point)?|trace|treated|treatment|trial|truth|type|"
    "weeks?|well|years?"
)
_DESIGN_QUALIFIER = re.compile("code|h|id|idx|index|known|mg|name|no|nr|num(ber)?|point|s|true")
_AXIS = re.compile("[xyz]")
_AXIS_QUALIFIER = re.compile(
    "area|cell|center|centre|centroid|com|coord(inate)?|location|[mu]?m|mass|microns?|of|pixels|"
    "pos(ition)?|px|shape|soma|stage"
)
_CELLS_IN_A_GROUP = 5


def why_metadata(name: str) -> str | None:
    """The reason to think, from its name, that a column of numbers is not a measure of shape."""
    # "x1" or "cell 12" may well be the name of a measure.
    words = [] if re.search(r"\d", name) else [word.lower() for word in _WORD.findall(name)]
    for reason, noun, qualifier in [
        ("describes the experiment", _DESIGN, _DESIGN_QUALIFIER),
        ("a position", _AXIS, _AXIS_QUALIFIER),
    ]:
        others = [word for word in words if not noun.fullmatch(word)]
        if len(others) < len(words) and all(map(qualifier.fullmatch, others)):
            return reason
    return None


def fixed_by_groups(values: Floats, names: list[str], metadata: pd.DataFrame) -> dict[str, str]:
    """The columns that have one value for each animal, say, such as its weight or its dose."""
    reasons: dict[str, str] = {}
    for group, column in metadata.items():
        codes, levels = pd.factorize(column)
        if not 2 <= len(levels) <= len(column) / _CELLS_IN_A_GROUP or (codes < 0).any():
            continue
        firsts = np.unique(codes, return_index=True)[1]
        fixed = np.flatnonzero((values[:200] == values[firsts[codes[:200]]]).all(axis=0))
        for position in fixed:
            if (values[:, position] == values[firsts[codes], position]).all():
                reasons.setdefault(names[position], f"one value for each {group}")
    # If that is all there is, the groups are kinds of cell that do not vary.
    return reasons if len(reasons) < len(names) else {}
