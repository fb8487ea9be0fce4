import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ilk.apps import radio

WAVEFORMS = [radio.QPSK(), radio.QPSK(3.125e6, 3.125), radio.OFDM(), radio.OFDM(1e6, 128, 100, 32)]
RADIO = radio.Transmitter(4000, 0.8, -3, power_db=2)


def measured(transmitter, waveform, count=8, **options):
    bursts = radio.simulate(transmitter, waveform, count, random_state=0, **options)
    return radio.extract_features(bursts, waveform)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from(WAVEFORMS), st.floats(-0.8, 0.8), st.floats(-1.5, 1.5), st.floats(-8, 8))
def test_estimates_match_the_truth_through_multipath(waveform, share, gain, skew):
    truth = radio.Transmitter(share * waveform.max_frequency, gain, skew, echoes=(0.15j, -0.1))
    found = measured(truth, waveform, snr_db=30)
    assert found.notna().all(axis=None)
    assert found.frequency_hz.mean() == pytest.approx(
        truth.frequency_hz, abs=1e-3 * waveform.max_frequency
    )
    assert found.phase_shift_deg.mean() == pytest.approx(truth.phase_shift_deg, abs=0.3)


def test_the_phase_shift_is_the_bend_in_the_constellation():
    gain = 10 ** (1 / 20)
    corner = np.degrees(np.angle(complex(gain, 1)) - np.angle(complex(gain, -1)))
    assert radio.Transmitter(gain_imbalance_db=1).phase_shift_deg == pytest.approx(90 - corner)
    assert radio.Transmitter(skew_deg=-4).phase_shift_deg == pytest.approx(4)


def test_bursts_made_without_the_simulator():
    random = np.random.default_rng(0)
    bits = random.choice([-1.0, 1.0], (2, 30, 64)) * (np.abs(np.fft.fftfreq(64, 1 / 64)) <= 26)
    bits[..., 0] = 0
    bodies = np.fft.ifft(bits[0] + 1j * bits[1])
    ofdm = np.hstack([bodies[:, -16:], bodies]).ravel()
    qpsk = np.repeat(random.choice([-1, 1], 600) + 1j * random.choice([-1, 1], 600), 4)
    for clean, waveform in ((ofdm, radio.OFDM()), (qpsk, radio.QPSK())):
        turn = np.exp(2j * np.pi * -21_000 / waveform.sample_rate * np.arange(len(clean)) + 1j)
        burst = (1.1 * clean.real + 1j * clean.imag) * turn
        found = radio.extract_features(burst, waveform).iloc[0]
        assert found.frequency_hz == pytest.approx(-21_000, abs=50)
        assert found.phase_shift_deg == pytest.approx(2 * np.degrees(np.arctan(1.1)) - 90, abs=0.3)
        assert found.amplitude_db == pytest.approx(
            10 * np.log10(np.mean(abs(burst) ** 2)), abs=1e-3
        )


def test_the_cyclic_feature_matches_theory():
    for rolloff in (0.2, 0.5):
        found = measured(radio.Transmitter(), radio.QPSK(rolloff=rolloff), 40, snr_db=60)
        assert found.cyclic.mean() == pytest.approx(rolloff / (8 - 2 * rolloff), rel=0.06)
    found = measured(radio.Transmitter(shaping=-1), radio.OFDM(), 40, snr_db=60)
    assert found.cyclic.mean() == pytest.approx(np.sinc(16 / 80) * 16 / 80, rel=0.04)


@pytest.mark.parametrize("waveform", [radio.QPSK(), radio.GFSK(), radio.OFDM()])
def test_the_simulator_is_seeded_and_has_the_stated_power(waveform):
    def bursts(seed):
        return radio.simulate(RADIO, waveform, 50, snr_db=3, random_state=seed)

    assert np.array_equal(bursts(1), bursts(1))
    assert not np.array_equal(bursts(1), bursts(2))
    assert np.mean(abs(bursts(1)) ** 2) == pytest.approx(10**0.2 + 10**-0.3, rel=0.02)


def test_gfsk_has_a_carrier_but_no_phase_shift():
    found = measured(radio.Transmitter(-30_000), radio.GFSK())
    assert np.allclose(found.frequency_hz, -30_000, atol=300)
    assert found.phase_shift_deg.isna().all()


@pytest.mark.parametrize("waveform", [radio.QPSK(), radio.GFSK(), radio.OFDM()])
def test_noise_has_no_fingerprint(waveform):
    assert measured(RADIO, waveform, 30, snr_db=-60).isna().all(axis=None)


@pytest.mark.parametrize("waveform", [radio.QPSK(), radio.GFSK(), radio.OFDM()])
def test_batching_length_and_scale_change_nothing(waveform):
    bursts = radio.simulate(RADIO, waveform, 5, snr_db=30, random_state=0)
    lengths = (2048, waveform.min_samples, 2048, 1001, 1001)
    ragged = [burst[:length] for burst, length in zip(bursts, lengths, strict=True)]
    before = bursts.copy()
    together = radio.extract_features(ragged, waveform).to_numpy()
    alone = [radio.extract_features(b.astype(complex) * 1e-200, waveform).iloc[0] for b in ragged]
    assert np.isfinite(together[:, 0]).all()
    np.testing.assert_allclose(np.array(alone) + np.array([0, 0, 0, 4000]), together, 1e-3, 1e-3)
    assert np.array_equal(bursts, before)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.ones(100, complex), "burst 2 is too short: it has 100 samples, and .* needs 256"),
        ([], "burst 2 is too short"),
        (np.zeros(300, complex), "burst 2 is all zeros"),
        (np.r_[np.ones(7), np.nan, np.ones(300, complex)], "burst 2 is not finite at sample 7"),
        (np.r_[np.ones(300, complex), np.inf], "burst 2 is not finite at sample 300"),
        (np.ones(300), "burst 2 must be a row of complex samples"),
    ],
)
def test_a_bad_burst_is_named(bad, message):
    good = radio.simulate(RADIO, radio.QPSK(), 2, n_samples=300, random_state=0)
    with pytest.raises(ValueError, match=message):
        radio.extract_features([*good, bad], radio.QPSK())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: radio.QPSK(samples_per_symbol=1), "samples_per_symbol must be from 3"),
        (lambda: radio.OFDM(used=64), "used must be even and under 64"),
        (lambda: radio.Transmitter(skew_deg=np.nan), "skew_deg"),
        (lambda: radio.extract_features([], radio.QPSK()), "no bursts"),
        (lambda: radio.extract_features([1j], "qpsk"), "waveform must be"),
        (lambda: radio.simulate(RADIO, radio.QPSK(), 10**9), "the limit is"),
        (lambda: radio.accuracy_bounds(-1), "at least 0"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_accuracy_bounds():
    assert radio.accuracy_bounds(4.5) == pytest.approx((0.8377, 0.9332), abs=1e-4)
    assert radio.accuracy_bounds(0) == (0.5, 0.5)


@pytest.mark.skipif("ILK_DATA" not in os.environ, reason="needs ILK_DATA")
def test_real_bluetooth_packets_are_gfsk_and_not_qpsk():
    path = Path(os.environ["ILK_DATA"], "radio", "ble_iq_two_devices.npz")
    assert radio.extract_features(path, radio.QPSK(3.125e6, 3.125)).isna().all(axis=None)
    carriers = radio.extract_features(path, radio.GFSK(3.125e6, 3.125)).frequency_hz
    assert carriers.notna().all()
    assert carriers[:10].median() < carriers[10:].median()
