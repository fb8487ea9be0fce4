"""The radio application on simulated and real devices, beside the literal cluster rule."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

import harness
import radio_peers as peers
import radio_signals as signals
from harness import Array, Table, duration, measure, times
from ilk.apps import radio
from radio_networks import MOTIONS, SHAPES, Network, feature_devices, stage, wifi_devices
from radio_signals import SEED

warnings.filterwarnings("ignore", module="sklearn")

Method = Callable[[Network], peers.Alarms]


def ilk(features: Array, addresses: Array, clock: Array | None = None) -> peers.Alarms:
    found = radio.detect_spoofing(features, addresses, clock)
    return {int(str(a)) for a in found.masquerade}, {int(str(a)) for a in found.sybil}


def untimed(peer: peers.Peer) -> Method:
    return lambda network: peer(network.features, network.addresses)


METHODS: dict[str, Method] = {
    "With times": lambda network: ilk(network.features, network.addresses, network.times),
    "Without times": untimed(ilk),
    "Literal rule": untimed(peers.ilk_clusters),
    "BIC script": untimed(peers.bic_by_address),
}


def outcomes(
    make: Callable[[], list[Array]], count: int, random: np.random.Generator, names: list[str]
) -> list[str]:
    """For each method, the attacked networks named exactly and the honest ones alarmed."""
    exact, alarmed = np.zeros((2, len(names)))
    for trial in range(count):
        devices = make()
        most = 1 + len(devices) // 15
        attacks = [(most, 0), (0, most), (most, most)][trial % 3]
        attacked, honest = stage(devices, *attacks, random), stage(devices, 0, 0, random)
        truth = attacked.masquerade, attacked.sybil
        exact += [METHODS[name](attacked) == truth for name in names]
        alarmed += [any(METHODS[name](honest)) for name in names]
    return [f"{e / count:.0%} / {a / count:.0%}" for e, a in zip(exact, alarmed, strict=True)]


def attacks() -> Table:
    """Also draws the picture of the example in the docs."""
    signals.draw_example()
    yield ["Simulated from IQ", *METHODS]
    random = np.random.default_rng(SEED)

    def make(waveform: radio.QPSK | radio.OFDM, snr: float) -> list[Array]:
        radios = radio.random_transmitters(
            int(random.integers(4, 13)), waveform, random_state=random
        )
        heard = [
            signals.fingerprints(r, waveform, int(random.integers(30, 101)), snr, random)
            for r in radios
        ]
        return [rows[~np.isnan(rows[:, 0])] for rows in heard]

    for waveform in (radio.QPSK(), radio.OFDM()):
        for snr in (20, 10):
            cells = outcomes(partial(make, waveform, snr), 100, random, list(METHODS))
            yield [f"{type(waveform).__name__}, {snr} dB", *cells]


def shapes() -> Table:
    names = ["With times", "Without times"]
    yield ["Simulated features", *names]
    random = np.random.default_rng(SEED)
    for kind in SHAPES + MOTIONS:
        yield [kind, *outcomes(partial(feature_devices, kind, random), 30, random, names)]


def _rotated(devices: list[Array], random: np.random.Generator) -> Network:
    """One device changes its address halfway through."""
    honest, attacker = stage(devices, 0, 0, random), int(random.integers(len(devices)))
    own = honest.addresses == attacker
    addresses = np.where(own & (honest.times > np.median(honest.times[own])), -1, honest.addresses)
    return Network(honest.features, addresses, honest.times, set(), {attacker, -1})


def wifi() -> Table:
    yield ["Real Wi-Fi features", *METHODS]
    random = np.random.default_rng(SEED)
    still = wifi_devices("phase")
    moving = wifi_devices("locations") + wifi_devices("locations", held_out=False)
    for name, devices in (("15 devices", still), ("4 moving devices", moving)):
        alarms = [method(stage(devices, 0, 0, random)) for method in METHODS.values()]
        for kind, label in enumerate(("masquerade", "Sybil")):
            yield [f"{name}: honest, named for {label}", *(len(each[kind]) for each in alarms)]
        for label, make in (
            ("masquerade", partial(stage, devices, 1, 0)),
            ("Sybil, addresses mixed", partial(stage, devices, 0, 1)),
            ("Sybil, one after the other", partial(_rotated, devices)),
        ):
            hits, wrong = np.zeros((2, len(METHODS)))
            for network in (make(random) for _ in range(50)):
                for index, method in enumerate(METHODS.values()):
                    masquerade, sybil = method(network)
                    hits[index] += network.masquerade <= masquerade and network.sybil <= sybil
                    wrong[index] += len(masquerade - network.masquerade) + len(
                        sybil - network.sybil
                    )
            cells = [f"{h / 50:.0%} / {w / 50:.1f}" for h, w in zip(hits, wrong, strict=True)]
            yield [f"{name}: {label}", *cells]


def _detect(peer: peers.Peer, data: Array, seed: int) -> peers.Alarms:
    if len(data) <= 150:  # the harness's warm-up
        data = np.column_stack([np.arange(len(data)) % 2, data[:, 1:]])
    return peer(data[:, 1:], data[:, 0].astype(int))


def speed() -> Table:
    yield [
        "Devices x rows, 4 features",
        "ilk",
        "BIC script",
        "HDBSCAN",
        "BayesianGaussianMixture",
        "ilk's memory",
    ]
    random = np.random.default_rng(SEED)
    sizes = [(10, 100, 0), (30, 300, 0), (100, 2000, 0), (1000, 2000, 0), (30, 300, 3)]
    for count, rows, freedom in sizes:
        shape = (count, rows, 4)
        noise = random.standard_t(freedom, shape) if freedom else random.normal(size=shape)
        network = stage(list(noise + random.normal(0, 30, (count, 1, 4))), 2, 2, random)
        data = np.column_stack([network.addresses, network.features])
        scripts = [ilk, peers.bic_by_address, peers.density_clusters, peers.variational_clusters]
        runs = [measure(partial(_detect, s), data) for s in scripts[: 4 if len(data) < 1e4 else 2]]
        cells = [
            duration(run.seconds)
            + f" ({times(run.seconds / runs[0].seconds)})" * (run is not runs[0])
            + ", wrong" * (run.results[0] != (network.masquerade, network.sybil))
            for run in runs
        ]
        name = f"{count:,} x {rows:,}" + ", heavy tails" * bool(freedom)
        yield [name, *cells, *["not run"] * (4 - len(runs)), f"{runs[0].megabytes:.0f} MB"]


def _extract(waveform: radio.QPSK | radio.OFDM | radio.GFSK, bursts: Array, seed: int) -> None:
    radio.extract_features(bursts, waveform)


def extraction() -> Table:
    yield ["Bursts of 2,048 samples", "1,000", "10,000", "Memory"]
    for waveform in (radio.QPSK(), radio.OFDM(), radio.GFSK()):
        bursts = radio.simulate(radio.Transmitter(), waveform, 10_000, random_state=SEED)
        runs = [measure(partial(_extract, waveform), bursts[:n]) for n in (1000, 10_000)]
        seconds = [duration(run.seconds) for run in runs]
        yield [type(waveform).__name__, *seconds, f"{runs[1].megabytes:.0f} MB"]


if __name__ == "__main__":
    tables = [attacks, shapes, wifi, signals.divergence, signals.features, signals.bluetooth]
    tables += [signals.emulation, speed, extraction]
    harness.main("radio", {table.__name__: table for table in tables})
