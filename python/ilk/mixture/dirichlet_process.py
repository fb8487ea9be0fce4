"""The Dirichlet process: a posterior over a whole distribution."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ilk.core.arguments import RandomSource, flag, real_number, seed_of, thread_count, whole_number
from ilk.core.estimator import Estimator
from ilk.core.extension import native
from ilk.mixture import measure as measures
from ilk.mixture.measure import Floats, Measure

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class DirichletProcess(Estimator):
    """What is known about the distribution of one variable, with no assumption about its shape.

    Before `fit`, every method describes the prior.

    Parameters
    ----------
    base : distribution, mapping, DirichletProcess, list of them, or None
        The prior guess. A distribution is frozen from `scipy.stats`, or has `cdf` and `ppf`. A
        mapping of categories to weights makes this a Beta or Dirichlet distribution. Other
        processes pass on what they know; a prior that several share counts once. None is no guess
        at all, which gives the Bayesian bootstrap.
    concentration : float, optional
        How many observations the guess is worth. By default 1 for a distribution, the sum of a
        mapping's weights, and all that other processes know.
    random_state : int, RandomState or Generator, optional
    n_jobs : int, optional
        Threads. The default is OpenMP's count.

    Attributes
    ----------
    concentration_ : float
        The prior's concentration plus the weight of the observations.
    """

    def __init__(
        self,
        base: Any = None,
        concentration: float | None = None,
        *,
        random_state: RandomSource = None,
        n_jobs: int | None = None,
    ) -> None:
        self.base = base
        self.concentration = concentration
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Update the prior with one column of observations. NaN and None are skipped."""
        return self._become(measures.observed(self._prior(), X, sample_weight))

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Update the posterior with more observations."""
        return self._become(measures.observed(self._known(), X, sample_weight))

    def cdf(self, x: ArrayLike) -> Floats:
        """The posterior mean of the CDF, which is also the CDF of the next observation."""
        return _shaped(self._on_line().cdf(_flat(x)), x)

    def credible_band(
        self, x: ArrayLike, level: float = 0.95, *, simultaneous: bool = False
    ) -> tuple[Floats, Floats]:
        """Lower and upper limits on the CDF: at each x alone, or at all of them together."""
        seed = seed_of(self.random_state) if flag("simultaneous", simultaneous) else None
        level = real_number("level", level)
        lower, upper = self._on_line().band(_flat(x), level, seed, thread_count(self.n_jobs))
        return _shaped(lower, x), _shaped(upper, x)

    def probabilities(self, level: float = 0.95) -> pd.DataFrame:
        """For each category or observed value: its Dirichlet `parameter`, and the `mean` of its
        probability with `lower` and `upper` limits.

        With a distribution as base, this leaves out the mass that the base itself puts there.
        """
        import pandas as pd

        known = self._known()
        values, weights = measures.atoms(known)
        total = measures.process(known).concentration()
        rest = np.maximum(total - weights, 0)
        lower, upper = native.mixture.beta_intervals(weights, rest, real_number("level", level))
        columns = {"parameter": weights, "mean": weights / total, "lower": lower, "upper": upper}
        return pd.DataFrame(columns, index=measures.named(known, values))

    def sample(self, n_samples: int = 1, *, random_state: RandomSource = None) -> NDArray[Any]:
        """Independent draws of the next observation."""
        known = self._known()
        count = whole_number("n_samples", n_samples, 1)
        return measures.named(
            known, measures.process(known).sample(count, self._seed(random_state))
        )

    def sample_cdf(
        self, x: ArrayLike, n_draws: int = 1, *, random_state: RandomSource = None
    ) -> Floats:
        """Exact draws of the CDF at x, one in each row."""
        count = whole_number("n_draws", n_draws, 1)
        drawn: Floats = self._on_line().sample_cdf(
            _flat(x), count, self._seed(random_state), thread_count(self.n_jobs)
        )
        return drawn.reshape(count, *np.shape(x))

    def sample_distributions(
        self, n_draws: int = 1, *, random_state: RandomSource = None
    ) -> Iterator[tuple[NDArray[Any], Floats]]:
        """Whole distributions, one at a time: the values of each, and their probabilities."""
        known = self._known()
        process, seed = measures.process(known), self._seed(random_state)
        drawn = (
            process.sample_distribution(seed, k) for k in range(whole_number("n_draws", n_draws, 1))
        )
        return ((measures.named(known, values), weights) for values, weights in drawn)

    def plot(self, level: float = 0.95, ax: Axes | None = None) -> Axes:
        """Draw the CDF in its credible band, or each category's probability. Needs `plot`."""
        from ilk.mixture.process_plot import plot_categories, plot_cdf

        if measures.is_finite(self._known()):
            return plot_categories(self.probabilities(level), level, ax)
        known = self._known()
        # A vague base would squeeze the observations into one line.
        informed = (
            len(known["values"]) > 1 and known["weights"].sum() >= measures.total_mass(known) / 2
        )
        bulk = measures.process(known | {"priors": []} if informed else known).sample(4000, 0)
        return plot_cdf(self, bulk, level, ax)

    def _seed(self, random_state: RandomSource) -> int:
        return seed_of(self.random_state if random_state is None else random_state)

    def _prior(self) -> Measure:
        prior = _measure_of(self.base)
        if self.concentration is None:
            return prior
        total = real_number("concentration", self.concentration)
        if total == measures.total_mass(prior):
            return prior
        if not 0 < total < 1e50:
            raise ValueError(f"concentration must be positive and under 1e50, but is {total}")
        if measures.total_mass(prior) == 0:
            raise ValueError("concentration is the weight of a base, but there is no base")
        return measures.rescaled(prior, total)

    def _known(self) -> Measure:
        return self._measure if hasattr(self, "_measure") else self._prior()

    def _on_line(self) -> Any:
        known = self._known()
        if known["names"] is not None:
            raise ValueError("categories that are not numbers have no CDF; use probabilities()")
        return measures.process(known)

    def _become(self, measure: Measure) -> Self:
        if not (total := measures.total_mass(measure)) > 0:
            raise ValueError("X has no observations, and there is no base")
        self.concentration_: float = total
        self._measure: Measure = measure
        return self

    def __sklearn_clone__(self) -> Self:
        """A process that serves as the base keeps what it has learned."""
        return type(self)(**copy.deepcopy(self.get_params(deep=False)))

    def _check_state(self) -> None:
        self._require_parameters()
        if hasattr(self, "_measure"):
            measures.check(self._measure)
            self._become(self._measure)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        tags.input_tags.allow_nan = True
        tags.requires_fit = False
        return tags


def _measure_of(base: Any) -> Measure:
    if base is None:
        return measures.empty()
    if isinstance(base, DirichletProcess):
        return base._known()
    if isinstance(base, Mapping):
        return measures.of_categories(base)
    if isinstance(base, list | tuple):
        return measures.pooled([_measure_of(part) for part in base or [None]])
    return measures.of_distribution(base)


def _flat(x: ArrayLike) -> Floats:
    return np.asarray(x, dtype=np.float64).reshape(-1)


def _shaped(values: Floats, x: ArrayLike) -> Floats:
    return values.reshape(np.shape(x))[()]
