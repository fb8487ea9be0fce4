"""How long an interval each reading covers. No table says, so the spacing of the stamps must."""

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

_MINUTES = [1, 2, 3, 5, 6, 10, 15, 20, 30, 60, 120, 180, 240]
STEPS = np.array([0, 1, 2, 5, 10, 15, 20, 30, *(60 * minutes for minutes in _MINUTES)])
_JITTER = 0.08
_LONGEST = int(STEPS[-1] * (1 + _JITTER)) + 1
_NEAR = np.abs(np.arange(_LONGEST + 1)[:, None] - STEPS) <= _JITTER * STEPS
_STEP_OF_GAP = _NEAR.argmax(axis=1)


def classify(gaps: Integers) -> Integers:
    """The position in STEPS of each gap in seconds, or 0 if no meter reads at that interval."""
    return np.asarray(_STEP_OF_GAP.take(gaps, mode="clip"))


def steps_of_days(kinds: Integers, lengths: Integers, owners: Integers) -> Integers:
    """The position in STEPS of each meter-day's interval, from the gap before each reading.

    Missing readings only lengthen gaps, so a meter's interval is its shortest common gap. A day
    has an interval of its own if most of its gaps agree, as after a meter is exchanged.
    """
    days = np.repeat(np.arange(len(lengths)) * len(STEPS), lengths)
    counts = np.bincount(days + kinds, minlength=len(lengths) * len(STEPS))
    counts = counts.reshape(len(lengths), len(STEPS))
    counts[:, 0] = 0
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    usual = _shortest_common(np.add.reduceat(counts, firsts))
    usual = usual.repeat(np.diff(firsts, append=len(owners)))

    own = _shortest_common(counts)
    votes = counts[np.arange(len(own)), own]
    # By chance, a sparse day can have every other reading; a slower meter has none in between.
    in_between = counts[np.arange(len(own)), usual] > 1
    return np.where(
        (votes >= 5) & (2 * votes >= lengths) & ~(in_between & (own > usual)), own, usual
    )


def _shortest_common(counts: Integers) -> Integers:
    common = 4 * counts >= np.maximum(counts.max(axis=1, keepdims=True), 1)
    shortest: Integers = common.argmax(axis=1)
    return shortest
