"""Hidden Markov models beside hmmlearn."""

import logging
from functools import partial
from typing import Any

import numpy as np
from hmmlearn import hmm

import harness
from harness import Array, Table, duration, measure, times
from ilk.sequence import GaussianHMM, fit_each

logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def sticky_model(states: int, d: int, covariance: str, seed: int) -> GaussianHMM:
    random = np.random.default_rng(seed)
    moves = 0.8 * np.eye(states) + 0.2 * random.dirichlet(np.ones(states), states)
    roots = random.normal(size=(states, d, 3 * d))
    full = roots @ roots.transpose(0, 2, 1) / (3 * d)
    covars = full if covariance == "full" else full.diagonal(0, 1, 2)
    means = 1.5 * random.normal(size=(states, d))
    return GaussianHMM.from_parameters(np.full(states, 1 / states), moves, means, covars)


def call(library: str, truth: GaussianHMM, method: str, X: Array, seed: int) -> None:
    kind: Any = GaussianHMM if library == "ilk" else hmm.GaussianHMM
    model = kind(
        truth.n_components,
        truth.covariance_type,
        n_iter=1,
        init_params="",
        implementation="scaling",
    )
    model.startprob_, model.transmat_, model.means_ = (
        truth.startprob_,
        truth.transmat_,
        truth.means_,
    )
    model.covars_ = (
        truth.covars_ if truth.covariance_type == "full" else truth.covars_.diagonal(0, 1, 2)
    )
    getattr(model, method)(X)


def long() -> Table:
    methods = {
        "One EM step": "fit",
        "`score`": "score",
        "`predict_proba`": "predict_proba",
        "Viterbi": "decode",
    }
    yield ["Frames x channels, states; one thread (ratio), two threads", *methods]
    shapes = [
        (100_000, 8, 8, "diag"),
        (100_000, 8, 8, "full"),
        (100_000, 2, 3, "diag"),
        (100_000, 4, 20, "diag"),
        (1000, 8, 8, "diag"),
        (1_000_000, 8, 8, "diag"),
    ]
    for n, d, states, covariance in shapes:
        truth = sticky_model(states, d, covariance, 1)
        X, cells = truth.sample(n, 0)[0], []
        for method in methods.values():
            own, two = (measure(partial(call, "ilk", truth, method), X, t).seconds for t in (1, 2))
            peer = measure(partial(call, "hmmlearn", truth, method), X).seconds
            cells.append(f"{duration(own)} ({times(peer / own)}), {duration(two)}")
        yield [f"{n:,} x {d}, {states} {covariance}", *cells]


def own_fits(X: Array, seed: int) -> Any:
    return fit_each(X, GaussianHMM(3, n_iter=10, tol=0, random_state=seed))


def peer_fits(X: Array, seed: int) -> Any:
    options = {"n_iter": 10, "tol": -np.inf, "implementation": "scaling", "random_state": seed}
    return [hmm.GaussianHMM(3, **options).fit(sequence) for sequence in X]


def short() -> Table:
    yield ["", "Time", "Median log likelihood", "Invalid models"]
    X = np.array([sticky_model(3, 3, "diag", s).sample(100, s)[0] for s in range(1000)])
    runs = {
        "ilk": measure(own_fits, X),
        "ilk, two threads": measure(own_fits, X, 2),
        "hmmlearn": measure(peer_fits, X),
    }
    for name, run in runs.items():
        scores = [
            model.score(x) if np.allclose(model.transmat_.sum(axis=1), 1) else np.nan
            for model, x in zip(run.results[0], X, strict=True)
        ]
        ratio = f" ({times(run.seconds / runs['ilk'].seconds)})" if name == "hmmlearn" else ""
        yield [
            name,
            duration(run.seconds) + ratio,
            f"{np.nanmedian(scores):.1f}",
            np.isnan(scores).sum(),
        ]


if __name__ == "__main__":
    harness.main("sequence", {table.__name__: table for table in (long, short)})
