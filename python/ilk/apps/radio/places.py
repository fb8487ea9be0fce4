"""Networks without times in which every device has many clusters, one for each place it was in."""

import numpy as np
from scipy.cluster.hierarchy import linkage

from ilk.apps.radio.arrays import Floats, Indices, Mask
from ilk.apps.radio.blobs import Blob, typical_covariance
from ilk.apps.radio.clusters import Clustering

_GAP = 2.0  # times the usual distance from a place to the nearest other
_SHARE = 0.2  # of an address's rows


def is_restless(clusterings: list[Clustering]) -> bool:
    """Whether so many addresses have so many clusters that movement, not attack, made them."""
    many = sum(len(clustering.blobs) >= 3 for clustering in clusterings)
    return many >= 2 and many > len(clusterings) / 2


def rivals_among_places(clusterings: dict[int, Clustering], typical: Floats) -> dict[int, Mask]:
    """For each pair of an address's clusters, whether they lie in two separate sets of places."""
    centres = {
        address: np.array([blob.centre for blob in clustering.blobs])
        for address, clustering in clusterings.items()
    }
    wander = Blob(0, np.zeros(len(typical)), typical_covariance(list(centres.values())) + typical)
    trees = {address: linkage(wander.whiten(own), "single") for address, own in centres.items()}
    usual = float(np.median(np.concatenate([tree[:, 2] for tree in trees.values()])))
    return {
        address: _across_the_gap(tree, np.bincount(clusterings[address].labels), _GAP * usual)
        for address, tree in trees.items()
    }


def _across_the_gap(tree: Floats, sizes: Indices, gap: float) -> Mask:
    """The pairs parted by a long link that has several places, and many rows, on each side."""
    rivals = np.zeros((len(sizes), len(sizes)), bool)
    members = [[place] for place in range(len(sizes))]
    for left, right, length, _ in tree:
        sides = members[int(left)], members[int(right)]
        members.append(sides[0] + sides[1])
        if length > gap and all(
            len(s) > 1 and sizes[s].sum() > _SHARE * sizes.sum() for s in sides
        ):
            rivals[np.ix_(*sides)] = True
    return rivals | rivals.T
