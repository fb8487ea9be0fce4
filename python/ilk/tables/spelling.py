"""The ways in which people write one number, or its absence."""

import re
import unicodedata

MISSING_WORDS = ("", "NA", "N/A", "#N/A", "NaN", "<NA>", "NULL", "None", "?", ".", "-", "--")
_MISSING = frozenset(word.lower() for word in (*MISSING_WORDS, "n.a.", "-nan", "\u2014"))
UNITS = "%$€£¥₹"


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}([{grouping} '\u2019])\d{{3}}(?:\1\d{{3}})*"
    digits = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+]?(?:{digits})(?:[eE][-+]?\d+)?", re.ASCII)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_WITHOUT_UNITS = str.maketrans("", "", UNITS)
_DASHES = str.maketrans("\u2212\u2013", "--")


def _tidy(cell: str) -> str:
    # NFKC gives plain forms to full-width digits and no-break spaces, but would also turn
    # 10 with a superscript 2 into 102, so it is applied to those two kinds only.
    if not cell.isascii():
        cell = "".join(
            unicodedata.normalize("NFKC", character)
            if character.isspace() or "\uff01" <= character <= "\uff5e"
            else character
            for character in cell.translate(_DASHES)
        )
    return cell.strip()


def is_missing(cell: str) -> bool:
    """Whether a cell of a numeric column says that there is no value."""
    return _tidy(cell).lower() in _MISSING


def plain_number(cell: str, decimal: str) -> str | None:
    """The cell as float() reads it, digit for digit, or None if it is not a number."""
    match = _NUMBER[decimal].fullmatch(cell)
    if match is None:
        cell = _tidy(cell)
        if cell.startswith("(") and cell.endswith(")"):  # accountants' negatives
            cell = "-" + cell[1:-1]
        elif cell.endswith("-"):
            cell = "-" + cell[:-1]
        match = _NUMBER[decimal].fullmatch(cell)
        if match is None:
            return None
    if match[1]:
        cell = cell.replace(match[1], "")
    return cell.replace(",", ".")


def without_units(cell: str) -> str:
    """The cell without currency and percent signs."""
    return cell.translate(_WITHOUT_UNITS).strip()


def decimal_marks(cell: str) -> str:
    """The decimal marks under which the cell is a number: "", ".", "," or both."""
    cell = without_units(cell)
    return "".join(mark for mark in ".," if plain_number(cell, mark) is not None)


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    cell = without_units(cell)
    return plain_number(cell, ".") is not None or plain_number(cell, ",") is not None
