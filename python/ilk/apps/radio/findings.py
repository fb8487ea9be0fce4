"""What `detect_spoofing` found."""

from __future__ import annotations

import os
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ilk.apps.radio.arrays import Indices
from ilk.apps.radio.blocklist import BlockList
from ilk.apps.radio.devices import Devices
from ilk.apps.radio.observations import Observations, in_order
from ilk.apps.radio.preparation import Rows
from ilk.core.wording import counted, listed, shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_REPORTED = 20


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    """The attacks on a network. `print` gives a report.

    Attributes
    ----------
    masquerade : set of addresses
        Those that more than one device uses.
    sybil : set of addresses
        Those of every device that uses more than one.
    sybil_groups : list of sets of addresses
        The addresses of each such device.
    moved : set of addresses
        Those of devices whose fingerprint changed. A takeover after the owner fell silent looks
        the same.
    lookalikes : set of addresses
        Those that match another address, in a network so crowded that chance would explain it.
    n_devices, n_attackers : int
        The attackers are the devices with several addresses, and all but one of the devices that
        share an address.
    devices : array of shape (n,)
        Each row's device, numbered from the busiest; -1 for a row that was left out.
    block_list : BlockList
    notes : list of str
        What was left out or assumed.
    """

    masquerade: set[Hashable]
    sybil: set[Hashable]
    sybil_groups: list[set[Hashable]]
    moved: set[Hashable]
    lookalikes: set[Hashable]
    n_devices: int
    n_attackers: int
    devices: Indices
    block_list: BlockList
    notes: list[str]
    _observed: Observations
    _rows: Rows
    _found: Devices
    _traffic: dict[Hashable, dict[int, int]]  # the rows of each device, under each address

    @classmethod
    def of(cls, observed: Observations, rows: Rows, found: Devices, blocked: BlockList) -> Findings:
        used = rows.position >= 0
        devices = np.where(used, found.labels[rows.position], -1)
        sizes = np.bincount(found.clusters[rows.position[used]])
        examples = np.empty(len(sizes), np.intp)
        examples[found.clusters] = np.arange(len(found.clusters))

        traffic: dict[Hashable, dict[int, int]] = {address: {} for address in observed.addresses}
        claims: dict[int, set[Hashable]] = {}
        moved = set()
        for row, size in zip(examples, sizes.tolist(), strict=True):
            address, device = observed.addresses[rows.addresses[row]], int(found.labels[row])
            if device in traffic[address]:
                moved.add(address)
            traffic[address][device] = traffic[address].get(device, 0) + size
            claims.setdefault(device, set()).add(address)

        groups = {device: claimed for device, claimed in claims.items() if len(claimed) > 1}
        sybil = set().union(*groups.values())
        # Of the devices under one address, one that has no other address is taken for its owner.
        intruders = sum(
            max(0, len(senders.keys() - groups.keys()) - 1) for senders in traffic.values()
        )
        return cls(
            masquerade={address for address, senders in traffic.items() if len(senders) > 1},
            sybil=sybil,
            sybil_groups=list(groups.values()),
            moved=moved,
            lookalikes={observed.addresses[code] for code in found.lookalikes} - sybil,
            n_devices=len(claims),
            n_attackers=len(groups) + intruders,
            devices=devices,
            block_list=blocked,
            notes=rows.notes + found.notes,
            _observed=observed,
            _rows=rows,
            _found=found,
            _traffic=traffic,
        )

    def verdict(self, address: Hashable) -> str:
        """Such as "masquerade", "masquerade, sybil" or "moved". Empty if nothing was found."""
        kinds = {
            "masquerade": self.masquerade,
            "sybil": self.sybil,
            "moved": self.moved,
            "lookalike": self.lookalikes,
        }
        return ", ".join(kind for kind, members in kinds.items() if address in members)

    def summary(self) -> pd.DataFrame:
        """One row for each address. A `split_score` of 1 or more means several clusters."""
        return pd.DataFrame(
            [
                (
                    address,
                    sum(senders.values()),
                    list(senders),
                    self.verdict(address),
                    self._found.scores.get(code, 0.0),
                    address in self.block_list,
                )
                for code, (address, senders) in enumerate(self._traffic.items())
            ],
            columns=["address", "rows", "devices", "verdict", "split_score", "blocked"],
        ).set_index("address")

    def report(self) -> str:
        """The findings in words."""
        lines = [
            f"{counted(self.n_devices, 'device')} and {counted(self.n_attackers, 'attacker')} in "
            f"{counted(len(self.devices), 'row')} under {_addresses(len(self._traffic))}."
        ]
        attacks = []
        for address in in_order(self.masquerade):
            sizes = [f"{size:,}" for size in self._traffic[address].values()]
            attacks.append(
                f"Masquerade: {shorten(str(address))} is used by {len(sizes)} devices "
                f"(rows: {listed(sizes)})."
            )
        attacks += [f"Sybil: one device uses {listed(in_order(g))}." for g in self.sybil_groups]
        lines += attacks[:_REPORTED] or ["No attack was found."]
        if len(attacks) > _REPORTED:
            lines.append(f"And {len(attacks) - _REPORTED:,} more: see summary().")
        if self.masquerade and self._rows.times is None:
            lines.append("Without times, a device that moved can look like a masquerade.")
        earlier = {a for a in self._traffic if a in self.block_list} - self.masquerade - self.sybil
        for label, members in (
            ("Moved, or taken over after its owner fell silent", self.moved),
            ("Alike, but in so crowded a network that may be chance", self.lookalikes),
            ("Blocked earlier, and heard again", earlier),
        ):
            if members:
                lines.append(f"{label}: {listed(in_order(members))}.")
        if self.block_list:
            lines.append(f"The block list has {_addresses(len(self.block_list))}.")
        return "\n".join(lines + self.notes)

    def __repr__(self) -> str:
        return self.report()

    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Draw the fingerprints and each address's traffic, and save them if a path is given."""
        from ilk.apps.radio.plot import plot_findings

        return plot_findings(self, path)


def _addresses(count: int) -> str:
    return f"{count:,} address{'' if count == 1 else 'es'}"
