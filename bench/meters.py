"""Load profiles beside the scripts that a user of pandas and scikit-learn would write."""

import contextlib
import itertools
import multiprocessing
import statistics
import tempfile
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture

import harness
from harness import Array, Table, duration, measure, times
from ilk.apps import meters

warnings.filterwarnings("ignore", module="sklearn")

Source = Path | pd.DataFrame
Method = Callable[[Array, int], Array]  # from (homes, days, 48) and a seed to labels; -1 is none


def wide(energy: Array) -> pd.DataFrame:
    # The Swiss file has no dates. Any Monday serves, since no figure here depends on the calendar.
    stamps = pd.date_range("2018-10-29", periods=energy[0].size, freq="30min")
    return pd.DataFrame(energy.reshape(len(energy), -1).T, stamps)


def ilk(energy: Array, seed: int) -> Array:
    return meters.load_profiles(wide(energy), random_state=seed).assignments.to_numpy()


def variational(seed: int, homes: int) -> Any:
    return BayesianGaussianMixture(n_components=min(20, homes), max_iter=500, random_state=seed)


def kmeans(k: int, seed: int, homes: int) -> Any:
    return KMeans(min(k, homes), random_state=seed)


def cluster_mean_days(model: Callable[[int, int], Any], days: Array, seed: int) -> Array:
    used = days.sum(axis=1) > 0
    labels = np.full(len(days), -1)
    shapes = days[used] / days[used].mean(axis=1, keepdims=True)
    labels[used] = model(seed, len(shapes)).fit_predict(shapes)
    return labels


def peer(model: Callable[[int, int], Any]) -> Method:
    return lambda energy, seed: cluster_mean_days(model, energy.clip(0).mean(axis=1), seed)


SWISS_METHODS = {
    "ilk": ilk,
    "BayesianGaussianMixture": peer(variational),
    "KMeans, told 9": peer(partial(kmeans, 9)),
}


@cache
def swiss() -> Array:
    energy: Array = np.load(harness.data_file("meters", "swiss_households_30min.npz"))["wh"]
    return energy / 1000


def agreement(pairs: Iterable[tuple[Array, Array]]) -> str:
    """The mean and the worst ARI, over the homes that have a profile in both."""
    both = ((one, other, (one >= 0) & (other >= 0)) for one, other in pairs)
    scores = [adjusted_rand_score(one[kept], other[kept]) for one, other, kept in both]
    return f"{statistics.mean(scores):.2f} ({min(scores):.2f})"


def span(runs: list[Array]) -> str:
    counts = [len(set(labels[labels >= 0])) for labels in runs]
    return f"{min(counts)} to {max(counts)}" if len(set(counts)) > 1 else str(counts[0])


def stability_of(method: Method) -> dict[str, str]:
    energy, random = swiss(), np.random.default_rng(0)
    runs = [method(energy, seed) for seed in range(100, 120)]
    rows = {
        "Profiles, over 20 seeds": span(runs),
        "Two seeds, 190 pairs": agreement(itertools.combinations(runs, 2)),
    }
    for name, size in [("Meters shuffled", 537), ("80% of the homes, against all", 430)]:
        samples = [random.permutation(537)[:size] for _ in range(10)]
        rows[f"{name}, 10 times"] = agreement(
            (run[homes], method(energy[homes], seed))
            for seed, (run, homes) in enumerate(zip(runs, samples, strict=False))
        )
    week = np.arange(49) // 7
    for name, first in [
        ("Alternate days", np.arange(49) % 2 == 0),
        ("Alternate weeks", week % 2 == 0),
        ("Weeks 1 to 3 against 4 to 7", week < 3),
    ]:
        rows[name] = agreement(
            (method(energy[:, first], seed), method(energy[:, ~first], seed + 5))
            for seed in range(5)
        )
    for name, part in [("weeks 5 to 7", energy[:, 28:]), ("every second home", energy[1::2])]:
        runs = [method(part, seed) for seed in range(10)]
        rows[f"Two seeds on {name}, 45 pairs"] = agreement(itertools.combinations(runs, 2))
    return rows


def stability() -> Table:
    columns = [stability_of(method) for method in SWISS_METHODS.values()]
    yield ["ARI: mean (worst)", *SWISS_METHODS]
    for name in columns[0]:
        yield [name, *(column[name] for column in columns)]


def heating_types() -> "pd.Series[str]":
    survey = pd.read_csv(harness.data_file("meters", "swiss_households_survey.csv.gz"))
    kinds = survey["heating_type"].replace({"heat pump and boiler": "heat pump"})
    return kinds[kinds.isin(["heat pump", "electric heating"])]


def heating() -> Table:
    result, kinds = meters.load_profiles(wide(swiss())), heating_types()
    counts = pd.crosstab(result.assignments[kinds.index].to_numpy(), kinds.to_numpy())
    counts = counts.reindex(result.profiles.index, fill_value=0)
    night = result.cost({"22-6": 1, "other": 0})["mean_price"]
    yield ["Profile", "Homes", "kWh a day", "Peak", "Use from 22 to 6", "Heat pump", "Electric"]
    for number, row in enumerate(result.overview.to_dict("records")):
        peak = f"{row['peak_to_mean']:.1f}x at {row['peak']}"
        survey = [counts[kind][number] for kind in ("heat pump", "electric heating")]
        yield [
            number,
            row["homes"],
            f"{row['daily_energy']:.0f}",
            peak,
            f"{night[number]:.0%}",
            *survey,
        ]


