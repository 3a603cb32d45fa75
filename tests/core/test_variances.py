"""The textbook model's variances: their floor, their precision, and forgetting."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits

from naively import GaussianNB, InputError, NaiveBayes


def textbook(X, y):
    return NaiveBayes(tune=False).fit(X, y)


def test_a_columns_unit_does_not_drown_another():
    X = [[0, -1e6], [0.2, 1e6], [1, -1e6], [1.2, 1e6], [1, -1e6], [1.2, 1e6]]
    assert textbook(X, [0, 0, 1, 1, 1, 1]).predict_proba([[0.1, 0]])[0, 0] > 0.99


def test_a_class_of_one_row_is_no_spike():
    assert textbook([[0], [2], [10]], [0, 0, 1]).predict([[9.99]]).tolist() == [1]


@given(
    st.integers(0, 999),
    st.sampled_from([2.0**-300, 2.0**-30, 2.0**200]),
    st.sampled_from([0, 2.0**30]),
)
def test_units_and_offsets_change_nothing(seed, scale, offset):
    X, y = np.random.default_rng(seed).integers(0, 50, (40, 3)).astype(float), np.arange(40) % 3
    moved = X.copy()
    moved[:, 0] = (X[:, 0] + offset) * scale
    assert_allclose(textbook(moved, y).predict_proba(moved), textbook(X, y).predict_proba(X), 1e-6)


def test_a_long_stream_at_a_large_offset_keeps_its_variance():
    noise = np.random.default_rng(0).integers(-1000, 1000, (500_000, 1)) / 1024
    assert GaussianNB(var_smoothing=0).fit(noise + 2.0**40, np.zeros(500_000)).var_[
        0, 0
    ] == pytest.approx(noise.var(), 1e-11)


@pytest.mark.parametrize("outlier", [1e9, -1e15])
@pytest.mark.parametrize("first", [True, False])
def test_forgetting_refuses_to_destroy_a_variance(outlier, first):
    X, y = [[0], [2], [3], [5]], [0, 0, 1, 1]
    model = textbook([[outlier], *X], [1, *y]) if first else textbook([*X, [outlier]], [*y, 1])
    before = model.predict_proba(X)
    with pytest.raises(InputError, match="variance"):
        model.forget([[outlier]], [1])
    assert_allclose(model.predict_proba(X), before, 0)


def test_forgetting_rows_that_were_never_learned_is_refused():
    with pytest.raises(InputError, match="variance would go negative"):
        textbook([[0], [1], [2], [5]], [0, 0, 0, 1]).forget([[50]], [0])


@pytest.mark.parametrize("make", [GaussianNB, lambda: NaiveBayes(tune=False)])
@pytest.mark.parametrize("kept", [slice(0, 12), slice(5, 60), slice(900, None)])
def test_forgetting_can_leave_constant_columns_and_single_rows(make, kept):
    X, y = load_digits(return_X_y=True)
    X, gone = X / 7 + 0.1, np.ones(len(y), bool)
    gone[kept] = False
    model = make().fit(X, y).forget(X[gone], y[gone])
    assert_allclose(
        model.predict_proba(X), make().fit(X[kept], y[kept]).predict_proba(X), atol=1e-5
    )


@pytest.mark.parametrize("make", [GaussianNB, lambda: NaiveBayes(tune=False)])
def test_values_that_a_float_cannot_tell_apart_are_refused(make):
    X, y = np.array([[0], [2], [3], [5]]), [0, 0, 1, 1]
    with pytest.raises(InputError, match="variance cannot be held"):
        make().fit(X * 1e-200, y).predict_proba([[4e-200]])
    for huge in (X + 17 * 10**17, {"t": (X[:, 0] + 17 * 10**17).astype("M8[ns]")}):
        with pytest.raises(InputError, match="Subtract the smallest"):
            make().fit(huge, y)
    for scale, offset in ((1e-140, 0), (10**9, 17 * 10**17)):
        p = make().fit(X * scale + offset, y).predict_proba([[4 * scale + offset]])
        assert p[0, 1] == pytest.approx(0.98901, abs=1e-5)


@pytest.mark.parametrize("tune", [False, True])
def test_a_kernel_density_takes_tiny_values(tune):
    X, y = np.array([[0], [2], [3], [5]] * 9), [0, 0, 1, 1] * 9
    usual, tiny = (
        NaiveBayes(tune=tune, kinds="kde").fit(X * unit, y).predict_proba([[4.5 * unit]])
        for unit in (1, 1e-200)
    )
    assert_allclose(tiny, usual, atol=0.01)


def test_a_window_can_slide_for_long():
    X, y = np.random.default_rng(0).normal(5, 2, (700, 3)), np.arange(700) % 2
    model = GaussianNB().fit(X[:100], y[:100])
    for first in range(600):
        new, old = [first + 100], [first]
        model.partial_fit(X[new], y[new]).forget(X[old], y[old])
    assert_allclose(model.var_, GaussianNB().fit(X[600:], y[600:]).var_, rtol=1e-9)
