"""The `ilk` command.

Each command module has `add_parser(commands)` and `run(args)`. They import pandas, scikit-learn
and matplotlib only inside `run`, so that `ilk --help` starts at once.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import ilk
from ilk.cli import cluster
from ilk.core.wording import one_line

_BAD_INPUT = 2
# The statuses that a shell reports for SIGINT and SIGPIPE.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        args = _parser().parse_args(argv)
        args.run(args)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_pending_output()
        return _PIPE_CLOSED
    except OSError as error:
        _discard_pending_output()
        cause = error.strerror or str(error)
        return _refuse(cause if error.filename is None else f"{error.filename}: {cause}")
    except MemoryError:
        return _refuse("there is not enough memory for this table")
    except ValueError as error:
        return _refuse(str(error))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="ilk", description="Find the structure in a table.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"ilk {ilk.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    cluster.add_parser(commands)
    return parser


def _refuse(message: str) -> int:
    print(f"ilk: error: {one_line(message)}", file=sys.stderr)
    return _BAD_INPUT


def _discard_pending_output() -> None:
    """Python flushes standard output at exit, and would report the same failure again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
