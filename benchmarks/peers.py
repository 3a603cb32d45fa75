"""What users would write without naively, and the made-up table that both sides get."""

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.preprocessing import OrdinalEncoder


class MixedNB:
    """scikit-learn's encoder and CategoricalNB for the strings, and GaussianNB for the numbers."""

    def __init__(self, numbers, strings):
        self.numbers, self.strings = numbers, strings

    def fit(self, X, y):
        self.encoder = OrdinalEncoder(dtype=np.int64)
        self.categorical = CategoricalNB().fit(self.encoder.fit_transform(X[self.strings]), y)
        self.gaussian = GaussianNB().fit(X[self.numbers], y)
        return self

    def predict_proba(self, X):
        joint = self.categorical.predict_joint_log_proba(self.encoder.transform(X[self.strings]))
        joint += self.gaussian.predict_joint_log_proba(X[self.numbers])
        return softmax(joint - self.categorical.class_log_prior_, axis=1)


def boosting():
    return HistGradientBoostingClassifier(
        early_stopping=False, l2_regularization=1.0, random_state=0
    )


NUMBERS, STRINGS = [f"n{j}" for j in range(12)], [f"s{j}" for j in range(8)]


def mixed_table(rows, seed=0):
    """Return 12 number and 8 string columns, and labels that depend on them and on some pairs."""
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(12, rows)).round(5)
    codes = [random.integers(0, size, rows) for size in (2, 3, 5, 8, 12, 20, 50, 200)]
    score = (
        numbers[:6].sum(axis=0) / 2
        + numbers[6] * numbers[7]
        + (codes[2] == codes[3])
        + np.sin(codes[6])
    )
    labels = np.array(["no", "yes"])[(score + random.logistic(size=rows) > 0).astype(int)]
    words = np.array([f"{'abcdefgh'[i % 8] * (2 + i % 7)}-{i}" for i in range(200)], object)
    columns = dict(zip(NUMBERS, numbers * 100, strict=True)) | dict(
        zip(STRINGS, (words[c] for c in codes), strict=True)
    )
    return pd.DataFrame(columns).round(3), pd.Series(labels, name="label")
