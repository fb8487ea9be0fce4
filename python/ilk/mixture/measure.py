"""The measure of a Dirichlet process, from the forms in which users state one.

A measure is a plain dictionary, so that it can be saved:

- "priors": pairs of a distribution, or a mapping of categories to probabilities, and its mass;
- "values", "weights": the observations, as sorted distinct atoms;
- "names": the categories, if they are not numbers. An atom's value is then its place in this list.
"""

import math
import numbers
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ilk.core.arguments import real_number, weights_of
from ilk.core.extension import native
from ilk.core.wording import listed

Measure = dict[str, Any]
Floats = NDArray[np.float64]


def empty() -> Measure:
    return {"priors": [], "values": np.empty(0), "weights": np.empty(0), "names": None}


def of_distribution(distribution: Any) -> Measure:
    if not (hasattr(distribution, "cdf") and _quantile_function(distribution)):
        raise ValueError(
            "base must be a distribution such as scipy.stats.norm(0, 1), a mapping of categories "
            f"to weights, Dirichlet processes or None, but is a {type(distribution).__name__}"
        )
    try:
        median = _quantile_function(distribution)(np.array([0.5]))
    except TypeError as error:
        raise ValueError(f"base lacks its parameters, or has wrong ones: {error}") from error
    if np.shape(median) != (1,) or not np.isfinite(median).all():
        raise ValueError(f"base must be one valid distribution, but its median is {median}")
    return empty() | {"priors": [(distribution, 1.0)]}


def of_categories(weights: Mapping[Any, Any]) -> Measure:
    given = {key: real_number(f"base[{key!r}]", weight) for key, weight in weights.items()}
    if not given or not all(0 < weight < math.inf for weight in given.values()):
        raise ValueError("base must give one or more categories, each a positive, finite weight")
    total = sum(given.values())
    shares = {key: weight / total for key, weight in given.items()}
    numeric = all(isinstance(key, numbers.Real) and abs(float(key)) < 2**53 for key in given)
    return empty() | {"priors": [(shares, total)], "names": None if numeric else list(given)}


def pooled(measures: Sequence[Measure]) -> Measure:
    """Everyone's observations, and each distinct prior once."""
    pool = empty() | {"names": measures[0]["names"]}
    priors: dict[Hashable, tuple[Any, float]] = {}
    for measure in measures:
        if set(measure["names"] or ()) != set(pool["names"] or ()):
            raise ValueError("the processes in base must all have the same categories")
        for source, mass in measure["priors"]:
            key = _fingerprint(source)
            priors[key] = source, max(mass, priors.get(key, (source, 0.0))[1])
    values = [
        m["values"] if pool["names"] is None else _codes(pool, named(m, m["values"]))
        for m in measures
    ]
    weights = np.concatenate([measure["weights"] for measure in measures])
    return _with_atoms(pool | {"priors": list(priors.values())}, np.concatenate(values), weights)


def total_mass(measure: Measure) -> float:
    return float(measure["weights"].sum() + sum(mass for _, mass in measure["priors"]))


def rescaled(measure: Measure, total: float) -> Measure:
    factor = total / total_mass(measure)
    # What is discounted again and again fades to nothing at last. Categories stay possible.
    priors = [(source, max(mass * factor, 1e-200)) for source, mass in measure["priors"]]
    bare = empty() | {"priors": priors, "names": measure["names"]}
    return _with_atoms(bare, measure["values"], measure["weights"] * factor)


def observed(measure: Measure, X: ArrayLike, sample_weight: ArrayLike | None) -> Measure:
    """The posterior measure. NaN, None and masked cells are observations that were not made."""
    import pandas as pd

    given = np.asarray(X, dtype=object if measure["names"] else None)
    if given.ndim > 2 or (given.ndim == 2 and given.shape[1] != 1):
        raise ValueError(
            f"X must be one column of observations, but has shape {given.shape}; "
            "InfiniteGaussianMixture estimates a distribution over several"
        )
    given = given.reshape(-1)
    weights = weights_of(sample_weight, len(given))
    if (missing := pd.isna(given) | np.ravel(np.ma.getmask(X))).any():
        given, weights = given[~missing], None if weights is None else weights[~missing]
    values = _codes(measure, given)
    if is_finite(measure) and (stray := values[~np.isin(values, atoms(measure)[0])]).size:
        raise _unknown(stray[0].item(), atoms(measure)[0].tolist())
    # NumPy's vectorised sort is the faster, and the core then finds the values in order.
    return _with_atoms(measure, np.sort(values) if weights is None else values, weights)


def is_finite(measure: Measure) -> bool:
    """Whether the prior lists every possible value."""
    return bool(measure["priors"]) and all(isinstance(s, dict) for s, _ in measure["priors"])


def atoms(measure: Measure) -> tuple[Floats, Floats]:
    """The observations together with the priors' categories."""
    for source, mass in measure["priors"]:
        if isinstance(source, dict):
            values = _codes(measure, np.fromiter(source, object))
            measure = _with_atoms(measure, values, mass * np.fromiter(source.values(), float))
    return measure["values"], measure["weights"]


def process(measure: Measure) -> Any:
    """The core's Dirichlet process with this measure."""
    bases = [
        native.mixture.BaseMeasure(source.cdf, _quantile_function(source), mass)
        for source, mass in measure["priors"]
        if not isinstance(source, dict)
    ]
    return native.mixture.DirichletProcess(bases, *atoms(measure))


def named(measure: Measure, values: Floats) -> NDArray[Any]:
    """Values as the user knows them."""
    if (names := measure["names"]) is not None:
        return np.fromiter(names, object)[values.astype(np.intp)]
    if not is_finite(measure):
        return values
    return values.astype(np.array([key for source, _ in measure["priors"] for key in source]).dtype)


def check(measure: Measure) -> None:
    """Refuse a stored measure whose parts do not agree."""
    for source, _ in measure["priors"]:
        if not isinstance(source, dict):
            of_distribution(source)
    process(measure)
    if (
        measure["names"] is not None
        and not np.isin(measure["values"], range(len(measure["names"]))).all()
    ):
        raise ValueError("the model's observations do not match its categories")


def _codes(measure: Measure, given: NDArray[Any]) -> Floats:
    if (names := measure["names"]) is not None:
        import pandas as pd

        codes = pd.Index(names, dtype=object, tupleize_cols=False).get_indexer(
            pd.Index(given, dtype=object)
        )
        if (codes < 0).any():
            raise _unknown(given[codes.argmin()], names)
        return codes.astype(np.float64)
    try:
        casting: Any = "unsafe" if given.dtype == object else "same_kind"
        return given.astype(np.float64, casting=casting, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "X must hold real numbers, unless base is a mapping of its categories to weights"
        ) from error


def _unknown(value: object, categories: Sequence[object]) -> ValueError:
    return ValueError(f"X holds {value!r}, but the categories are {listed(categories)}")


def _with_atoms(measure: Measure, values: Floats, weights: Floats | None) -> Measure:
    values, weights = native.mixture.observe(measure["values"], measure["weights"], values, weights)
    return measure | {"values": values, "weights": weights}


def _quantile_function(distribution: Any) -> Any:
    return getattr(distribution, "ppf", None) or getattr(distribution, "icdf", None)


def _fingerprint(prior: Any) -> Hashable:
    """The same for one distribution, however it was made."""
    if isinstance(prior, dict):
        return frozenset(prior.items())
    return np.asarray(_quantile_function(prior)(np.linspace(0.001, 0.999, 99))).tobytes()
