"""The table that a command's arguments name."""

import argparse
import io
import sys

from ilk.tables import ReadOptions, Table, parse_table, read_table


def load_table(args: argparse.Namespace) -> Table:
    """Read FILE, standard input or the example."""
    options = ReadOptions(
        separator=args.separator,
        decimal=args.decimal,
        header=args.header,
        missing=tuple(args.missing),
        skip_lines=tuple(args.skip_lines),
        pad_rows=args.pad_rows,
        plain_quotes=args.plain_quotes,
    )
    if args.example:
        return parse_table(io.BytesIO(_example_csv(args.example)), options)
    if args.file == "-" and sys.stdin is None:
        raise ValueError("standard input is closed")
    return read_table(args.file, options)


def _example_csv(name: str) -> bytes:
    """A table that scikit-learn ships, with the true groups as a text column to compare with."""
    from sklearn import datasets

    loader, truth = {
        "wine": (datasets.load_wine, "cultivar"),
        "iris": (datasets.load_iris, "species"),
    }[name]
    example = loader(as_frame=True)
    frame = example.data.assign(**{truth: example.target_names[example.target]})
    return str(frame.to_csv(index=False)).encode()
