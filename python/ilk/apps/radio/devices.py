"""From the clusters of every address to the devices that sent them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ilk.apps.radio.arrays import Floats, Indices, Mask, by_size, groups_of
from ilk.apps.radio.blobs import describe
from ilk.apps.radio.clusters import MIN_ROWS, Clustering, confirm
from ilk.apps.radio.drift import WANDER, drifting_pairs, wandering_pairs
from ilk.apps.radio.matching import Crowd, Sample
from ilk.apps.radio.places import is_restless, rivals_among_places
from ilk.apps.radio.preparation import Rows
from ilk.apps.radio.screening import find_components
from ilk.apps.radio.shapes import same_shape
from ilk.apps.radio.standards import Standard
from ilk.apps.radio.turns import rivals_in_time, well_mixed

_FLUKES = 0.03  # the chance matches that are put up with in a network


@dataclass(frozen=True)
class Devices:
    labels: Indices  # of each row, numbered from the busiest device
    clusters: Indices  # of each row, numbered across all addresses
    scores: dict[int, float]  # of each address: see Clustering.score
    lookalikes: set[int]  # addresses that agree with another, but may by chance
    typical: Floats
    notes: list[str]


def find_devices(rows: Rows) -> Devices:
    """Split each address into clusters, then join the clusters that one device explains."""
    spans = {a: span for a, span in enumerate(groups_of(rows.addresses)) if span.size}
    groups = {a: rows.points[span] for a, span in spans.items()}
    components = find_components(list(groups.values()))
    standard = Standard.of(list(groups.values()), components)
    typical = standard.typical
    clusterings = {
        a: confirm(groups[a], own, standard) for a, own in zip(groups, components, strict=True)
    }
    network = _Network(rows, spans, clusterings, typical)
    notes = []
    split = {a: clustering for a, clustering in clusterings.items() if len(clustering.blobs) > 1}
    if rows.times is not None:
        network.rivals = {a: rivals_in_time(groups[a], split[a]) for a in split}
    elif is_restless(list(clusterings.values())):
        network.rivals = rivals_among_places(split, typical)
        notes.append(
            "Most addresses have three or more clusters, so clusters are taken for places, and "
            "only two separate sets of places for two devices. Times would settle it."
        )
    else:
        network.rivals = {a: ~np.eye(len(split[a].blobs), dtype=bool) for a in split}

    network.join_across_addresses(wanders=not standard.gaussian)
    network.join_within_addresses()
    owners = np.array([network.devices[cluster] for cluster in range(len(network.samples))])
    scores = {address: clustering.score for address, clustering in clusterings.items()}
    labels = by_size(owners[network.clusters])
    return Devices(labels, network.clusters, scores, network.lookalikes, typical, notes)


class _Network:
    """The clusters of all addresses, and the sets of them that are known to be one device."""

    def __init__(
        self,
        rows: Rows,
        spans: dict[int, Indices],
        clusterings: dict[int, Clustering],
        typical: Floats,
    ) -> None:
        self.typical = typical
        self.clusters = np.empty(len(rows.points), np.intp)
        self.samples: list[Sample] = []
        self.members: dict[int, range] = {}  # the clusters of each address
        self.wholes: list[Sample] = []  # each address with all its rows
        self.rivals: dict[int, Mask] = {}  # which clusters of an address are not one device
        self.lookalikes: set[int] = set()

        def times(part: Indices) -> Floats | None:
            return None if rows.times is None else rows.times[part]

        for address, clustering in clusterings.items():
            span, first = spans[address], len(self.samples)
            self.clusters[span] = first + clustering.labels
            for part, blob in zip(groups_of(clustering.labels), clustering.blobs, strict=True):
                self.samples.append(
                    Sample(address, rows.points[span[part]], times(span[part]), blob)
                )
            self.members[address] = range(first, len(self.samples))
            if len(clustering.blobs) == 1:
                self.wholes.append(self.samples[-1])
            else:
                points = rows.points[span]
                self.wholes.append(Sample(address, points, times(span), describe(points, typical)))
        self.devices = DisjointSet(range(len(self.samples)))

    def join_across_addresses(self, *, wanders: bool) -> None:
        """Join the clusters, and the whole addresses, that are samples of one distribution."""
        judged = [c for c, sample in enumerate(self.samples) if len(sample.points) >= MIN_ROWS]
        samples = [self.samples[cluster] for cluster in judged]
        if len(samples) < 2:
            return
        crowd = Crowd(samples)
        # A device that moves has many chances to land beside another, so its places count apart.
        is_place = [self._is_place(cluster) for cluster in judged]
        steady = [sample for sample, place in zip(samples, is_place, strict=True) if not place]
        settled = Crowd(steady) if 2 <= len(steady) < len(samples) else crowd
        for i, j in crowd.close_pairs:
            a, b = samples[i], samples[j]
            if self.devices.connected(judged[i], judged[j]):
                continue
            if not (is_place[i] or is_place[j]):
                self._join_if_same(a, b, settled, [judged[i], judged[j]])
            elif crowd.landings(a.blob, b.blob, sum(is_place)) < _FLUKES:
                self._join_if_same(a, b, crowd, [judged[i], judged[j]])
        for i, j, first, second in drifting_pairs(samples, self.typical):
            if crowd.beyond_coincidence(first, second):
                self.devices.merge(judged[i], judged[j])
        for i, j in wandering_pairs(samples) if wanders else ():
            if crowd.flukes(samples[i].blob, WANDER, len(samples) // 2) < _FLUKES:
                self.devices.merge(judged[i], judged[j])

        # Two addresses with the same clusters in the same shares are one device with several.
        wholes = [whole for whole in self.wholes if len(whole.points) >= MIN_ROWS]
        if len(self.samples) > len(self.wholes) and len(wholes) > 1:
            for i, j in Crowd(wholes).close_pairs:
                clusters = [*self.members[wholes[i].address], *self.members[wholes[j].address]]
                if len(clusters) > 2:
                    self._join_if_same(wholes[i], wholes[j], crowd, clusters)

    def _is_place(self, cluster: int) -> bool:
        """Whether the cluster is one of several that its device has under one address."""
        address = self.samples[cluster].address
        own = cluster - self.members[address].start
        return address in self.rivals and int((~self.rivals[address][own]).sum()) > 1

    def _join_if_same(self, a: Sample, b: Sample, crowd: Crowd, clusters: list[int]) -> None:
        if not same_shape(a.points, b.points, self.typical):
            return
        if not crowd.beyond_coincidence(a.blob, b.blob):
            self.lookalikes |= {a.address, b.address}
            return
        for cluster in clusters[1:]:
            self.devices.merge(clusters[0], cluster)

    def join_within_addresses(self) -> None:
        """Join an address's clusters, the nearest first, unless that makes rivals one device."""
        for address in self.rivals:
            pairs = list(combinations(self.members[address], 2))
            for a, b in sorted(pairs, key=self._distance):
                if not self.devices.connected(a, b) and not self._sets_are_rivals(a, b):
                    self.devices.merge(a, b)

    def _distance(self, pair: tuple[int, int]) -> float:
        gap = self.samples[pair[0]].blob.centre - self.samples[pair[1]].blob.centre
        return float(gap @ np.linalg.solve(self.typical, gap))

    def _sets_are_rivals(self, a: int, b: int) -> bool:
        ours, theirs = self.devices.subset(a), self.devices.subset(b)
        return any(self._are_rivals(x, y) for x in ours for y in theirs)

    def _are_rivals(self, x: int, y: int) -> bool:
        a, b = self.samples[x], self.samples[y]
        if a.address == b.address:
            first = self.members[a.address].start
            return bool(self.rivals[a.address][x - first, y - first])
        if a.times is None or b.times is None:
            return False
        # A device that is on the air under another address is not also somewhere else.
        start, stop = max(a.times[0], b.times[0]), min(a.times[-1], b.times[-1])
        ours, theirs = (t[(t >= start) & (t <= stop)] for t in (a.times, b.times))
        if min(len(ours), len(theirs)) < 2 * MIN_ROWS:
            return False
        apart = a.blob.squared_distances(b.blob.centre[None])[0] > 16
        return bool(apart and well_mixed(np.argsort(np.r_[ours, theirs]) < len(ours)))
