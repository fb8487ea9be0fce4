"""Random hidden Markov models, and the same models in hmmlearn."""

import numpy as np
from hmmlearn import hmm

from ilk.sequence import CategoricalHMM, GaussianHMM

KINDS = ["diag", "full", "spherical", "tied", "categorical"]


def random_model(kind, states=3, d=2, seed=0, gap=2.0):
    random = np.random.default_rng(seed)
    start = random.dirichlet(np.ones(states))
    moves = 0.7 * np.eye(states) + 0.3 * random.dirichlet(np.ones(states), states)
    if kind == "categorical":
        return CategoricalHMM.from_parameters(
            start, moves, random.dirichlet(np.full(3 * d, 0.5), states)
        )
    roots = random.normal(size=(states, d, 2 * d + 2))
    full = roots @ roots.transpose(0, 2, 1) / (2 * d + 2)
    model = GaussianHMM(states, kind)
    model.startprob_, model.transmat_, model.means_ = (
        start,
        moves,
        gap * random.normal(size=(states, d)),
    )
    shapes = {
        "diag": full.diagonal(0, 1, 2),
        "full": full,
        "spherical": full[:, 0, 0],
        "tied": full[0],
    }
    model.covars_ = shapes[kind]
    return model


def in_hmmlearn(model, **options):
    if isinstance(model, CategoricalHMM):
        peer = hmm.CategoricalHMM(model.n_components, init_params="", **options)
        peer.emissionprob_ = model.emissionprob_
    else:
        peer = hmm.GaussianHMM(model.n_components, model.covariance_type, init_params="", **options)
        peer.n_features, peer.means_, peer.covars_ = (
            model.means_.shape[1],
            model.means_,
            model._covars_,
        )
    peer.startprob_, peer.transmat_ = model.startprob_, model.transmat_
    return peer
