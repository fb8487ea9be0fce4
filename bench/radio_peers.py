"""What a user would script instead of detect_spoofing, to name masquerade and Sybil addresses."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.preprocessing import scale

from harness import Array
from ilk.mixture import InfiniteGaussianMixture

Alarms = tuple[set[int], set[int]]


def literal_rule(labels: Array, addresses: Array) -> Alarms:
    """Two clusters under one address, or two addresses in one cluster, each with 5 rows or more."""
    names, codes = np.unique(addresses, return_inverse=True)
    counts = np.zeros((len(names), labels.max() + 2), int)
    np.add.at(counts, (codes, labels), 1)
    present = counts[:, :-1] >= 5  # the last column is the label -1, for noise
    sybil = present[:, present.sum(axis=0) > 1].any(axis=1)
    return set(names[present.sum(axis=1) > 1].tolist()), set(names[sybil].tolist())


def ilk_clusters(features: Array, addresses: Array) -> Alarms:
    model = InfiniteGaussianMixture(random_state=0, progress=False)
    return literal_rule(model.fit(features).labels_, addresses)


def variational_clusters(features: Array, addresses: Array) -> Alarms:
    model = BayesianGaussianMixture(n_components=len(set(addresses)) * 3 // 2, random_state=0)
    return literal_rule(model.fit_predict(scale(features)), addresses)


def density_clusters(features: Array, addresses: Array) -> Alarms:
    return literal_rule(HDBSCAN(15, copy=True).fit_predict(scale(features)), addresses)


def bic_by_address(features: Array, addresses: Array) -> Alarms:
    """One Gaussian or two an address, by BIC; then means within a deviation are one device."""
    masquerade, sybil, fits = set(), set(), {}
    standard = scale(features)
    for address in np.unique(addresses).tolist():
        rows = standard[addresses == address]
        one, two = (GaussianMixture(k, random_state=0).fit(rows) for k in (1, 2))
        fits[address] = one.means_[0], one.precisions_[0]
        if two.bic(rows) < one.bic(rows):
            masquerade.add(address)
    for a, b in combinations(fits.keys() - masquerade, 2):
        gap = fits[a][0] - fits[b][0]
        if gap @ fits[a][1] @ gap < 1:
            sybil |= {a, b}
    return masquerade, sybil


Peer = Callable[[Array, Array], Alarms]
