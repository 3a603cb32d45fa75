"""Three classic exercises, with their published figures."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn import naive_bayes
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

from naively import BernoulliNB, GaussianNB, NaiveBayes

THRESHOLDS = [6.0, 3.0, 2.5, 1.0]
gaussian = pytest.mark.parametrize("make", [GaussianNB, lambda: NaiveBayes(tune=False)])


def read(path, label):
    X = pd.read_csv(path)
    return X, X.pop(label)


@gaussian
def test_diabetes(data, make):
    X, y = read(data / "worked/diabetes.csv", "Outcome")
    train, test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=20212021)
    model = make().fit(train, y_train)
    assert model.score(train, y_train) == pytest.approx(0.755700325732899)
    assert model.score(test, y_test) == pytest.approx(0.7857142857142857)
    assert_array_equal(model.predict(X), naive_bayes.GaussianNB().fit(train, y_train).predict(X))


def test_diabetes_zeros_can_be_declared_missing(data):
    X, y = read(data / "worked/diabetes.csv", "Outcome")
    zeros = dict.fromkeys(["Glucose", "BloodPressure", "SkinThickness", "Insulin", "BMI"], 0)
    blanked = X.replace({name: {0: np.nan} for name in zeros})
    declared = NaiveBayes(tune=False, missing_values=zeros).fit(X, y)
    expected = NaiveBayes(tune=False).fit(blanked, y).predict_proba(blanked)
    assert_allclose(declared.predict_proba(X), expected, 1e-12)


@gaussian
def test_heart(data, make):
    X, y = read(data / "worked/heart.csv", "target")
    train, test, y_train, y_test = train_test_split(X, y, test_size=0.25, random_state=42)
    model = make().fit(train, y_train)
    assert model.score(test, y_test) == pytest.approx(0.881578947368421)
    assert model.score(X, y) == pytest.approx(0.8283828382838284)


def test_heart_with_mixed_kinds_is_the_product_of_its_parts(data):
    X, y = read(data / "worked/heart.csv", "target")
    kinds = {"age": "kde", "sex": "bernoulli", "cp": "categorical", "chol": "gaussian"}
    mixed = NaiveBayes(tune=False, kinds=kinds).fit(X[list(kinds)], y)
    prior = np.log(mixed.class_prior_)
    parts = [NaiveBayes(tune=False, kinds=kind).fit(X[[name]], y) for name, kind in kinds.items()]
    joint = prior + sum(part.predict_joint_log_proba(X) - prior for part in parts)
    assert_allclose(mixed.predict_joint_log_proba(X), joint)
    assert_allclose(mixed.score_samples(X), logsumexp(joint, axis=1))


@pytest.fixture
def iris():
    X, y = load_iris(return_X_y=True)
    order = np.random.RandomState(0).permutation(150)
    return X[order[:100]], y[order[:100]], X[order[100:]], y[order[100:]]


def iris_models(alpha):
    kinds = {column: ("bernoulli", cut) for column, cut in enumerate(THRESHOLDS)}
    return BernoulliNB(alpha=alpha, binarize=THRESHOLDS), NaiveBayes(
        tune=False, alpha=alpha, kinds=kinds
    )


def test_iris(iris):
    train, y_train, test, y_test = iris
    for model in iris_models(alpha=0):
        assert model.fit(train, y_train).class_count_.tolist() == [31, 33, 36]
        assert model.predict_proba(test[:1]).tolist() == [[1, 0, 0]]
        assert model.score(test, y_test) == 0.82
    for model in iris_models(alpha=1):
        assert model.fit(train, y_train).predict_proba(test).min() > 0
    counts = iris_models(0)[0].fit(train, y_train).feature_count_
    assert counts.T.tolist() == [[0, 13, 29], [25, 6, 11], [0, 33, 36], [0, 30, 36]]
