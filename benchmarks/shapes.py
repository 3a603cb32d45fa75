"""The five classes on other shapes and storages, against scikit-learn's."""

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.drop_in import ALL, SUMMING, compare, dense, scattered
from benchmarks.measure import DATA
from benchmarks.text import read

STORAGES = {
    "float32": lambda X: X.astype(np.float32),
    "int64": lambda X: X.astype(np.int64),
    "uint8": lambda X: np.abs(X).astype(np.uint8),
    "Fortran": np.asfortranarray,
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "Polars": lambda X: pl.DataFrame(X, orient="row"),
}


def run():
    # ComplementNB shares MultinomialNB's kernels.
    for name in (name for name in ALL if name != "ComplementNB"):
        X, y = dense(name, 300_000, 50, 5)
        for label, store in STORAGES.items():
            compare(name, label, store(X), y, 2, 2)
        compare(
            name,
            "string labels",
            X,
            np.array(list("abcde"))[y].astype(object),
            2,
            2,
            methods=["predict"],
        )
        compare(name, "weights", X, y, 2, 2, np.random.default_rng(0).random(len(y)), methods=[])
        compare(name, "10,000 columns", *dense(name, 2000, 10_000, 5), 2, 2)
        compare(name, "1,000 classes", *dense(name, 20_000, 50, 1000), 2, 2)
    texts, topics = read(DATA / "text/newsgroups_10k.csv.gz")
    X = sparse.vstack([CountVectorizer().fit_transform(texts)] * 5, "csr")
    y = np.tile(np.unique(topics, return_inverse=True)[1], 5)
    for name in SUMMING:
        for classes in (2, 20):
            compare(name, f"word counts, {classes} classes", X, y % classes, 5, 2)
    X, y = scattered(5)
    for name in SUMMING[::2]:
        compare(name, "CSC", X.tocsc(), y, 2, 2)
        compare(name, "sparse int64", X.ceil().astype(np.int64), y, 2, 2)
