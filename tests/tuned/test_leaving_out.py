"""Tuning scores a row as if it had been forgotten. These hold it to that, for each kind of term."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import draw as draw_numbers

from naively import NaiveBayes
from naively.families.tuned_text import N_VIEWS
from naively.terms.views import Cases, ViewConstants
from naively.text.hashing import N_KINDS
from naively.tuning.numbers import NumberViews
from naively.tuning.rows import Rows

ROWS = [0, 1, 2, 57, 399]


def mixed():
    random, y = np.random.default_rng(0), np.arange(400) % 3
    a, b = random.normal(size=(2, 400))
    X = pd.DataFrame({"a": a, "b": np.where(y == 0, a, -a) + b / 4, "d": random.normal(y)})
    X["c"] = np.where((y == 1) ^ (a > 0), "p", random.choice(list("qrs"), 400))
    X.loc[::19, "d"] = np.nan
    return X, y


def texts():
    random, y = np.random.default_rng(0), np.arange(400) % 9
    return [" ".join(f"w{n}" for n in random.zipf(1.4, 9) + c) for c in y], y


@pytest.mark.parametrize("row", ROWS)
def test_bins_categories_and_pairs(row):
    X, y = mixed()
    fitted = NaiveBayes(kinds={"d": ("binned", 5)}).fit(X, y)
    model, rest = fitted._model, fitted.like(X, y).forget(X[row:][:1], y[row:][:1])._model
    (terms,), (counts,), (others,) = model.terms, model.counts.statistics, rest.counts.statistics
    assert {terms.axes[axis].is_ordered for axis in terms.pairs.axes.ravel()} == {True, False}
    rows = Rows(None, None, None, y[[row]], np.ones(1), np.ones(1), None)
    for term, cell in enumerate(terms.locate(model.table(X[row:][:1]), counts).T):
        cases = rows.left_out([0], cell, 3)
        left_out = terms.views(term, counts.of_term(term), cases, ViewConstants())
        scored = terms.views(
            term, others.of_term(term), Cases(cell, np.zeros((3, 1))), ViewConstants()
        )
        assert_allclose(left_out, scored, atol=1e-5)


@pytest.mark.parametrize("row", ROWS)
def test_a_scored_row_gets_the_weighted_sum_of_its_views(row):
    X, y = mixed()
    model = NaiveBayes().fit(X, y)._model
    ((terms, counts, _, context),), table = model.scorer().parts, model.table(X[row:][:1])
    weights, total = context.by_class(context.weights.values), 0
    for term, cell in enumerate(terms.locate(table, counts).T):
        views = terms.views(
            term, counts.of_term(term), Cases(cell, np.zeros((3, 1))), ViewConstants()
        )
        total += (weights[term, : len(views)] * np.array(views)[..., 0]).sum(axis=0)
    assert_allclose(model.scorer().scores(table)[0, :3], total, atol=1e-10)


@pytest.mark.parametrize("weight", [1.0, 0.25])
@pytest.mark.parametrize("row", ROWS)
@pytest.mark.parametrize("reading", ["words", "characters"])
def test_text(row, weight, reading):
    (X, y), weights = texts(), np.full(400, weight)
    fitted = NaiveBayes(kinds=("text", reading)).fit(X, y, weights)
    ((terms, counts, _, context),), table = (
        fitted._model.scorer().parts,
        fitted._model.table(X[row:][:1]),
    )
    views, known = terms.left_out_views(table, y[[row]], weights[:1], counts, context)
    values = context.by_class(context.weights.values)
    base, constant = values[N_VIEWS:][:N_KINDS], values[N_VIEWS + N_KINDS]
    left_out = (values[:N_VIEWS] * views[..., 0]).sum(axis=0) + known[:, 0] @ base + constant
    forgotten = fitted.forget(X[row:][:1], y[row:][:1], weights[:1])
    assert_allclose(left_out, forgotten.explain(X[row:][:1]).evidence[0, 0], atol=1e-5)


def test_a_words_evidence_follows_its_formula():
    X, y = [f"w{n}" for n in np.random.default_rng(0).zipf(1.5, 900)], np.arange(900) % 3
    X[:200:3] = ["rare"] * 67
    X[1:30:3] = ["rare"] * 10
    fitted = NaiveBayes(kinds=("text", "words")).fit(X, y)
    values = fitted._model.weights.of_terms[0].values
    counts = np.array([Counter(np.array(X)[y == c])["rare"] for c in range(3)], float)
    multinomial, complement = np.log1p(counts / 0.3), np.log1p(counts / (77 - counts + 0.3))
    gates = [1, np.log(901 / 77) / 5, np.sqrt(3) * counts.std() / 77.3]
    expected = 0
    for kind in (0, 2):  # the word, and the same word as the opening of the text
        (by_multinomial, by_complement), base = (
            values[6 * kind :][:6, 0].reshape(2, 3),
            values[N_VIEWS + kind],
        )
        expected += by_multinomial @ gates * multinomial + by_complement @ gates * complement
        expected += base[0] + base[1:]
    constant = values[N_VIEWS + N_KINDS]
    expected = expected / 3**0.55 + constant[0] + constant[1:]
    assert_allclose(fitted.explain(["rare"]).evidence[0, 0], expected)


@pytest.mark.parametrize("kind", ["gaussian", "lognormal", "poisson", "multinomial"])
def test_a_family_that_keeps_its_form_leaves_out_a_fold(kind):
    X, y, _ = draw_numbers(kind, 0)
    fitted = NaiveBayes(tune=False, kinds=kind).fit(X, y)
    ((terms, _, _, context),) = fitted._model.scorer().parts
    rows = Rows(*[np.arange(60)] * 3, y.astype(np.int32), np.ones(60), np.ones(60), np.arange(60))
    held_out = (
        NumberViews(terms, fitted._model.table(X)).held_out(rows, rows, context).sum(axis=0).T[::5]
    )
    scored = fitted.forget(X[::5], y[::5]).explain(X[::5]).evidence.sum(axis=1)
    assert_allclose(np.diff(held_out), np.diff(scored), atol=1e-8)
