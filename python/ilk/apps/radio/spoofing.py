"""Masquerade and Sybil attacks, from fingerprints and the addresses that they came under."""

import os
from typing import Any

import numpy as np

from ilk.apps.radio.blocklist import BlockList
from ilk.apps.radio.clusters import MIN_ROWS
from ilk.apps.radio.devices import find_devices
from ilk.apps.radio.findings import Findings
from ilk.apps.radio.observations import observe
from ilk.apps.radio.preparation import prepare
from ilk.core.atomic import check_writable
from ilk.core.wording import listed


def detect_spoofing(
    features: Any,
    addresses: Any,
    times: Any = None,
    *,
    block_list: BlockList | str | os.PathLike[str] | None = None,
) -> Findings:
    """Find the addresses that several devices use, and the devices that use several addresses.

    The result does not depend on the order of the rows or on the units of the columns.

    Parameters
    ----------
    features : array, list or DataFrame of shape (n, d) or (n,)
        A fingerprint of each burst, from `extract_features` or elsewhere. Rows with NaN are left
        out.
    addresses : sequence of n strings or integers
        The address that each burst claimed.
    times : sequence of n numbers, dates or ISO 8601 strings, optional
        With them, a device that moves is told from two that alternate.
    block_list : BlockList or path, optional
        The list to which the addresses caught are added. A file is read if it exists, and saved.
    """
    if block_list is None or isinstance(block_list, BlockList):
        blocked, path = BlockList() if block_list is None else block_list, None
    elif isinstance(block_list, str | os.PathLike):
        check_writable(path := block_list)
        blocked = BlockList.load(path) if os.path.exists(path) else BlockList()
    else:
        raise ValueError(f"block_list must be a BlockList or a path, but is {block_list!r}")

    observed = observe(features, addresses, times)
    rows = prepare(observed)
    findings = Findings.of(observed, rows, find_devices(rows), blocked)
    sizes = np.bincount(rows.addresses, minlength=len(observed.addresses))
    if rare := [observed.addresses[code] for code in np.flatnonzero(sizes < MIN_ROWS)]:
        findings.notes.append(f"Not judged, with under {MIN_ROWS} distinct rows: {listed(rare)}.")

    for reason, caught in (("masquerade", findings.masquerade), ("sybil", findings.sybil)):
        for address in caught:
            blocked.add(address, reason)
    if path is not None:
        blocked.save(path)
    return findings
