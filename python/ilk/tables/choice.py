"""Which columns of a table a numeric model should use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ilk.core.wording import listed, quote
from ilk.tables.identifiers import why_not_a_measurement
from ilk.tables.spelling import is_number
from ilk.tables.table import Table

_CONSTANT = "one value throughout"


@dataclass(frozen=True)
class ColumnChoice:
    """The columns to use, and the reason for leaving out each of the others."""

    used: list[str]
    left_out: dict[str, str]

    def reasons(self) -> list[str]:
        """One phrase for each reason, such as "name, city: text"."""
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            by_reason.setdefault(reason, []).append(name)
        return [f"{listed(names)}: {reason}" for reason, names in by_reason.items()]


def choose_numeric_columns(
    table: Table,
    columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
    reserved: dict[str, str] | None = None,
) -> ColumnChoice:
    """Choose the measurements, unless `columns` says exactly which to use.

    `exclude` and `include` adjust the choice. `reserved` gives the columns that have another
    role, with that role. A chosen column may still hold a stray word: `Table.numbers` reports it.
    """
    requested = table.find([*columns, *include])
    left_out = dict.fromkeys(table.find(exclude), "--exclude") | (reserved or {})
    for name in set(table.names).difference(requested, left_out):
        if reason := "not in --columns" if columns else _why_unusable(table, name):
            left_out[name] = reason
    used = [name for name in (requested if columns else table.names) if name not in left_out]
    if not used:
        # One row, or many copies of it, is still a table of measurements.
        used = [name for name in table.names if left_out[name] == _CONSTANT]
    unused = left_out.keys() - used
    choice = ColumnChoice(used, {name: left_out[name] for name in table.names if name in unused})
    if not used:
        raise ValueError(_nothing_to_use(table, choice))
    return choice


def _why_unusable(table: Table, name: str) -> str | None:
    if name not in table.number_columns:
        return "mostly text" if any(map(is_number, table.sample[name])) else "text"
    values = table.number_columns[name].values
    if np.isnan(values).all():
        return "empty"
    if reason := why_not_a_measurement(table, name):
        return reason
    return _CONSTANT if np.nanmin(values) == np.nanmax(values) else None


def _nothing_to_use(table: Table, choice: ColumnChoice) -> str:
    message = f"no column of measurements is left ({'; '.join(choice.reasons())})"
    if table.number_columns:
        return f"{message}. Name the columns to use with --columns"
    return (
        f"{message}. The cells are like {quote(table.first_word(table.names[-1]))}; "
        "if they are divided wrongly, pass --separator"
    )
