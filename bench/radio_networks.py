"""Networks with known attacks, for the radio benchmarks."""

from dataclasses import dataclass

import numpy as np

from harness import Array, data_file


@dataclass(frozen=True)
class Network:
    features: Array
    addresses: Array
    times: Array
    masquerade: set[int]
    sybil: set[int]


def stage(
    devices: list[Array], masquerades: int, sybils: int, random: np.random.Generator
) -> Network:
    """Gives addresses to devices, whose rows are in order of time and span the same period."""
    addresses = [np.full(len(rows), device) for device, rows in enumerate(devices)]
    roles = iter(random.permutation(len(devices)).tolist())
    masquerade, sybil = set(), set()
    for _ in range(masquerades):
        victim, attacker = next(roles), next(roles)
        addresses[attacker][:] = victim
        masquerade.add(victim)
    for _ in range(sybils):
        attacker = next(roles)
        size = len(devices[attacker])
        names = 1000 * (attacker + 1) + np.arange(
            random.integers(2, max(2, min(4, size // 15)) + 1)
        )
        addresses[attacker] = random.permutation(np.resize(names, size))
        sybil |= set(names.tolist())
    times = np.concatenate([np.sort(random.uniform(0, 3600, len(rows))) for rows in devices])
    order = random.permutation(len(times))
    features = np.concatenate(devices)[order]
    return Network(features, np.concatenate(addresses)[order], times[order], masquerade, sybil)


SHAPES = ("Gaussian", "Student t, 3", "uniform", "skewed", "3% outliers", "rounded")
MOTIONS = ("moving", "drifting")


def feature_devices(kind: str, random: np.random.Generator, gap: float = 8) -> list[Array]:
    """4 to 100 devices with 20 to 2,000 rows of 1 to 10 features, `gap` or more apart."""
    width = int(random.integers(1, 11))
    count = int(np.exp(random.uniform(np.log(4), np.log(101))))
    usual = np.exp(random.uniform(np.log(20), np.log(2000)))
    sizes = np.clip(usual * random.lognormal(0, 0.7, count), 20, 2000).astype(int)
    centres = np.empty((0, width))
    room = gap * (2 if kind in MOTIONS else 1)
    while len(centres) < count:
        centre = random.uniform(-1, 1, width) * room * count ** (1 / width)
        if (np.linalg.norm(centres - centre, axis=1) >= room).all():
            centres = np.vstack([centres, centre])

    mixing = np.linalg.qr(random.normal(size=(width, width)))[0] * random.uniform(
        0.4, 1, (width, 1)
    )
    units, origin = 10 ** random.uniform(-4, 4, width), random.normal(0, 1000, width)
    devices = []
    for centre, size in zip(centres, sizes, strict=True):
        rows = centre + _noise(kind, size, width, random) * random.uniform(0.7, 1.2, width)
        heading = random.normal(size=width)
        heading *= gap / np.linalg.norm(heading)
        if kind == "moving" and random.random() < 0.5:
            rows[int(size * random.uniform(0.2, 0.8)) :] += heading * 0.9
        if kind == "drifting":
            rows += np.linspace(-0.5, 0.5, size)[:, None] * heading * random.random()
        rows = rows @ mixing
        devices.append(((rows.round() if kind == "rounded" else rows) + origin) * units)
    return devices


def _noise(kind: str, size: int, width: int, random: np.random.Generator) -> Array:
    noise = random.normal(size=(size, width))
    if kind == "Student t, 3":
        return noise / np.sqrt(random.chisquare(3, (size, 1)) / 3) / 1.2
    if kind == "uniform":
        return random.uniform(-(3**0.5), 3**0.5, noise.shape)
    if kind == "skewed":
        return random.exponential(1, noise.shape) - 1
    if kind == "3% outliers":
        return np.where(random.random((size, 1)) < 0.03, 25 * noise, noise)
    return noise


def wifi_devices(name: str, held_out: bool = True) -> list[Array]:
    """Each real device's rows as recorded. The detector was tuned on the odd-numbered devices."""
    data = np.load(data_file("radio", f"rf_wifi_{name}.npz"))
    X, y = data["X"].astype(float), data["y"]
    return [X[y == device] for device in np.unique(y) if (device % 2 == 0) == held_out]
