"""Addresses caught in attacks, kept from one call to the next."""

import json
import os
from collections.abc import Hashable, Iterator
from pathlib import Path

from ilk.apps.radio.observations import in_order
from ilk.core.atomic import atomic_write
from ilk.core.wording import listed

_KIND = "ilk block list"
_FORMAT = 1


class BlockList:
    """A set of addresses, each with the reasons it is there. It only grows, until `remove`."""

    def __init__(self) -> None:
        self._reasons: dict[Hashable, set[str]] = {}

    def add(self, address: Hashable, reason: str = "added by hand") -> None:
        self._reasons.setdefault(address, set()).add(reason)

    def remove(self, address: Hashable) -> None:
        """Raises KeyError if the address is not listed."""
        del self._reasons[address]

    def reasons(self, address: Hashable) -> set[str]:
        """Such as {"masquerade", "sybil"}; empty if the address is not listed."""
        return set(self._reasons.get(address, ()))

    def __contains__(self, address: object) -> bool:
        return address in self._reasons

    def __iter__(self) -> Iterator[Hashable]:
        return iter(in_order(self._reasons))

    def __len__(self) -> int:
        return len(self._reasons)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BlockList) and self._reasons == other._reasons

    def __repr__(self) -> str:
        return f"BlockList({listed(list(self))})"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the list as JSON, whole or not at all."""
        for address in self:
            if not isinstance(address, str | int | float):
                raise ValueError(f"only strings and numbers can be saved, not {address!r}")
        entries = [{"address": a, "reasons": sorted(self._reasons[a])} for a in self]
        text = json.dumps({"kind": _KIND, "format": _FORMAT, "blocked": entries}, indent=1)
        with atomic_write(path) as stream:
            stream.write(f"{text}\n".encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "BlockList":
        """Read a list that `save` wrote."""
        blocked = cls()
        try:
            content = json.loads(Path(path).read_bytes())
            if (content["kind"], content["format"]) != (_KIND, _FORMAT):
                raise ValueError("another kind or format of file")
            for entry in content["blocked"]:
                if not isinstance(entry["reasons"], list):
                    raise ValueError("the reasons are not a list")
                blocked._reasons[entry["address"]] = set(map(str, entry["reasons"]))
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise ValueError(
                f"{os.fspath(path)} is not a block list that this ilk can read ({error})"
            ) from error
        return blocked
