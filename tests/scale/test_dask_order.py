"""Dask may reorder rows. Labels, weights and predictions stay with theirs."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from naively import GaussianNB, InputError, NaiveBayes

random = np.random.default_rng(0)
ROWS = pd.DataFrame({"a": random.normal(size=8000), "k": random.integers(0, 50, 8000)})
ROWS = ROWS.assign(y=ROWS.a > 0, w=np.exp(ROWS.a))
OTHER = dd.from_pandas(pd.DataFrame({"k": range(50), "z": 1}), npartitions=7)
SHUFFLES = {
    "set_index": lambda frame: frame.set_index("k"),
    "merge": lambda frame: frame.merge(OTHER, on="k"),
    "shuffle": lambda frame: frame.shuffle("k", ignore_index=True),
    "sort_values": lambda frame: frame.sort_values("k"),
}


@pytest.fixture(params=SHUFFLES)
def shuffled(request):
    return SHUFFLES[request.param](dd.from_pandas(ROWS, npartitions=8))


def test_labels_and_weights_stay_with_their_rows(shuffled):
    X = shuffled[["a"]]
    assert_allclose(GaussianNB().fit(X, shuffled.y).theta_, [[-0.8], [0.8]], atol=0.02)
    expected = GaussianNB().fit(ROWS[["a"]], ROWS.y, ROWS.w).theta_
    assert_allclose(GaussianNB().fit(X, shuffled.a > 0, 2 * shuffled.w).theta_, expected)
    assert NaiveBayes().fit(X, shuffled.y).score(ROWS, ROWS.y) > 0.98


def test_predictions_can_be_matched_to_their_rows(shuffled):
    model = GaussianNB().fit(ROWS[["a"]], ROWS.y)
    X = shuffled[["a"]]
    both = shuffled.assign(guess=model.predict(X), p=model.predict_proba(X)[True]).compute()
    assert (both.guess == model.predict(both[["a"]])).all()
    assert_allclose(both.p, model.predict_proba(both[["a"]])[:, 1])


def test_shuffled_rows_are_not_matched_by_position(shuffled):
    arrays = shuffled[["a"]].to_dask_array(), shuffled.y.to_dask_array()
    for X, y in (arrays, (shuffled[["a"]], ROWS.y.to_numpy())):
        with pytest.raises(InputError, match="columns of one Dask frame"):
            GaussianNB().fit(X, y)
    block = shuffled[["a", "w"]].to_dask_array()
    assert_allclose(GaussianNB().fit(block, block[:, 1] > 1).theta_[:, 0], [-0.8, 0.8], atol=0.02)


def test_a_series_in_memory_follows_the_index_that_dask_sorted():
    rows = ROWS.sample(frac=1, random_state=0)
    model = GaussianNB().fit(dd.from_pandas(rows[["a"]], npartitions=4), rows.y, rows.w)
    assert_allclose(model.theta_, GaussianNB().fit(ROWS[["a"]], ROWS.y, ROWS.w).theta_)


def test_frames_in_different_orders_are_refused():
    frame = dd.from_pandas(ROWS, npartitions=4)
    with pytest.raises(InputError, match="different orders"):
        GaussianNB().fit(frame[["a"]].map_partitions(lambda part: part[::-1]), frame.y)


@pytest.mark.filterwarnings("error::naively.ChangedInputWarning")
def test_sorted_partitions_are_not_taken_for_changed_input():
    rows = ROWS.sort_values("a", ignore_index=True)
    model = NaiveBayes().fit(rows[["a", "k"]], rows.y)
    lazy = model.predict_proba(dd.from_pandas(rows, npartitions=8))
    assert_allclose(lazy.compute(scheduler="sync"), model.predict_proba(rows))
