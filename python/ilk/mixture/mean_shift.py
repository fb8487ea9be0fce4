"""Mean shift as a scikit-learn estimator."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClusterMixin

from ilk.core.arguments import one_of, real_number, thread_count, weights_of
from ilk.core.estimator import Estimator
from ilk.core.extension import native
from ilk.core.progress import Progress, progress_bar

_core = native.mixture


class MeanShift(ClusterMixin, Estimator):
    """Clusters rows by the peak of the density that each one climbs to.

    Distances are Euclidean, so the columns should be in comparable units.

    Parameters
    ----------
    bandwidth : float, optional
        The flat kernel's radius, or the Gaussian's standard deviation. By default it is chosen
        from the data, and peaks that may be chance then join their neighbours.
    kernel : {"flat", "gaussian"}
    n_jobs : int, optional
        Threads. The default is OpenMP's count. The result does not depend on it.
    progress : bool or "auto"
        "auto" shows a bar in a terminal or notebook once a call has taken a second.

    Attributes
    ----------
    labels_, n_clusters_
        Each row's cluster, numbered from the largest, and how many there are.
    cluster_centers_ : (n_clusters, d)
        The peaks.
    bandwidth_ : float
    n_features_in_, feature_names_in_
    """

    labels_: NDArray[np.int32]
    cluster_centers_: NDArray[np.float64]
    bandwidth_: float

    def __init__(
        self,
        bandwidth: float | None = None,
        *,
        kernel: Literal["flat", "gaussian"] = "flat",
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the peaks. In the density, a row of integer weight is that many copies of it."""
        kernels = _core.Kernel.__members__
        kernel = one_of("kernel", self.kernel, kernels)
        bandwidth = None if self.bandwidth is None else real_number("bandwidth", self.bandwidth)
        with self._unchanged_on_failure(), progress_bar(self.progress, "mean shift") as show:
            table = self._table(X, reset=True)
            weights = weights_of(sample_weight, len(table))
            self.labels_, self.bandwidth_, self.cluster_centers_, cells, masses, labels = (
                _core.mean_shift(
                    table, weights, bandwidth, kernels[kernel], thread_count(self.n_jobs), show
                )
            )
            self.n_clusters_ = len(self.cluster_centers_)
            self._state = {"kernel": kernel, "cells": cells, "weights": masses, "labels": labels}
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int32]:
        """The cluster whose peak each row climbs to, which need not be the nearest."""
        table = self._table(X)
        labels: NDArray[np.int32] = _core.mean_shift_predict(
            self._model(), table, thread_count(self.n_jobs)
        )
        return labels

    def _model(self) -> Any:
        state = self._state
        kernel = _core.Kernel.__members__[state["kernel"]]
        return _core.MeanShiftModel(
            kernel,
            self.bandwidth_,
            self.cluster_centers_,
            state["cells"],
            state["weights"],
            state["labels"],
        )

    def _check_state(self) -> None:
        self._require_parameters()
        if self._has_fitted_parts():
            self._model()
            self.n_clusters_, self.n_features_in_ = self.cluster_centers_.shape
