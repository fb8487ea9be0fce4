"""Users' text made safe for a terminal, and the phrases that messages share."""

import re
from collections.abc import Sequence
from typing import SupportsInt

# C0 and C1 controls drive a terminal; the bidirectional overrides reorder what it shows.
_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_IN_A_CELL = re.compile(f"[{_CONTROLS}]")
_IN_A_LINE = re.compile(rf"[{_CONTROLS}\t\n\u2028\u2029\ud800-\udfff]")


def _spell(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def escape_controls(text: str) -> str:
    """Spell out control characters, except tabs and line feeds."""
    return _IN_A_CELL.sub(_spell, text)


def one_line(text: str) -> str:
    """Spell out every control character."""
    return _IN_A_LINE.sub(_spell, text)


def shorten(text: str, width: int = 40) -> str:
    """One safe line of bounded length."""
    return one_line(text if len(text) <= width else text[: width - 3] + "...")


def quote(text: str) -> str:
    """A cell or a name as messages show it."""
    return f'"{shorten(text)}"'


def counted(count: SupportsInt, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{int(count):,} {noun}{'' if int(count) == 1 else 's'}"


def listed(items: Sequence[object], limit: int = 8) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(shorten(str(item)) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def line_numbers(numbers: Sequence[int]) -> str:
    """Such as "line 3" or "lines 3, 9"."""
    return f"line{'' if len(numbers) == 1 else 's'} {listed(numbers, 5)}"
