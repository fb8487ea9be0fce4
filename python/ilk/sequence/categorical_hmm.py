"""The hidden Markov model of symbols."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ilk.core.arguments import RandomSource, whole_number
from ilk.core.extension import native
from ilk.core.progress import Progress
from ilk.sequence.frames import Floats, Lengths
from ilk.sequence.hmm import HMM, NOTHING, array_of, dirichlet_prior


class CategoricalHMM(HMM):
    """A hidden Markov model of the symbols 0, 1, 2 and so on. NaN is a missing symbol.

    Parameters
    ----------
    emissionprob_prior : float or array
        Dirichlet parameters. 1 is flat; more keeps unseen symbols possible.
    n_features : int, optional
        The number of symbols. By default, one more than the largest in the data.
    params, init_params : str
        Any of "s" (startprob_), "t" (transmat_) and "e" (emissionprob_).

    The other parameters are those of `GaussianHMM`.

    Attributes
    ----------
    startprob_, transmat_, monitor_
    emissionprob_ : (n_components, symbols)
    """

    _LETTERS: ClassVar = {"s": "startprob_", "t": "transmat_", "e": "emissionprob_"}

    emissionprob_: Floats

    def __init__(
        self,
        n_components: int = 1,
        *,
        n_features: int | None = None,
        emissionprob_prior: ArrayLike = 1.0,
        left_to_right: bool = False,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        algorithm: Literal["viterbi", "map"] = "viterbi",
        random_state: RandomSource = None,
        n_iter: int = 100,
        tol: float = 0.01,
        n_init: int = 1,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str | None = None,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        self.n_components = n_components
        self.n_features = n_features
        self.emissionprob_prior = emissionprob_prior
        self.left_to_right = left_to_right
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_iter = n_iter
        self.tol = tol
        self.n_init = n_init
        self.verbose = verbose
        self.params = params
        self.init_params = init_params
        self.implementation = implementation
        self.n_jobs = n_jobs
        self.progress = progress

    @classmethod
    def from_parameters(
        cls, startprob: ArrayLike, transmat: ArrayLike, emissionprob: ArrayLike
    ) -> Self:
        """A model as given."""
        model = cls(np.size(startprob))
        model.startprob_, model.transmat_, model.emissionprob_ = (
            np.array(part, dtype=np.float64) for part in (startprob, transmat, emissionprob)
        )
        model._model().validate()
        return model

    def _core_model(self, start: Floats, transitions: Floats) -> Any:
        return native.sequence.CategoricalHmm(
            start, transitions, array_of("emissionprob_", self.emissionprob_, 2)
        )

    def _emission_options(self, frames: Floats, lengths: Lengths) -> Any:
        given = array_of("emissionprob_", self.emissionprob_, 2) if self._is_given("e") else NOTHING
        if self.n_features is None:
            symbols = given.shape[1] or native.sequence.count_symbols(frames, lengths)
        else:
            symbols = whole_number("n_features", self.n_features, 1)
        if given.size and given.shape[1] != symbols:
            raise ValueError(
                f"emissionprob_ has {given.shape[1]} symbols, but n_features is {symbols}"
            )
        prior = dirichlet_prior(
            "emissionprob_prior", self.emissionprob_prior, (self.n_components, symbols)
        )
        return native.sequence.CategoricalOptions(symbols, prior, self._learns("e"), given)

    def _emission_attributes(self, *stacks: Floats) -> list[dict[str, Any]]:
        return [{"emissionprob_": probabilities} for probabilities in stacks[0]]

    def _n_emission_parameters(self) -> int:
        states, symbols = np.shape(self.emissionprob_)
        return int(states * (symbols - 1))
