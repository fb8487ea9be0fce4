"""Cell morphology beside NeuroM and navis, and cell types beside scikit-learn."""

import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import harness
from harness import Array, Table, duration, measure, times
from ilk.apps import cells
from ilk.mixture import InfiniteGaussianMixture

warnings.filterwarnings("ignore", module="sklearn")

Method = Callable[[Array, int], Any]

TUNED_ON = ["1_F", "2_M", "3_F", "4_M"]  # mice
KINDS: list[dict[str, Any]] = [
    {"stems": 7, "segment_length": 8},
    {"stems": 4, "orders": 1, "segment_length": 4, "diameter": 1.8},
    {"stems": 2, "orders": 2, "segment_length": 25},
    {"stems": 5, "orders": 2, "segment_length": 7, "diameter": 2.5, "soma_radius": 7},
]


def ilk(X: Array, seed: int) -> Any:
    return cells.find_types(X, random_state=seed).labels


def prepared(X: Array) -> Any:
    """What a script would do first: logarithms where it can, mean imputation and scaling."""
    X = X[:, ~np.isnan(X).all(axis=0)]
    least = np.nanmin(X, axis=0)
    logged = np.where(least >= 0, np.log(np.where(least >= 0, X + (least == 0), 1)), X)
    return make_pipeline(SimpleImputer(), StandardScaler()).fit_transform(logged)


def variational(X: Array, seed: int) -> Any:
    model = BayesianGaussianMixture(n_components=min(20, len(X)), random_state=seed)
    return model.fit_predict(prepared(X))


def bic_sweep(X: Array, seed: int) -> Any:
    points = PCA(0.9).fit_transform(prepared(X))
    fits = [GaussianMixture(k, random_state=seed).fit(points) for k in range(1, 11)]
    return min(fits, key=lambda fit: fit.bic(points)).predict(points)


def kmeans(k: int, X: Array, seed: int) -> Any:
    return KMeans(k, n_init=10, random_state=seed).fit_predict(prepared(X))


def bare_mixture(X: Array, seed: int) -> Any:
    return InfiniteGaussianMixture(random_state=seed, progress=False).fit(X).labels_


PEERS: dict[str, Method] = {
    "`BayesianGaussianMixture`": variational,
    "PCA and a BIC sweep": bic_sweep,
    "`InfiniteGaussianMixture` alone": bare_mixture,
}


def count_range(runs: Sequence[Any]) -> str:
    counts = [len(set(labels)) for labels in runs]
    return f"{min(counts)}" if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"


def agreement(runs: Sequence["pd.Series[Any]"]) -> str:
    """The mean and the worst ARI over all pairs of runs, on the cells that both have."""
    pairs = (pd.concat(pair, axis="columns", join="inner") for pair in combinations(runs, 2))
    scores = [adjusted_rand_score(*both.to_numpy().T) for both in pairs]
    return f"{np.mean(scores):.2f} ({min(scores):.2f})"


def microglia() -> pd.DataFrame:
    return pd.read_csv(harness.data_file("cells", "microglia_lps_features.csv.gz"))


def stability() -> Table:
    yield ["", "Runs", "Types", "Largest", "Seeds", "Shuffled rows", "80% samples"]
    table = microglia()
    whole, rest = table.iloc[:, 3:], table[~table.MouseID.isin(TUNED_ON)].iloc[:, 3:]
    rows: list[tuple[str, Method, pd.DataFrame, int]] = [("ilk", ilk, whole, 6)]
    rows.append(("ilk, the four mice not tuned on", ilk, rest, 6))
    rows.append(("ilk, 1,000 of the cells", ilk, whole.sample(1000, random_state=100), 6))
    rows += [(name, method, whole, 3) for name, method in PEERS.items()]
    for name, method, X, count in rows:
        trials = []
        for share in (None, 1.0, 0.8):
            parts = [X.sample(frac=share, random_state=s) if share else X for s in range(count)]
            runs = [pd.Series(method(p.to_numpy(), s), p.index) for s, p in enumerate(parts)]
            trials.append(runs)
        largest = f"{trials[0][0].value_counts(normalize=True).max():.0%}"
        found = count_range([run for runs in trials for run in runs])
        yield [name, count, found, largest, *map(agreement, trials)]


