"""The infinite Gaussian mixture as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from ilk.core.arguments import (
    RandomSource,
    flag,
    one_of,
    seed_of,
    thread_count,
    weights_of,
    whole_number,
)
from ilk.core.estimator import Estimator
from ilk.core.extension import native
from ilk.core.progress import Progress, progress_bar
from ilk.mixture.draws import Draws
from ilk.mixture.sampler import run_sampler, sampler_options

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Floats = NDArray[np.float64]
Labels = NDArray[np.int32]

_core = native.mixture


class InfiniteGaussianMixture(ClusterMixin, Estimator):
    """Clusters a table without being told how many clusters it has.

    A Dirichlet process mixture of Gaussian components, with a prior learned from the data.
    Components that no density valley separates are joined into one cluster. Columns need no
    scaling, and NaN cells are missing values.

    Parameters
    ----------
    covariance_type : {"auto", "full", "diag", "tied"}
        The components' covariances. "auto" chooses from the data.
    join : bool
        False makes each component a cluster of its own.
    max_components : int
        A ceiling, of at most 2,048, that bounds the model's memory and each row's cost.
    random_state : int, RandomState or Generator, optional
        One seed gives one result, on any number of threads.
    n_jobs : int, optional
        Threads. The default is OpenMP's count, which threadpoolctl controls.
    progress : bool or "auto"
        "auto" shows a bar in a terminal or notebook once a call has taken a second.

    Attributes
    ----------
    labels_, n_clusters_
        Each row's cluster, numbered from the largest, and how many there are.
    component_labels_, n_components_
        Each row's component, and how many there are.
    component_clusters_ : (n_components,)
        The cluster that each component belongs to.
    weights_, means_, covariances_ : (n_components,), (n_components, d), (n_components, d, d)
        The components' Gaussians, in the units of X.
    covariance_type_ : {"full", "diag", "tied"}
    n_features_in_, feature_names_in_
    """

    n_clusters_: int
    n_components_: int
    n_features_in_: int
    component_clusters_: Labels
    weights_: Floats
    means_: Floats
    covariance_type_: str

    def __init__(
        self,
        *,
        covariance_type: Literal["auto", "full", "diag", "tied"] = "auto",
        join: bool = True,
        max_components: int = 500,
        random_state: RandomSource = None,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        self.covariance_type = covariance_type
        self.join = join
        self.max_components = max_components
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters. A row of integer weight counts as that many copies of it."""
        return self._fit(X, sample_weight, streaming=False)

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add a batch of rows, opening new clusters as they appear, in bounded memory.

        `labels_` is then the batch's. Clusters are renumbered as their order of size changes.
        """
        return self._fit(X, sample_weight, streaming=True)

    def predict(self, X: ArrayLike) -> Labels:
        """The most probable cluster of each row."""
        labels: Labels = self._ask(_core.predict, X)[0]
        return labels

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each cluster, given that the row is from one of them."""
        probabilities: Floats = self._ask(_core.predict_proba, X)
        return probabilities

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log of the posterior predictive density at each row, in the units of X."""
        log_density: Floats = self._ask(_core.density, X)[0]
        return log_density

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def novelty(self, X: ArrayLike) -> Floats:
        """The probability that each row belongs to no known cluster."""
        probabilities: Floats = self._ask(_core.density, X)[1]
        return probabilities

    def sample(
        self, n_samples: int = 1, *, random_state: RandomSource = None
    ) -> tuple[Floats | pd.DataFrame, Labels]:
        """New rows from the fitted Gaussians, and the cluster that each came from.

        The rows are a DataFrame if the model was fitted on one with named columns.
        """
        check_is_fitted(self)
        rows, labels = _core.generate(
            self._state,
            whole_number("n_samples", n_samples, 1),
            seed_of(self.random_state if random_state is None else random_state),
            thread_count(self.n_jobs),
        )
        if hasattr(self, "feature_names_in_"):
            import pandas as pd

            rows = pd.DataFrame(rows, columns=self.feature_names_in_, copy=False)
        return rows, labels

    def sample_posterior(
        self,
        X: ArrayLike,
        n_draws: int = 200,
        *,
        concentration: float | None = None,
        split_merge: bool = True,
        n_chains: int = 4,
        burn_in: int = 100,
        thin: int = 5,
        concentration_prior: tuple[float, float] = (1.0, 1.0),
        random_state: RandomSource = None,
    ) -> Draws:
        """Exact draws of the partition of X into components, under the learned prior.

        The options are those of `gibbs`. Without a `random_state`, the model's is used.
        """
        table = self._table(X)
        options = sampler_options(
            n_draws,
            n_chains,
            burn_in,
            thin,
            split_merge,
            concentration,
            concentration_prior,
            self.random_state if random_state is None else random_state,
        )
        return run_sampler(
            _core.sample_posterior, table, self._state, options, self.n_jobs, self.progress
        )

    def summary(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> pd.DataFrame:
        """One row for each cluster: its size, its share of X and what sets it apart."""
        from ilk.mixture.summary import summarize

        return summarize(self, X, sample_weight)

    def plot(
        self, X: ArrayLike, columns: Sequence[str | int] | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw the rows by cluster, with each component's ellipse. Needs the `plot` extra."""
        from ilk.mixture.plot import plot_clusters

        return plot_clusters(self, X, columns, ax)

    @property
    def covariances_(self) -> Floats:
        """Built on demand, because a wide table's diagonal covariances are stored as vectors."""
        check_is_fitted(self)
        stored: Floats = _core.covariances(self._state)
        return stored * np.eye(self.n_features_in_) if stored.shape[2] == 1 else stored

    def _ask(self, question: Any, X: ArrayLike) -> Any:
        table = self._table(X)
        return question(self._state, table, thread_count(self.n_jobs))

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None, *, streaming: bool) -> Self:
        covariances = _core.Covariance.__members__
        options = _core.Options(
            covariance=covariances[one_of("covariance_type", self.covariance_type, covariances)],
            join=flag("join", self.join),
            max_components=whole_number("max_components", self.max_components, 1),
            seed=seed_of(self.random_state),
        )
        past = getattr(self, "_state", None) if streaming else None
        with self._unchanged_on_failure(), progress_bar(self.progress, "clustering") as show:
            table = self._table(X, reset=past is None)
            weights = weights_of(sample_weight, len(table))
            state, labels, component_labels = _core.fit(
                table, weights, options, streaming, past, thread_count(self.n_jobs), show
            )
            self.labels_: Labels = labels
            self.component_labels_: Labels = component_labels
            self._state: dict[str, Any] = state
            self.__dict__.update(_describe(state))
        return self

    def _check_state(self) -> None:
        """Refuse a stored model whose parts are missing or do not agree."""
        self._require_parameters()
        if not self._has_fitted_parts():
            return
        if not isinstance(vars(self).get("_state"), dict):
            raise ValueError("the model lacks its fitted state")
        for name, value in _describe(self._state).items():
            if name not in vars(self) or np.shape(vars(self)[name]) != np.shape(value):
                raise ValueError(f"the model's {name} does not match its components")
            setattr(self, name, value)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _describe(state: dict[str, Any]) -> dict[str, Any]:
    """The public attributes that follow from the core's state."""
    covariance, weights, means = _core.describe(state)
    clusters = np.array(state["cluster_of"], dtype=np.int32)
    return {
        "n_clusters_": int(clusters.max()) + 1,
        "n_components_": len(weights),
        "n_features_in_": means.shape[1],
        "component_clusters_": clusters,
        "weights_": weights,
        "means_": means,
        "covariance_type_": covariance.name,
    }
