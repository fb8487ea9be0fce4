"""The Indian buffet as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from ilk.core.arguments import RandomSource, seed_of, thread_count, whole_number
from ilk.core.estimator import Estimator
from ilk.core.extension import native
from ilk.core.progress import Progress, progress_bar

Floats = NDArray[np.float64]
Bits = NDArray[np.int64]

_core = native.mixture


class IndianBuffet(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Finds hidden features that add up to the rows, without being told how many there are.

    The model is `X = assignments @ components + noise`, with an Indian buffet process prior on the
    0/1 assignments. The noise is the same in every column, so they should share their units.

    Parameters
    ----------
    max_components : int
        A ceiling, of at most 500. Data that are not sums of on/off features often reach it.
    random_state : int, RandomState or Generator, optional
        One seed gives one result, on any number of threads.
    n_jobs : int, optional
        Threads. The default is OpenMP's count.
    progress : bool or "auto"
        "auto" shows a bar in a terminal or notebook once a call has taken a second.

    Attributes
    ----------
    n_components_ : int
    components_ : (n_components, d)
        The features, commonest first. A constant background is a feature that every row has.
    assignments_ : (n, n_components)
        1 where a row has a feature, and 0 elsewhere.
    weights_ : (n_components,)
        The probability that a row has each feature.
    noise_ : float
        The noise's standard deviation.
    n_features_in_, feature_names_in_
    """

    components_: Floats
    weights_: Floats
    noise_: float

    def __init__(
        self,
        *,
        max_components: int = 64,
        random_state: RandomSource = None,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        self.max_components = max_components
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the features, and which rows have them."""
        most = whole_number("max_components", self.max_components, 1)
        with self._unchanged_on_failure(), progress_bar(self.progress, "finding features") as show:
            table = self._table(X, reset=True)
            self.components_, self.weights_, self.noise_, bits = _core.indian_buffet(
                table, most, seed_of(self.random_state), thread_count(self.n_jobs), show
            )
            self.assignments_: Bits = bits.astype(np.int64)  # bytes would overflow in Z'Z
            self.n_components_ = len(self.components_)
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> Bits:
        """Fit, and return `assignments_`."""
        return self.fit(X).assignments_.copy()

    def transform(self, X: ArrayLike) -> Bits:
        """The most probable features of each row."""
        table = self._table(X)
        bits: NDArray[np.uint8] = _core.buffet_transform(
            self._model(), table, thread_count(self.n_jobs)
        )
        return bits.astype(np.int64)

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """The noiseless rows that have these features."""
        check_is_fitted(self)
        bits: Floats = check_array(X, dtype=np.float64, ensure_min_features=0)
        if bits.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {bits.shape[1]} columns, but the model has {self.n_components_} features"
            )
        return bits @ self.components_

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _model(self) -> Any:
        return _core.BuffetModel(self.components_, self.weights_, self.noise_)

    def _check_state(self) -> None:
        self._require_parameters()
        if self._has_fitted_parts():
            self._model().validate()
            self.n_components_, self.n_features_in_ = self.components_.shape

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
