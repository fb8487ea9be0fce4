"""Which columns hold the meter, the time and the energy, and so which layout a table has."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile
from typing import Literal

from ilk.apps.meters.headings import clock_of_labels
from ilk.apps.meters.options import Options
from ilk.apps.meters.sheets import Sheet
from ilk.core.wording import listed, quote
from ilk.tables.times import looks_like_a_date, time_of_day
from ilk.tables.totals import summary_label

# Each list is in order of preference, and matches a name's words with single spaces between.
_NUMBER = r"( ?(id|no|nr|num|number|name|code|key|ref|serial|point|nummer))*"
_METER = [
    rf"(smart ?)?(meter|metre|metering|mpan|mprn|nmi|pod|ean|lcl|zähler|zaehler|compteur){_NUMBER}",
    rf"(household|home|house|dwelling|customer|consumer|client|kunde|haushalt){_NUMBER}",
    rf"(account|site|premises?|building|device|user|hh|sensor){_NUMBER}",
    r"vid|data ?id|serial( no| number)?",
    r"id",
]
_ENERGY = [
    r"energy|consumption|usage|[km]?wh",
    r".*\b([km]?wh|k wh|energy|energie|consumption|usage|verbrauch|consommation|consumo)\b.*",
    r"(.* )?(load|demand|power|[km]?w|k w|value|reading|register|import|wert|zählerstand)( .*)?",
]
_TIME = [
    r"time|time ?stamp|date ?time",
    r".*\blocal\b.*",
    r".*\b(start|from|begin|beginning|von)\b.*",
    r".*\b(time|timestamp|datetime|tstp|ts|zeit|zeitstempel|zeitpunkt|epoch)\b.*",
    r"(.* )?(date|day|datum)",
]
_PART_OF_DAY = r"(settlement |trading )?(hour|hr|period|interval|slot|half ?hour)( .*)?"
_ROW_NUMBERS = r"column 1|unnamed 0|index"
_FEWEST_HEADINGS = 6

Layout = Literal["long", "column per meter", "row per meter-day", "row per meter"]


@dataclass(frozen=True)
class Roles:
    """A layout and its columns."""

    layout: Layout
    values: list[str]
    meter: str | None = None
    time: str | None = None  # dates, with or without the time of day
    clock: str | None = None  # the time of day, or the number of the interval

    def unused(self, names: list[str]) -> list[str]:
        """Those of a table's columns that have no role."""
        used = {*self.values, self.meter, self.time, self.clock}
        return [name for name in names if name not in used]


