"""The hidden Markov model of real-valued frames."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ilk.core.arguments import RandomSource, one_of, real_number
from ilk.core.extension import native
from ilk.core.progress import Progress
from ilk.sequence.frames import Floats, Lengths
from ilk.sequence.hmm import HMM, NOTHING, array_of

_TYPES = native.sequence.Covariance.__members__


class GaussianHMM(HMM):
    """A hidden Markov model with a Gaussian in each state. NaN is a missing value.

    Parameters
    ----------
    n_components : int
        The number of states.
    covariance_type : {"diag", "full", "spherical", "tied"}
    left_to_right : bool
        Start in state 0, and only stay or go on to the next.
    startprob_prior, transmat_prior : float or array
        Dirichlet parameters. 1 is flat.
    covars_prior : float, optional
        Added to each state's scatter in each channel. By default 0.01, or 1% of the channel's
        variance if that is less.
    covars_weight : float
        Its excess over 1 (over the channels, for full and tied) is added to each state's frames.
    algorithm : {"viterbi", "map"}
    n_iter, tol
        EM stops after `n_iter` steps, or once one gains under `tol`. With 0, it runs them all.
    n_init : int
        The best of this many starts is kept.
    params, init_params : str
        What EM learns, and what it does not take from attributes already set: any of "s"
        (startprob_), "t" (transmat_), "m" (means_) and "c" (covars_).
    random_state, n_jobs, progress
        As for every estimator. `verbose=True` is `progress=True`.
    min_covar, implementation
        Accepted from hmmlearn's scripts, and not needed.

    Attributes
    ----------
    startprob_, transmat_, means_
    covars_ : (n_components, d, d)
        It is set in the shape of `covariance_type`, or in this one.
    monitor_ : Monitor
    """

    _LETTERS: ClassVar = {"s": "startprob_", "t": "transmat_", "m": "means_", "c": "_covars_"}

    means_: Floats
    n_features: int

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: Literal["diag", "full", "spherical", "tied"] = "diag",
        *,
        left_to_right: bool = False,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        covars_prior: float | None = None,
        covars_weight: float = 1.0,
        algorithm: Literal["viterbi", "map"] = "viterbi",
        random_state: RandomSource = None,
        n_iter: int = 100,
        tol: float = 0.01,
        n_init: int = 1,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        min_covar: float | None = None,
        implementation: str | None = None,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.left_to_right = left_to_right
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.covars_prior = covars_prior
        self.covars_weight = covars_weight
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_iter = n_iter
        self.tol = tol
        self.n_init = n_init
        self.verbose = verbose
        self.params = params
        self.init_params = init_params
        self.min_covar = min_covar
        self.implementation = implementation
        self.n_jobs = n_jobs
        self.progress = progress

    @classmethod
    def from_parameters(
        cls, startprob: ArrayLike, transmat: ArrayLike, means: ArrayLike, covars: ArrayLike
    ) -> Self:
        """A model as given. `covars` is (states, d) or (states, d, d)."""
        centres, spreads = (np.array(part, dtype=np.float64) for part in (means, covars))
        if centres.ndim == 1:
            centres = centres[:, None]
        model = cls(np.size(startprob), "full" if spreads.ndim == 3 else "diag")
        model.startprob_ = np.array(startprob, dtype=np.float64)
        model.transmat_ = np.array(transmat, dtype=np.float64)
        model.means_, model.covars_ = centres, spreads
        model._model().validate()
        model.n_features = centres.shape[1]
        return model

    @property
    def covars_(self) -> Floats:
        if "_covars_" not in vars(self):
            raise AttributeError("the model has no covars_; set it, or call fit")
        channels = np.shape(self.means_)[1] if "means_" in vars(self) else self._covars_.shape[-1]
        rows = self._covariance_rows(channels)
        if self._is_diagonal():
            return rows[:, :, None] * np.eye(channels)
        return rows.reshape(-1, channels, channels)

    @covars_.setter
    def covars_(self, covars: ArrayLike) -> None:
        self._covars_: Floats = np.array(covars, dtype=np.float64)

    def _is_diagonal(self) -> bool:
        return one_of("covariance_type", self.covariance_type, _TYPES) in ("diag", "spherical")

    def _covariance_rows(self, d: int) -> Floats:
        """The core's form: each state's variances, or its flattened matrix."""
        given, states = self._covars_, self.n_components
        if not self._is_diagonal():
            if given.shape == (states, d, d) or (
                given.shape == (d, d) and self.covariance_type == "tied"
            ):
                return np.array(np.broadcast_to(given, (states, d, d))).reshape(states, -1)
        elif given.shape == (states, d):
            return given
        elif given.shape in ((states,), (states, 1)):
            return np.repeat(given.reshape(-1, 1), d, axis=1)
        elif given.shape == (states, d, d) and not (given * (1 - np.eye(d))).any():
            return given.diagonal(axis1=1, axis2=2)
        raise ValueError(
            f"covars_ of shape {given.shape} are not the {self.covariance_type} covariances "
            f"of {states} states in {d} channels"
        )

    def _core_model(self, start: Floats, transitions: Floats) -> Any:
        means = array_of("means_", self.means_, 2)
        rows = self._covariance_rows(means.shape[1])
        return native.sequence.GaussianHmm(
            start, transitions, _TYPES[self.covariance_type], means, rows
        )

    def _emission_options(self, frames: Floats, lengths: Lengths) -> Any:
        d = frames.shape[1]
        weight = real_number("covars_weight", self.covars_weight) - (
            1 if self._is_diagonal() else d
        )
        return native.sequence.GaussianOptions(
            _TYPES[self.covariance_type],
            None if self.covars_prior is None else real_number("covars_prior", self.covars_prior),
            max(weight, 0),
            self._learns("m"),
            self._learns("c"),
            array_of("means_", self.means_, 2) if self._is_given("m") else NOTHING,
            self._covariance_rows(d) if self._is_given("c") else NOTHING,
        )

    def _emission_attributes(self, *stacks: Floats) -> list[dict[str, Any]]:
        means, rows = stacks
        d = means.shape[2]
        covars = rows if self._is_diagonal() else rows.reshape(*means.shape, d)
        return [
            {"means_": m, "_covars_": c, "n_features": d}
            for m, c in zip(means, covars, strict=True)
        ]

    def _n_emission_parameters(self) -> int:
        states, d = np.shape(self.means_)
        pairs = d * (d + 1) // 2
        spreads = {"diag": states * d, "full": states * pairs, "spherical": states, "tied": pairs}
        return int(states * d + spreads[self.covariance_type])
