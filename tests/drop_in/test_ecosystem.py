"""The classifiers inside scikit-learn's checks and meta-estimators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import naive_bayes
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.utils import estimator_checks

import naively

FIVE = [getattr(naively, name)() for name in naive_bayes.__all__]
WRAPPERS = {
    "pipeline": lambda model: make_pipeline(Binarizer(threshold=5), model),
    "search": lambda model: GridSearchCV(
        model, {"alpha" if hasattr(model, "alpha") else "var_smoothing": [0.5, 2]}, n_jobs=2, cv=2
    ),
    "calibration": lambda model: CalibratedClassifierCV(model, cv=2),
    "self-training": SelfTrainingClassifier,
    "bagging": lambda model: BaggingClassifier(model, n_estimators=3, random_state=0),
    "voting": lambda model: VotingClassifier([("a", model), ("b", model)], voting="soft"),
}


@estimator_checks.parametrize_with_checks(
    [*FIVE, naively.NaiveBayes(tune=False), naively.NaiveBayes()]
)
@pytest.mark.filterwarnings("ignore:Category codes")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", FIVE, ids=repr)
@pytest.mark.filterwarnings("ignore:Category codes")
def test_column_names_are_checked_as_scikit_learn_does(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("name", naive_bayes.__all__)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_meta_estimators_give_the_same_probabilities(name, wrapper):
    X, y = load_digits(return_X_y=True)
    y = np.where(np.arange(len(y)) % 3, y, -1) if wrapper == "self-training" else y
    if wrapper == "calibration":
        # It takes logits, which magnify scikit-learn's rounding near 1. Few columns stay below.
        X = X[:, 19:22]
    parameters = {"min_categories": 17} if name == "CategoricalNB" else {}
    ours, theirs = (
        WRAPPERS[wrapper](getattr(module, name)(**parameters)).fit(X, y)
        for module in (naively, naive_bayes)
    )
    # Bagging weights rows, which scikit-learn's epsilon_ overlooks.
    tolerance = 0.02 if (name, wrapper) == ("GaussianNB", "bagging") else 1e-6
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=tolerance)
