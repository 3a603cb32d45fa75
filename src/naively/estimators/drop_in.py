"""The conventions of `sklearn.naive_bayes`, shared by the five classes that replace it."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import validate_data

from naively.arrays import Floats, Ints
from naively.columns.infer import bare_schema
from naively.columns.labels import Labels
from naively.columns.source import Source, as_source
from naively.columns.sparse import SparseTable
from naively.columns.table import Table
from naively.errors import InputError
from naively.estimators.base import Classifier, declared_classes, first_labels
from naively.likelihoods.base import Likelihood
from naively.model.counts import Counts
from naively.model.model import Model


class DropIn(Classifier):
    """One family for all columns, which are matched by position; the classes are declared."""

    _owner: ClassVar[str]
    _takes_sparse: ClassVar[bool] = False

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows. The first call must list every class."""
        if self._model is None:
            if classes is None:
                raise InputError("classes must be passed on the first call to partial_fit.")
            table = self._first_table(X)
            labels, weights = first_labels(y, sample_weight, table.n_rows)
            model = self._layout(table, labels, weights).with_classes(declared_classes(classes))
        else:
            model = self._up_to_date(self._model)
            if classes is not None and not _are_same(model, classes):
                raise InputError(
                    f"`classes={classes!r}` is not the same as on last call to partial_fit, "
                    f"was: {model.classes!r}"
                )
            table, labels, weights = self._rows(model, X, y, sample_weight)
        return self._keep(model.learn(table, model.relabelled(labels), weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        return tags

    def _family(self, columns: Ints) -> Likelihood:
        raise NotImplementedError

    def _likelihood(self) -> Any:
        return self._fitted().counts.likelihoods[0]

    def _first_table(self, X: Any) -> Table:
        source = _as_source(X)
        return self._dense_if_needed(
            source.table(bare_schema(source, self._owner), np.arange(source.width))
        )

    def _layout(self, table: Table, labels: Labels, weights: Floats) -> Model:
        settings, family = (
            self._settings(table.schema.width),
            self._family(np.arange(table.schema.width)),
        )
        return Model(table.schema, np.empty(0), Counts.empty([family]), settings)

    def _table(self, model: Model, X: Any) -> Table:
        if type(X) is np.ndarray and model.schema.names is None:
            return model.table(X)
        source = _as_source(X)
        if source.names != model.schema.names:  # scikit-learn words the warning or the error
            validate_data(self, X, reset=False, skip_check_array=True)
            source.names = None
        return self._dense_if_needed(source.table(model.schema, model.used))

    def _dense_if_needed(self, table: Table) -> Table:
        if not self._takes_sparse and isinstance(table, SparseTable):
            raise TypeError(
                f"Sparse data was passed for X, but {self._owner} requires dense data. "
                "Use '.toarray()' to convert to a dense numpy array."
            )
        return table


def _as_source(X: Any) -> Source:
    """Read X as scikit-learn does, for which only strings are column names."""
    source = as_source(X)
    if source.bare:
        raise InputError("Expected 2D array of numbers, got strings. NaiveBayes takes text.")
    if source.names and not isinstance(next(iter(getattr(X, "columns", "_"))), str):
        source.names = source.names if hasattr(X, "column_names") else None
    return source


def _are_same(model: Model, classes: Any) -> bool:
    listed = classes.tolist() if isinstance(classes, np.ndarray) else classes
    return model.has_classes(listed) and len(listed) == len(set(listed)) == len(model.classes)
