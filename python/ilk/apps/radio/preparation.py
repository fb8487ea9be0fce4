"""Rows as the tests need them: complete, distinct, free of units and in an order of their own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ilk.apps.radio.arrays import Floats, Indices, Mask, groups_of
from ilk.apps.radio.blobs import median
from ilk.apps.radio.observations import Observations
from ilk.core.wording import counted, listed

_FURTHEST = 1e12  # deviations; a row beyond is as much an outlier here, and its square is finite


@dataclass(frozen=True)
class Rows:
    """Sorted by address and then by time. Rows with equal times, or none, are shuffled."""

    points: Floats
    addresses: Indices
    times: Floats | None
    columns: Indices  # the user's columns that are used
    position: Indices  # where each of the user's rows went, or -1
    notes: list[str]


def prepare(observed: Observations) -> Rows:
    """The result depends on the set of rows alone, so the user's order decides nothing."""
    order, columns = complete_part(observed.features)
    if not order.size:
        raise ValueError(
            "every row of features has a missing value; if they are from extract_features, check "
            "the waveform"
        )
    notes = []
    if incomplete := len(observed.features) - len(order):
        notes.append(f"Left out for missing features: {counted(incomplete, 'row')}.")
    values = observed.features[np.ix_(order, columns)]
    varies = values.min(axis=0) < values.max(axis=0)
    if not varies.any():
        raise ValueError("no column of features varies, so nothing tells devices apart")
    values, columns = values[:, varies], columns[varies]
    if unused := [n for c, n in enumerate(observed.feature_names) if c not in columns]:
        notes.append(f"Left out as constant or empty: {listed(unused)}.")

    addresses = observed.address_codes[order]
    digests = np.zeros(len(values), np.uint64)
    for column in (*values.T.view(np.uint64), addresses.astype(np.uint64)):
        digests = pd.util.hash_array(digests ^ column)
    times = None if observed.seconds is None else observed.seconds[order]
    if times is not None and times.min() == times.max():
        notes.append("All times are equal, so they are not used.")
        times = None
    rank = _sorted(addresses, times, digests)
    order, values, addresses, digests = order[rank], values[rank], addresses[rank], digests[rank]

    same = addresses[1:] == addresses[:-1]
    steps, spreads = np.transpose([_step_and_spread(column, same) for column in values.T])
    kept = place = np.arange(len(values))
    # Equal rows are copies, and no new evidence, unless rounding makes them likely.
    if np.prod(np.minimum(steps / spreads, 1)) * np.bincount(addresses).max() < 0.1:
        place = pd.factorize(digests)[0]
        kept = np.flatnonzero(np.diff(np.maximum.accumulate(place), prepend=-1))
    position = np.full(len(observed.features), -1, np.intp)
    position[order] = place

    with np.errstate(over="ignore"):
        points = (values[kept] - median(values[:: 1 + len(values) // 999])) / spreads
    # Blurring each value over its step keeps the gaps between whole numbers from being valleys.
    points += np.random.default_rng(0).normal(0, 0.45, points.shape) * (steps / spreads)
    return Rows(
        points.clip(-_FURTHEST, _FURTHEST),
        addresses[kept],
        None if times is None else times[rank][kept],
        columns,
        position,
        notes,
    )


def complete_part(features: Floats) -> tuple[Indices, Indices]:
    """The rows that lack nothing, and the columns that are not empty."""
    missing = np.isnan(features)
    columns = np.flatnonzero(~missing.all(axis=0))
    return np.flatnonzero(~missing[:, columns].any(axis=1) & bool(columns.size)), columns


def _sorted(addresses: Indices, times: Floats | None, digests: NDArray[np.uint64]) -> Indices:
    """A lexsort, in much less time, because each address's rows are sorted while in the cache."""
    parts = []
    for rows in groups_of(addresses):
        rows = rows[np.argsort(digests[rows])]
        parts.append(rows if times is None else rows[np.argsort(times[rows], kind="stable")])
    return np.concatenate(parts)


def _step_and_spread(column: Floats, same_address: Mask) -> tuple[float, float]:
    """The step to which a column is rounded, and roughly how far one address's values differ."""
    gaps = np.diff(np.sort(column))
    gaps = gaps[gaps > 0]
    # On a grid many gaps are one step. The least gap alone would be misled by a few odd values.
    some = np.sort(gaps[:: 1 + len(gaps) // 999])
    step = float(some[(len(some) - 1) // 4])
    if np.count_nonzero(np.abs(gaps - step) < 0.01 * step) < len(gaps) / 4:
        step = float(gaps.min())
    changes = np.abs(np.diff(column))[same_address]
    if not changes.any():  # each address has one value, which is then exact
        return float(gaps.min()) / 100, float(gaps.min()) / 100
    spread = float(median(changes[changes > 0]))
    return min(step, spread), spread
