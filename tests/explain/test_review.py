"""Effects, the limits that a reviewer sets, scorecards and drift."""

import io
import json
import warnings

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import naively
from naively import ChangedInputWarning, InputError, NaiveBayes, plot

matplotlib.use("agg")
CARD = {"monotone": "auto", "max_terms": 4, "max_bins": 5}


def loans(rows=6000, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 3)), columns=["debt", "noise", "other"])
    X["income"] = np.exp(random.normal(10, 0.6, rows)).round()
    X["age"] = random.integers(18, 80, rows)
    X["job"] = random.choice(list("abcdefghij"), rows, p=[0.19] * 5 + [0.04] + [0.0025] * 4)
    odds = X.debt - np.log(X.income / 2e4) + ((X.age - 55) / 25) ** 2 + (X.job == "b") - 3
    odds += X.debt * (X.job == "a")
    X.loc[::11, "income"] = np.nan
    return X, np.where(odds + random.logistic(size=rows) > 0, "bad", "good")


def inside(cells, name):
    """Find the cells that a bin's name covers."""
    if name == "(missing)":
        return cells.isna()
    if cells.name == "job":
        return cells == name
    low, _, high = name.replace("up to", "-inf to").removeprefix("above ").partition(" to ")
    return (cells > float(low)) & (cells <= float(high or "inf"))


@pytest.mark.parametrize("parameters", [{}, {"tune": False, "kinds": {"debt": "binned"}}])
def test_effects_are_the_evidence_of_explanations(parameters):
    X, y = loans()
    model = NaiveBayes(**parameters).fit(X, y)
    why, effects = model.explain(X), model.effects()
    assert {"debt", "job"} <= set(effects["term"])
    for cell in effects.filter(pl.col("rows") > 0).iter_rows(named=True):
        names = cell["term"].split(" & ")
        if "(other)" not in cell["bin"] and "rule" not in cell["term"]:
            bins = zip(names, cell["bin"].split(" & "), strict=True)
            rows = np.all([inside(X[name], own) for name, own in bins], axis=0)
            assert (cell["rows"], cell["share_bad"]) == pytest.approx(
                (rows.sum(), np.mean(y[rows] == "bad"))
            )
            place = why.terms.index(" & ".join(name for name in X if name in names))
            assert_allclose(
                why.evidence[rows, place],
                [[cell["evidence_bad"], cell["evidence_good"]]] * rows.sum(),
            )


def test_each_sort_of_term_is_drawn():
    X, y = loans()
    model = NaiveBayes().fit(X, y)
    effects = model.effects("debt")
    (steps,) = plot.effect(model, "debt").patches
    assert_allclose(
        steps.get_data().values, (effects["evidence_bad"] - effects["evidence_good"])[:-1]
    )
    assert len(plot.effect(model, "job").patches) == 10
    assert len(plot.effect(model, "debt & job").images) == 1
    with pytest.raises(InputError, match=r"plot\.column"):
        plot.effect(NaiveBayes(tune=False).fit(X, y), "debt")
    matplotlib.pyplot.close("all")


def test_a_column_that_corrects_another_is_important_and_flagged():
    random = np.random.default_rng(0)
    s, n = random.normal(size=(2, 20_000))
    X = pd.DataFrame({"a": s + n, "b": 0.3 * s + n})
    model = NaiveBayes().fit(X, 2 * s + random.logistic(size=20_000) > 0)
    assert model.feature_importances_[1] > 0.25
    flags = {c["name"]: c["against_shares"] for c in model.summary().to_dict()["columns"]}
    assert flags == {"a": False, "b": True}
    assert "against its class shares" in repr(model.summary())


def turns(model, column):
    effects = model.effects(column)[:-1]
    steps = np.sign(np.diff(effects[:, -1] - effects[:, -2]))
    return np.count_nonzero(np.diff(steps[steps != 0]))


def test_effects_turn_only_where_the_rows_show_it(data):
    model = NaiveBayes().fit(*loans(20_000))
    assert (turns(model, "income"), turns(model, "age")) == (0, 1)
    X = pd.read_parquet(data / "large/give_me_some_credit.parquet")
    assert turns(NaiveBayes().fit(X.iloc[:, :-1], X.iloc[:, -1]), "MonthlyIncome") <= 6


