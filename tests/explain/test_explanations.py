import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import KINDS, draw
from scipy import sparse, stats
from scipy.special import softmax
from sklearn.datasets import load_iris

import naively
from naively import BernoulliNB, GaussianNB, MultinomialNB, NaiveBayes

FIVE = ["GaussianNB", "MultinomialNB", "BernoulliNB", "ComplementNB", "CategoricalNB"]
HOSTILE = "<b>$x^$\x1b[31m[red]</b>"


def check_adds_up(model, X):
    explanation = model.explain(X)
    total = explanation.prior + explanation.evidence.sum(axis=1)
    assert_allclose(softmax(total, axis=1), model.predict_proba(X), rtol=0, atol=1e-9)
    assert_allclose(explanation.beliefs[:, -1], model.predict_proba(X), rtol=0, atol=1e-9)
    assert explanation.evidence.shape[1] == len(explanation.terms)
    assert "predicted" in repr(explanation)
    assert "<table>" in explanation._repr_html_()
    assert len(explanation.to_frame()) == len(total) * (1 + len(explanation.terms))
    assert len(explanation.reasons(2)) == len(total)
    json.dumps([explanation[:2].to_dicts(), model.summary().to_dict()], allow_nan=False)
    assert "importance" in repr(model.summary())
    return explanation


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("tune", "alpha"), [(True, 1), (True, 0), (False, 1), (False, 0)])
def test_every_kind_adds_up(kind, tune, alpha):
    X, y, weights = draw(kind, 0, rows=45, classes=9)
    check_adds_up(
        NaiveBayes(tune=tune, kinds=KINDS[kind], alpha=alpha).fit(X, y, weights), draw(kind, 1)[0]
    )


@pytest.mark.parametrize("name", FIVE)
def test_the_five_classes_add_up(name):
    X, y, _ = draw("poisson", 0)
    check_adds_up(getattr(naively, name)().fit(X, y), np.vstack([X, X * 1e17]))


def test_evidence_is_the_log_likelihood():
    X, y = load_iris(return_X_y=True)
    model = GaussianNB().fit(X, y)
    expected = stats.norm(model.theta_.T, np.sqrt(model.var_.T)).logpdf(X[..., None])
    assert_allclose(model.explain(X).evidence, expected, 1e-9)


def test_iris_step_by_step():
    X, y = load_iris(return_X_y=True)
    order = np.random.RandomState(0).permutation(150)
    model = BernoulliNB(alpha=0, binarize=[6.0, 3.0, 2.5, 1.0]).fit(X[order[:100]], y[order[:100]])
    explanation = check_adds_up(model, X[order[100:]])
    assert_allclose(
        explanation.beliefs[0, [0, 1, 4]],
        [[0.31, 0.33, 0.36], [0.53448276, 0.34482759, 0.12068966], [1, 0, 0]],
        atol=1e-8,
    )
    (column,) = model.summary(0).to_dict()["columns"]
    assert column["counts"] == [[31, 0], [20, 13], [7, 29]]
    assert_allclose(column["probabilities"][1], [20 / 33, 13 / 33])


@pytest.mark.parametrize("make", [MultinomialNB, BernoulliNB, NaiveBayes])
@pytest.mark.parametrize("form", ["csr", "csc"])
def test_sparse_input_stays_sparse(make, form):
    X, y = (
        sparse.random_array(
            (3000, 50_000), density=0.0005, format=form, random_state=np.random.default_rng(0)
        ),
        np.arange(3000) % 2,
    )
    explanation = check_adds_up(make().fit(X, y), X)
    assert explanation.terms == ["50,000 sparse columns"]
    assert set(explanation.words(7)) == {f"x{j}" for j in X.tocsr()[[7]].indices}


@pytest.fixture
def reviews():
    random = np.random.default_rng(0)
    y = np.array([HOSTILE, "fine"])[np.arange(300) % 2]
    words = {HOSTILE: ["cold", "late", "the", "food"], "fine": ["tasty", "quick", "the", "food"]}
    notes = [" ".join(random.choice(words[label], 8)) for label in y]
    return pd.DataFrame(
        {
            "note": notes,
            "wait": random.normal(30 + 9 * (y != "fine"), 6),
            HOSTILE: random.choice([HOSTILE, "b"], 300),
        }
    ), y


