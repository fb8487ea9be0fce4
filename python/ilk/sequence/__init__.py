"""Sequences: hidden Markov models."""

from ilk.sequence.categorical_hmm import CategoricalHMM
from ilk.sequence.gaussian_hmm import GaussianHMM
from ilk.sequence.hmm import Monitor, fit_each

__all__ = ["CategoricalHMM", "GaussianHMM", "Monitor", "fit_each"]
