import numpy as np
import pytest

from ilk.apps import radio

WAVEFORM = radio.OFDM()
PRIMARY, ATTACKER = radio.random_transmitters(2, WAVEFORM, random_state=0)
TRUSTED, HONEST = np.split(radio.simulate(PRIMARY, WAVEFORM, 100, random_state=1), [40])
FORGED = radio.simulate(ATTACKER, WAVEFORM, 20, random_state=2)


@pytest.mark.parametrize("reference", [None, TRUSTED], ids=["alone", "with a reference"])
def test_emulated_bursts_are_marked(reference):
    calm = radio.detect_emulation(HONEST, reference=reference)
    assert (calm.attack, calm.n_attackers, calm.emulated.any()) == (False, 0, False)
    found = radio.detect_emulation(np.r_[FORGED, HONEST], reference=reference)
    assert (found.attack, found.n_attackers) == (True, 1)
    assert calm.score < 1 < found.score
    assert np.flatnonzero(found.emulated).tolist() == list(range(20))
    assert found.burst_scores[:20].min() > found.burst_scores[20:].max()
    assert "20 of 80 bursts" in str(found)


def test_only_a_reference_exposes_an_attacker_alone_on_the_band():
    assert not radio.detect_emulation(FORGED).attack
    assert radio.detect_emulation(FORGED, reference=TRUSTED).emulated.all()


def test_a_primary_user_with_two_fingerprints_is_no_attack():
    random = np.random.default_rng(0)
    known, heard = random.normal(size=(2, 100, 2)) + np.arange(100)[:, None] % 2 * 20
    found = radio.detect_emulation(heard, None, reference=known)
    assert (found.attack, found.score) == (False, 0)


def test_bad_bursts_are_named():
    with pytest.raises(ValueError, match="in reference, burst 0 is too short"):
        radio.detect_emulation(HONEST, reference=TRUSTED[:, :100])
    with pytest.raises(ValueError, match="needs 10 bursts with every feature, but has 0 of 60"):
        radio.detect_emulation(HONEST, radio.QPSK())
