"""`NaiveBayes` takes a table as it is."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import naively
from naively import InputError, NaiveBayes


def columns(rows):
    random = np.random.default_rng(0)
    y = np.arange(rows) % 2

    def gappy(values):
        return [None if random.random() < 0.1 else value for value in values]

    return y, {
        "id": [f"customer-{i}" for i in range(rows)],
        "age": gappy((random.integers(18, 60, rows) + 9 * y).tolist()),
        "income": gappy((random.normal(y, 1)).tolist()),
        "city": gappy(
            np.array(["Oslo", "Zürich", "東京"])[(random.integers(0, 2, rows) + y)].tolist()
        ),
        "member": gappy((random.random(rows) < 0.3 + 0.4 * y).tolist()),
        "joined": gappy(
            [date(2020, 1, 1) + timedelta(int(d)) for d in random.integers(0, 99, rows) + 30 * y]
        ),
    }


def records(table):
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


FORMS = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda table: pd.DataFrame(table, dtype=object),
    "pandas nullable": lambda table: pd.DataFrame(table).convert_dtypes(),
    "pandas arrow": lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas typed": lambda table: pd.DataFrame(table).astype(
        {"city": "category", "joined": "M8[ns]"}
    ),
    "pandas zoned": lambda table: pd.DataFrame(table).assign(
        joined=lambda f: pd.to_datetime(f.joined, utc=True)
    ),
    "polars": pl.DataFrame,
    "polars categorical": lambda table: pl.DataFrame(table).cast({"city": pl.Categorical}),
    "polars enum": lambda table: pl.DataFrame(table).cast(
        {"city": pl.Enum(["東京", "Zürich", "Oslo"])}
    ),
    "polars lazy": pl.LazyFrame,
    "arrow": pa.table,
    "arrow dictionary": lambda table: pa.table(
        table | {"city": pa.array(table["city"]).dictionary_encode()}
    ),
    "arrow batch": pa.record_batch,
    "records": records,
}


@pytest.mark.parametrize("tune", [False, True])
@pytest.mark.parametrize("rows", [24, 300])
@pytest.mark.parametrize("form", FORMS)
def test_every_library_gives_the_same_model(form, rows, tune):
    y, table = columns(rows)
    expected = NaiveBayes(tune=tune).fit(table, y)
    model = NaiveBayes(tune=tune).fit(FORMS[form](table), y)
    assert model.kinds_ == expected.kinds_
    assert_allclose(model.predict_proba(table), expected.predict_proba(table), 1e-9)
    assert_allclose(expected.predict_proba(FORMS[form](table)), expected.predict_proba(table), 1e-9)


def test_kinds_are_inferred():
    y, table = columns(100)
    kinds = ["ignore", "gaussian", "gaussian", "categorical", "categorical", "gaussian"]
    assert list(NaiveBayes(tune=False).fit(table, y).kinds_.values()) == kinds
    rows = [list(row) for row in zip(*table.values(), strict=True)]
    assert NaiveBayes(tune=False).fit(rows, y).kinds_ == dict(enumerate(kinds))
    assert NaiveBayes(tune=False).fit(sparse.eye_array(2), [0, 1]).kinds_[0] == "multinomial"


def test_numbers_that_pandas_left_as_strings_are_numbers():
    X = pd.DataFrame(
        {"charge": [f"{i}.5" for i in range(30)] + [" "], "zip": ["0150", "0151"] * 15 + ["7"]}
    )
    kinds = NaiveBayes(tune=False).fit(X, np.arange(31) % 2).kinds_
    assert kinds == {"charge": "gaussian", "zip": "categorical"}


def test_missing_and_unseen_cells_add_no_evidence():
    y, table = columns(99)
    model = NaiveBayes(tune=False).fit(table, y)
    row = {"age": np.nan, "income": pd.NA, "city": "Lima", "member": None, "joined": pd.NaT}
    assert_allclose(model.predict_proba([row]), [[50 / 99, 49 / 99]])


def test_columns_are_matched_by_name():
    y, table = columns(50)
    X = pd.DataFrame(table)
    model = NaiveBayes(tune=False).fit(X, y)
    shuffled = X.iloc[:, ::-1].drop(columns="id").assign(extra=[[1]] * 50)
    assert_allclose(model.predict_proba(shuffled), model.predict_proba(X))
    with pytest.raises(InputError, match=r"column 'age', which is absent\. Did you mean 'Age'"):
        model.predict(X.rename(columns={"age": "Age"}))
    with pytest.raises(InputError, match="2 columns are named 'age'"):
        model.predict(pd.concat([X, X.age], axis=1))


def test_one_category_however_it_is_typed():
    model = NaiveBayes(tune=False, kinds="categorical").fit({"c": [1, 1, 2]}, [0, 0, 1])
    forms = [1, 1.0, "1", "1.0", np.float32(1), Decimal(1), True]
    assert_allclose(model.predict_proba([{"c": form} for form in forms])[:, 0], 9 / 11)


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "a"],
        [7, -1],
        [True, False],
        [1.5, 0.5],
        [date(2021, 1, 2), date(2020, 1, 2)],
        [(2, "a"), (1, "b")],
        [b"b", b"a"],
        ["b", 1],
    ],
    ids=repr,
)
def test_any_label_type(labels, tmp_path):
    X, y = np.arange(40.0)[:, None], [labels[0]] * 20 + [labels[1]] * 20
    NaiveBayes(tune=False).fit(X, y).save(tmp_path / "m")
    model = naively.load(tmp_path / "m")
    assert model.predict([[0], [39]]).tolist() == labels
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    "wrap",
    [np.array, pd.Series, pd.Categorical, pl.Series, pa.array, lambda y: np.array(y, object)],
)
@pytest.mark.parametrize(
    "labels", [["yes", "no"], [5, 3], [datetime(2021, 1, 1), datetime(2020, 1, 1)]], ids=str
)
def test_any_label_container(wrap, labels):
    X, y = np.arange(80.0)[:, None], wrap([labels[0]] * 40 + [labels[1]] * 40)
    model = NaiveBayes(tune=False).fit(X[:60], y[:60]).partial_fit(X[60:], y[60:])
    assert model.class_count_.tolist() == [40, 40]
    assert model.score(X, y) == 1


def test_new_classes_and_categories_arrive_and_leave(tmp_path):
    model = NaiveBayes().partial_fit({"c": ["x"], "n": [1.0]}, ["m"])
    model.partial_fit({"c": ["secret", "x"], "n": [5.0, 2]}, ["a", "zebra"])
    assert model.classes_.tolist() == ["a", "m", "zebra"]
    assert model.predict({"c": "secret", "n": None}).tolist() == ["a"]
    model.forget({"c": ["secret"], "n": [5.0]}, ["a"]).save(tmp_path / "m")
    assert model.classes_.tolist() == ["m", "zebra"]
    assert b"secret" not in (tmp_path / "m").read_bytes()


@pytest.mark.parametrize("priors", ["uniform", [0.5, 0.5], {"b": 0.5, "a": 0.5}])
def test_priors(priors):
    model = NaiveBayes(tune=False, priors=priors).fit([[1.0], [2], [3]], ["a", "b", "b"])
    assert model.predict_proba([[np.nan]]).tolist() == [[0.5, 0.5]]


def test_ties():
    X, y, blank = [["u"], ["v"]], ["a", "b"], [[None]] * 1000
    assert set(NaiveBayes(tune=False).fit(X, y).predict(blank)) == {"a"}
    first, again, other = (
        NaiveBayes(tune=False, ties="random", random_state=seed)
        .fit(X, y)
        .predict(blank + X)
        .tolist()
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert 440 < first.count("a") < 560
    assert first[-2:] == y


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"kinds": {"agee": "kde"}}, "no column 'agee' among the features. Did you mean 'age'"),
        ({"kinds": {"age": "gausian"}}, "Did you mean 'gaussian'"),
        ({"kinds": {"age": ("kde", 3)}}, "takes no options"),
        ({"kinds": {"age": ("binned", [3, 1])}}, "ascending edges"),
        ({"kinds": {"age": "bernoulli:old"}}, "one threshold"),
        ({"kinds": {"city": "gaussian"}}, r"'city' holds '\w+' in row \d"),
        ({"kinds": {"income": "lognormal"}}, "'income' holds -"),
        ({"kinds": {"income": "poisson"}}, "'income' holds -.*Negative"),
        ({"missing_values": {"nope": 0}}, "no column 'nope'"),
        ({"alpha": -1}, "alpha"),
        ({"priors": [0.2, 0.2]}, "sum of the priors"),
        ({"priors": {0: 1.0}}, "no entry for the class 1"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"ties": "last"}, "ties"),
    ],
)
@pytest.mark.parametrize("tune", [False, True])
def test_mistakes_are_named(parameters, message, tune):
    y, table = columns(30)
    with pytest.raises(InputError, match=message):
        NaiveBayes(tune=tune, **parameters).fit(table, y)


def test_labels_that_cannot_be_classes_are_refused():
    with pytest.raises(InputError, match="Row 1 has no label"):
        NaiveBayes().fit([[1], [2]], ["a", None])
    with pytest.raises(InputError, match="measurement"):
        NaiveBayes().fit(np.ones((50, 1)), np.linspace(0, 1, 50))
    with pytest.raises(InputError, match="one class would be learned as two"):
        NaiveBayes().fit([[1], [2]], [0, 1]).partial_fit([[1]], ["1"])


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, lambda X: X["a"][:, None]])
def test_a_missing_marker_matches_in_single_precision(form):
    X = form({"a": np.float32([1, -999.9, 2, 8, -999.9, 9])})
    model = NaiveBayes(tune=False, missing_values=-999.9).fit(X, [0, 0, 0, 1, 1, 1])
    assert model.explain(X).missing[:, 0].tolist() == [False, True, False] * 2


def test_numbered_columns_are_matched_by_their_numbers():
    X, y = pd.DataFrame([[1.0, 50], [2, 60], [8, 52], [9, 61]]), [0, 0, 1, 1]
    model = NaiveBayes(tune=False).fit(X, y)
    assert_allclose(model.predict_proba(X[[1, 0]]), model.predict_proba(X))
    assert_allclose(model.predict_proba({1: 50, 0: 1}), model.predict_proba(X[:1]))


def test_a_pandas_row_is_one_row():
    X, y = pd.DataFrame({"c": list("aabb"), "x": [1.0, 2, 3, 4]}), [0, 0, 1, 1]
    for used in (["c"], ["c", "x"]):
        model = NaiveBayes(tune=False).fit(X[used], y)
        assert_allclose(model.predict_proba(X.iloc[0]), model.predict_proba(X[:1]))


def test_results_do_not_change_afterwards():
    X = np.array([[1.0], [2], [8], [9]])
    model = NaiveBayes(tune=False).fit(X, [0, 0, 1, 1])
    counts, why = model.class_count_, model.explain(X[:1])
    said = str(why)
    model.partial_fit(X, [0, 0, 1, 1])
    X[:] = 99
    assert (counts.tolist(), str(why)) == ([2, 2], said)


def test_a_class_with_no_rows_leaves_a_density_alone():
    X, y = [[0.0], [0.5], [1], [9]], [0, 0, 0, 1]
    plain = NaiveBayes(tune=False, kinds="kde").fit(X, y)
    wider = NaiveBayes(tune=False, kinds="kde").partial_fit(X, y, classes=[0, 1, 2])
    assert_allclose(wider.predict_proba([[4]])[:, :2], plain.predict_proba([[4]]))


@pytest.mark.parametrize("form", [pl.DataFrame, pa.table, lambda X: pd.DataFrame(X, dtype="Int64")])
def test_long_codes_stay_apart_beside_a_gap(form):
    X, y = form({"code": [None, *[2**60, 2**60 + 1] * 5]}), [0, *[0, 1] * 5]
    assert NaiveBayes(tune=False, kinds="categorical").fit(X, y).score(X, y) == 1
