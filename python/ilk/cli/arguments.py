"""The arguments that commands on tables have in common."""

import argparse
import re
from collections.abc import Callable

EXAMPLES = ("wine", "iris")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def whole_number(lowest: int, highest: int) -> Callable[[str], int]:
    """An argument type that names its range when it refuses a value."""

    def convert(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", text) or not lowest <= int(text) <= highest:
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a whole number from {lowest} to {highest}"
            )
        return int(text)

    return convert


def add_source(parser: argparse.ArgumentParser) -> None:
    """Add FILE and its alternative, --example."""
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "file", nargs="?", metavar="FILE", help="a CSV or similar table; - is standard input"
    )
    source.add_argument("--example", choices=EXAMPLES, help="use a real table in place of FILE")


def add_column_choice(parser: argparse.ArgumentParser) -> None:
    """Add --columns, --exclude and --include."""
    group = parser.add_argument_group(
        "columns", "NAMES are names, or positions from 1, with commas between."
    )
    for option, purpose in {
        "--columns": "use exactly these (default: every column of measurements)",
        "--exclude": "leave these out",
        "--include": "use these too, although they look like identifiers or labels",
    }.items():
        group.add_argument(option, metavar="NAMES", action="append", default=[], help=purpose)


def add_reading(parser: argparse.ArgumentParser) -> None:
    """Add an option for each field of ReadOptions."""
    group = parser.add_argument_group("reading", "Needed only when a message asks for one.")
    group.add_argument(
        "--separator",
        metavar="MARK",
        type=lambda text: _SEPARATOR_NAMES.get(text, text),
        help="what divides the cells: a character, tab or space",
    )
    group.add_argument("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row holds the column names",
    )
    group.add_argument(
        "--missing",
        metavar="WORD",
        action="append",
        default=[],
        help="one more way in which the table marks a missing value; may be repeated",
    )
    group.add_argument(
        "--skip-lines",
        metavar="LINES",
        type=_line_ranges,
        action="extend",
        default=[],
        help="lines of the file to leave out, such as 1-3,17",
    )
    group.add_argument(
        "--pad-rows", action="store_true", help="read the cells that a short row lacks as empty"
    )
    group.add_argument(
        "--plain-quotes", action="store_true", help="read quotation marks as ordinary text"
    )


def _line_ranges(text: str) -> list[range]:
    ranges = []
    for part in text.split(","):
        match = re.fullmatch(r"([0-9]{1,12})(?:-([0-9]{1,12}))?", part.strip())
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last:
            raise argparse.ArgumentTypeError(f"{text!r} is not a list of lines such as 1-3,17")
        ranges.append(range(first, last + 1))
    return ranges
