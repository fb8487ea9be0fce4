"""Mean shift, the Indian buffet and the Dirichlet process, beside their nearest peers."""

import subprocess
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import stats
from sklearn import cluster
from sklearn.decomposition import NMF, FastICA
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import harness
from harness import Array, Job, Table, duration, measure, times
from ilk.mixture import DirichletProcess, IndianBuffet, MeanShift, chinese_restaurant
from mixture import TUNED_ON, gaussians


def cpp_time(method: str, X: Array, bandwidth: float = 0) -> str:
    command = [harness.cpp_program("bench_mixture"), *X.shape, method, bandwidth]
    return duration(float(subprocess.check_output(list(map(str, command)), input=X.tobytes())))


def own_shift(bandwidth: float | None, X: Array, seed: int, kernel: Any = "flat") -> Any:
    return MeanShift(bandwidth, kernel=kernel, progress=False).fit(X).labels_


def peer_shift(bandwidth: float | None, binned: bool, X: Array, seed: int) -> Any:
    return cluster.MeanShift(bandwidth=bandwidth, bin_seeding=binned).fit(X).labels_


def mean_shift() -> Table:
    yield [
        "Rows x columns, bandwidth",
        "ilk",
        "From C++",
        "On two threads",
        "Gaussian, at half the bandwidth",
        "scikit-learn",
        "With `bin_seeding`",
    ]
    shapes = [
        (300, 2, 2),
        (8000, 2, 1.5),
        (8000, 2, 2),
        (8000, 2, 3),
        (100_000, 2, 2),
        (1_000_000, 2, 2),
        (10_000_000, 2, 2),
        (8000, 8, 4),
        (100_000, 8, 4),
    ]
    for n, d, bandwidth in shapes:
        X, y = gaussians(n, d, 15, seed=7)
        own = measure(partial(own_shift, bandwidth), X)

        def cell(job: Job | None, peer: bool, X: Array = X, y: Array = y, own: Any = own) -> str:
            result = own if job is None else measure(job, X, runs=1 if peer else 5)
            ratio = f" ({times(result.seconds / own.seconds)})" if peer else ""
            ari = adjusted_rand_score(y, result.results[0])
            return f"{duration(result.seconds)}{ratio}, ARI {ari:.3f}"

        yield [
            f"{n:,} x {d}, {bandwidth}",
            f"{cell(None, False)}, {own.megabytes:.0f} MB",
            cpp_time("mean_shift", X, bandwidth),
            duration(measure(partial(own_shift, bandwidth), X, threads=2).seconds),
            cell(partial(own_shift, bandwidth / 2, kernel="gaussian"), False),
            cell(partial(peer_shift, bandwidth, False), True) if n <= 8000 else "not run",
            cell(partial(peer_shift, bandwidth, True), True)
            if n <= (1e6 if d == 2 else 8000)
            else "not run",
        ]


def bandwidth() -> Table:
    yield ["Tables", "ilk", "ilk, Gaussian", "scikit-learn, with `bin_seeding`"]
    drawn = [gaussians(3000, 2, 15, seed) for seed in range(200, 210)]
    groups = {
        "10 draws of 3,000 x 2, 15 Gaussians": drawn,
        "The same, rounded to whole numbers": [(X.round(), y) for X, y in drawn],
        "10 draws of 3,000 x 8, 15 Gaussians": [gaussians(3000, 8, 15, s) for s in range(200, 210)],
    }
    files = sorted(harness.data_file("tables").glob("*.npz"))
    for title, prefixes in [
        ("real", ("uci", "r_", "flow")),
        ("synthetic", ("sipu", "fcps", "wut")),
    ]:
        chosen = [
            np.load(f) for f in files if f.stem.startswith(prefixes) and f.stem not in TUNED_ON
        ]
        prepare = scale if title == "real" else np.asarray
        groups[f"{len(chosen)} public {title} tables"] = [
            (prepare(t["X"].astype(float)), t["y"]) for t in chosen
        ]
    jobs: list[Job] = [
        partial(own_shift, None),
        partial(own_shift, None, kernel="gaussian"),
        partial(peer_shift, None, True),
    ]
    for title, tables in groups.items():
        scores = ([adjusted_rand_score(y, job(X, 0)) for X, y in tables] for job in jobs)
        yield [title, *(f"{np.mean(each):.2f}" for each in scores)]