def survey() -> Table:
    """Each surveyed home's heating is guessed from the other surveyed homes of its profile."""
    kinds = heating_types()
    pump = (kinds == "heat pump").to_numpy()
    yield [f"{len(pump)} homes, 5 seeds", "Heating guessed right", "Adjusted mutual information"]
    for name, method in SWISS_METHODS.items():
        right, shared = [], []
        for seed in range(5):
            labels = method(swiss(), seed)[kinds.index] + 1
            others = np.bincount(labels)[labels] - 1
            pumps = np.bincount(labels, pump)[labels] - pump
            right.append(np.mean((2 * pumps >= others) == pump))
            shared.append(adjusted_mutual_info_score(pump, labels))
        yield [name, f"{np.mean(right):.0%}", f"{np.mean(shared):.2f}"]
    yield ["Always a heat pump", f"{pump.mean():.0%}", "0"]


def planted() -> Table:
    yield ["Homes", "Planted", "Noise", "ilk", "BayesianGaussianMixture", "KMeans, told the number"]
    cases = [(20, 1, 0.4), (20, 3, 0.4), (100, 6, 0.4), (100, 6, 1.0), (1000, 1, 0.4)]
    cases += [(1000, 4, 0.4), (1000, 12, 0.4), (50_000, 1, 0.4), (50_000, 6, 0.4)]
    for homes, profiles, noise in cases:
        methods = [ilk, peer(variational), peer(partial(kmeans, profiles))]
        runs: list[list[Array]] = [[] for _ in methods]
        truths = []
        for seed in range(5 if homes <= 1000 else 1):
            frame, truth = meters.simulate(homes, 7, profiles, noise=noise, random_state=seed)
            energy = frame["energy"].to_numpy().reshape(homes, 7, 48)
            truths.append(truth)
            for method, found in zip(methods, runs, strict=True):
                if method is not methods[1] or homes <= 1000:
                    found.append(method(energy, seed))
        cells = [
            f"{np.mean(list(map(adjusted_rand_score, truths, found))):.2f}; {span(found)}"
            if found
            else "not run"
            for found in runs
        ]
        yield [f"{homes:,}", profiles, noise, *cells]


@cache
def frames(folder: str) -> dict[str, pd.DataFrame]:
    return {name: pd.read_pickle(Path(folder, f"{name}.pkl")) for name in ("small", "large")}


def timed_job(
    script: Callable[[Source, int], Any], route: str, folder: str, size: Array, seed: int
) -> None:
    """The harness warms a job up on 150 rows of its array, which here choose the small table."""
    with contextlib.suppress(KeyError):  # pandas reads in parallel from version 3.1
        pd.set_option("mode.max_threads", 1)
    name = "small" if len(size) <= 150 else "large"
    script(Path(folder, f"{name}.csv") if route == "File" else frames(folder)[name], seed)


def ilk_script(source: Source, seed: int) -> Any:
    return meters.load_profiles(source, random_state=seed).assignments


def pandas_script(model: Callable[[int, int], Any], source: Source, seed: int) -> Any:
    frame = pd.read_csv(source, parse_dates=["time"]) if isinstance(source, Path) else source
    frame = frame.drop_duplicates(["meter", "time"])
    frame = frame[frame["energy"] >= 0]
    slot = 2 * frame["time"].dt.hour + frame["time"].dt.minute // 30
    days = frame.groupby(["meter", slot])["energy"].mean().unstack()
    return cluster_mean_days(model, days.to_numpy(), seed)


def write_tables(folder: str, homes: int) -> None:
    for name, count in [("small", 20), ("large", homes)]:
        frame = meters.simulate(count, 49, 6)[0]
        frame.astype({"time": "category"}).to_csv(Path(folder, f"{name}.csv"), index=False)
        frame.astype({"meter": str}).to_pickle(Path(folder, f"{name}.pkl"))


def speed() -> Table:
    scripts: dict[str, Callable[[Source, int], Any]] = {
        "ilk": ilk_script,
        "pandas and KMeans": partial(pandas_script, partial(kmeans, 6)),
        "pandas and BayesianGaussianMixture": partial(pandas_script, variational),
    }
    yield ["Readings", "From", *scripts]
    for homes in (55, 550, 5500):
        with tempfile.TemporaryDirectory() as folder:
            # In a child, so that this process's memory stays small for the jobs that it starts.
            with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
                pool.submit(write_tables, folder, homes).result()
            for route in ("File", "DataFrame"):
                jobs = (partial(timed_job, script, route, folder) for script in scripts.values())
                runs = [measure(job, np.zeros(151), runs=3) for job in jobs]
                ratios = ["", *(f" ({times(run.seconds / runs[0].seconds)})" for run in runs[1:])]
                cells = (
                    f"{duration(run.seconds)}{ratio}, {run.megabytes:,.0f} MB"
                    for run, ratio in zip(runs, ratios, strict=True)
                )
                yield [f"{homes * 49 * 48:,}", route, *cells]


if __name__ == "__main__":
    tables = [stability, heating, survey, planted, speed]
    harness.main("meters", {each.__name__: each for each in tables})
