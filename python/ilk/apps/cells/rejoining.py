"""Groups that the splits left apart, though no gap lies between them."""

import numpy as np

from ilk.apps.cells.axes import Standardizer
from ilk.apps.cells.gaps import is_one_cloud
from ilk.apps.cells.swc import Floats, Indices

_NEIGHBOURS = 3
_UNEVENLY_MISSING = 0.3


def rejoin(bent: Floats, members: dict[int, Indices], parents: dict[int, int]) -> dict[int, int]:
    """For each group that is only a piece of a larger one, the group that it belongs to.

    A split that sees few axes can cut through a type, and the piece then stands out among its
    new neighbours. Cells that lack a telling measure are filled in halfway between two types,
    and stand out there. Parts of one split were otherwise judged against each other already.
    """
    if len({parents[group] for group in members}) == 1 and not np.isnan(bent).any():
        return {}
    rates = {group: np.isnan(bent[rows]).mean(axis=0) for group, rows in members.items()}
    standardizer = Standardizer.of(bent[np.concatenate(list(members.values()))])
    centres = {g: standardizer.scores(bent[rows]).mean(axis=0) for g, rows in members.items()}
    by_size = sorted(members, key=lambda group: -len(members[group]))
    homes: dict[int, int] = {}
    for place, piece in enumerate(by_size):
        larger = [
            group
            for group in by_size[:place]
            if parents[group] != parents[piece]
            or abs(rates[group] - rates[piece]).max() > _UNEVENLY_MISSING
        ]
        larger.sort(key=lambda group: np.abs(centres[group] - centres[piece]).sum())
        alike = {}
        for group in larger[:_NEIGHBOURS]:
            both = bent[np.concatenate([members[group], members[piece]])]
            side = np.arange(len(both)) >= len(members[group])
            one_cloud, separation = is_one_cloud(Standardizer.of(both).scores(both), side)
            if one_cloud:
                alike[separation] = homes.get(group, group)
        if alike:
            homes[piece] = alike[min(alike)]
    return homes
