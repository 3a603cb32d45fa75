"""What all six classifiers share."""

import functools
import operator
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Generic, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from naively.arrays import Array, Floats
from naively.columns.labels import Labels, check_weights_remain, read_labels, read_weights, united
from naively.columns.table import Table
from naively.errors import InputError
from naively.explain.explanation import Explanation
from naively.explain.summary import Summary
from naively.files.model_file import Saved, save_model
from naively.model import drift
from naively.model.decision import likeliest_first
from naively.model.model import Model, Settings
from naively.model.state import from_state, to_state
from naively.sources.base import MemorySource, Source, is_lazy

Value = TypeVar("Value")


class learned(Generic[Value]):
    """A fitted attribute, derived from the model on first use. Its arrays are read-only."""

    def __init__(self, derive: Callable[[Any], Value]) -> None:
        self.derive, self.__doc__ = derive, derive.__doc__

    def __get__(self, estimator: Any, owner: type) -> Value:
        if estimator is None:
            return self  # type: ignore[return-value]
        cache, name = estimator._fitted().cache, self.derive.__name__
        if name not in cache:
            cache[name] = _read_only(self.derive(estimator))
        return cache[name]

    def __set__(self, estimator: Any, value: Any) -> None:
        name = self.derive.__name__
        raise AttributeError(
            f"{name} follows from the counts and the parameters: it cannot be set."
        )


