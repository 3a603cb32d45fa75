import io
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import naively
from naively import ChangedInputWarning, InputError, NaiveBayes


def draw(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    y = random.random(rows) < 0.2
    plans = np.where(random.random(rows) < 0.3 + 0.4 * y, "monthly", "yearly")
    X = pd.DataFrame(
        {
            "x": random.normal(50 + 3 * y, 3),
            "plan": plans,
            "skewed": random.lognormal(0, 2, rows),
            "rare": [f"v{n}" for n in random.zipf(1.3, rows)],
        }
    )
    X.loc[random.random(rows) < 0.1, "x"] = np.nan
    return X, np.where(y, "leaves", "stays")


def table(said):
    return pd.read_csv(io.StringIO(said.out))


@pytest.mark.parametrize(
    "rule",
    [
        {"costs": {"leaves": 4}},
        {"costs": {("leaves", "stays"): 8, ("stays", "leaves"): 2}},
        {"costs": [[0, 4], [1, 0]]},
        {"threshold": 0.2, "positive": "leaves"},
    ],
    ids=str,
)
def test_a_rule_sets_the_prediction_and_leaves_the_probabilities(rule, tmp_path):
    X, y = draw()
    plain = NaiveBayes().fit(X, y)
    p = plain.predict_proba(X)
    NaiveBayes(**rule).fit(X, y).save(tmp_path / "m")
    for model in (naively.load(tmp_path / "m"), plain.set_params(**rule)):
        assert_array_equal(model.predict_proba(X), p)
        assert_array_equal(model.predict(X) == "leaves", p[:, 0] >= 0.2)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"threshold": 2}, "from 0 to 1"),
        ({"threshold": 0.5, "costs": {}}, "not both"),
        ({"costs": {"leave": 2}}, "Did you mean 'leaves'"),
        ({"costs": [1, 2]}, "2 x 2 matrix"),
        ({"costs": {"leaves": "high"}}, "finite number"),
        ({"positive": 1}, "no class 1"),
    ],
)
def test_a_wrong_rule_is_refused(rule, message):
    with pytest.raises(InputError, match=message):
        NaiveBayes(**rule).fit(*draw(50))


def test_costs_on_the_command_line(cli):
    X, y = draw()
    X.assign(y=y).to_csv("t.csv", index=False)
    cli("train", "t.csv", "-t", "y", "-o", "m", "--cost", "leaves:stays=4")
    saved, changed = (
        table(cli("predict", "m", "t.csv")),
        table(cli("predict", "m", "t.csv", "--threshold", 0.5, "--positive", "leaves")),
    )
    assert_array_equal(saved.prediction == "leaves", saved.p_leaves >= 0.2)
    assert_array_equal(changed.prediction == "leaves", saved.p_leaves >= 0.5)
    scores = json.loads(
        cli(
            "evaluate",
            "t.csv",
            "-t",
            "y",
            "--cost",
            "leaves=4",
            "--json",
            "--predictions",
            "o.csv",
            "--keep",
            "plan",
        ).out
    )
    rows = pd.read_csv("o.csv")
    assert (rows.plan.tolist(), rows.truth.tolist(), set(rows.fold)) == (
        X.plan.tolist(),
        y.tolist(),
        {1, 2, 3, 4, 5},
    )
    assert (rows.reason_1_value == X.plan)[rows.reason_1_column == "plan"].all()
    assert_allclose(rows.p_leaves, naively.evaluate(X, y).probabilities[:, 0], atol=1e-9)
    assert scores["cost"] == pytest.approx(
        ((rows.prediction != y) * np.where(y == "leaves", 4, 1)).mean()
    )
    assert scores["average_precision"] == pytest.approx(
        metrics.average_precision_score(y == "leaves", rows.p_leaves)
    )
    assert scores["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(y, rows.prediction)
    )
    at = scores["cutoffs"][4]
    assert (at["recall"], at["flagged"]) == pytest.approx(
        ((rows.p_leaves >= 0.2)[y == "leaves"].mean(), (rows.p_leaves >= 0.2).mean())
    )


