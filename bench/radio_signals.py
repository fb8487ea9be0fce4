"""The radio benchmarks that start from IQ samples: features, accuracy bounds and DECLOAK."""

from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve

import harness
from harness import Array, Table
from ilk.apps import radio
from ilk.apps.radio.waveforms import Waveform
from ilk.mixture import InfiniteGaussianMixture

PICTURES = harness.DOCS / "pictures"
SEED = 1000  # the detector was tuned on smaller seeds


def fingerprints(
    transmitter: radio.Transmitter,
    waveform: Waveform,
    count: int,
    snr_db: float,
    random: np.random.Generator,
) -> Array:
    bursts = radio.simulate(transmitter, waveform, count, snr_db=snr_db, random_state=random)
    return radio.extract_features(bursts, waveform).to_numpy()


def draw_example() -> None:
    wifi = radio.OFDM()
    radios = radio.random_transmitters(6, wifi, random_state=1)
    bursts = [radio.simulate(each, wifi, 80, random_state=k) for k, each in enumerate(radios)]
    addresses = np.repeat(["door", "door", "lamp", "tv", "hub", "cam1"], 80)
    addresses[-80::2] = "cam2"
    times = np.random.default_rng(0).uniform(0, 600, len(addresses))
    PICTURES.mkdir(exist_ok=True)
    table = radio.extract_features(np.concatenate(bursts), wifi)
    radio.detect_spoofing(table, addresses, times).plot(PICTURES / "radio_attacks.png")


def features() -> Table:
    yield ["Waveform", "SNR", "Found", "Frequency", "Phase shift", "Cyclic", "Amplitude"]
    random = np.random.default_rng(SEED)
    for waveform in (radio.QPSK(), radio.OFDM(), radio.GFSK()):
        radios = radio.random_transmitters(40, waveform, random_state=random)
        radios = [replace(each, jitter_hz=0) for each in radios]
        truths = []
        for each in radios:
            long = radio.simulate(
                each, waveform, 4, n_samples=1 << 16, snr_db=200, fading=0, random_state=random
            )
            cyclic = radio.extract_features(long, waveform).cyclic.mean()
            level = 10 * np.log10(np.mean(np.abs(long) ** 2))
            truths.append([each.frequency_hz, each.phase_shift_deg, cyclic, level])
        for snr in (0, 5, 10, 20, 30):
            measured = np.array([fingerprints(each, waveform, 25, snr, random) for each in radios])
            errors = (measured - np.array(truths)[:, None]).reshape(-1, 4)
            errors = errors[~np.isnan(errors[:, 0])]
            rms = np.sqrt(np.mean(errors**2, axis=0)) if len(errors) else np.full(4, np.nan)
            forms = ("{:,.0f} Hz", "{:.2f}°", "{:.3f}", "{:.2f} dB")
            cells = [
                "" if np.isnan(e) else form.format(e) for e, form in zip(rms, forms, strict=True)
            ]
            yield [type(waveform).__name__, f"{snr} dB", f"{len(errors) / 1000:.0%}", *cells]


def bluetooth() -> Table:
    data = np.load(harness.data_file("radio", "ble_iq_two_devices.npz"))
    rate, devices = float(data["fs"]), data["device"]
    yield ["Read as", "Device", "Found", "Frequency, Hz", "Cyclic", "Amplitude, dB", "Verdict"]
    for waveform in (radio.QPSK(rate, rate / 1e6), radio.GFSK(rate, rate / 1e6)):
        table = radio.extract_features(data["iq"], waveform).drop(columns="phase_shift_deg")
        found = radio.detect_spoofing(table, devices) if table.cyclic.count() else None
        for device, own in table.groupby(devices):
            cells = [
                f"{own[c].mean():,.{digits}f} ± {own[c].std():,.{digits}f}" * bool(own[c].count())
                for c, digits in zip(own.columns, (0, 3, 2), strict=True)
            ]
            cells.append((found.verdict(device) or "honest") if found else "")
            yield [type(waveform).__name__, device, f"{own.cyclic.count()} of {len(own)}", *cells]