@pytest.mark.parametrize("more", [{}, {"positive": "good"}, {"kinds": {"age": ("binned", 9)}}])
def test_monotone_holds_for_the_whole_prediction_through_updates(more):
    (X, y), (later, labels) = loans(), loans(3000, 1)
    labels = np.where(later.age > 70, "good", np.where(later.debt < -1, "bad", labels))
    model = NaiveBayes(monotone={"debt": 1, "age": -1}, retune=False, **more).fit(X, y)
    positive = int("positive" in more)

    def check(model):
        for name, sign in model.monotone.items():
            grid = np.linspace(X[name].min() - 1, X[name].max() + 1, 60)
            p = [model.predict_proba(X[:4].assign(**{name: v}))[:, positive] for v in grid]
            assert np.all(sign * np.diff(p, axis=0) >= -1e-12)

    check(model)
    check(model.merge(model.like(later, labels)))
    check(model.partial_fit(later, labels))
    check(model.forget(X[:5000], y[:5000]))
    check(model.set_params(retune=True).partial_fit(later, labels))


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"monotone": {"job": 1}}, "'job' is not a binned number"),
        ({"monotone": {"age": 2}}, "maps columns to"),
        ({"monotone": "auto", "tune": False}, "limits on the tuned model"),
        ({"max_bins": 1}, "from 2 up"),
    ],
)
def test_limits_that_cannot_hold_are_refused(parameters, words):
    with pytest.raises(InputError, match=words):
        NaiveBayes(**parameters).fit(*loans(300))


def test_monotone_refuses_a_third_class():
    X, y = loans(300)
    with pytest.raises(InputError, match="two classes"):
        NaiveBayes(monotone="auto").fit(X, y).partial_fit(X[:1], ["late"])


def test_a_card_is_small_and_its_points_add_up(cli):
    (X, y), (new, truth) = loans(), loans(3000, 1)
    new.loc[0, "job"] = "unheard of"
    model = NaiveBayes(**CARD).fit(X, y)
    card = model.scorecard(points=500, odds=20, pdo=40)
    assert card.columns == ["term", "bin", "rows", "rate", "points"]
    assert set(card["term"]) == {"(base)", "debt", "income", "age", "job"}
    assert roc_auc_score(truth, model.predict_proba(new)[:, 1]) > 0.8
    totals = np.full(len(new), card["points"][0])
    for (term,), lines in card[1:].group_by("term"):
        bins = lines.filter(pl.col("bin") != "(missing)")
        assert len(bins) <= 5
        assert bins["rows"].min() >= 60
        for name, points in lines["bin", "points"].iter_rows():
            is_other = ~new[term].isin(bins["bin"].to_list())
            totals += points * (is_other if name == "(other)" else inside(new[term], name))
    bad, good = model.predict_proba(new).T
    assert_allclose(totals, 500 + 40 * np.log2(good / bad / 20))
    with pytest.raises(InputError, match=r"max_terms.*max_bins"):
        NaiveBayes().fit(X, y).scorecard()

    X.assign(y=y).to_csv("t.csv", index=False)
    new.to_csv("new.csv", index=False)
    cli(
        "train",
        "t.csv",
        "-t",
        "y",
        "--monotone",
        "auto",
        "--max-terms",
        4,
        "--max-bins",
        5,
        "-o",
        "m",
    )
    assert (
        "against bad"
        in cli("scorecard", "m", "--points", 500, "--odds", 20, "--pdo", 40, "-o", "c.csv").out
    )
    assert_allclose(pl.read_csv("c.csv")["points"], card["points"], atol=1e-6)
    found = cli("predict", "m", "new.csv", "--points", "--scale", 500, 20, 40).out
    assert_allclose(pd.read_csv(io.StringIO(found))["points"], totals)