def shares() -> Table:
    yield ["Type", "Cells", "Median area", "Branches", "Span ratio", "PBS (mice)", "LPS (mice)"]
    types = cells.find_types(microglia())
    pooled, mice = types.shares("Treatment"), types.shares(["Treatment", "MouseID"])
    described = types.describe()
    medians = ["Area", "# of branches", "Span ratio of hull (major/minor axis)"]
    for label in range(types.n_types):
        row = described.iloc[label]
        area, branches, span = (row[f"median {name}"] for name in medians)
        by_treatment = [
            f"{pooled[label][t]:.1%} ({mice[label][t].min():.0%} to {mice[label][t].max():.0%})"
            for t in ("PBS", "LPS")
        ]
        shape = [f"{area:,.0f}", f"{branches:.0f}", f"{span:.2f}"]
        yield [label, f"{row['size']:,}", *shape, *by_treatment]


def planted_table(n: int, k: int, seed: int, missing: float = 0) -> tuple[Array, Array]:
    """25 log-normal measures with three shared factors. Every fifth is a Poisson count."""
    random = np.random.default_rng(1000 + seed)
    y = random.choice(k, n, p=np.linspace(2, 1, k) / (1.5 * k) if k > 1 else None)
    shared = random.normal(size=(n, 3)) @ random.normal(0, 0.5, (3, 25))
    logs = random.normal(0, 1.5, (k, 25))[y] + shared + random.normal(0, 0.5, (n, 25))
    X = np.exp(random.uniform(1, 5, 25) + 0.3 * logs)
    X[:, ::5] = random.poisson(X[:, ::5])
    return np.where(random.random(X.shape) < missing, np.nan, X), y