class Classifier(ClassifierMixin, BaseEstimator):
    """A call that raises leaves the classifier as it was."""

    n_jobs: int | None = None
    _model: Model | None = None
    _settled: dict[str, Any] | None = None  # the parameters that the model's settings came from

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fix the layout and count the rows. A Dask collection is counted by its workers."""
        source: Source
        if is_lazy(X):
            from naively.sources.dask import DaskSource

            source = DaskSource(X, y, sample_weight, self._first_table)
        else:
            source = self._first_rows(X, y, sample_weight)
        return self._keep(self._train(source))

    def predict(self, X: Any) -> Array:
        """Return the class of each row."""
        return self._answer(Model.predict, X)

    def predict_proba(self, X: Any) -> Floats:
        """Return p(class | row), with one column for each of `classes_`."""
        return self._answer(Model.probabilities, X)

    def predict_top(self, X: Any, k: int = 3) -> tuple[Array, Floats]:
        """Return each row's k likeliest classes, best first, and their probabilities."""
        top, probabilities = likeliest_first(np.asarray(self.predict_proba(X)), k)
        return self.classes_[top], probabilities

    def predict_log_proba(self, X: Any) -> Floats:
        """Return log p(class | row)."""
        return self._answer(Model.log_probabilities, X)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """Return log p(row, class). In a tuned model, this is the weighted sum of evidence."""
        return self._answer(Model.joint_log_probabilities, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. A row that gets no answer is not right."""
        model = self._fitted()
        table, labels, weights = self._rows(model, X, y, sample_weight)
        united(model.classes, labels.classes)  # refuses "1" for the class 1
        truth = labels.among(model.classes).codes
        right = (model.winners(table, self.n_jobs) == truth) & (truth >= 0)
        return float(np.average(right, weights=weights if len(weights) else None))

    def explain(self, X: Any) -> Explanation:
        """Return the prior and each term's evidence, for each row and class."""
        model = self._fitted()
        return Explanation(model, self._table(model, X), self.n_jobs)

    def summary(self, columns: Any = None) -> Summary:
        """Return what was learned, about every column or some. Print it."""
        return Summary(self._fitted(), columns)

    def merge(self, other: Self) -> Self:
        """Return a new classifier of both classifiers' rows, with this one's parameters."""
        if not isinstance(other, Classifier):
            raise InputError(f"Only a naively classifier can be merged, not {type(other)}.")
        return self._with_model(self._fitted().plus(other._fitted()))

    def like(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Return a new classifier of these rows alone, in this one's layout, so that they merge."""
        model = self._fitted()
        table, labels, weights = self._rows(model, X, y, sample_weight)
        model = model.with_classes(labels.classes)
        return self._with_model(
            model.counted(table, labels.among(model.classes), weights, self.n_jobs)
        )

    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take rows that were learned back out. Refuse if a count or a variance cannot bear it."""
        model = self._fitted()
        self._model = model.forget(*self._rows(model, X, y, sample_weight), self.n_jobs)
        return self

    def to_sql(
        self,
        table: str = "data",
        dialect: str = "postgres",
        keep: Sequence[str] = (),
        points: bool | tuple[float, float, float] = False,
        reasons: int = 0,
    ) -> str:
        """Return one SELECT of the `keep` columns, `prediction` and `p_<class>`.

        `points` adds the scorecard total; it may be the card's (points, odds, pdo). `reasons`
        adds the names and strengths of so many terms.
        """
        from naively.explain.scorecard import Scale
        from naively.export.sql import to_sql

        scale = Scale(*points) if isinstance(points, tuple) else Scale() if points else None
        kept = [keep] if isinstance(keep, str) else list(keep)
        return to_sql(self._fitted(), table, dialect, kept, scale, reasons)

    def to_onnx(self) -> Any:
        """Return an ONNX model, with a (rows, 1) input for each column that is used."""
        from naively.export.onnx import to_onnx

        return to_onnx(self._fitted())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `naively.load` and the command line."""
        parameters = self.get_params()
        if isinstance(parameters.get("random_state"), np.random.RandomState | np.random.Generator):
            parameters["random_state"] = None
        save_model(Saved(self._fitted(), parameters), path)

    @learned
    def classes_(self) -> Array:
        """The labels, sorted."""
        return self._fitted().classes

    @learned
    def class_count_(self) -> Floats:
        """The weight of each class's rows."""
        return self._fitted().counts.class_counts.copy()

    @learned
    def n_features_in_(self) -> int:
        return self._fitted().schema.width

    @property
    def feature_names_in_(self) -> Array:
        """Setting them renames the columns. None, as SHAP sets, matches them by position."""
        names = self._fitted().schema.names
        if names is None:
            raise AttributeError("The training data had no column names.")
        return np.array(names, dtype=object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: Any) -> None:
        model = self._fitted()
        names = None if names is None else tuple(map(str, names))
        if names is not None and not len(names) == len(set(names)) == model.schema.width:
            raise InputError(f"The model needs {model.schema.width} different names, or None.")
        self._model = replace(model, schema=replace(model.schema, names=names))

    def __getstate__(self) -> dict[str, Any]:
        """Hold what a model file holds, so that skops has no class of ours to trust but this."""
        state = dict(super().__getstate__())
        if self._model is not None:
            state["_model"] = to_state(self._model)
            state["_settled"] = not self._parameters_changed()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"_model": None, "_settled": None})
        if state.get("_model") is not None:
            # The arrays may be another classifier's, or ones that joblib has mapped read-only.
            self._keep(from_state(state["_model"]).copy())
            self._settled = self._settled if state["_settled"] else None

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fitted(self) -> Model:
        if self._model is None:
            name = type(self).__name__
            raise NotFittedError(f"This {name} instance is not fitted yet. Call 'fit' first.")
        return self._model

    def _with_model(self, model: Model) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = dict(self.__dict__)
        twin._model = model
        return twin

    def _answer(self, score: Callable[[Model, Table, int | None], Array], X: Any) -> Array:
        if one := self._one_row(X):
            return score(*one, self.n_jobs)
        model = self._fitted()
        if is_lazy(X):
            from naively.sources.dask import lazily

            return lazily(self, score, X)
        table = self._table(model, X)
        answer = score(model, table, self.n_jobs)
        if table.n_rows >= drift.FEWEST_ROWS:
            self._watch(model, table)
        return answer

    def _one_row(self, X: Any) -> tuple[Model, Table] | None:
        """Take a quicker way for a single row, if there is one."""
        return None

    def _watch(self, model: Model, table: Table) -> None:
        """Look at rows that were just predicted."""

    def _first_table(self, X: Any) -> Table:
        """Read the rows that a layout will come from."""
        raise NotImplementedError

    def _first_rows(self, X: Any, y: Any, sample_weight: Any) -> MemorySource:
        table = self._first_table(X)
        labels, weights = read_labels(y, table.n_rows), read_weights(sample_weight, table.n_rows)
        check_weights_remain(weights)
        return MemorySource(table, labels, weights)

    def _train(self, source: Source) -> Model:
        raise NotImplementedError

    def _table(self, model: Model, X: Any) -> Table:
        return model.table(X)

    def _rows(self, model: Model, X: Any, y: Any, weights: Any) -> tuple[Table, Labels, Floats]:
        table = self._table(model, X)
        return table, model.read_labels(y, table.n_rows), read_weights(weights, table.n_rows)

    def _settings(self, width: int) -> Settings:
        """Check the parameters, and return those that apply after counting."""
        raise NotImplementedError

    def _up_to_date(self, model: Model) -> Model:
        """Apply parameters that changed. Checking them costs more than learning a row."""
        if self._parameters_changed():
            return replace(model, settings=self._settings(model.schema.width))
        return model

    def _parameters_changed(self) -> bool:
        if self._settled is None:
            return True
        current = map(self.__dict__.get, self._settled)
        return not all(map(operator.is_, current, self._settled.values()))

    def _keep(self, model: Model) -> Self:
        if model is not self._model:
            self._model = model
            self._settled = self._current_parameters()
        return self

    def _current_parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _parameter_names(type(self))}  # type: ignore[arg-type]


def declared_classes(classes: Any) -> Array:
    return read_labels(
        list(classes) if isinstance(classes, set | range) else classes, len(classes)
    )[0]


@functools.cache
def _parameter_names(estimator: Any) -> list[str]:
    return estimator._get_param_names()


def _read_only(value: Any) -> Any:
    if isinstance(value, list):
        return [_read_only(item) for item in value]
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value
