"""From a user's table of features, addresses and times to the findings and their picture."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ilk.apps.radio.blocklist import BlockList
from ilk.apps.radio.findings import Findings
from ilk.apps.radio.observations import read_times
from ilk.apps.radio.recordings import errors_naming
from ilk.apps.radio.spoofing import detect_spoofing
from ilk.core.figures import check_picture
from ilk.core.wording import listed, quote
from ilk.tables import ReadOptions, Table, choose_numeric_columns, read_table
from ilk.tables.spelling import is_missing
from ilk.tables.times import looks_like_a_date, time_of_day

# Words in a heading, the surest first.
_ADDRESS_WORDS = ("source|src|sa|ta|transmitter|sender", "mac|macaddress|address|addr|bssid", "id")
_TIME_WORDS = ("time|times|timestamp|datetime|epoch|ts", "^t|^seconds|^secs|date")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_MAC = re.compile(r"[0-9a-f]{2}([-:][0-9a-f]{2}){5}|[0-9a-f]{4}(\.[0-9a-f]{4}){2}")


def inspect_log(
    path: str | os.PathLike[str],
    *,
    plot: str | os.PathLike[str] | None = None,
    address: str | None = None,
    time: str | bool = True,
    features: Sequence[str] = (),
    block_list: BlockList | str | os.PathLike[str] | None = None,
    day_first: bool | None = None,
    time_format: str | None = None,
    options: ReadOptions | None = None,
) -> Findings:
    """Run `detect_spoofing` on a delimited text file with one row for each burst.

    Parameters
    ----------
    plot : path, optional
        Where to save the picture.
    address, time : column names, optional
        By default they are found by their headings or cells. `time=False` uses no times.
    features : column names, optional
        By default, every other column of measurements.
    block_list : as for `detect_spoofing`
    day_first, time_format : optional
        How dates are written, where that is ambiguous or unusual.
    options : ilk.tables.ReadOptions, optional
        The separator, decimal mark and so on, where they are ambiguous.
    """
    if plot is not None:
        check_picture(plot)
    with errors_naming(path):
        table = read_table(path, options)
        clocks = [table.find_one(time)] if isinstance(time, str) else _time_columns(table)
        sender = table.find_one(address) if address else _address_column(table, clocks)
        roles = dict.fromkeys(clocks, "times") | {sender: "addresses"}
        wanted = [features] if isinstance(features, str) else features
        choice = choose_numeric_columns(table, wanted, reserved=roles)
        values = table.numbers(choice.used)
        addresses = _addresses(table, sender)
        times = _times(table, clocks, day_first, time_format) if time and clocks else None
        findings = detect_spoofing(values, addresses, times, block_list=block_list)

    findings.notes.append(
        f"Features: {listed(choice.used)}. Other columns: {'; '.join(choice.reasons())}."
    )
    findings.notes.extend([f"Skipped {line}." for line in table.skipped] + table.remarks)
    if plot is not None:
        findings.plot(plot)
    return findings


def _headed(names: list[str], tiers: Sequence[str]) -> list[str]:
    """The columns with a word of the first tier that any heading has. ^ marks a first word."""
    spelled = {name: " ".join(_WORD.findall(name)).lower() for name in names}
    for words in tiers:
        if found := [name for name in names if re.search(rf"\b({words})\b", spelled[name])]:
            return found
    return []


def _time_columns(table: Table) -> list[str]:
    """None, one, or a date and a time of day."""

    def mostly(test: Any) -> list[str]:
        text = [name for name in table.names if name not in table.number_columns]
        return [n for n in text if np.mean([test(c) for c in table.sample[n][:20]]) > 0.5]

    dates, clocks = mostly(looks_like_a_date), mostly(lambda cell: time_of_day(cell) is not None)
    if len(dates) == len(clocks) == 1 and ":" not in table.sample[dates[0]][0]:
        return dates + clocks
    headed = _headed(table.names, _TIME_WORDS)
    found = [name for name in headed if name in dates + clocks] or dates + clocks or headed
    if len(found) > 1:
        raise ValueError(f"any of {listed(found)} could be the times; name one with time=")
    return found


def _address_column(table: Table, clocks: list[str]) -> str:
    others = [name for name in table.names if name not in clocks]
    text = [name for name in others if name not in table.number_columns]
    macs = [
        name for name in text if any(_MAC.fullmatch(c.lower()) for c in table.sample[name][:20])
    ]
    whole = [
        n
        for n in others
        if n in text or not (np.nan_to_num(table.number_columns[n].values) % 1).any()
    ]
    found = (
        _headed(macs or whole, _ADDRESS_WORDS[:2]) or macs or text or _headed(whole, _ADDRESS_WORDS)
    )
    if len(found) != 1:
        raise ValueError(
            f"it is not clear which column holds the addresses; name one of "
            f"{listed(found or table.names)} with address="
        )
    return found[0]


def _addresses(table: Table, name: str) -> "pd.Series[Any]":
    """One address spelled two ways would look like a Sybil attack, so the commonest is used."""
    cells = table.text([name])[name]
    spellings: dict[str, str] = {}
    meanings: dict[str, Any] = {}
    for cell in cells.value_counts().index:
        if is_missing(cell):
            raise ValueError(
                f"{table.describe_cell(int((cells == cell).argmax()), name)} is no address"
            )
        key = cell.casefold()
        meanings[cell] = spellings.setdefault(
            re.sub("[-:.]", "", key) if _MAC.fullmatch(key) else key, cell
        )
    if all(re.fullmatch(r"0|[1-9][0-9]{0,17}", cell) for cell in meanings):
        meanings = {cell: int(cell) for cell in meanings}
    return cells.map(meanings)


def _times(
    table: Table, names: list[str], day_first: bool | None, time_format: str | None
) -> "pd.Series[Any]":
    def where(row: int) -> str:
        return f"line {table.records.lines[row]}, column {quote(names[-1])}"

    if names[0] in table.number_columns and time_format is None:
        times = table.numbers(names)[names[0]]
    else:
        text = table.text(names)
        cells = text[names[0]] if len(names) == 1 else text[names[0]] + " " + text[names[1]]
        times = read_times(cells, where, day_first, time_format)
    if (missing := np.flatnonzero(times.isna())).size:
        raise ValueError(f"{where(int(missing[0]))} has no time")
    return times
