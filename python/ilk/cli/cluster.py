"""The arguments of `ilk cluster`."""

from __future__ import annotations

import argparse
from typing import Any

from ilk.cli import arguments
from ilk.cli.outputs import check_outputs, plot_format


def add_parser(commands: argparse._SubParsersAction[Any]) -> None:
    """Add `ilk cluster`."""
    parser = commands.add_parser(
        "cluster",
        usage="%(prog)s (FILE | --example NAME) [options]",
        help="group the rows of a table, without being told how many groups",
        description="Group the rows of a table. Writes the table as CSV with a last column, "
        "cluster, and a summary of each cluster to standard error.",
        epilog="Try: ilk cluster --example wine -o wine.csv",
        allow_abbrev=False,
    )
    parser.set_defaults(run=run)
    arguments.add_source(parser)

    results = parser.add_argument_group("results")
    results.add_argument("-o", "--output", metavar="FILE", help="write the table to this file")
    results.add_argument("--plot", metavar="FILE", help="draw the clusters (png, svg, pdf, jpg)")
    results.add_argument("--save", metavar="FILE", help="keep the model, for --model or ilk.load")
    results.add_argument("-q", "--quiet", action="store_true", help="no summary or progress bar")

    model = parser.add_argument_group("model")
    model.add_argument("--model", metavar="FILE", help="label the rows with a saved model")
    model.add_argument("--weight", metavar="NAME", help="the column that says how much rows count")
    model.add_argument(
        "--covariance",
        choices=("auto", "full", "diag", "tied"),
        help="the clusters' shape: any (full), along the axes (diag), all alike (tied), "
        "or chosen from the data (auto, the default)",
    )
    model.add_argument(
        "--seed",
        metavar="N",
        type=arguments.whole_number(0, 2**32 - 1),
        default=0,
        help="for the random search (default: 0)",
    )
    model.add_argument(
        "--threads",
        metavar="N",
        type=arguments.whole_number(1, 1024),
        help="default: all cores; the result is the same on any number",
    )
    arguments.add_column_choice(parser)
    arguments.add_reading(parser)


def run(args: argparse.Namespace) -> None:
    """Refuse at once what the arguments alone show to be wrong, then do the work."""
    if args.output == "-":
        args.output = None
    for option in ("covariance", "save", "exclude", "include"):
        if args.model is not None and getattr(args, option):
            raise ValueError(f"--{option} is for fitting a new model, so it cannot go with --model")
    check_outputs(
        {"the input": args.file, "the model": args.model},
        {"-o": args.output, "--plot": args.plot, "--save": args.save},
    )
    if args.plot is not None:
        plot_format(args.plot)

    from ilk.cli.clustering import cluster_table

    cluster_table(args)
