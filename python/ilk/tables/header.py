"""Where a table starts: its titles, its header and its first data row."""

import re
import statistics
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from ilk.core.wording import counted, quote
from ilk.tables.options import ReadOptions
from ilk.tables.spelling import is_missing, is_number

_EXAMINED_ROWS = 30
_NOT_A_NAME = ("# ", "```")


@dataclass(frozen=True)
class Row:
    """One of the first rows of a file."""

    line: int  # from 1
    cells: list[str]
    starts_quoted: bool

    @property
    def filled(self) -> int:
        """How many cells are not empty."""
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Start:
    """The top of a table."""

    line: int  # of the header, or else of the first data row; anything above is a title
    header: list[str] | None
    width: int


def find_start(rows: list[Row], options: ReadOptions) -> Start:
    """Tell titles, header and data apart in the first rows of a file, none of them empty."""
    width = _usual_width(rows, options.pad_rows)
    regular = [row for row in rows if len(row.cells) == width]
    body = regular[len(regular) // 2 :][-_EXAMINED_ROWS:]
    numeric = [column for column in range(width) if _holds_numbers(body, column)]
    first = _header_after_preamble(rows, width, numeric) or _first_row_of_table(
        rows, body, numeric, options.pad_rows
    )
    row = rows[first]
    cells = (row.cells + [""] * width)[:width]

    has_header = options.header
    if has_header is None:
        has_header = _is_header(row.line, cells, rows[first + 1 :], numeric)
    if first and not has_header and options.header is None:
        above = rows[first - 1]
        if _has_row_names(above, rows[first:], width):
            return Start(above.line, ["", *above.cells], width)
        if above.filled > 1 and not above.cells[0].startswith("#"):
            if len(above.cells) == width:
                return Start(above.line, above.cells, width)
            raise ValueError(
                f"line {above.line} has {counted(len(above.cells), 'cell')} but line {row.line} "
                f"has {width}. If line {above.line} is a title, pass --no-header; if rows omit "
                "their last empty cells, --pad-rows; if the cells are divided wrongly, --separator"
            )
    return Start(row.line, cells if has_header else None, width)


def column_names(header: list[str]) -> list[str]:
    """Distinct one-line names; a column with none is called after its position."""
    names = [
        " ".join(unicodedata.normalize("NFC", cell).split()) or f"column_{position}"
        for position, cell in enumerate(header, start=1)
    ]
    taken, uses = set(names), Counter[str]()
    for position, name in enumerate(names):
        uses[name] += 1
        if uses[name] > 1:
            while f"{name}_{uses[name]}" in taken:
                uses[name] += 1
            names[position] = f"{name}_{uses[name]}"
            taken.add(names[position])
    return names


def _usual_width(rows: list[Row], pad_rows: bool) -> int:
    if pad_rows:
        return max(len(row.cells) for row in rows)
    # Weighing by the cells filled lets a short table outvote a long preamble.
    votes = Counter[int]()
    for row in rows:
        votes[len(row.cells)] += 1 if row.filled <= 1 else 4
    return votes.most_common(1)[0][0]


def _is_word(cell: str) -> bool:
    return not is_number(cell) and not is_missing(cell)


def _holds_numbers(rows: list[Row], column: int) -> bool:
    cells = [row.cells[column] for row in rows if not is_missing(row.cells[column])]
    return bool(cells) and 2 * sum(map(is_number, cells)) >= len(cells)


def _header_after_preamble(rows: list[Row], width: int, numeric: list[int]) -> int | None:
    """A row of names below comments, or set off from the text above it by an empty line.

    Width alone cannot tell a preamble from a table of one or two columns.
    """
    like_data = 0
    for index, (above, row) in enumerate(pairwise(rows[:_EXAMINED_ROWS] if numeric else []), 1):
        like_data += len(above.cells) == width and all(is_number(above.cells[c]) for c in numeric)
        if like_data >= width:  # more than a line such as "Rows,150"
            break
        set_off = row.line > above.line + 1 or above.cells[0].startswith(_NOT_A_NAME)
        fits = len(row.cells) == width <= 2 and not row.cells[0].startswith(_NOT_A_NAME)
        if set_off and fits and all(_is_word(row.cells[column]) for column in numeric):
            return index
    return None


def _first_row_of_table(rows: list[Row], body: list[Row], numeric: list[int], pad: bool) -> int:
    """The first row that is as wide as the table and is not a title padded with separators."""
    width = len(body[0].cells)
    usually_filled = statistics.median_low(row.filled for row in body)
    in_use = max(column + 1 for row in body for column, cell in enumerate(row.cells) if cell)
    for index, row in enumerate(rows):
        cells = row.cells
        if any(cells[width:]) or (len(cells) < in_use and not (pad and row.filled > 1)):
            continue
        cells = cells + [""] * width
        # The first column is exempt because pandas and R leave the index unnamed.
        spans_numbers = numeric not in ([], [0]) and all(cells[c] for c in numeric if c)
        if spans_numbers or row.filled >= usually_filled or row.filled > max(2, width / 2):
            return index
        if any(is_number(cells[c]) for c in numeric) and not _is_word(cells[0]):
            return index
    return rows.index(body[0])


def _is_header(line: int, cells: list[str], below: list[Row], numeric: list[int]) -> bool:
    if not numeric:
        recurring = {
            column
            for row in below
            for column, (cell, name) in enumerate(zip(row.cells, cells, strict=False))
            if name and cell == name
        }
        return 2 * len(recurring) < len(cells)

    words = [cells[column] for column in numeric if _is_word(cells[column])]
    numbers = [cells[column] for column in numeric if is_number(cells[column])]
    if words and len(words) >= len(numbers):
        return True
    step = _even_step(numbers)
    counts_up = step is not None and not any(
        _even_step([cell for cell in row.cells if is_number(cell)][-len(numbers) :]) == step
        for row in below[:3]
    )
    if not counts_up and not words:
        return False
    if counts_up and (words or not cells[0] or _are_positions_or_years(numbers, below)):
        return True
    if counts_up and len(numbers) < 4 and numbers != ["0", "1", "2"]:
        return False
    raise ValueError(
        f"line {line} could be a header or data (it has {quote((words or numbers)[0])} and "
        f"{quote(numbers[-1])}); pass --header or --no-header"
    )


def _even_step(cells: list[str]) -> int | None:
    """The whole step by which cells rise, as years and wavelengths in a header do."""
    if not all(re.fullmatch(r"[0-9]{1,9}", cell) for cell in cells):
        return None
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    return min(steps) if len(steps) == 1 and min(steps) > 0 else None


def _are_positions_or_years(numbers: list[str], below: list[Row]) -> bool:
    first, second = int(numbers[0]), int(numbers[1])
    if 1800 <= first <= 2100 and second - first in (1, 5, 10):
        return True
    # pandas calls the columns of an array 0, 1, ..., but a table of counts can start so too.
    has_fractions = any(re.search(r"\d[.,]\d", cell) for row in below[:3] for cell in row.cells)
    return (first, second) == (0, 1) and has_fractions


def _has_row_names(header: Row, rows: list[Row], width: int) -> bool:
    """R's write.table quotes its row names and gives them no cell in the header."""
    return (
        len(header.cells) == width - 1
        and header.starts_quoted
        and all(row.starts_quoted for row in rows)
        and len({row.cells[0] for row in rows}) == len(rows)
    )