def pictures(n: int, k: int, noise: float, seed: int) -> tuple[Array, Array]:
    random = np.random.default_rng(5000 + seed)
    features = (random.random((k, 36)) < 0.25).astype(float)
    return (random.random((n, k)) < 0.5) @ features + random.normal(0, noise, (n, 36)), features


def own_features(X: Array, seed: int) -> Any:
    return IndianBuffet(random_state=seed, progress=False).fit(X).components_


def ica_features(k: int, X: Array, seed: int) -> Any:
    mixing = FastICA(k, random_state=seed).fit(X).mixing_.T
    return mixing * np.sign(mixing.sum(axis=1, keepdims=True))


def nmf_features(k: int, X: Array, seed: int) -> Any:
    return NMF(k, random_state=seed).fit(X.clip(0)).components_


def recovery(job: Job, n: int, k: int, noise: float, draws: int) -> str:
    worst, recovered = [], 0
    for seed in range(draws):
        X, planted = pictures(n, k, noise, seed)
        found = job(X, seed)
        worst.append(np.corrcoef(planted, found)[:k, k:].max(axis=1).min())
        recovered += worst[-1] >= 0.9 and len(found) <= k + 1
    return f"{recovered} of {draws}, least correlation {min(worst):.3f}"


def buffet() -> Table:
    yield ["Rows, features, noise", "ilk recovers", "ilk", "From C++", "`FastICA`", "`NMF`"]
    cases = [
        (100, 6, 0.3),
        (1000, 6, 0.3),
        (10_000, 6, 0.3),
        (100_000, 6, 0.3),
        (1_000_000, 6, 0.3),
        (1000, 6, 0.8),
        (100, 12, 0.3),
        (1000, 12, 0.3),
    ]
    for n, k, noise in cases:
        X, draws = pictures(n, k, noise, 0)[0], min(50, max(1, 300_000 // n))
        own = measure(own_features, X).seconds
        row = [
            f"{n:,}, {k}, {noise}",
            recovery(own_features, n, k, noise, draws),
            duration(own),
            cpp_time("indian_buffet", X),
        ]
        for peer in (partial(ica_features, k), partial(nmf_features, k)):
            seconds = measure(peer, X).seconds
            count = recovery(peer, n, k, noise, draws).partition(",")[0]
            row.append(f"{count}; {duration(seconds)} ({times(seconds / own)})")
        yield row


BASE = stats.norm(0, 2)
GRID = np.linspace(-4, 4, 1000)


def own_band(X: Array, seed: int) -> None:
    DirichletProcess(BASE, 5).fit(X).credible_band(GRID)


def measure_below(X: Array) -> Any:
    return 5 * BASE.cdf(GRID) + np.searchsorted(np.sort(X), GRID, "right")


def peer_band(X: Array, seed: int) -> None:
    below = measure_below(X)
    stats.beta.interval(0.95, below, 5 + len(X) - below)


def own_draws(X: Array, seed: int) -> None:
    DirichletProcess(BASE, 5).fit(X).sample_cdf(GRID, 2000)


def peer_draws(X: Array, seed: int) -> None:
    parts = np.diff(measure_below(X), prepend=0, append=5 + len(X))
    np.random.default_rng(seed).dirichlet(parts, 2000).cumsum(axis=1)


def own_seating(X: Array, seed: int) -> None:
    chinese_restaurant(len(X), 5)


def peer_seating(X: Array, seed: int) -> None:
    tables: list[int] = []
    opened = 0
    for i, place in enumerate(np.random.default_rng(seed).random(len(X)) * (np.arange(len(X)) + 5)):
        tables.append(tables[int(place)] if place < i else opened)
        opened += place >= i


def process() -> Table:
    sizes = (100, 10_000, 1_000_000)
    yield ["Observations", *(f"{n:,}" for n in sizes)]
    jobs: dict[str, tuple[Callable[[Array, int], None], ...]] = {
        "Fit, and a band at 1,000 points": (own_band, peer_band),
        "Fit, and 2,000 draws of the CDF there": (own_draws, peer_draws),
        "`chinese_restaurant`": (own_seating, peer_seating),
    }
    for title, pair in jobs.items():
        samples = (np.random.default_rng(0).normal(size=n) for n in sizes)
        timed = ([measure(job, X).seconds for job in pair] for X in samples)
        yield [title, *(f"{duration(own)} ({times(peer / own)})" for own, peer in timed)]


if __name__ == "__main__":
    harness.main(
        "nonparametrics", {t.__name__: t for t in (mean_shift, bandwidth, buffet, process)}
    )
