"""Which columns hold the meter, the time and the energy, and so which layout a table has."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache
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
    unused: list[str] = field(default_factory=list)


@cache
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
    taken = {meter, time, date, energy, *(_named(sheet, "exclude", name) for name in exclude)}
    free = [name for name in sheet.names if name not in taken]

    def take(name: str | None) -> str | None:
        if name is not None:
            free.remove(name)
        return name

    def finish(
        layout: Layout, values: list[str], meter: str | None, clock: str | None = None
    ) -> Roles:
        used = {*values, meter, time, clock}
        return Roles(layout, values, meter, time, clock, [n for n in sheet.names if n not in used])

    def holds(test: Callable[[str], bool], name: str) -> bool:
        cells = [] if sheet.is_numeric(name) else sheet.sample(name)
        return 2 * sum(map(test, cells)) > len(cells)

    def sole_text() -> str | None:
        text = [name for name in free if not sheet.is_numeric(name)]
        return text[0] if len(text) == 1 else None

    meter = meter or take(_preferred(free, _METER, "meter"))
    if energy is None and sum(map(looks_like_a_date, free[-_FEWEST_HEADINGS:])) == _FEWEST_HEADINGS:
        first = next(at for at, name in enumerate(free) if looks_like_a_date(name))
        time = None
        return finish("row per meter", free[first:], meter or (free[0] if first else None))

    if date is None and time is not None and holds(_is_time_of_day, time):
        date = take(_time_column(sheet, free, holds))
    time, clock = (date, time) if date else (time or take(_time_column(sheet, free, holds)), None)
    assert time is not None

    intervals = [] if energy else _interval_headings(free, meter or sole_text())
    if intervals:
        return finish("row per meter-day", intervals, meter or sole_text())

    if clock is None and not any(
        re.search(r":(?!00)|[ T](?!00)\d\d?:", c) for c in sheet.sample(time)
    ):
        clocks = [name for name in free if holds(_is_time_of_day, name)]
        clocks = clocks or [name for name in free if re.fullmatch(_PART_OF_DAY, words(name))]
        clock = take(_preferred(clocks, [*_TIME, ".*"], "time"))
        free[:] = [name for name in free if name not in clocks]

    free[:] = [name for name in free if not holds(looks_like_a_date, name)]
    numeric = [n for n in free if sheet.is_numeric(n) and not re.fullmatch(_ROW_NUMBERS, words(n))]
    if not sheet.has_header and meter is None and len(free) == 2:
        meter, numeric = free[0], free[1:]
    if meter is None and (energy or len(numeric) == 1):
        meter = sole_text()
    if meter is None and energy is None and numeric:
        meters = [name for name in numeric if not summary_label([name])]
        return finish("column per meter", meters, None, clock)

    energy = energy or _preferred(numeric, _ENERGY, "energy") or _preferred(free, _ENERGY, "energy")
    if energy is None and len(numeric) != 1:
        raise _not_found(sheet, "energy")
    return finish("long", [energy or numeric[0]], meter, clock)


def _is_time_of_day(cell: str) -> bool:
    return ":" in cell and time_of_day(re.split(r" ?[-\u2013] ?", cell)[0]) is not None


def _time_column(sheet: Sheet, free: list[str], holds: Callable[..., bool]) -> str:
    dated = [name for name in free if holds(looks_like_a_date, name)]
    if len(dated) > 1:  # a column of bare dates may only repeat part of another
        timed = [n for n in dated if any(re.search(r"\d:(?!00:00$)", c) for c in sheet.sample(n))]
        dated = timed or dated
    named = [name for name in free if not holds(_is_time_of_day, name)]
    found = _preferred(dated, [*_TIME, ".*"], "time") or _preferred(named, _TIME, "time")
    if found is None:
        raise _not_found(sheet, "time")
    return found


def _interval_headings(names: list[str], meter: str | None) -> list[str]:
    """Headings that are times of day, or else numbers that count through the day."""
    clocks = [name for name in names if _is_time_of_day(name)]
    if len(clocks) >= _FEWEST_HEADINGS:
        return clocks
    numbered = [name for name in names if re.fullmatch(r"\D*\d{1,4}([:_.]?\d\d)?", name)]
    # Without a column of meters, numbered columns are themselves the meters.
    enough = meter is not None and len(numbered) >= _FEWEST_HEADINGS
    return numbered if enough and clock_of_labels(numbered) is not None else []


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
