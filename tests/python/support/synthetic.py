"""Seeded tables with known clusters."""

import numpy as np

from ilk.mixture import InfiniteGaussianMixture


def blobs(n=600, d=2, k=3, seed=0, gap=10.0):
    """Rotated Gaussians of unequal size, with centres at least `gap` apart."""
    random = np.random.default_rng(seed)
    centres = [np.zeros(d)]
    while len(centres) < k:
        candidate = random.uniform(-1, 1, d) * gap * k ** (1 / d)
        if min(np.linalg.norm(candidate - centre) for centre in centres) > gap:
            centres.append(candidate)
    shares = np.linspace(2, 1, k)
    y = random.choice(k, n, p=shares / shares.sum())
    X = np.array(centres)[y]
    for label in range(k):
        rotation = np.linalg.qr(random.normal(size=(d, d)))[0]
        noise = random.normal(size=((y == label).sum(), d)) * random.uniform(0.4, 1.1, d)
        X[y == label] += noise @ rotation
    return X, y


def with_gaps(X, share, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def fitted(X, sample_weight=None, **options):
    model = InfiniteGaussianMixture(**{"random_state": 0} | options)
    return model.fit(X, sample_weight=sample_weight)
