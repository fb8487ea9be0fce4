"""Likelihoods, posteriors, paths and samples, against hmmlearn and closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from hmm_reference import KINDS, in_hmmlearn, random_model
from ilk.sequence import CategoricalHMM, GaussianHMM


def assert_as_hmmlearn(model, X, lengths=None):
    peer = in_hmmlearn(model)
    likelihood, posteriors = peer.score_samples(X, lengths)
    assert model.score(X, lengths) == pytest.approx(likelihood, rel=1e-11)
    assert model.score_samples(X, lengths)[0] == pytest.approx(likelihood, rel=1e-11)
    np.testing.assert_allclose(model.predict_proba(X, lengths), posteriors, atol=1e-9)
    probability, path = peer.decode(X, lengths)
    assert model.decode(X, lengths)[0] == pytest.approx(probability, rel=1e-11)
    np.testing.assert_array_equal(model.predict(X, lengths), path)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    st.sampled_from(KINDS),
    st.sampled_from([1, 2, 4, 5, 8, 9, 20]),
    st.integers(1, 5),
    st.lists(st.sampled_from([1, 2, 30, 256, 700]), min_size=1, max_size=4),
    st.integers(0, 1000),
)
def test_answers_are_hmmlearns(kind, states, d, lengths, seed):
    X, _ = random_model(kind, states, d, seed + 1).sample(sum(lengths), seed)
    assert_as_hmmlearn(random_model(kind, states, d, seed), X, lengths)


@pytest.mark.parametrize("kind", KINDS)
def test_criteria_and_map_decoding_are_hmmlearns(kind):
    model = random_model(kind)
    X, peer = model.sample(200, 0)[0], in_hmmlearn(model)
    peer.score(X)
    assert (model.aic(X), model.bic(X)) == pytest.approx((peer.aic(X), peer.bic(X)))
    assert model.decode(X, algorithm="map")[0] == pytest.approx(peer.decode(X, algorithm="map")[0])
    np.testing.assert_allclose(
        model.get_stationary_distribution(), peer.get_stationary_distribution()
    )


def test_tied_paths_are_broken_as_hmmlearn_breaks_them():
    model = CategoricalHMM.from_parameters([0.5, 0.5], np.full((2, 2), 0.5), np.full((2, 2), 0.5))
    assert_as_hmmlearn(model, np.array([[0], [1], [1]]))


@pytest.mark.parametrize(
    "X",
    [
        [0, 1e3, 0, 10],  # far from every state
        [200, 0, 0],  # far likelier in a state that cannot be reached yet
        [0] + [10] * 40 + [0] * 100,  # the first state underflows, and then wins after all
        [0] * 300 + [10] * 300,
    ],
)
def test_underflow_changes_no_answer(X):
    chain = GaussianHMM.from_parameters([1, 0], [[0.9, 0.1], [0, 1]], [[0], [10]], [[1], [1]])
    assert_as_hmmlearn(chain, np.array(X, float)[:, None])
    chain.transmat_ = np.array([[0.9, 0.1], [1e-80, 1]])
    assert_as_hmmlearn(chain, np.array(X, float)[:, None])


@pytest.mark.parametrize("kind", ["diag", "full"])
def test_a_missing_channel_is_integrated_over(kind):
    model = random_model(kind, d=3)
    X, _ = model.sample(50, 0)
    X[:, 1] = np.nan
    kept = GaussianHMM.from_parameters(
        model.startprob_, model.transmat_, model.means_[:, ::2], model.covars_[:, ::2, ::2]
    )
    assert model.score(X) == pytest.approx(kept.score(X[:, ::2]), rel=1e-12)
    np.testing.assert_allclose(model.predict_proba(X), kept.predict_proba(X[:, ::2]), atol=1e-12)


def test_a_missing_symbol_is_summed_over():
    model = random_model("categorical")
    total = sum(np.exp(model.score([1, symbol, 2])) for symbol in range(6))
    assert model.score([1, np.nan, 2]) == pytest.approx(np.log(total))


def test_an_impossible_sequence_scores_minus_infinity_and_has_no_states():
    model = CategoricalHMM.from_parameters([1, 0], [[0, 1], [1, 0]], np.eye(2))
    sequences = [[0, 1, 0], [0, 0]]
    assert model.score_each(sequences).tolist() == [0, -np.inf]
    for call in (model.predict, model.predict_proba):
        with pytest.raises(ValueError, match="sequence 1 is impossible"):
            call(sequences)


@pytest.mark.parametrize("kind", ["diag", "full"])
def test_samples_follow_the_model(kind):
    model = random_model(kind)
    X, states = model.sample(60_000, 0, currstate=2)
    assert states[0] == 2
    moves = stats.contingency.crosstab(states[:-1], states[1:]).count
    np.testing.assert_allclose(moves / moves.sum(1, keepdims=True), model.transmat_, atol=0.02)
    np.testing.assert_allclose(X[states == 1].mean(axis=0), model.means_[1], atol=0.05)
    np.testing.assert_allclose(np.cov(X[states == 1].T), model.covars_[1], atol=0.08)


def test_every_form_of_input_gives_the_same_score():
    model = random_model("diag")
    X, _ = model.sample(60, 0)
    cube = X.reshape(3, 20, 2)
    for form in (cube, list(cube), cube.tolist(), np.asfortranarray(cube)):
        assert model.score(form) == model.score(X, [20, 20, 20])
    assert model.score(X.tolist()) == model.score(X)
    assert model.score(X.astype(np.float32)) == pytest.approx(model.score(X), rel=1e-6)


FRAMES = np.ones((5, 2))


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("diag", [[FRAMES, FRAMES[:0]]], "sequence 1 is empty"),
        ("diag", [FRAMES, [5, 0]], "sequence 1 is empty"),
        ("diag", [FRAMES, [2, 2]], "add up to 4, but there are 5 frames"),
        ("diag", [FRAMES, [2.5, 2.5]], "whole numbers"),
        ("diag", [[FRAMES, np.ones((4, 3))]], "sequence 1 has 3 channels"),
        ("diag", [np.ones((4, 3))], "sequence 0 has 3 channels, but the model has 2"),
        ("diag", [[FRAMES, FRAMES * [1, np.inf]]], "sequence 1, frame 0 has inf in channel 1"),
        ("diag", [[FRAMES, [["a", "b"]]]], "sequence 1 must hold real numbers"),
        ("diag", [list(FRAMES)], "could be sequences or frames"),
        ("categorical", [[[0, 1], [2, 3, 6]]], "sequence 1, frame 2 has the unknown symbol 6"),
        ("categorical", [[0, 0.5]], "unknown symbol 0.5"),
    ],
)
def test_bad_sequences_are_named(kind, arguments, message):
    with pytest.raises(ValueError, match=message):
        random_model(kind).score(*arguments)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("startprob_", [0.5, 0.2, 0.2], "startprob must hold probabilities"),
        ("transmat_", np.eye(2), "transmat is 2 by 2"),
        ("means_", np.ones((2, 2)), "emissions are for 2 states"),
        ("covars_", -np.ones((3, 2)), "state 0's covariance"),
        ("covars_", np.ones((3, 2, 2)), "not the diag covariances"),
    ],
)
def test_bad_parameters_are_named(name, value, message):
    model = random_model("diag")
    setattr(model, name, value)
    with pytest.raises(ValueError, match=message):
        model.score(FRAMES)
