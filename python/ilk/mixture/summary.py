"""Each cluster's size and what sets it apart, in the user's units."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ilk.core.wording import shorten

if TYPE_CHECKING:
    from ilk.mixture import InfiniteGaussianMixture

_TRAITS = 3
# A cluster's central range holds 80% of it, so 20% of the others lie outside it by chance.
_QUANTILES = np.array([0.1, 0.5, 0.9])
_LEAST_SEPARATION = 0.55


def summarize(
    model: InfiniteGaussianMixture,
    X: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    labels: ArrayLike | None = None,
) -> pd.DataFrame:
    """Describe the rows of X in each of the model's clusters.

    Parameters
    ----------
    model : InfiniteGaussianMixture
        A fitted model.
    X : array or DataFrame of shape (n, d)
        NaN cells are ignored.
    sample_weight : array of shape (n,), optional
        Weighs the shares, ranges and medians. Sizes always count rows.
    labels : array of shape (n,), optional
        The clusters of X, if they are at hand. By default `model.predict(X)`.

    Returns
    -------
    DataFrame
        One row for each cluster, with its `size`, its `share`, its `traits` and the median of
        each column. The traits are up to three columns whose range in the cluster, from the
        10th to the 90th percentile, leaves out the most of the other rows.
    """
    values, names, clusters = labelled_rows(model, X, labels)
    weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
    if weights is not None and not (
        weights.shape == clusters.shape and (weights >= 0).all() and 0 < weights.sum() < np.inf
    ):
        raise ValueError(
            "sample_weight needs a finite weight for each row: none negative, not all 0"
        )

    return describe_clusters(values, names, clusters, model.n_clusters_, weights)


def describe_clusters(
    values: NDArray[np.float64],
    names: list[str],
    clusters: NDArray[Any],
    n_clusters: int,
    weights: NDArray[np.float64] | None = None,
) -> pd.DataFrame:
    """The table of `summarize`, for rows that are labelled from 0 to `n_clusters` - 1."""
    sizes = np.bincount(clusters, minlength=n_clusters)
    mass = np.bincount(clusters, weights, minlength=n_clusters)
    members = np.split(np.argsort(clusters, kind="stable"), np.cumsum(sizes)[:-1])
    # profiles[cluster, column] is (low, median, high, others below low, others above high).
    profiles = np.stack([_profile(column, weights, members) for column in values.T], axis=1)

    traits = [
        _traits(profile, names, alone=np.count_nonzero(mass) == 1) if size else ""
        for profile, size in zip(profiles, sizes, strict=True)
    ]
    overview = pd.DataFrame({"size": sizes, "share": mass / mass.sum(), "traits": traits})
    medians = pd.DataFrame(profiles[:, :, 1], columns=[f"median {name}" for name in names])
    return pd.concat([overview, medians], axis="columns").rename_axis("cluster")


def labelled_rows(
    model: InfiniteGaussianMixture, X: ArrayLike, labels: ArrayLike | None
) -> tuple[NDArray[np.float64], list[str], NDArray[Any]]:
    """X as an array, the names of its columns, and the cluster of each row."""
    clusters = np.asarray(model.predict(X) if labels is None else labels)
    if isinstance(X, pd.DataFrame):
        values = X.to_numpy(np.float64, na_value=np.nan)
    else:
        values = np.asarray(X, dtype=np.float64)
    if clusters.ndim != 1 or values.shape != (len(clusters), model.n_features_in_):
        raise ValueError(
            f"X has shape {values.shape}; expected one row for each of {clusters.size} labels "
            f"and {model.n_features_in_} columns"
        )
    if clusters.dtype.kind not in "iu" or clusters.min() < 0 or clusters.max() >= model.n_clusters_:
        raise ValueError(f"labels must be integers from 0 to {model.n_clusters_ - 1}")
    names = getattr(model, "feature_names_in_", [f"x{index}" for index in range(values.shape[1])])
    return values, [str(name) for name in names], clusters


class _Distribution:
    """The values of one column that are present, in order, with their running weight."""

    def __init__(self, values: NDArray[np.float64], weights: NDArray[np.float64] | None) -> None:
        present = ~np.isnan(values)
        if weights is None:
            self.values = np.sort(values[present])
            self.before = np.arange(len(self.values) + 1.0)
        else:
            present &= weights > 0
            order = np.argsort(values[present])
            self.values = values[present][order]
            self.before = np.concatenate([[0.0], np.cumsum(weights[present][order])])
        self.total = float(self.before[-1])

    def quantiles(self) -> NDArray[np.float64]:
        """Values that occur in the data, so that integer weights act like repeated rows."""
        return np.asarray(self.values[np.searchsorted(self.before[1:], _QUANTILES * self.total)])

    def outside(self, low: float, high: float) -> NDArray[np.float64]:
        """The weight below `low` and the weight above `high`."""
        below = self.before[np.searchsorted(self.values, low, side="left")]
        up_to_high = self.before[np.searchsorted(self.values, high, side="right")]
        return np.array([below, self.total - up_to_high])


def _profile(
    column: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
    members: list[NDArray[np.intp]],
) -> NDArray[np.float64]:
    column = np.ascontiguousarray(column)
    whole = _Distribution(column, weights)
    profile = np.full((len(members), 5), np.nan)
    for cluster, rows in enumerate(members):
        own = _Distribution(column[rows], None if weights is None else weights[rows])
        if own.total:
            low, _, high = profile[cluster, :3] = own.quantiles()
            if len(own.values) < len(whole.values):
                others = whole.outside(low, high) - own.outside(low, high)
                profile[cluster, 3:] = others / (whole.total - own.total)
    return profile


def _traits(profile: NDArray[np.float64], names: list[str], alone: bool) -> str:
    low, _, high, below, above = profile.T
    if alone:
        columns = np.flatnonzero(~np.isnan(low))[:_TRAITS]
        return ", ".join(f"{shorten(names[c])} ({_range(low[c], high[c])})" for c in columns)

    # Lying between the others says less than lying beyond them, and any one row does so.
    separation = np.nan_to_num(np.maximum(below, above) + 0.5 * np.minimum(below, above))
    phrases = []
    for c in np.argsort(-separation, kind="stable")[:_TRAITS]:
        if separation[c] >= _LEAST_SEPARATION:
            level = "high" if below[c] > 3 * above[c] else "mid"
            level = "low" if above[c] > 3 * below[c] else level
            phrases.append(f"{level} {shorten(names[c])} ({_range(low[c], high[c])})")
    return ", ".join(phrases) or "no single column"


def _range(low: float, high: float) -> str:
    """Both ends to three digits, or to as many as it takes to tell them apart."""
    size = max(abs(low), abs(high))
    if low == high:
        return f"{low:,.12g}"
    decimals = max(2 - math.floor(math.log10(size)), 1 - math.floor(math.log10(high - low)), 0)
    if not 1e-5 < size < 1e15:
        digits = max(2, 1 + math.ceil(math.log10(size / (high - low))))
        return f"{low:.{digits}e} to {high:.{digits}e}"
    if low.is_integer() and high.is_integer():
        decimals = 0
    return f"{low:,.{decimals}f} to {high:,.{decimals}f}"
