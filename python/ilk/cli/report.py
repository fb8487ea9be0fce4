"""What a command tells its user on standard error."""

import shutil
import sys
import textwrap
from collections.abc import Iterable

from ilk.core.wording import counted, listed
from ilk.tables import ColumnChoice, Table


def wrap(text: str, opening: str = "") -> str:
    """A paragraph that fits the terminal, with later lines indented past the opening."""
    width = max(shutil.get_terminal_size((100, 24)).columns, 60) if sys.stderr.isatty() else 10_000
    indent = " " * (len(opening) or 2)
    return textwrap.fill(
        text, width, initial_indent=opening, subsequent_indent=indent, break_on_hyphens=False
    )


def describe_use(
    table: Table, choice: ColumnChoice, rows_used: int, unused_rows: Iterable[str] = ()
) -> list[str]:
    """Which rows and columns were used, which were not, and what the reader assumed."""
    shape = f"{counted(rows_used, 'row')} and {counted(len(choice.used), 'column')}"
    lines = [f"Used {shape}: {listed(choice.used, 20)}."]
    omissions = [*choice.reasons(), *table.skipped, *unused_rows]
    lines += [f"Left out {omission}." for omission in omissions]
    return [wrap(line) for line in [*lines, *table.remarks]]