def divergence() -> Table:
    yield [
        "KL divergence",
        "Lower bound",
        "Mixture",
        "Upper bound",
        "Masquerade named",
        "Its rows placed",
    ]
    random = np.random.default_rng(SEED)
    for nats in (1, 2, 3, 4.5, 6, 8, 12):
        shift = np.sqrt(2 * nats) * np.array([0.6, 0.8])
        truth, unseen = np.arange(1000) % 2, np.arange(100_000) % 2
        learned, placed = [], []
        for seed in range(30):
            rows, fresh = (
                random.normal(size=(len(y), 2)) + y[:, None] * shift for y in (truth, unseen)
            )
            model = InfiniteGaussianMixture(join=False, random_state=seed, progress=False).fit(rows)
            learned.append(_agreement(model.predict(fresh), unseen))
            found = radio.detect_spoofing(rows, np.zeros(len(rows), int))
            if found.masquerade:
                placed.append(_agreement(found.devices, truth))
        lower, upper = radio.accuracy_bounds(nats)
        cells = [f"{share:.1%}" for share in (lower, np.mean(learned), upper)]
        yield [nats, *cells, f"{len(placed) / 30:.0%}", f"{np.mean(placed):.1%}" if placed else ""]


def _agreement(labels: Array, truth: Array) -> float:
    return float(max(np.mean(labels == truth), np.mean(labels == 1 - truth)))


def emulation() -> Table:
    """Also draws the ROC curves."""
    from matplotlib.figure import Figure

    yield ["Attacker", "SNR", "Window AUC", "Hits", "False alarms", "Burst AUC"]
    figure = Figure((8, 3.8), layout="constrained")
    windows, singles = figure.subplots(1, 2, sharey=True)
    random = np.random.default_rng(SEED)
    cases = [
        ("another radio", 5),
        ("another radio", 20),
        *(("a close copy", s) for s in (5, 10, 20)),
    ]
    for attacker, snr in cases:
        honest, attacked, distances = zip(
            *(_windows(attacker, snr, random) for _ in range(100)), strict=True
        )
        scores, is_attack = np.r_[honest, attacked], np.arange(200) >= 100
        bursts, is_emulated = np.concatenate(distances), np.tile(np.arange(100) >= 70, 100)
        heard = ~np.isnan(bursts)
        curves = [(is_attack, scores), (is_emulated[heard], bursts[heard])]
        for ax, curve in zip((windows, singles), curves, strict=True):
            ax.plot(*roc_curve(*curve)[:2], label=f"{attacker}, {snr} dB")
        rates = [f"{np.mean(np.array(each) >= 1):.0%}" for each in (attacked, honest)]
        areas = [f"{roc_auc_score(*curve):.3f}" for curve in curves]
        yield [attacker, f"{snr} dB", areas[0], *rates, areas[1]]
    windows.set(title="Windows, by score", xlabel="false alarms", ylabel="hits")
    singles.set(title="Bursts, by burst_scores", xlabel="false alarms")
    singles.legend(frameon=False)
    PICTURES.mkdir(exist_ok=True)
    figure.savefig(PICTURES / "radio_roc.png", dpi=80)


def _windows(attacker: str, snr: float, random: np.random.Generator) -> tuple[float, float, Array]:
    """The scores of an honest window of 100 bursts, and of one in which 30 are an attacker's."""
    waveform = radio.OFDM()
    primary, other = radio.random_transmitters(2, waveform, random_state=random)
    if attacker == "a close copy":
        other = replace(
            primary,
            frequency_hz=primary.frequency_hz + random.normal(0, 1000),
            gain_imbalance_db=primary.gain_imbalance_db + random.normal(0, 0.2),
            power_db=primary.power_db + random.normal(0, 0.5),
        )
    reference, honest = np.split(fingerprints(primary, waveform, 150, snr, random), [50])
    mixed = np.r_[honest[:70], fingerprints(other, waveform, 30, snr, random)]
    try:
        calm, alarm = (
            radio.detect_emulation(w, None, reference=reference) for w in (honest, mixed)
        )
    except ValueError:  # the primary user is too weak to be found
        return _windows(attacker, snr, random)
    return calm.score, alarm.score, alarm.burst_scores
