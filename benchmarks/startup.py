"""Whole processes on diabetes.csv, against a pandas and scikit-learn script."""

import os
import sys
from tempfile import TemporaryDirectory

from benchmarks.measure import DATA, NAIVELY, at_most, process

SCRIPT = """
import pickle, sys, pandas
from sklearn.naive_bayes import GaussianNB
X = pandas.read_csv(sys.argv[1])
y = X.pop("Outcome")
pickle.dump(GaussianNB().fit(X, y), open(sys.argv[2], "wb"))
"""


def run():
    numpy = process([sys.executable, "-c", "import numpy"], 9)[0]
    at_most("--help, against importing NumPy", process([*NAIVELY, "--help"], 9)[0], numpy, 3)
    with TemporaryDirectory() as folder:
        table, model = DATA / "worked/diabetes.csv", f"{folder}/model"
        script = process([sys.executable, "-c", SCRIPT, table, model], 5)[0]
        train = [*NAIVELY, "train", table, "--target", "Outcome", "-o", model]
        for name, words, first_limit, limit in (
            ("train --no-tune", [*train, "--no-tune"], 5, 1),
            ("train", train, None, 1.5),
        ):
            cold = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/{name}"}
            at_most(f"{name}, first run", process(words, env=cold)[0], script, first_limit)
            at_most(name, process(words, 5, env=cold)[0], script, limit)