def planted_traces(n: int, k: int, seed: int) -> tuple[Array, Array]:
    with tempfile.TemporaryDirectory() as folder:
        for label, kind in enumerate(KINDS[:k]):
            where = Path(folder, str(label))
            cells.simulate_traces(where, n // k, random_state=1000 + 10 * seed + label, **kind)
        return cells.find_types(folder).measures.to_numpy(), np.arange(k).repeat(n // k)


def planted() -> Table:
    yield ["Simulated: cells, types", "ilk", *PEERS]
    holed = partial(planted_table, missing=0.25)
    cases: list[tuple[str, Callable[..., tuple[Array, Array]], list[tuple[int, int]]]] = [
        ("Traces", planted_traces, [(20, 1), (300, 1), (20, 2), (60, 3), (600, 4)]),
        ("Table", planted_table, [(20, 1), (2000, 1), (20, 2), (100, 3), (1000, 8), (2000, 5)]),
        ("Table, 25% missing", holed, [(1000, 1), (1000, 4)]),
    ]
    for name, make, shapes in cases:
        for n, k in shapes:
            draws = [make(n, k, seed) for seed in range(5)]
            row = [f"{name}: {n:,}, {k}"]
            for method in (ilk, *PEERS.values()):
                runs = [method(X, seed) for seed, (X, _) in enumerate(draws)]
                scores = [
                    adjusted_rand_score(y, run) for (_, y), run in zip(draws, runs, strict=True)
                ]
                row.append(f"{np.mean(scores):.2f} ({count_range(runs)})")
            yield row


def neurons() -> Table:
    yield ["", "Types", "Class", "RNA family", "RNA type", "Seeds"]
    table = pd.read_csv(harness.data_file("cells", "neuron_m1_morphometrics.csv.gz"))
    X = cells.find_types(table).measures.to_numpy()
    families = table["RNA family"].nunique()
    told: dict[str, Method] = {f"k-means told of {families} families": partial(kmeans, families)}
    for name, method in ({"ilk": ilk} | PEERS | told).items():
        runs = [pd.Series(method(X, seed)) for seed in range(10)]
        scores = [
            np.mean([adjusted_rand_score(table[truth].fillna(""), run) for run in runs])
            for truth in ("cell class", "RNA family", "RNA type")
        ]
        yield [name, count_range(runs), *(f"{score:.2f}" for score in scores), agreement(runs)]


def real_traces(folder: str, copies: int = 1) -> Array:
    nodes = pd.read_csv(harness.data_file("cells", "microglia_swc_nodes.csv.gz"))
    paths = []
    for cell, rows in nodes.groupby("cell"):
        text = rows.drop(columns="cell").to_csv(sep=" ", header=False, index=False)
        for copy in range(copies):
            paths.append(Path(folder, f"{copy}_{cell}.swc"))
            paths[-1].write_text(text)
    return np.array(paths, dtype=str)


def traces() -> Table:
    yield ["", "Types", "Seeds", "ARI with treatment"]
    treatment = pd.read_csv(harness.data_file("cells", "microglia_swc_cells.csv.gz")).condition
    with tempfile.TemporaryDirectory() as folder:
        X = cells.find_types(real_traces(folder)).measures.to_numpy()
    for name, method in ({"ilk": ilk} | PEERS).items():
        runs = [pd.Series(method(X, seed)) for seed in range(10)]
        score = np.mean([adjusted_rand_score(treatment, run) for run in runs])
        yield [name, count_range(runs), agreement(runs), f"{score:.2f}"]


def ilk_measures(paths: Array, seed: int) -> None:
    cells.measure(paths, progress=False)


def neurom_measures(paths: Array, seed: int) -> None:
    neurom = import_module("neurom")
    import_module("morphio").set_maximum_warnings(0)
    features = ["section_lengths", "section_branch_orders", "section_path_distances"]
    features += ["section_tortuosity", "section_strahler_orders", "remote_bifurcation_angles"]
    for path in paths:
        morphology = neurom.load_morphology(str(path))
        for feature in [*features, "number_of_leaves", "total_length"]:
            neurom.get(feature, morphology)


def navis_measures(paths: Array, seed: int) -> None:
    navis = import_module("navis")
    for path in paths:
        navis.segment_analysis(navis.read_swc(str(path)))


def measuring() -> Table:
    yield ["Traces", "ilk", "NeuroM", "navis"]
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            paths = real_traces(folder, copies)
            own = measure(ilk_measures, paths).seconds
            row = [str(len(paths)), duration(own)]
            for peer in (neurom_measures, navis_measures):
                seconds = measure(peer, paths, runs=3).seconds
                row.append(f"{duration(seconds)} ({times(seconds / own)})")
        yield row


def typing() -> Table:
    peers = dict(list(PEERS.items())[:2])
    yield ["Cells, types", "ilk", *peers]

    def tables() -> Iterator[tuple[str, Array, Array | None]]:
        for n, k in [(1000, 5), (10_000, 5), (10_000, 1), (100_000, 5)]:
            yield f"{n:,}, {k}", *planted_table(n, k, 9)
        yield "The microglia", microglia().iloc[:, 3:].to_numpy(), None

    for name, X, y in tables():
        own = measure(ilk, X, runs=3)
        row = [name]
        for method in (ilk, *peers.values()):
            if method is not ilk and len(X) > 20_000:  # it can take over 30 s
                row.append("not run")
                continue
            run = own if method is ilk else measure(method, X, runs=3)
            ratio = "" if run is own else f" ({times(run.seconds / own.seconds)})"
            score = "" if y is None else f", ARI {adjusted_rand_score(y, run.results[0]):.2f}"
            row.append(f"{duration(run.seconds)}{ratio}{score}")
        yield row


if __name__ == "__main__":
    every = [stability, shares, planted, neurons, traces, measuring, typing]
    harness.main("cells", {each.__name__: each for each in every})
