"""DECLOAK: finding a radio that poses as the primary user of a band."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ilk.apps.radio.arrays import Floats, Mask
from ilk.apps.radio.blobs import describe
from ilk.apps.radio.clusters import MIN_ROWS, confirm, propose
from ilk.apps.radio.features import extract_features
from ilk.apps.radio.observations import feature_table, observe
from ilk.apps.radio.preparation import complete_part, prepare
from ilk.apps.radio.standards import Standard
from ilk.apps.radio.waveforms import OFDM, Waveform
from ilk.core.wording import counted

_WIFI = OFDM()


@dataclass(frozen=True, repr=False, eq=False)
class Emulation:
    """What `detect_emulation` found.

    Attributes
    ----------
    attack : bool
    score : float
        The evidence for a second transmitter. An attack needs 1; vary that for a ROC curve.
    n_attackers : int
    emulated : boolean array
        Which bursts came from an attacker.
    burst_scores : array
        Each burst's distance from the primary user, in deviations. NaN if it lacks a feature.
    """

    attack: bool
    score: float
    n_attackers: int
    emulated: Mask
    burst_scores: Floats

    def __repr__(self) -> str:
        bursts = counted(len(self.emulated), "burst")
        if not self.attack:
            return f"No emulation was found in {bursts} (score {self.score:.2f})."
        return (
            f"Emulation by {counted(self.n_attackers, 'attacker')}: {self.emulated.sum():,} of "
            f"{bursts} (score {self.score:.2f})."
        )


def detect_emulation(
    bursts: Any, waveform: Waveform | None = _WIFI, *, reference: Any = None
) -> Emulation:
    """Whether the bursts that claim to be the primary user's come from more than one radio.

    Parameters
    ----------
    bursts : as for `extract_features`
    waveform : OFDM, QPSK, GFSK or None
        None means that `bursts` and `reference` are already tables of features.
    reference : like `bursts`, optional
        Bursts known to be the primary user's. Without them the busiest radio is taken for it, and
        an attacker that has the band to itself cannot be seen.
    """
    heard = _fingerprints("bursts", bursts, waveform, MIN_ROWS * (2 if reference is None else 1))
    table = heard
    if reference is not None:
        trusted = _fingerprints("reference", reference, waveform, MIN_ROWS)
        if trusted.shape[1] != heard.shape[1]:
            raise ValueError(
                f"reference has {counted(trusted.shape[1], 'feature')}, not {heard.shape[1]}"
            )
        table = np.concatenate([heard, trusted])
    rows = prepare(observe(table, np.zeros(len(table), int), None))
    components = propose(rows.points)
    standard = Standard.of([rows.points], [components])
    clustering = confirm(rows.points, components, standard)

    own, known = np.split(rows.position, [len(heard)])
    known = known[known >= 0]
    if reference is None:
        is_primary = np.arange(len(clustering.blobs)) == 0
        primary = clustering.blobs[:1]
    else:
        votes = np.bincount(clustering.labels[known], minlength=len(clustering.blobs))
        is_primary = votes >= min(MIN_ROWS, votes.max())
        primary = [
            describe(rows.points[known[clustering.labels[known] == cluster]], standard.typical)
            for cluster in np.flatnonzero(is_primary)
        ]
    distances = np.sqrt(np.min([blob.squared_distances(rows.points) for blob in primary], axis=0))
    emulated = (own >= 0) & ~is_primary[clustering.labels[own]]
    attack = bool(emulated.any())
    return Emulation(
        attack=attack,
        # Clusters that the reference shares are no evidence.
        score=clustering.score if attack or clustering.score < 1 else 0.0,
        n_attackers=len(np.unique(clustering.labels[own[emulated]])),
        emulated=emulated,
        burst_scores=np.where(own >= 0, distances[own], np.nan),
    )


def _fingerprints(name: str, given: Any, waveform: Waveform | None, least: int) -> Floats:
    try:
        table = feature_table(given if waveform is None else extract_features(given, waveform))[0]
    except ValueError as error:
        raise ValueError(f"in {name}, {error}") from error
    if (usable := len(complete_part(table)[0])) < least:
        raise ValueError(
            f"{name} needs {least} bursts with every feature, but has {usable} of {len(table)}"
        )
    return table
