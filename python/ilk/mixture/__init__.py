"""Dirichlet process mixtures: clustering without being told how many clusters there are."""

from ilk.mixture.draws import Draws
from ilk.mixture.infinite_gaussian import InfiniteGaussianMixture
from ilk.mixture.sampler import NormalInverseWishart, gibbs

__all__ = ["Draws", "InfiniteGaussianMixture", "NormalInverseWishart", "gibbs"]