@pytest.mark.parametrize("test_size", [None, 0.5])
@pytest.mark.parametrize(
    ("goal", "rate"), [({"min_recall": 0.8}, "recall"), ({"max_fpr": 0.1}, "false_positive_rate")]
)
def test_a_picked_cutoff_holds_on_new_rows(goal, rate, test_size):
    (X, y), (new, truth) = draw(6000), draw(30_000, 1)
    picked = naively.evaluate(X, y, test_size=test_size, positive="leaves", **goal).picked
    flagged = (
        NaiveBayes(threshold=picked["cutoff"], positive="leaves").fit(X, y).predict(new) == "leaves"
    )
    achieved = flagged[(truth == "leaves") == (rate == "recall")].mean()
    low, high = picked[f"{rate}_interval"]
    assert low < picked[rate] < high < low + 0.08
    assert achieved == pytest.approx(*goal.values(), abs=0.04)


def test_groups_stop_a_leak(cli):
    random, people = np.random.default_rng(0), np.arange(2000) // 10
    X, y = (
        pd.DataFrame({"habit": random.integers(0, 10**6, 200).astype(str)[people]}).map(
            "h".__add__
        ),
        random.integers(0, 2, 200)[people],
    )
    X.assign(person=people, y=y).to_csv("t.csv", index=False)
    grouped = json.loads(
        cli(
            "evaluate",
            "t.csv",
            "-t",
            "y",
            "--group",
            "person",
            "--json",
            "--predictions",
            "o.csv",
            "--keep",
            "person",
            "--no-tune",
        ).out
    )
    assert naively.evaluate(X, y, tune=False).accuracy > 0.95
    assert (
        max(grouped["accuracy"], naively.evaluate(X, y, groups=people, tune=False).accuracy) < 0.6
    )
    assert pd.read_csv("o.csv").groupby("person").fold.nunique().max() == 1


def test_time_tests_on_later_rows_only(cli):
    days = np.random.default_rng(0).permutation(600)
    X, y = pd.DataFrame({"month": [f"m{day // 100}" for day in days]}), days // 100 % 2
    dates = pd.to_datetime(days, unit="D")
    X.assign(day=dates.strftime("%d.%m.%Y"), y=y).to_csv("t.csv", index=False)
    scores = json.loads(
        cli("evaluate", "t.csv", "-t", "y", "--time", "day", "--json", "--predictions", "o.csv").out
    )
    assert_array_equal(np.sort(days[pd.read_csv("o.csv").row - 1]), np.arange(100, 600))
    # Each month is new.
    assert scores["accuracy"] == naively.evaluate(X, y, times=dates).accuracy < 0.7


@pytest.mark.parametrize("tune", [False, True])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda X: X.replace({"plan": {"monthly": "Month-to-month"}}),
            r"'plan': \d\d% of cells are unseen in training, such as 'Month-to-month'",
        ),
        (lambda X: X.assign(x=X.x.where(X.index % 2 == 0)), r"'x': 5\d% of cells are missing"),
        (
            lambda X: X.assign(x=X.x * 100),
            r"'x': \d\d% of cells are outside the training range, such as '\d",
        ),
        (lambda X: X.assign(x=X.x / 100), "outside the training range"),
    ],
)
def test_changed_input_is_named_once(tune, change, message):
    model = NaiveBayes(tune=tune).fit(*draw())
    with pytest.warns(ChangedInputWarning, match=message) as caught:
        model.predict(change(draw(500, 1)[0]))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("tune", [False, True])
@pytest.mark.parametrize("trained", [30, 300, 3000])
def test_like_input_raises_no_warning(tune, trained):
    with warnings.catch_warnings(action="error"):
        for seed in range(8):
            model = NaiveBayes(tune=tune).fit(*draw(trained, seed))
            for rows in (1, 6, 50, 5000):
                assert len(model.predict_proba(draw(rows, 100 + seed)[0])) == rows


def test_strict_fails_and_rows_with_no_evidence_stand_out(cli):
    X, y = draw()
    X[["x", "plan"]].assign(y=y).to_csv("t.csv", index=False)
    X.replace({"plan": {"monthly": "Monthly"}}).to_csv("new.csv", index=False)
    cli("train", "t.csv", "-t", "y", "-o", "m")
    assert cli("predict", "m", "t.csv", "--strict").err == ""
    said = cli("predict", "m", "new.csv", "--known")
    assert said.err.count("Column 'plan'") == 1
    assert "have only missing or unseen cells" in said.err
    assert_array_equal(table(said).known_cells == 0, X.x.isna() & (X.plan == "monthly"))
    assert (
        "such as 'Monthly'"
        in cli("predict", "m", "new.csv", "--strict", "-o", "o.csv", fails=True).err
    )
    assert not Path("o.csv").exists()


