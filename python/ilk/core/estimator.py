"""What ilk's estimators add to scikit-learn's base."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from ilk.core.arguments import viewable


class Estimator(BaseEstimator):
    """The base of estimators over tables of numbers."""

    def _table(self, X: ArrayLike, *, reset: bool = False) -> NDArray[np.floating[Any]]:
        """X as an array that the core reads in place. The core finds infinities as it goes."""
        if not reset:
            check_is_fitted(self)
        dtypes = [np.float64, np.float32]
        return viewable(validate_data(self, X, reset=reset, dtype=dtypes, ensure_all_finite=False))

    def _require_parameters(self) -> None:
        """Refuse a stored model that lacks one."""
        if absent := [name for name in vars(type(self)()) if name not in vars(self)]:
            raise ValueError(f"the model lacks its {absent[0]}")

    def _has_fitted_parts(self) -> bool:
        return any(name.endswith("_") or name == "_state" for name in vars(self))

    @contextmanager
    def _unchanged_on_failure(self) -> Iterator[None]:
        """A fit that is refused or interrupted leaves the estimator as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise
