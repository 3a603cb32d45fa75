"""Tiny inputs that other tools get wrong. The expected values come from exact arithmetic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from naively import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, InputError, MultinomialNB

ALL = [GaussianNB, MultinomialNB, BernoulliNB, ComplementNB, CategoricalNB]
X0, Y = [[0], [2], [3], [5]], [0, 0, 1, 1]
P4 = [0.0109869428, 0.9890130572]
nan = np.nan


def check(model, row, expected):
    assert_allclose(model.predict_proba([row])[0], expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "X", "y", "row", "expected"),
    [
        (
            BernoulliNB(),
            np.bool_([[1]] * 256 + [[0]] * 44 + [[1]] * 30 + [[0]] * 70),
            np.int8([0] * 300 + [1] * 100),
            [1],
            [0.8936184719, 0.1063815281],
        ),
        (GaussianNB(), np.float32(1e7 + np.c_[:4]), Y, [1e7 + 1], [0.9820137897, 0.0179862103]),
        (GaussianNB(), np.float32(np.c_[X0, [7] * 4]), Y, [4, 8], P4),
        (GaussianNB(), np.c_[X0, [7] * 4], Y, [4, 1e200], P4),
        (GaussianNB(), [[5]] * 3, [0, 1, 1], [5], [1 / 3, 2 / 3]),
        (GaussianNB(var_smoothing=0), [[5]] * 3, [0, 1, 1], [6], [1 / 3, 2 / 3]),
        (MultinomialNB(alpha=0), [[2, 0], [1, 1]], [0, 1], [1, 0], [2 / 3, 1 / 3]),
        (MultinomialNB(), [[4, 2, 1], [4, 1, 2]], [0, 1], [1e18, 1, 0], [0.6, 0.4]),
        (CategoricalNB(alpha=0), [[0, 0], [1, 1]], [0, 1], [0, 1], [0.5, 0.5]),
        (GaussianNB(), X0, Y, [100], [0, 1]),
        (GaussianNB(), X0, Y, [1e17], [0, 1]),
        (GaussianNB(), X0, Y, [-1e300], [1, 0]),
        (CategoricalNB(), [[0, 0], [1, 1], [1, 1]], [0, 1, 1], [2, 0], [4 / 7, 3 / 7]),
        (CategoricalNB(), [[0, 0], [1, 1], [1, 1]], [0, 1, 1], [1e30, 0], [4 / 7, 3 / 7]),
        (
            GaussianNB(),
            [[0, 1], [2, 3], [1, nan], [3, 2], [5, 4]],
            [0, 0, 0, 1, 1],
            [nan, 2],
            [0.7120712877, 0.2879287123],
        ),
    ],
)
def test_fit_then_query(model, X, y, row, expected):
    check(model.fit(X, y), row, expected)


def test_one_row_at_a_time():
    model = GaussianNB()
    for x, label in [(0, 0), (2, 0), (10, 1)]:
        model.partial_fit([[x]], [label], classes=[0, 1])
    assert_allclose(model.predict_proba([[10]]), [[7.04e-22, 1]], rtol=1e-3)


def test_a_wide_batch_after_a_narrow_one():
    model = GaussianNB().fit([[0], [1], [2], [3]], Y).partial_fit([[-1e6], [1e6]], [0, 0])
    check(model, [50], [0.0015177539, 0.9984822461])


def test_a_refused_batch_does_no_damage():
    model = GaussianNB().fit(X0, Y)
    with pytest.raises(InputError, match=r"\[9\]"):
        model.partial_fit([[0], [1e5]], [0, 9])
    with pytest.raises(InputError):
        model.fit([[np.inf, 1]], [0])
    check(model, [4], P4)


@pytest.mark.parametrize("make", ALL)
def test_an_undeclared_label_is_named(make):
    model = make().partial_fit([[1], [2]], ["ham", "spam"], classes=["ham", "spam"])
    with pytest.raises(InputError, match="Spam"):
        model.partial_fit([[1]], ["Spam"])


@pytest.mark.parametrize("make", ALL)
def test_a_row_of_weight_zero_is_absent(make):
    weighted = make().fit([*X0, [1e9]], [*Y, 1], sample_weight=[1, 1, 1, 1, 0])
    check(weighted, [1], make().fit(X0, Y).predict_proba([[1]])[0])


@pytest.mark.parametrize(
    "model",
    [
        GaussianNB(priors=[0.5, 0.5]),
        ComplementNB(),
        *(make(fit_prior=False) for make in (MultinomialNB, BernoulliNB, CategoricalNB)),
    ],
)
def test_a_class_with_no_rows_cannot_win(model):
    check(model.partial_fit([[1, 0], [3, 0]], [1, 1], classes=[0, 1]), [0, 2], [0, 1])


@pytest.mark.parametrize("make", ALL)
def test_nonsense_is_refused(make):
    with pytest.raises(InputError, match=r"sample_weight is -1\.0 in row 2"):
        make().fit(X0, Y, sample_weight=[1, 1, -1, 1])
    with pytest.raises(InputError, match="Priors must be non-negative"):
        make(**{"priors" if make is GaussianNB else "class_prior": [-1, 2]}).fit(X0, Y)
    with pytest.raises(InputError, match=r"Column 0 holds inf in row 1.*infinity"):
        make().fit(X0, Y).predict([[1], [np.inf]])
    if make not in (GaussianNB, BernoulliNB):
        with pytest.raises(InputError, match=r"Column 0 holds -1\.0 in row 0"):
            make().fit(X0, Y).predict([[-1]])


def test_fractional_codes_are_cut_with_a_warning():
    with pytest.warns(UserWarning, match="fractions"):
        model = CategoricalNB().fit([[0.9], [1.2]], [0, 1])
    assert model.category_count_[0].tolist() == [[1, 0], [0, 1]]


def test_a_huge_code_is_refused():
    with pytest.raises(InputError, match="Column 0 holds 1000000000000"):
        CategoricalNB().fit([[0], [1e12]], [0, 1])


@pytest.mark.parametrize("make", [MultinomialNB, BernoulliNB])
@pytest.mark.parametrize("part", ["indices", "indptr"])
@pytest.mark.parametrize("value", [-5, 10**9])
def test_a_damaged_sparse_matrix_is_refused(make, part, value):
    X = sparse.csr_array(np.ones((4, 3)))
    model = make().fit(X, Y)
    getattr(X, part)[2] = value
    for call in (
        lambda: model.predict(X),
        lambda: model.partial_fit(X, Y),
        lambda: make().fit(X, Y),
    ):
        with pytest.raises(InputError, match="damaged"):
            call()
