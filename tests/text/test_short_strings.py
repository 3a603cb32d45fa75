"""Character n-grams, few labels, unlabelled rows, and saying when unsure."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import top_k_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import MultinomialNB

import naively
from naively import GaussianNB, InputError, NaiveBayes

pytestmark = pytest.mark.filterwarnings("ignore::naively.ChangedInputWarning")
ROOT = Path(__file__).parent.parent.parent


def topics(rows, seed=0, n_classes=4, first_word=0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % n_classes
    own = random.integers(0, 60, (rows, 12)) + 60 * y[:, None]
    words = np.where(random.random((rows, 12)) < 0.4, own, random.integers(1000, 1100, (rows, 12)))
    names = np.random.default_rng(0).choice(list("abcdefghijklmnop"), (3000, 7)).view("U7").ravel()
    return [" ".join(row) for row in names[words + first_word]], y


def test_pieces_are_scikit_learns_character_n_grams():
    texts = ["Größe über", "naïve Bayes bay", "привет мир", "a b", "über uns"]
    y, new = [0, 1, 0, 1, 1], ["übermir bay", "naive größer"]
    model = NaiveBayes(tune=False, kinds=("text", "characters")).fit(texts, y)

    def pieces(text):
        padded = [f" {word} " for word in text.casefold().split()]
        found = [w[i : i + n] for w in padded for n in range(1, 6) for i in range(len(w) - n + 1)]
        return [piece for piece in found if piece != " "]

    counter = CountVectorizer(analyzer=pieces).fit(texts)
    vocabulary = model._model.counts.statistics[0].vocabulary
    assert set(map(vocabulary.word, range(len(vocabulary)))) == set(counter.vocabulary_)
    expected = (
        MultinomialNB().fit(counter.transform(texts), y).predict_proba(counter.transform(new))
    )
    assert_allclose(model.predict_proba(new), expected)
    with pytest.raises(InputError, match="'words' or as 'characters'"):
        NaiveBayes(kinds=("text", "letters")).fit(texts, y)


def test_a_misspelled_word_is_explained_as_the_user_wrote_it():
    texts = ["corner bakery bread", "bakery rolls", "petrol station", "station diesel fuel"]
    model = NaiveBayes().fit(texts, ["food", "food", "car", "car"])
    why = model.explain(["Bakerry zzz station"])
    words = why.words()
    assert set(words) == {"bakerry", "station", "(length)"}
    assert words["bakerry"][1] > words["bakerry"][0]
    assert_allclose(sum(words.values()), why.evidence[0, 0])


def test_a_category_and_its_pieces_add_up_in_an_explanation():
    random = np.random.default_rng(0)
    stems = ["".join(random.choice(list("abcdefg"), 4)) for _ in range(900)]
    picked = random.zipf(1.1, 3000) % 900
    X = {"shop": [stems[n] + ("mart", "fuel")[n % 2] for n in picked]}
    model = NaiveBayes().fit(X, (picked % 2) ^ (random.random(3000) < 0.2))
    assert len(model._model.terms) == 2
    why = model.explain({"shop": [X["shop"][0], "newfuel"]})
    assert_allclose(why.probabilities, model.predict_proba({"shop": [X["shop"][0], "newfuel"]}))
    assert why.probabilities[1, 1] > 0.6
    assert_allclose(np.diff(sum(why.words(0).values())), np.diff(why.evidence[0, 0]))


def test_the_six_sets(data):
    scores = []
    for path in (data / "short").iterdir():
        X = pd.read_parquet(path)
        y = X.pop("label")
        train, new, labels, truth = train_test_split(X, y, random_state=0, stratify=y)
        scores.append(NaiveBayes().fit(train, labels).score(new, truth))
    assert np.mean(scores) >= 0.815


def test_unlabelled_texts_help_and_do_not_make_the_model_too_sure():
    (X, y), (new, truth) = topics(1500), topics(1000, 1)
    alone, model = (NaiveBayes().fit(X[:8], y[:8], unlabelled=more) for more in (None, X[8:]))
    assert (alone.n_unlabelled_, model.n_unlabelled_) == (0, 1492)
    assert model.score(new, truth) > max(0.95, alone.score(new, truth) + 0.2)
    assert model.predict_proba(new).max(axis=1).mean() < model.score(new, truth)


def test_off_topic_rows_do_no_harm():
    (X, y), (new, truth), (other, _) = topics(200), topics(1000, 1), topics(3000, 2, 3, 1500)
    alone, model = (NaiveBayes().fit(X[:20], y[:20], unlabelled=u) for u in (None, X[20:] + other))
    assert model.n_unlabelled_ < 1000
    assert model.score(new, truth) > alone.score(new, truth) - 0.01


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_a_table_whose_clusters_are_not_its_classes_is_left_alone(form):
    X = np.abs(make_blobs(1500, 6, centers=2, random_state=0)[0])
    X[:, 0] = np.random.default_rng(0).uniform(0, 5, 1500)
    y = X[:, 0] > 2.5
    model = NaiveBayes().fit(form(X[:40]), y[:40], unlabelled=form(X[40:]))
    assert model.n_unlabelled_ == 0
    assert model.score(form(X), y) > 0.9


def test_a_table_whose_clusters_are_its_classes_gains():
    X, y = make_blobs(3000, 60, centers=8, cluster_std=12, random_state=0)
    alone, model = (NaiveBayes().fit(X[:60], y[:60], unlabelled=u) for u in (None, X[60:]))
    assert model.score(X, y) > alone.score(X, y) + 0.05


@pytest.mark.parametrize("y", [[["a", "b"], ["c"]], pd.Series([["a"], ["b", "c"]]), np.eye(2)])
def test_lists_as_labels_point_to_one_vs_rest(y):
    with pytest.raises(InputError, match="OneVsRestClassifier"):
        NaiveBayes().fit(["one text", "another"], y)


def test_the_statement_of_the_guide_is_categorised(cli):
    from test_docs import run_examples

    run_examples(ROOT / "docs/few-labels.md", cli, None)
    found = pd.read_csv("categorised.csv")
    truth = pd.read_csv(ROOT / "tests/tuned/inputs/bank-train.csv")["Category"]
    answered = found["prediction"].notna()
    assert_array_equal(answered, found["p_top_1"] >= 0.6)
    assert 0.5 < answered.mean() < 1
    assert (found["prediction"] == truth)[answered].mean() > 0.95
    assert (
        "with no label"
        in cli("train", "statement.csv", "-t", "Category", "--use-unlabelled", "-o", "m").out
    )


@pytest.fixture(scope="module")
def blobs():
    return make_blobs(1500, 2, centers=6, cluster_std=2, random_state=0)


@pytest.mark.parametrize("make", [NaiveBayes, GaussianNB])
@pytest.mark.parametrize("k", [1, 3, 20])
def test_predict_top(blobs, make, k):
    X, y = blobs
    model = make().fit(X, y + 10)
    classes, probabilities = model.predict_top(X, k)
    assert_array_equal(classes, 10 + np.argsort(-model.predict_proba(X), kind="stable")[:, :k])
    assert_array_equal(probabilities, -np.sort(-model.predict_proba(X))[:, :k])
    with pytest.raises(InputError, match="1 or more"):
        model.predict_top(X, 0)


def test_abstaining_is_saved_and_can_be_overridden(blobs, cli):
    X, y = blobs
    NaiveBayes(abstain=0.8).fit(X, y).save("m.nb")
    model = naively.load("m.nb")
    p = model.predict_proba(X)
    assert model.predict(X).tolist() == np.where(p.max(1) >= 0.8, p.argmax(1), None).tolist()
    pd.DataFrame(X).add_prefix("x").to_csv("t.csv", index=False)
    for option, level in (((), 0.8), (("--abstain", 0.5), 0.5), (("--cost", "1=1"), 0.8)):
        found = pd.read_csv(io.StringIO(cli("predict", "m.nb", "t.csv", *option).out))
        assert_array_equal(found["prediction"].isna(), p.max(1) < level)
    assert None not in model.set_params(abstain=None).predict(X).tolist()
    with pytest.raises(InputError, match="abstain is a probability"):
        model.set_params(abstain=80)


def test_evaluate_picks_the_level(blobs):
    X, y = blobs
    result = naively.evaluate(X, y, min_precision=0.9)
    p = result.probabilities
    assert result.top_3_accuracy == pytest.approx(top_k_accuracy_score(y, p, k=3))
    right, sure = p.argmax(1) == y, p.max(1)
    assert right[sure >= result.cutoff].mean() >= 0.9 > right[sure >= result.cutoff - 0.02].mean()
    assert result.picked["precision"] == pytest.approx(0.9, abs=0.02)
    (at,) = [row for row in result.answering if row["abstain"] == 0.8]
    assert (at["answered"], at["accuracy"]) == pytest.approx(
        ((sure >= 0.8).mean(), right[sure >= 0.8].mean())
    )
    assert "--abstain" in repr(result)
    assert "--threshold" in repr(naively.evaluate(X, y % 2, min_precision=0.9))


def test_a_text_of_unknown_words_is_less_sure():
    (X, y), (other, _) = topics(1000), topics(20, 2, 3, 1500)
    model = NaiveBayes().fit(X, y)
    plain, padded = model.predict_proba([X[0][:31], " ".join([X[0][:31], *other])]).max(axis=1)
    assert padded < plain
