"""scikit-learn's own tests of its naive Bayes, from the installed package, run on our classes."""

import importlib.util
from unittest import mock

import numpy as np
import pytest
from sklearn import naive_bayes

import naively

LEFT_OUT = {
    "test_gnb_check_update_with_no_data": "calls the private _update_mean_variance",
    "test_check_alpha": "calls the private _check_alpha",
    "test_alpha_vector": "calls the private _check_alpha; its public part is repeated below",
    "test_gnb_array_api_compliance": "needs the array API",
}

_spec = importlib.util.find_spec("sklearn.tests.test_naive_bayes")
_suite = importlib.util.module_from_spec(_spec)
with mock.patch.multiple(
    naive_bayes, **{name: getattr(naively, name) for name in naive_bayes.__all__}
):
    _spec.loader.exec_module(_suite)
globals().update(
    {
        name: test
        for name, test in vars(_suite).items()
        if name.startswith("test_") and name not in LEFT_OUT
    }
)


@pytest.fixture(params=[0, 42])
def global_random_seed(request):
    return request.param


@pytest.fixture
def global_dtype():
    return np.float64


def test_the_suite_runs_on_our_classes():
    assert _suite.GaussianNB is naively.GaussianNB
    assert all(hasattr(_suite, name) for name in LEFT_OUT)


def test_an_alpha_for_each_feature():
    X, y = [[1, 0], [1, 1]], [0, 1]
    model = naively.MultinomialNB(alpha=[1, 2]).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), [[5 / 9, 4 / 9], [25 / 49, 24 / 49]])
    for alpha, message in (([1, -0.1], "greater than 0"), ([1, 2, 3], "n_features")):
        with pytest.raises(ValueError, match=message):
            naively.MultinomialNB(alpha=alpha).fit(X, y)