def test_churn_by_cost_with_reasons(cli, data):
    path = data / "raw/Telco-Customer-Churn.csv"
    scores = json.loads(cli("evaluate", path, "-t", "Churn", "--cost", "Yes=3", "--json").out)
    cli("train", path, "-t", "Churn", "--cost", "Yes=3", "-o", "m")
    calls = table(
        cli(
            "predict",
            "m",
            path,
            "--keep",
            "customerID",
            "--reasons",
            3,
            "--towards",
            "Yes",
            "--strict",
        )
    )
    assert scores["recall"][1] > 0.73
    assert calls[calls.prediction == "Yes"].reason_1_column.mode()[0] in (
        "Contract",
        "InternetService",
        "tenure",
        "MonthlyCharges",
    )


def test_screening_for_a_rare_disease(data):
    X = naively.read_table(data / "tables/mammography.csv.gz")
    X, y = X.drop("class"), X["class"]
    result = naively.evaluate(X, y, min_recall=0.85)
    model = NaiveBayes(threshold=result.cutoff, positive=1).fit(X, y)
    assert result.picked["recall_interval"][0] < 0.85 < result.picked["recall_interval"][1]
    assert result.average_precision > 0.65
    assert (model.predict(X) == 1).mean() < 0.1


def test_sms_spam_with_few_false_alarms(cli, data):
    path = data / "raw/spam.csv"
    picked = json.loads(cli("evaluate", path, "-t", "v1", "--max-fpr", 0.001, "--json").out)[
        "picked"
    ]
    cli("train", path, "-t", "v1", "--threshold", picked["cutoff"], "--positive", "spam", "-o", "m")
    rows = table(cli("predict", "m", path, "--reasons", 3))
    assert (picked["recall"] > 0.9, picked["false_positive_rate"] < 0.002) == (True, True)
    assert 700 < (rows.prediction == "spam").sum() < 770


def test_a_threshold_is_never_put_on_a_guessed_class():
    X, y = draw()
    with pytest.raises(InputError, match="is it 'leaves' or 'stays'"):
        NaiveBayes(threshold=0.2).fit(X, y)
    with pytest.raises(InputError, match="is it 'leaves' or 'stays'"):
        naively.evaluate(X, y, min_recall=0.9)
    model = NaiveBayes(threshold=0.2).fit(X, y == "leaves")
    assert_array_equal(model.predict(X), model.predict_proba(X)[:, 1] >= 0.2)


def test_an_update_that_would_break_the_rule_changes_nothing():
    X, y = draw()
    model = NaiveBayes(threshold=0.3).fit(X, (y == "leaves").astype(int))
    before = model.predict(X)
    with pytest.raises(InputError, match="3 classes"):
        model.partial_fit(X[:2], [2, 2])
    with pytest.raises(ValueError, match="alhpa"):
        model.set_params(threshold=0.01, alhpa=1)
    assert model.threshold == 0.3
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("tune", [False, True])
@pytest.mark.parametrize("weight", [1 / 2000, 2])
def test_the_scale_of_weights_neither_hides_nor_invents_a_change(tune, weight):
    X, y = draw()
    model = NaiveBayes(tune=tune).fit(X, y, np.full(len(y), weight))
    with pytest.warns(ChangedInputWarning, match="'plan'"):
        model.predict(X.assign(plan="Monthly"))
    with warnings.catch_warnings():
        warnings.simplefilter("error", ChangedInputWarning)
        model.predict(draw(seed=1)[0])


def test_every_fold_gets_a_group():
    X, y = draw(600)
    result = naively.evaluate(X, y, groups=np.arange(600) % 5, tune=False)
    assert (result.rows, len(result.fold_accuracies)) == (600, 5)
    with pytest.raises(InputError, match="too few groups"):
        naively.evaluate(X, y, groups=np.arange(600) % 3)