@pytest.mark.parametrize("tune", [False, True])
def test_words_statuses_and_reasons(reviews, tune):
    model = NaiveBayes(tune=tune).fit(*reviews)
    rows = [
        {"note": "Tasty tasty food zzz", "wait": None, HOSTILE: "new"},
        {"note": "cold", "wait": 20, HOSTILE: "b"},
        {},
    ]
    explanation = check_adds_up(model, rows)
    assert_allclose(sum(explanation.words(0).values()), explanation.evidence[0, 0])
    assert {"tasty", "food"} <= set(explanation.words(0, "note"))
    assert explanation.missing[:, :3].tolist() == [[False, True, False], [False] * 3, [True] * 3]
    assert explanation.unseen[0, :3].tolist() == [False, False, True]
    assert explanation.known.tolist() == [1, 3, 0]
    assert "Missing: wait." in repr(explanation[0])
    assert explanation.reasons(1).row(0)[:2] == ("note", "tasty")
    column, value, strength = explanation.reasons(1, towards="fine", columns=["wait"]).row(1)
    assert (column, value) == ("wait", "20")
    assert strength == pytest.approx(np.exp(explanation.evidence[1, 1] @ [-1, 1]))
    assert model.summary("note").to_dict()["columns"][0]["words"][1][0] in ("tasty", "quick")


def test_the_commands_keep_users_text_as_text(cli, reviews):
    X, y = reviews
    X.assign(y=y).to_csv("t.csv", index=False)
    said = [
        cli("train", "t.csv", "-t", "y", "-o", "m", "--no-tune"),
        cli("explain", "m", "t.csv", "--row", 3),
        cli("show", "m"),
        cli("evaluate", "t.csv", "-t", "y"),
    ]
    for text in (each.out for each in said):
        assert "\x1b" not in text
        assert r"\x1b[31m[red]" in text
    assert "multiplies the odds of" in said[1].out
    model = naively.load("m")
    assert "<b>$" not in model.explain(X)._repr_html_()
    described = json.loads(cli("explain", "m", "t.csv", "--row", 3, "--json").out)
    assert_allclose(
        softmax(np.sum([described["prior"], *(t["evidence"] for t in described["terms"])], axis=0)),
        model.predict_proba(X)[2],
    )
    shown = json.loads(cli("show", "m", "--json", "--column", "wait").out)
    assert_allclose(shown["columns"][0]["mean"], X.wait.groupby(y).mean())
    reasons = pd.read_csv(io.StringIO(cli("predict", "m", "t.csv", "--reasons", 2).out))
    assert_allclose(reasons.reason_2_strength, model.explain(X).reasons(2)["reason_2_strength"])
    assert "rows 1 to 300, and no row 0" in cli("explain", "m", "t.csv", "--row", 0, fails=True).err
    assert Path("m").exists()


@pytest.mark.parametrize("reading", ["words", "characters"])
def test_what_a_length_says_is_neither_in_the_prior_nor_in_the_words(reading):
    random = np.random.default_rng(0)
    y, words = np.arange(3000) % 2, [a + b + c for a in "bcdfg" for b in "aeiou" for c in "lmnrs"]
    texts = [" ".join(random.choice(words, random.integers(4, 12) + 4 * k)) for k in y]
    model = NaiveBayes(kinds=("text", reading)).fit(texts, y)
    explanation = model.explain([" ".join(words[:5]), " ".join(words[:15])])
    assert abs(np.diff(explanation.prior)) < 0.3
    for row, sign in enumerate((-1, 1)):
        parts = explanation.words(row)
        assert_allclose(sum(parts.values()), explanation.evidence[row, 0])
        assert sign * np.diff(parts.pop("(length)")) > 1.5 > abs(np.diff(sum(parts.values())))
    assert "its length:" in str(explanation[0])
