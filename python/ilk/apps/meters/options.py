"""What a user can say about a table of readings."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from ilk.core.arguments import flag, one_of
from ilk.tables import ReadOptions

RESOLUTIONS = (15, 30, 60, 120, 180, 240)


@dataclass(frozen=True)
class Options:
    """The keywords of `read_readings`. None and "auto" mean "work it out"."""

    meter: Hashable | None = None
    time: Hashable | None = None
    date: Hashable | None = None
    energy: Hashable | None = None
    exclude: Sequence[Hashable] | str = ()
    quantity: str = "auto"
    stamps: str = "auto"
    timezone: str | None = None
    utc: bool | None = None
    day_first: bool | None = None
    time_format: str | None = None
    resolution: int | None = None
    read_options: ReadOptions | None = None

    def __post_init__(self) -> None:
        one_of("quantity", self.quantity, ("auto", "energy", "power", "register"))
        one_of("stamps", self.stamps, ("auto", "start", "end"))
        for name in ("utc", "day_first"):
            if getattr(self, name) is not None:
                flag(name, getattr(self, name))
        if self.resolution is not None and self.resolution not in RESOLUTIONS:
            raise ValueError(
                f"resolution must be one of {RESOLUTIONS} minutes, but is {self.resolution!r}"
            )