def test_a_direction_on_the_command_line(cli):
    X, y = loans()
    X.assign(y=np.where(y == "bad", "Yes", "No")).to_csv("t.csv", index=False)
    cli("train", "t.csv", "-t", "y", "--monotone", "AGE=-1", "--positive", "Yes", "-o", "m")
    effects = naively.load("m").effects("age")[:-1]
    assert np.all(np.diff(effects["evidence_Yes"] - effects["evidence_No"]) <= 0)
    assert effects["evidence_Yes"][0] > effects["evidence_Yes"][-1]


@pytest.mark.parametrize("parameters", [{}, {"tune": False}, CARD])
def test_income_by_the_month_is_noticed(parameters, cli):
    (X, y), new = loans(), loans(3000, 1)[0]
    model, monthly = NaiveBayes(**parameters).fit(X, y), new.assign(income=new.income / 12)
    assert model.drift(new)["psi"].max() < 0.02
    assert model.drift(monthly).row(0)[::2] == ("income", "large")
    with pytest.warns(ChangedInputWarning, match="'income'"):
        model.predict(monthly)
    model.save("m.nb")
    monthly.to_csv("new.csv", index=False)
    found = pl.DataFrame(json.loads(cli("drift", "m.nb", "new.csv", "--json").out))
    assert_allclose(found["psi"], model.drift(monthly)["psi"])
    assert "'income'" in cli("predict", "m.nb", "new.csv", "--strict", fails=True).err


def test_the_index_is_the_textbooks():
    model = NaiveBayes().fit({"c": list("aaaaabbbcc") * 1000}, [0, 1] * 5000)
    before, after = np.array([0.5, 0.3, 0.2]), np.array([0.2, 0.3, 0.5])
    found = model.drift({"c": list("aabbbccccc") * 1000})["psi"][0]
    assert found == pytest.approx((after - before) @ np.log(after / before), rel=1e-3)


@pytest.mark.parametrize("tune", [True, False])
def test_random_splits_are_not_shifts(data, tune):
    for path in [*(data / "tables").iterdir(), *(data / "large").iterdir()]:
        X = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
        train, new = train_test_split(X.sample(min(len(X), 6000), random_state=0), random_state=0)
        model = NaiveBayes(tune=tune, pairs=0).fit(
            train.iloc[:, :-1], train.iloc[:, -1].astype(str)
        )
        with warnings.catch_warnings(action="error", category=ChangedInputWarning):
            assert len(model.predict(new)) == len(new)


def test_a_notebook_gets_escaped_html_and_a_report_for_a_rare_class(tmp_path):
    X, y = loans(3000)
    X, y = (
        X.rename(columns={"debt": "<b>debt"}),
        np.where((y == "bad") & (X.debt > 0.8), "<i>", "ok"),
    )
    model, result = NaiveBayes().fit(X, y), naively.evaluate(X, y, tune=False)
    page = naively.report(X, y, folds=2)
    for html in (own._repr_html_() for own in (model.summary(), result, model.explain(X[:2]))):
        assert "&lt;i&gt;" in html
        assert "<i>" not in html
        assert "<b>debt" not in html
    assert page.index("AUC") < page.index("highest-rated rows") < page.index("accuracy")
    page.save(tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text() == page
    p = result.probabilities[:, 0]
    assert result.ks == pytest.approx(stats.ks_2samp(p[y == "<i>"], p[y == "ok"]).statistic)
    top = np.argsort(-p)[:300]
    assert result.gains[0]["positives"] == pytest.approx(
        (y[top] == "<i>").sum() / (y == "<i>").sum()
    )


def test_the_card_of_category_codes_lists_every_code(cli):
    X, y = np.array([[0], [0], [1], [2], [2]]), [0, 0, 0, 1, 1]
    (model := naively.CategoricalNB().fit(X, y)).save("m")
    cli("scorecard", "m", "-o", "card.csv")
    card = pl.read_csv("card.csv")
    assert card["bin"].to_list()[1:] == ["0", "1", "2", "(missing)"]
    p = model.predict_proba([[0], [1], [2]])
    totals = card["points"][0] + card["points"][1:4].to_numpy()
    assert_allclose(totals, 600 + 20 * np.log2(p[:, 0] / p[:, 1] / 50))
