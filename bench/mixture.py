"""The infinite Gaussian mixture beside scikit-learn."""

import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.preprocessing import scale

import harness
from harness import Array, Measurement, Table, duration, measure, times
from ilk.mixture import InfiniteGaussianMixture

warnings.filterwarnings("ignore", module="sklearn")

TUNED_ON = [
    *(f"uci_{name}" for name in ["iris", "wine", "ecoli", "glass", "ionosphere", "yeast"]),
    *(f"uci_{name}" for name in ["statlog", "vehicle", "dermatology"]),
    *(f"r_{name}" for name in ["banknote", "thyroid", "diabetes", "olive", "coffee"]),
]


def gaussians(n: int, d: int, k: int, seed: int = 100) -> tuple[Array, Array]:
    """Rotated Gaussians of unequal weight, placed at random so that a few overlap."""
    random = np.random.default_rng(seed)
    y = random.choice(k, n, p=random.dirichlet(np.full(k, 3.0)))
    X = np.empty((n, d))
    for label in range(k):
        centre = random.normal(size=d) * 6.5 * k ** (1 / d) / np.sqrt(d)
        shape = random.uniform(0.3, 1.5, (d, 1)) * np.linalg.qr(random.normal(size=(d, d)))[0]
        X[y == label] = centre + random.normal(size=(int((y == label).sum()), d)) @ shape
    return X, y


def ilk(X: Array, seed: int) -> Any:
    return InfiniteGaussianMixture(random_state=seed, progress=False).fit(X).labels_


def kmeans(k: int, X: Array, seed: int) -> Any:
    return KMeans(min(k, len(X)), random_state=seed).fit(X).labels_


def em(k: int, X: Array, seed: int) -> Any:
    return GaussianMixture(k, random_state=seed).fit_predict(X)


def variational(k: int, X: Array, seed: int) -> Any:
    return BayesianGaussianMixture(n_components=min(k, len(X)), random_state=seed).fit_predict(X)


def bic_sweep(most: int, X: Array, seed: int) -> Any:
    counts = range(1, min(most, len(X)) + 1)
    fits = [GaussianMixture(k, random_state=seed).fit(X) for k in counts]
    return min(fits, key=lambda fit: fit.bic(X)).predict(X)


def hdbscan(X: Array, seed: int) -> Any:
    return HDBSCAN(copy=True).fit_predict(X)


def ari(y: Array, results: Iterable[Array]) -> float:
    return float(np.mean([adjusted_rand_score(y, labels) for labels in results]))


def cell(y: Array, found: Measurement, own: Measurement | None = None) -> str:
    ratio = f" ({times(found.seconds / own.seconds)})" if own else ""
    accuracy = ari(y, found.results)
    return f"{duration(found.seconds)}{ratio}, {found.megabytes:.0f} MB, ARI {accuracy:.3f}"


def compare(shapes: list[tuple[int, int, int]], peers: list[str]) -> Table:
    yield ["Rows x columns, K", "ilk", *peers]
    ratios: dict[str, list[float]] = {name: [] for name in peers}
    for n, d, k in shapes:
        X, y = gaussians(n, d, k)
        jobs = {"KMeans told K": partial(kmeans, k), "GaussianMixture told K": partial(em, k)}
        if d <= 8:
            jobs["BayesianGaussianMixture, 60"] = partial(variational, 60)
        own = measure(ilk, X)
        row = [f"{n:,} x {d}, {k}", cell(y, own)]
        for name in peers:
            found = measure(jobs[name], X) if name in jobs else None
            row.append(cell(y, found, own) if found else "not run")
            ratios[name] += [found.seconds / own.seconds] if found else []
        yield row
    yield ["Geometric mean", "", *(f"**{times(*ratios[name])}**" for name in peers)]


def speed() -> Table:
    peers = ["KMeans told K", "GaussianMixture told K", "BayesianGaussianMixture, 60"]
    return compare([(100_000, d, 30) for d in (2, 8, 32)], peers)