@lru_cache(1 << 16)
def words(name: str) -> str:
    """A name in lower case with single spaces, however it was joined."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def find_roles(sheet: Sheet, options: Options) -> Roles:
    """The columns that the options name, and the others by their names and cells."""
    exclude = [options.exclude] if isinstance(options.exclude, str) else options.exclude
    meter, time, date, energy = (
        None if (name := getattr(options, option)) is None else _named(sheet, option, name)
        for option in ("meter", "time", "date", "energy")
    )
    free = _FreeColumns(sheet)
    free.drop(meter, time, date, energy, *(_named(sheet, "exclude", name) for name in exclude))
    meter = meter or free.take(free.names, _METER, "meter")

    if energy is None and (stamps := free.dated_headings()):
        meter = meter or next((name for name in free.names if name not in stamps), None)
        return Roles("row per meter", stamps, meter)

    if date is None and time is not None and free.holds(_is_time_of_day, time):
        date = free.take_time()
    time, clock = (date, time) if date else (time or free.take_time(), None)
    if clock is None and not any(map(_has_time_of_day, sheet.sample(time))):
        owner = meter or free.sole_text()
        # Without a column of meters, numbered columns are themselves the meters.
        if energy is None and (intervals := free.interval_headings(numbered=owner is not None)):
            return Roles("row per meter-day", intervals, owner, time)
        clock = free.take_clock()

    free.drop(*(name for name in free.names if free.holds(looks_like_a_date, name)))
    numeric = free.numeric()
    if not sheet.has_header and meter is None and len(free.names) == 2:
        meter, numeric = free.names[0], free.names[1:]
    if meter is None and (energy or len(numeric) == 1):
        meter = free.sole_text()
    if meter is None and energy is None and numeric:
        meters = [name for name in numeric if not summary_label([name])]
        return Roles("column per meter", meters or numeric, None, time, clock)

    for candidates in (numeric, free.names):
        energy = energy or _preferred(candidates, _ENERGY, "energy")
    if energy is None and len(numeric) != 1:
        raise _not_found(sheet, "energy")
    return Roles("long", [energy or numeric[0]], meter, time, clock)


class _FreeColumns:
    """The columns that have no role yet."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.names = sheet, sheet.names

    def drop(self, *names: str | None) -> None:
        self.names = [name for name in self.names if name not in names]

    def take(self, among: list[str], patterns: list[str], option: str) -> str | None:
        name = _preferred(among, patterns, option)
        self.drop(name)
        return name

    def holds(self, test: Callable[[str], bool], name: str) -> bool:
        cells = [] if self.sheet.is_numeric(name) else self.sheet.sample(name)
        return 2 * sum(map(test, cells)) > len(cells)

    def numeric(self) -> list[str]:
        numeric = filter(self.sheet.is_numeric, self.names)
        return [name for name in numeric if not re.fullmatch(_ROW_NUMBERS, words(name))]

    def sole_text(self) -> str | None:
        text = [name for name in self.names if not self.sheet.is_numeric(name)]
        return text[0] if len(text) == 1 else None

    def take_time(self) -> str:
        dated = [name for name in self.names if self.holds(looks_like_a_date, name)]
        # A column of bare dates may only repeat part of another.
        timed = [name for name in dated if any(map(_has_time_of_day, self.sheet.sample(name)))]
        others = [name for name in self.names if not self.holds(_is_time_of_day, name)]
        found = self.take(timed or dated, [*_TIME, ".*"], "time") or self.take(
            others, _TIME, "time"
        )
        if found is None:
            raise _not_found(self.sheet, "time")
        return found

    def take_clock(self) -> str | None:
        clocks = [name for name in self.names if self.holds(_is_time_of_day, name)]
        clocks = clocks or [name for name in self.names if re.fullmatch(_PART_OF_DAY, words(name))]
        self.drop(*clocks)
        return _preferred(clocks, [*_TIME, ".*"], "time")

    def dated_headings(self) -> list[str]:
        """The columns from the first that is headed by a date, if the last ones all are."""
        if sum(map(looks_like_a_date, self.names[-_FEWEST_HEADINGS:])) < _FEWEST_HEADINGS:
            return []
        return list(dropwhile(lambda name: not looks_like_a_date(name), self.names))

    def interval_headings(self, numbered: bool) -> list[str]:
        """Headings that are times of day, or else numbers that count through the day."""
        clocks = [name for name in self.names if _is_time_of_day(name)]
        if len(clocks) >= _FEWEST_HEADINGS:
            return clocks
        counts = [name for name in self.names if re.fullmatch(r"\D*\d{1,4}([:_.]?\d\d)?", name)]
        enough = numbered and len(counts) >= _FEWEST_HEADINGS
        return counts if enough and clock_of_labels(counts) is not None else []


def _is_time_of_day(cell: str) -> bool:
    return ":" in cell and time_of_day(re.split(r" ?[-\u2013] ?", cell)[0]) is not None


def _has_time_of_day(stamp: str) -> bool:
    """Whether a date comes with a time other than midnight."""
    clock = re.search(r"\d\d?:\d\d(:\d\d)?( ?[ap]m)?", stamp, re.IGNORECASE)
    return clock is not None and time_of_day(clock[0]) != 0


def _preferred(names: list[str], patterns: list[str], option: str) -> str | None:
    for pattern in patterns:
        matches = [name for name in names if re.fullmatch(pattern, words(name))]
        if len(matches) > 1:
            raise ValueError(
                f"the {option} could be in any of the columns {listed(matches)}; name one, as in "
                f"{option}={quote(matches[0])}"
            )
        if matches:
            return matches[0]
    return None


def _named(sheet: Sheet, option: str, request: Hashable) -> str:
    exact = [name for name in sheet.names if name == str(request)]
    matches = exact or [name for name in sheet.names if words(name) == words(str(request))]
    if len(matches) != 1:
        raise ValueError(f"{option}={request!r} names no column; there are {listed(sheet.names)}")
    return matches[0]


def _not_found(sheet: Sheet, option: str) -> ValueError:
    return ValueError(
        f"no column plainly holds the {option}; name one of {listed(sheet.names)} with "
        f'{option}="..."'
    )
