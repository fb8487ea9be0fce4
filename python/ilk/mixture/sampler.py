"""The exact collapsed Gibbs sampler of the Dirichlet process Gaussian mixture."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from ilk.core.arguments import (
    RandomSource,
    flag,
    real_number,
    seed_of,
    thread_count,
    viewable,
    whole_number,
)
from ilk.core.extension import native
from ilk.core.progress import Progress, progress_bar
from ilk.mixture.draws import Draws


@dataclass(frozen=True, eq=False)
class NormalInverseWishart:
    """The prior of each component: S ~ InverseWishart(dof, scale), m ~ Normal(mean, S / kappa).

    `scale` is a (d, d) matrix, and `dof` is above d - 1. A `scale` of shape (d,) asks for diagonal
    covariances instead: each column then has its own one-dimensional prior, and `dof` is above 0.
    """

    mean: ArrayLike
    kappa: float
    dof: float
    scale: ArrayLike

    def __post_init__(self) -> None:
        self._check_state()

    def _check_state(self) -> None:
        self._native().validate()

    def _native(self) -> Any:
        mean = np.atleast_1d(np.asarray(self.mean, dtype=np.float64))
        scale = np.atleast_1d(np.asarray(self.scale, dtype=np.float64))
        if mean.ndim != 1 or scale.shape not in (mean.shape, mean.shape * 2):
            raise ValueError(
                "the prior's mean must have shape (d,) and its scale (d, d) or (d,), "
                f"but they have {mean.shape} and {scale.shape}"
            )
        kappa, dof = real_number("kappa", self.kappa), real_number("dof", self.dof)
        return native.mixture.NormalInverseWishart(mean, kappa, dof, scale)


def gibbs(
    X: ArrayLike,
    prior: NormalInverseWishart,
    concentration: float | None = None,
    n_draws: int = 1000,
    *,
    split_merge: bool = True,
    n_chains: int = 4,
    burn_in: int = 100,
    thin: int = 1,
    concentration_prior: tuple[float, float] = (1.0, 1.0),
    random_state: RandomSource = None,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> Draws:
    """Draw partitions of the rows from the exact posterior.

    Parameters
    ----------
    X : (n, d) array or DataFrame
        Used as given, with no scaling and no noise floor. NaN cells are sampled as missing.
    prior : NormalInverseWishart
    concentration : float, optional
        A number fixes the Dirichlet process's concentration; None samples it.
    n_draws : int
        Draws in all, shared among the chains.
    split_merge : bool
        Whether Metropolis-Hastings splits and merges follow each sweep.
    n_chains : int
        Independent chains, which run in parallel.
    burn_in, thin : int
        Sweeps that each chain discards first, and sweeps from one draw to the next.
    concentration_prior : (shape, rate)
        The gamma prior of a sampled concentration.
    random_state, n_jobs, progress
        As for `InfiniteGaussianMixture`.
    """
    if not isinstance(prior, NormalInverseWishart):
        raise ValueError(f"prior must be a NormalInverseWishart, but is {prior!r}")
    table = check_array(X, dtype=np.float64, ensure_all_finite=False)
    options = sampler_options(
        n_draws,
        n_chains,
        burn_in,
        thin,
        split_merge,
        concentration,
        concentration_prior,
        random_state,
    )
    return run_sampler(native.mixture.gibbs, table, prior._native(), options, n_jobs, progress)


def sampler_options(
    n_draws: int,
    n_chains: int,
    burn_in: int,
    thin: int,
    split_merge: bool,
    concentration: float | None,
    concentration_prior: tuple[float, float],
    random_state: RandomSource,
) -> Any:
    """The core's options, from the arguments of `gibbs`."""
    if np.shape(concentration_prior) != (2,):
        raise ValueError(f"concentration_prior must be (shape, rate), not {concentration_prior!r}")
    return native.mixture.SamplerOptions(
        whole_number("n_draws", n_draws, 1),
        whole_number("n_chains", n_chains, 1),
        whole_number("burn_in", burn_in, 0),
        whole_number("thin", thin, 1),
        flag("split_merge", split_merge),
        None if concentration is None else real_number("concentration", concentration),
        *(real_number("concentration_prior", value) for value in concentration_prior),
        seed_of(random_state),
    )


def run_sampler(
    sample: Callable[..., dict[str, Any]],
    table: NDArray[Any],
    model: object,
    options: object,
    n_jobs: int | None,
    progress: Progress,
) -> Draws:
    """Run one of the core's two ways into the sampler."""
    rows = viewable(np.asarray(table, dtype=np.float64))
    with progress_bar(progress, "sampling") as show:
        return Draws(**sample(rows, model, options, thread_count(n_jobs), show))