def shapes() -> Table:
    large = [(300_000, 5, 12), (60_000, 12, 50), (200_000, 3, 80), (1_000_000, 20, 20)]
    other = [(80_000, 48, 15), (40_000, 6, 4), (10_000, 200, 8), (3000, 10, 6)]
    return compare(large + other, ["KMeans told K", "GaussianMixture told K"])


def threads() -> Table:
    yield ["Columns", "One thread", "Two threads", "Speed-up", "1,000,000 rows", "Growth"]
    speed_ups, growths = [], []
    for d in (2, 8, 32):
        X, _ = gaussians(1_000_000, d, 30)
        one, two = (measure(ilk, X[:100_000], count, runs=15).seconds for count in (1, 2))
        more = measure(ilk, X).seconds
        speed_ups.append(one / two)
        growths.append(more / one)
        yield [d, duration(one), duration(two), times(one / two), duration(more), times(more / one)]
    yield ["Geometric mean", "", "", f"**{times(*speed_ups)}**", "", f"**{times(*growths)}**"]


def memory() -> Table:
    yield ["10,000,000 x 8", "Input", "Time", "Peak beyond the input", "ARI"]
    X, y = gaussians(10_000_000, 8, 30)
    layouts = [("float64", X), ("float32", X.astype("f")), ("column order", np.asfortranarray(X))]
    for name, data in layouts:
        found = measure(ilk, data, runs=1)
        sizes = [f"{data.nbytes / 1e6:.0f} MB", duration(found.seconds)]
        yield [name, *sizes, f"{found.megabytes:.0f} MB", f"{ari(y, found.results):.3f}"]


def small() -> Table:
    counts = (1, 3, 10)
    yield ["150 x 4", "ilk", *(f"BayesianGaussianMixture, {k}" for k in counts)]
    X, y = load_iris(return_X_y=True)
    own = measure(ilk, X, runs=20)
    peers = [measure(partial(variational, k), X, runs=20) for k in counts]
    yield ["iris", cell(y, own), *(cell(y, found, own) for found in peers)]


def accuracy(names: list[str]) -> Table:
    yield ["Table", "K", "ilk", "Clusters", "BayesianGaussianMixture", "BIC sweep", "HDBSCAN"]
    scores = []
    for name in names:
        table = np.load(harness.data_file("tables", f"{name}.npz"))
        X, y = table["X"].astype(np.float64), table["y"]
        known = y > 0  # 0 marks noise
        k = len(set(y[known]))
        ceiling = max(20, k + 10)
        own = [ilk(X, seed) for seed in range(5)]
        row = [ari(y[known], [labels[known] for labels in own])]
        for peer in (partial(variational, ceiling), partial(bic_sweep, ceiling), hdbscan):
            row.append(max(ari(y[known], [peer(data, 0)[known]]) for data in (X, scale(X))))
        scores.append(row)
        first, *rest = (f"{score:.2f}" for score in row)
        yield [name, k, first, int(np.median([labels.max() + 1 for labels in own])), *rest]
    first, *rest = (f"**{score:.3f}**" for score in np.mean(scores, axis=0))
    yield ["Mean", "", first, "", *rest]


def held_out() -> Table:
    names = {path.stem for path in harness.data_file("tables").glob("*.npz")}
    return accuracy(sorted(names - set(TUNED_ON)))


