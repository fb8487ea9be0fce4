"""The work of `ilk cluster`: read, fit or predict, write."""

import argparse
import sys
from contextlib import ExitStack
from typing import IO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ilk.cli.inputs import load_table
from ilk.cli.outputs import plot_format
from ilk.cli.report import describe_use, wrap
from ilk.core.atomic import atomic_write
from ilk.core.storage import load, save
from ilk.core.wording import counted, line_numbers, listed
from ilk.mixture import InfiniteGaussianMixture
from ilk.mixture.summary import summarize
from ilk.tables import ColumnChoice, Table, choose_numeric_columns, write_csv

_DESCRIBED_CLUSTERS = 50


def cluster_table(args: argparse.Namespace) -> None:
    """Carry out `ilk cluster` with arguments that have been checked."""
    model = _new_model(args) if args.model is None else _saved_model(args)
    table = load_table(args)
    weight_column = None if args.weight is None else table.find_one(args.weight)
    reserved = {} if weight_column is None else {weight_column: "the weights"}
    if args.model is None:
        choice = choose_numeric_columns(table, args.columns, args.exclude, args.include, reserved)
    else:
        choice = _columns_of_model(table, model, args.columns, reserved)

    X = table.numbers(choice.used)
    weights = None if weight_column is None else _read_weights(table, weight_column)
    # A row with no values would join the largest cluster on no evidence.
    usable = X.notna().any(axis=1).to_numpy()
    if not usable.any():
        raise ValueError(f"there are no values in {listed(choice.used)}")
    if not usable.all():
        X, weights = X[usable], None if weights is None else weights[usable]

    if args.model is None:
        labels = model.fit(X, sample_weight=weights).labels_
    else:
        X = _named_as_in(model, X)
        labels = model.predict(X)
    clusters = np.ma.MaskedArray(np.zeros(len(table), np.int64), mask=~usable)
    clusters[usable] = labels

    report = []
    if not args.quiet:
        report = _describe_input(table, choice, usable, X) + _describe_clusters(
            summarize(model, X, weights, labels=labels)
        )
        if args.model is not None and (novel := int((model.novelty(X) > 0.5).sum())):
            report.append(f"Unlike every cluster, and given the nearest: {counted(novel, 'row')}.")

    # No file is put in place until all of them have been written.
    with ExitStack() as files:
        if args.output is not None:
            write_csv(table, {"cluster": clusters}, files.enter_context(atomic_write(args.output)))
        if args.plot is not None:
            picture = files.enter_context(atomic_write(args.plot))
            _draw(model, X, labels, picture, plot_format(args.plot))
        if args.save is not None:
            save(model, args.save)

    # On a terminal the summary comes last, to stay in view; `| head` must not cut it off.
    on_terminal = sys.stdout.isatty()
    if report and not on_terminal:
        print(*report, sep="\n", file=sys.stderr)
    if args.output is None:
        write_csv(table, {"cluster": clusters}, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    if report and on_terminal:
        print(*report, sep="\n", file=sys.stderr)


def _new_model(args: argparse.Namespace) -> InfiniteGaussianMixture:
    return InfiniteGaussianMixture(
        covariance_type=args.covariance or "auto",
        random_state=args.seed,
        n_jobs=args.threads,
        progress=False if args.quiet else "auto",
    )


def _saved_model(args: argparse.Namespace) -> InfiniteGaussianMixture:
    model = load(args.model)
    if not isinstance(model, InfiniteGaussianMixture) or not hasattr(model, "n_clusters_"):
        raise ValueError(f"{args.model} does not hold a fitted InfiniteGaussianMixture")
    model.set_params(n_jobs=args.threads, progress=False if args.quiet else "auto")
    return model


def _columns_of_model(
    table: Table, model: InfiniteGaussianMixture, columns: list[str], reserved: dict[str, str]
) -> ColumnChoice:
    """The table's columns in the model's order: by name if both have names, else by position."""
    expected = [str(name) for name in getattr(model, "feature_names_in_", [])]
    matches = [table.match(name) for name in expected]
    if not columns and expected and (table.header is not None or all(matches)):
        if absent := [name for name, match in zip(expected, matches, strict=True) if not match]:
            raise ValueError(
                f"the model needs {listed(absent)}, which the table lacks. If its columns have "
                f"other names, give them with --columns in the order {listed(expected)}"
            )
        used = [match for match in matches if match]
        others = dict.fromkeys(table.names, "not in the model") | reserved
        return ColumnChoice(used, {name: why for name, why in others.items() if name not in used})

    choice = choose_numeric_columns(table, columns, reserved=reserved)
    if len(choice.used) != model.n_features_in_:
        raise ValueError(
            f"the model needs {counted(model.n_features_in_, 'column')}, not {len(choice.used)} "
            f"({listed(choice.used)}); give them with --columns"
        )
    return choice


def _named_as_in(model: InfiniteGaussianMixture, X: pd.DataFrame) -> pd.DataFrame:
    names = getattr(model, "feature_names_in_", range(X.shape[1]))
    return X.set_axis(list(names), axis="columns")


def _read_weights(table: Table, name: str) -> NDArray[np.float64]:
    weights = table.numbers([name]).to_numpy(np.float64)[:, 0]
    if (faulty := np.flatnonzero(~(weights >= 0))).size:
        raise ValueError(
            f"{table.describe_cell(faulty[0], name)} is not a weight of zero or more. "
            f"Correct it, or pass --skip-lines {table.records.lines[faulty[0]]}"
        )
    if not weights.any():
        raise ValueError(f"every weight in {listed([name])} is zero")
    return weights


def _describe_input(
    table: Table, choice: ColumnChoice, usable: NDArray[np.bool_], X: pd.DataFrame
) -> list[str]:
    unused = []
    if not usable.all():
        lines = line_numbers(table.records.lines[~usable].tolist())
        unused.append(f"{lines}: no values in the columns used, so the cluster is empty")
    report = describe_use(table, choice, len(X), unused)
    if missing := int(X.isna().to_numpy().sum()):
        report.append(f"Missing: {counted(missing, 'cell')}; such rows go by their other cells.")
    if "cluster" in table.names:
        report.append("The table's own cluster column is written as previous_cluster.")
    return report


def _describe_clusters(summary: pd.DataFrame) -> list[str]:
    found = summary[summary["size"] > 0]
    shown = found.head(_DESCRIBED_CLUSTERS)
    width = max(len(f"{found['size'].max():,}"), 4)
    report = [
        "",
        f"{counted(len(found), 'cluster')}. Each range holds 80% of the cluster.",
        f"cluster  {'rows':>{width}}   share  what sets it apart",
    ]
    for cluster, size, share, traits in shown[["size", "share", "traits"]].itertuples():
        percent = f"{share:.1%}" if share >= 0.0005 else "<0.1%"
        report.append(wrap(traits, f"{cluster:>7}  {size:>{width},}  {percent:>6}  "))
    if rest := found["size"].iloc[len(shown) :].tolist():
        report.append(f"and {len(rest):,} more, with {counted(sum(rest), 'row')} in all")
    return report


def _draw(
    model: InfiniteGaussianMixture,
    X: pd.DataFrame,
    labels: NDArray[np.int32],
    stream: IO[bytes],
    file_format: str,
) -> None:
    # A bare Figure needs no display and no pyplot.
    from matplotlib.figure import Figure

    from ilk.core.figures import FIGURE_SIZE, write_figure
    from ilk.mixture.plot import plot_clusters

    figure = Figure(figsize=FIGURE_SIZE, layout="constrained")
    plot_clusters(model, X, ax=figure.add_subplot(), labels=labels)
    write_figure(figure, stream, file_format)
