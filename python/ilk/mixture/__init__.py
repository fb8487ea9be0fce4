"""Bayesian nonparametrics: clusters, features and distributions whose size nobody has to state."""

from ilk.mixture.dirichlet_process import DirichletProcess
from ilk.mixture.draws import Draws
from ilk.mixture.indian_buffet import IndianBuffet
from ilk.mixture.infinite_gaussian import InfiniteGaussianMixture
from ilk.mixture.mean_shift import MeanShift
from ilk.mixture.processes import chinese_restaurant, stick_breaking
from ilk.mixture.sampler import NormalInverseWishart, gibbs

__all__ = [
    "DirichletProcess",
    "Draws",
    "IndianBuffet",
    "InfiniteGaussianMixture",
    "MeanShift",
    "NormalInverseWishart",
    "chinese_restaurant",
    "gibbs",
    "stick_breaking",
]
