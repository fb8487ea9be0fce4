import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from ilk.mixture import InfiniteGaussianMixture
from ilk.mixture.summary import summarize

SIZES = [150, 100, 50]


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "noise": random.normal(size=300),
            "size": np.repeat([1000, 2000, 3000], SIZES) + random.normal(0, 30, 300).round(),
        }
    )


@pytest.fixture(scope="module")
def model(frame):
    return InfiniteGaussianMixture(random_state=0).fit(frame)


def test_sizes_shares_and_medians_are_those_of_the_groups(model, frame):
    summary = summarize(model, frame)
    assert summary["size"].tolist() == SIZES
    assert summary["share"].tolist() == pytest.approx([1 / 2, 1 / 3, 1 / 6])
    medians = frame.groupby(model.labels_).quantile(0.5, interpolation="lower")
    assert (
        summary[["median noise", "median size"]].to_numpy().tolist() == medians.to_numpy().tolist()
    )


def test_traits_name_the_telling_column_in_the_users_units(model, frame):
    expected = []
    for level, (_, sizes) in zip(
        ["low", "mid", "high"], frame["size"].groupby(model.labels_), strict=True
    ):
        low, high = np.quantile(sizes, [0.1, 0.9], method="inverted_cdf")
        expected.append(f"{level} size ({low:,.0f} to {high:,.0f})")
    assert summarize(model, frame)["traits"].tolist() == expected


def test_a_range_far_from_zero_keeps_the_digits_that_differ(model):
    X = np.array([[0, 2.4e9 + 0.25], [0, 2.4e9 + 0.5], [0, 5.0]])
    traits = summarize(model, X, labels=[0, 0, 1])["traits"].tolist()
    assert traits == ["high size (2,400,000,000.25 to 2,400,000,000.50)", "low size (5)", ""]


def test_whole_weights_act_like_repeated_rows(model, frame):
    weights = np.random.default_rng(1).integers(0, 4, len(frame))
    weighted = summarize(model, frame, weights)
    repeated = summarize(model, frame.loc[frame.index.repeat(weights)])
    assert_frame_equal(weighted.drop(columns="size"), repeated.drop(columns="size"))


def test_missing_cells_are_ignored(model, frame):
    holed = frame.assign(noise=frame["noise"].where(model.labels_ != 2))
    summary = summarize(model, holed)
    assert summary["median noise"].isna().tolist() == [False, False, True]
    assert summary["traits"].tolist() == summarize(model, frame)["traits"].tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": [0, 1]}, "one row for each of 2 labels"),
        ({"labels": [3] * 300}, "integers from 0 to 2"),
        ({"sample_weight": [-1] * 300}, "sample_weight"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(model, frame, arguments, message):
    with pytest.raises(ValueError, match=message):
        summarize(model, frame, **arguments)
