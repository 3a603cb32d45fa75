"""One row at a time, against the matching scikit-learn pipeline."""

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import CategoricalNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OrdinalEncoder

from benchmarks.measure import DATA, faster, seconds
from benchmarks.peers import NUMBERS, STRINGS, mixed_table
from benchmarks.text import read
from naively import NaiveBayes


def run():
    X, y = mixed_table(20_000)
    encoders = make_column_transformer(
        (KBinsDiscretizer(16, encode="ordinal"), NUMBERS), (OrdinalEncoder(), STRINGS)
    )
    model, peer = NaiveBayes().fit(X, y), make_pipeline(encoders, CategoricalNB()).fit(X, y)
    row, frame = X.iloc[0].to_dict(), X[:1]
    faster(
        "a dict of 20 columns",
        seconds(lambda: model.predict_proba(row)),
        seconds(lambda: peer.predict_proba(pd.DataFrame([row]))),
        20,
    )
    faster(
        "a pandas row of 20 columns",
        seconds(lambda: model.predict_proba(frame)),
        seconds(lambda: peer.predict_proba(frame)),
        2,
    )
    texts, y = read(DATA / "text/sms_spam.csv.gz")
    one, model = texts[:1], NaiveBayes().fit(texts, y)
    peer = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, y)
    faster(
        "a short text",
        seconds(lambda: model.predict_proba(one)),
        seconds(lambda: peer.predict_proba(one)),
        20,
    )
