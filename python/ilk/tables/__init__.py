"""The table reader and writer that every command shares."""

from ilk.tables.choice import ColumnChoice, choose_numeric_columns
from ilk.tables.columns import Columns, TableFile
from ilk.tables.options import ReadOptions
from ilk.tables.reader import parse_table, read_table
from ilk.tables.table import Table
from ilk.tables.times import TimeColumn, parse_times
from ilk.tables.writer import write_csv

__all__ = [
    "ColumnChoice",
    "Columns",
    "ReadOptions",
    "Table",
    "TableFile",
    "TimeColumn",
    "choose_numeric_columns",
    "parse_table",
    "parse_times",
    "read_table",
    "write_csv",
]
