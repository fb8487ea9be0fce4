"""Runs ilk beside its peers, prints the tables and writes them into the docs."""

import argparse
import math
import multiprocessing
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"

Array = NDArray[Any]
Job = Callable[[Array, int], Any]  # of the data and a seed; it must be picklable
Table = Iterator[Sequence[object]]  # the header, then the rows


@dataclass(frozen=True)
class Measurement:
    """The median time, the most memory beyond the input's, and what each run returned."""

    seconds: float
    megabytes: float
    results: list[Any]


def measure(job: Job, data: Array, threads: int = 1, runs: int = 5) -> Measurement:
    """Runs a job with seeds 0, 1, ... in a new process, stopping early once 10 s have gone."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.npy")
        np.save(path, data)
        # A child of the small fork server does not inherit this process's peak memory.
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            return pool.submit(_measure_here, job, path, threads, runs).result()


def _peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def _measure_here(job: Job, path: Path, threads: int, runs: int) -> Measurement:
    data = np.load(path)
    with threadpool_limits(threads):
        job(data[:150], 0)  # first-call costs, such as lazy imports, are not the job's
        before = _peak_megabytes()
        times: list[float] = []
        results = []
        while len(times) < runs and sum(times) < 10:
            start = time.perf_counter()
            results.append(job(data, len(times)))
            times.append(time.perf_counter() - start)
            if len(times) == 1:
                megabytes = _peak_megabytes() - before
    return Measurement(statistics.median(times), megabytes, results)


def command_seconds(command: Sequence[object], runs: int = 3) -> float:
    """The median time of a whole command, on one thread."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True, env=environment)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def cpp_program(name: str) -> Path:
    """Builds one of bench/cpp for this processor."""
    build = ROOT / "build" / "bench"
    configure = ["-DILK_BUILD_BENCHMARKS=ON", f"-DCMAKE_PREFIX_PATH={Path(np.__file__).parents[1]}"]
    for arguments in (["-S", ROOT, "-B", build, *configure], ["--build", build, "-t", name]):
        command = [sys.executable, "-m", "cmake", *map(str, arguments)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return build / "bench" / "cpp" / name


def data_file(*parts: str) -> Path:
    """A file in the folder that ILK_DATA names."""
    if "ILK_DATA" not in os.environ:
        raise FileNotFoundError("ILK_DATA does not name a folder of data")
    return Path(os.environ["ILK_DATA"], *parts)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def times(*ratios: float) -> str:
    """A ratio, or the geometric mean of several."""
    mean = math.prod(ratios) ** (1 / len(ratios))
    return f"{mean:,.0f}x" if mean >= 20 else f"{mean:.1f}x" if mean >= 2 else f"{mean:.2f}x"


def _print_markdown(rows: Iterable[Sequence[object]]) -> str:
    lines: list[str] = []
    for row in rows:
        line = "| " + " | ".join(map(str, row)) + " |"
        lines.append(line if lines else line + "\n" + "|---" * len(row) + "|")
        print(lines[-1], flush=True)
    return "\n".join(lines)


def main(family: str, tables: Mapping[str, Callable[[], Table]]) -> None:
    """The command line of a family's benchmark file."""
    parser = argparse.ArgumentParser(description=f"Benchmarks of ilk.{family}.")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(tables)}; all by default")
    parser.add_argument("--write", action="store_true", help="put the tables into the docs")
    args = parser.parse_args()
    if unknown := set(args.names) - set(tables):
        parser.error(f"no such table: {', '.join(unknown)}")
    for name in args.names or tables:
        print(f"\n{name}")
        try:
            text = _print_markdown(tables[name]())
        except FileNotFoundError as error:
            print(f"skipped: {error}")
            continue
        if args.write:
            marker = f"<!-- {family} {name} -->"
            page = next((page for page in DOCS.glob("*.md") if marker in page.read_text()), None)
            if page is None:
                parser.error(f"no page in {DOCS} has the line {marker}")
            page.write_text(
                re.sub(f"{marker}\n(\\|.*\n)*", f"{marker}\n{text}\n", page.read_text())
            )
