"""Simulated traces, to try the application on and to test it with."""

from pathlib import Path

import numpy as np

from ilk.core.arguments import RandomSource, real_number, seed_of, whole_number
from ilk.core.atomic import FilePath, atomic_write

_STEPS = 4  # compartments in a segment
_MOST_ORDERS = 12


def simulate_traces(
    folder: FilePath,
    n_cells: int,
    *,
    name: str = "cell",
    stems: float = 5,
    orders: float = 3,
    segment_length: float = 10,
    diameter: float = 1,
    soma_radius: float = 4,
    random_state: RandomSource = None,
) -> list[Path]:
    """Write random branching cells of one kind as `name_0.swc` and so on, and return the paths.

    Each cell varies round the given number of stems, number of forks on the way to a tip, length
    of a segment, diameter of a stem and radius of the soma.
    """
    n_cells = whole_number("n_cells", n_cells, 1)
    sizes = {"segment_length": segment_length, "diameter": diameter, "soma_radius": soma_radius}
    for option, value in sizes.items():
        if not 0 < real_number(option, value) < np.inf:
            raise ValueError(f"{option} must be positive, but is {value!r}")
    if not (1 <= real_number("stems", stems) <= 100):
        raise ValueError(f"stems must be from 1 to 100, but is {stems!r}")
    if not (0 <= real_number("orders", orders) <= _MOST_ORDERS):
        raise ValueError(f"orders must be from 0 to {_MOST_ORDERS}, but is {orders!r}")

    random = np.random.default_rng(seed_of(random_state))
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder, f"{name}_{i:0{len(str(n_cells - 1))}}.swc") for i in range(n_cells)]
    for path in paths:
        count, length, width, soma = random.lognormal(np.log([stems, *sizes.values()]), 0.15)
        with atomic_write(path) as stream:
            stream.write(_grow(random, max(1, round(count)), orders, length, width, soma).encode())
    return paths


def _grow(
    random: np.random.Generator, stems: int, orders: float, length: float, width: float, soma: float
) -> str:
    """All the segments of one order grow together, and then fork or stop."""
    lines = [f"1 1 0 0 0 {soma:.3f} -1\n"]
    parents, points = np.ones(stems, int), np.zeros((stems, 3))
    headings, radii = random.normal(size=(stems, 3)), np.full(stems, width / 2)
    order = 0
    while len(parents):
        steps = random.gamma(4, length / 4 / _STEPS, (len(parents), 1))
        for _ in range(_STEPS):
            headings /= np.linalg.norm(headings, axis=1, keepdims=True)
            points = points + steps * headings
            headings += random.normal(0, 0.25, headings.shape)
            radii = radii * random.uniform(0.95, 1, len(radii))
            ids = len(lines) + 1 + np.arange(len(parents))
            rows = np.column_stack([ids, points, radii, parents]).tolist()
            lines += ["{:.0f} 3 {:.3f} {:.3f} {:.3f} {:.4f} {:.0f}\n".format(*row) for row in rows]
            parents = ids
        order += 1
        forking = np.flatnonzero(random.logistic(orders + 0.5, 0.4, len(parents)) > order).repeat(2)
        parents, points = parents[forking], points[forking]
        radii = radii[forking] * random.uniform(0.75, 0.95, len(forking))
        headings = headings[forking] + random.normal(0, 0.5, (len(forking), 3))
    return "".join(lines)