def hard_cases() -> Table:
    yield ["Case", "Result"]
    random = np.random.default_rng(100)
    for d in (2, 8, 32):
        X, _ = gaussians(1_000_000, d, 30)
        rare = random.choice(len(X), 50, replace=False)
        X[rare] = X[X[:, 0].argmax()] + 10 * np.eye(d)[0] + random.normal(size=(50, d))
        runs = (ilk(X, seed) for seed in range(10))
        exact = sum(set(np.flatnonzero(found == found[rare[0]])) == set(rare) for found in runs)
        yield [
            f"50 rows among 1,000,000 x {d}",
            f"exactly their own cluster in {exact} of 10 seeds",
        ]
    y = np.arange(500) % 2
    pairs = [ilk(random.normal(size=(500, 2)) + np.outer(y, [3, 0]), seed) for seed in range(1000)]
    right = [max(np.mean(found == y), np.mean(found != y)) for found in pairs if found.max() == 1]
    yield [
        "Two Gaussians at KL divergence 4.5, 500 rows",
        f"two clusters in {len(right) / 10}% of 1,000 seeds; accuracy {np.mean(right):.1%}, "
        f"of a possible {stats.norm.cdf(1.5):.1%}",
    ]
    X, _ = gaussians(400_000, 100, 60)
    model = InfiniteGaussianMixture(n_jobs=1, progress=False)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    delays = []
    for wait in np.linspace(0.05, 2, 10):
        due = time.perf_counter() + wait
        signal.setitimer(signal.ITIMER_REAL, wait)
        try:
            while True:
                model.fit(X)
        except KeyboardInterrupt:
            delays.append(time.perf_counter() - due)
    yield ["Ctrl-C at ten points of a fit of 400,000 x 100", f"at most {duration(max(delays))}"]


class Call:
    """One method of a model that was fitted beforehand."""

    def __init__(self, model: Any, method: str, **options: Any) -> None:
        self.call = partial(getattr(model, method), **options)

    def __call__(self, X: Array, seed: int) -> None:
        self.call(X)


def streamed(X: Array, seed: int) -> None:
    model = InfiniteGaussianMixture(random_state=seed)
    for first in range(0, len(X), 1000):
        model.partial_fit(X[first : first + 1000])


def methods() -> Table:
    yield ["100,000 x 8, K = 30", "ilk", "GaussianMixture"]
    X, _ = gaussians(100_000, 8, 30)
    models = InfiniteGaussianMixture(random_state=0).fit(X), GaussianMixture(30).fit(X)
    for name in ("predict", "predict_proba", "score_samples"):
        own, peer = (measure(Call(model, name), X).seconds for model in models)
        yield [f"`{name}`", duration(own), f"{duration(peer)} ({times(peer / own)})"]
    gaps = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    posterior = Call(models[0], "sample_posterior", n_draws=200)
    own_only: list[tuple[str, harness.Job, Array]] = [
        ("`fit` with 10% of cells missing", ilk, gaps),
        ("`partial_fit` in batches of 1,000", streamed, X),
        ("`sample_posterior` on 10,000 of the rows: 1,400 sweeps", posterior, X[:10_000]),
    ]
    for name, job, data in own_only:
        yield [name, duration(measure(job, data).seconds), "has none"]


def interfaces() -> Table:
    yield ["Rows x 8, K = 30", "Python", "C++", "`ilk cluster`", "pandas and KMeans script"]
    program = harness.cpp_program("bench_mixture")
    script = (
        "import sys, pandas; from sklearn.cluster import KMeans; t = pandas.read_csv(sys.argv[1]);"
        "t.assign(cluster=KMeans(30).fit_predict(t)).to_csv(sys.argv[2], index=False)"
    )
    for n in (1000, 100_000, 1_000_000):
        X = gaussians(n, 8, 30)[0].round(5)
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "in.csv"), Path(folder, "out.csv")
            pd.DataFrame(X).add_prefix("x").to_csv(source, index=False)
            own = harness.command_seconds(
                [sys.executable, "-m", "ilk", "cluster", source, "-o", target]
            )
            peer = harness.command_seconds([sys.executable, "-c", script, source, target])
        cpp = float(subprocess.check_output([program, str(n), "8"], input=X.tobytes()))
        fits = [duration(measure(ilk, X).seconds), duration(cpp)]
        yield [f"{n:,}", *fits, duration(own), f"{duration(peer)} ({times(peer / own)})"]


if __name__ == "__main__":
    tables = [speed, shapes, threads, memory, small, held_out, hard_cases, methods, interfaces]
    harness.main(
        "mixture", {"tuned": partial(accuracy, TUNED_ON)} | {each.__name__: each for each in tables}
    )
