"""Frames of strings, and dicts that lack keys."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import naively
from naively import InputError, NaiveBayes


@pytest.fixture
def ledger(tmp_path):
    random = np.random.default_rng(0)
    amount, day = random.uniform(-900, 6000, 600).round(2), random.integers(0, 300, 600)
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    written = {
        "iso": when.strftime("%Y-%m-%dT%H:%M:%S"),
        "day": when.strftime("%d/%m/%Y"),
        "amount": [f"${a:,.2f}" if a > 0 else f"(${-a:,.2f})" for a in amount],
        "y": (amount > 3000) & (day > 100),
    }
    pd.DataFrame(written).to_csv(tmp_path / "ledger.csv", index=False)
    return tmp_path / "ledger.csv"


@pytest.mark.parametrize("tune", [True, False])
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_a_frame_of_strings_is_read_as_its_file_is(ledger, read, tune):
    typed, strings, columns = naively.read_table(ledger), read(ledger), ["iso", "day", "amount"]
    expected = NaiveBayes(tune=tune).fit(typed[columns], typed["y"]).predict_proba(typed)
    model = NaiveBayes(tune=tune).fit(strings[columns], strings["y"])
    assert_allclose(model.predict_proba(strings), expected)
    assert_allclose(model.predict_proba(typed), expected)
    row = {name: strings[name][3] for name in columns}
    assert_allclose(model.predict_proba(row), expected[3:4])
    with pytest.raises(InputError, match="'amount' holds 'lots'"):
        model.predict(row | {"amount": "lots"})


def test_a_model_of_a_file_reads_the_same_strings_in_a_frame(ledger, cli):
    cli("train", ledger, "-t", "y", "-o", "m.nb")
    model = naively.load("m.nb")
    assert model.score(pd.read_csv(ledger), pd.read_csv(ledger)["y"].astype(str)) > 0.97


def test_dates_that_could_be_either_way_round_are_named():
    X = {"when": ["01/02/2024", "03/04/2024"] * 5}
    with pytest.warns(UserWarning, match="day first or month first"):
        assert NaiveBayes().fit(X, [0, 1] * 5).kinds_ == {"when": "categorical"}


def test_a_kind_that_is_set_keeps_the_strings():
    X = {"price": ["$5", "$10"] * 5}
    model = NaiveBayes(kinds={"price": "categorical"}).fit(X, [0, 1] * 5)
    assert model.summary().to_dict()["columns"][0]["values"] == ["$10", "$5"]


def test_codes_among_numbers_are_categories(cli):
    codes = [f"{250 + n / 100}" for n in range(300)] + ["V57", "V45", "E909"] * 2
    X, y = {"code": codes}, np.arange(306) % 2
    kinds = {"code": "categorical"}
    assert NaiveBayes(tune=False).fit({"code": codes * 2}, [*y, *y]).kinds_ == kinds
    pd.concat([pd.DataFrame(X | {"y": y})] * 2).to_csv("t.csv", index=False)
    cli("train", "t.csv", "-t", "y", "--no-tune", "-o", "m.nb")
    assert naively.load("m.nb").kinds_ == kinds


def test_a_key_that_training_rows_lacked_may_be_absent(cli):
    rows = [{"prize": True, "cash": True, "n": 1}, {"lunch": True, "n": 1}] * 20
    labels = ["spam", "ham"] * 20
    model = NaiveBayes().fit(rows, labels)
    assert model.predict({"prize": True, "cash": True, "n": 1}).tolist() == ["spam"]
    with pytest.raises(InputError, match="'n', which is absent"):
        model.predict({"prize": True})
    with pytest.raises(InputError, match="'cash', which is absent"):
        model.predict(pd.DataFrame({"prize": [True], "n": [1]}))
    with open("t.jsonl", "w") as train, open("new.jsonl", "w") as new:
        train.writelines(json.dumps(r | {"y": y}) + "\n" for r, y in zip(rows, labels, strict=True))
        new.write(json.dumps(rows[1]) + "\n")
    cli("train", "t.jsonl", "-t", "y", "-o", "m.nb")
    assert cli("predict", "m.nb", "new.jsonl").out.splitlines()[1].startswith("ham")


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m-%d-%y", "%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.%f"]
)
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_tidy_and_padded_dates_mean_the_same_in_bulk_and_alone(form, library):
    seconds = np.random.default_rng(0).integers(1.2e9, 1.6e9, 1500)
    written = pd.Series(pd.to_datetime(seconds, unit="s").strftime(form))
    frame, y = pd.DataFrame if library == "pandas" else pl.DataFrame, seconds > 1.4e9
    model = NaiveBayes(tune=False).fit(frame({"t": written.tolist()}), y)
    expected = model.predict_proba(pd.DataFrame({"t": pd.to_datetime(written, format=form)}))
    for cells in (written.tolist(), (" " + written).tolist()):
        assert_allclose(model.predict_proba(frame({"t": cells})), expected)
        assert_allclose(model.predict_proba({"t": cells[0]}).ravel(), expected[0])
