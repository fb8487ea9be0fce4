"""The estimator's conduct: conventions, errors, threads, signals and files."""

import multiprocessing
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.utils.estimator_checks import parametrize_with_checks

import ilk
from ilk.mixture import InfiniteGaussianMixture
from synthetic import blobs, fitted, with_gaps

X, _ = blobs(300, 3)


def exempt(estimator):
    reason = "the check shuffles the rows, which changes a randomised search, as it does KMeans"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks([InfiniteGaussianMixture()], expected_failed_checks=exempt)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "table",
    [
        blobs(40_000, 6, 9, gap=3)[0],
        with_gaps(blobs(5000, 4, 4, gap=3)[0], 0.1),
        np.random.default_rng(0).gamma(2, size=(20_000, 2)),
        blobs(500, 150, 3)[0],
    ],
    ids=["large", "gaps", "skewed", "wide"],
)
def test_the_result_is_the_same_on_any_thread_count(table):
    one, *others = (fitted(table, n_jobs=jobs) for jobs in (1, 2, 3))
    for other in others:
        np.testing.assert_array_equal(other.component_labels_, one.component_labels_)
        np.testing.assert_array_equal(other.covariances_, one.covariances_)


def test_any_memory_layout_gives_the_same_model():
    read_only = X.copy()
    read_only.flags.writeable = False
    packed = np.zeros(len(X), [("flag", "i1"), ("cells", "f8", 3)])
    packed["cells"] = X
    layouts = [np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], X[::-1].copy()[::-1]]
    for table in [*layouts, read_only, packed["cells"], X.astype(">f8"), X.tolist()]:
        np.testing.assert_array_equal(fitted(table).means_, fitted(X).means_)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    table=arrays(
        np.float64,
        array_shapes(min_dims=2, max_dims=2, max_side=14),
        elements=st.floats(-1e100, 1e100) | st.sampled_from([0.0, 1.0, np.nan]),
    ).filter(lambda table: not np.isnan(table).all()),
    covariance_type=st.sampled_from(["auto", "diag", "tied"]),
)
def test_any_finite_table_gives_a_coherent_model(table, covariance_type):
    model = fitted(table, covariance_type=covariance_type)
    np.testing.assert_array_equal(model.predict(table), model.labels_)
    assert sorted(set(model.labels_)) == list(range(model.n_clusters_))
    np.testing.assert_allclose(model.predict_proba(table).sum(axis=1), 1)
    assert np.isfinite(model.score_samples(table)).all()
    assert np.isfinite(model.partial_fit(table[::-1] * 3).score_samples(table)).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"covariance_type": "spherical"}, "covariance_type must be one of"),
        ({"max_components": 0}, "max_components"),
        ({"max_components": 5000}, "max_components must be from 1 to 2048"),
        ({"join": "no"}, "join must be True or False"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": "x"}, "random_state"),
        ({"progress": "loud"}, "progress"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        fitted(X, **options)


@pytest.mark.parametrize(
    ("table", "weights", "cause"),
    [
        (np.r_[X, [[0, -np.inf, 0]]], None, "infinity in row 300, column 1"),
        (X[:, 0], None, "2D array"),
        (X[:0], None, "0 sample"),
        (X * np.nan, None, "every cell of X is missing"),
        (X * 1e200, None, "column 0 varies by"),
        (np.zeros((2, 100_001)), None, "the limit is 100000"),
        (pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), None, "could not convert string"),
        (X, np.ones(5), "sample_weight has shape"),
        (X, -np.ones(300), "not negative"),
        (X, np.full(300, np.nan), "must be finite"),
        (X, np.zeros(300), "all zero"),
    ],
)
def test_bad_input_is_named_and_the_earlier_fit_survives(table, weights, cause):
    model = fitted(X[:, :2])
    with pytest.raises(ValueError, match=cause):
        model.fit(table, sample_weight=weights)
    np.testing.assert_array_equal(model.predict(X[:, :2]), model.labels_)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "novelty", "sample_posterior"])
@pytest.mark.parametrize("column", [0, 3])
def test_infinity_is_refused_after_fitting_too(method, column):
    table = np.c_[X, np.ones(len(X))]
    model = fitted(table)
    table[200, column] = np.inf
    with pytest.raises(ValueError, match=f"infinity in row 200, column {column}"):
        getattr(model, method)(table)


def test_a_saved_or_pickled_model_is_whole(tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = InfiniteGaussianMixture(random_state=0).partial_fit(frame[:200])
    ilk.save(model, tmp_path / "model.ilk")
    copies = [ilk.load(tmp_path / "model.ilk"), pickle.loads(pickle.dumps(model))]
    model.partial_fit(frame[200:])
    for copy in copies:
        copy.partial_fit(frame[200:])
        np.testing.assert_array_equal(copy.score_samples(frame), model.score_samples(frame))


@pytest.mark.parametrize("key", sorted(fitted(X)._state))
@pytest.mark.parametrize("damage", ["absent", "text", "resized"])
def test_an_edited_model_file_is_refused(tmp_path, key, damage):
    model = InfiniteGaussianMixture(covariance_type="diag", random_state=0).partial_fit(X)
    value = model._state.pop(key)
    if damage != "absent":
        resized = value[:-1] if np.ndim(value) else -1.0
        model._state[key] = "x" if damage == "text" else resized
    ilk.save(model, tmp_path / "model.ilk")
    with pytest.raises(ValueError, match=r"model|prior"):
        ilk.load(tmp_path / "model.ilk")


def test_progress_is_shown_only_when_wanted(capsys):
    fitted(X)
    assert capsys.readouterr().err == ""
    fitted(X, progress=True)
    assert "clustering: 100%" in capsys.readouterr().err


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_call_that_would_never_end(n_jobs):
    model = fitted(X, n_jobs=n_jobs)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.sample_posterior(X, burn_in=10**9)
    finally:
        signal.signal(signal.SIGALRM, previous)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def threaded_labels(seed):
    return fitted(blobs(20_000, seed=seed)[0], n_jobs=2).labels_


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_use_threads():
    expected = threaded_labels(0)
    context = multiprocessing.get_context("fork")
    child = context.Process(target=lambda: np.testing.assert_equal(threaded_labels(0), expected))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_python_threads_can_fit_at_once():
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(threaded_labels, range(3)))
    np.testing.assert_array_equal(together, [threaded_labels(seed) for seed in range(3)])
