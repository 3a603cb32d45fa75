"""Dask frames and arrays. Workers sample, count and score their own partitions."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, TypeAlias

import dask
import dask.array as da
import numpy as np

from naively.arrays import Array, Ints
from naively.columns.inputs import as_table
from naively.columns.labels import read_labels, read_weights
from naively.columns.schema import Schema
from naively.columns.table import Table
from naively.errors import InputError
from naively.model.model import Model
from naively.sources.base import Batch, Result, Source, Work
from naively.sources.partitions import blocks_of, check_order, disk_shuffles, labelled_partitions

_SAMPLE_ROWS = 200_000
Score: TypeAlias = Callable[[Model, Table, int | None], Array]


class DaskSource(Source):
    """`first_table` infers the schema from a sample, which is all that reaches this process."""

    most_sampled = _SAMPLE_ROWS

    def __init__(
        self, X: Any, y: Any, sample_weight: Any, first_table: Callable[[Any], Table]
    ) -> None:
        if y is None:
            raise InputError("Training requires y to be passed, but the target y is None.")
        self._X, self._parts = X, labelled_partitions(X, y, sample_weight)
        self._first_table = first_table
        self._schema: Schema | None = None

    def total(self, work: Work[Result], add: Callable[[Result, Result], Result]) -> Result:
        shared = dask.delayed(partial(_work_on_partition, work, self._schema), traverse=False)
        results = [dask.delayed(_call)(shared, i, *part) for i, part in enumerate(self._parts)]
        return in_a_tree(results, add).compute()

    def batches(self) -> Iterator[Batch]:
        if disk_shuffles(self._X):
            raise InputError("These rows are shuffled anew at each reading. Call .persist() first.")
        for number, part in enumerate(self._parts):
            yield _batch(self._schema, number, *dask.compute(*part))

    @cached_property
    def row_bytes(self) -> float:  # type: ignore[override]
        return dask.delayed(_row_bytes)(self._parts[0][0]).compute()

    def table(self, rows: Any) -> Table:
        table = self._first_table(rows)
        self._schema = table.schema
        return table

    @staticmethod
    def take(rows: Any, numbers: Ints) -> Any:
        return getattr(rows, "iloc", rows)[numbers]

    @staticmethod
    def join(pieces: list[Any]) -> Any:
        if hasattr(pieces[0], "iloc"):
            import pandas

            return pandas.concat(pieces)
        if hasattr(pieces[0], "nnz"):
            from scipy.sparse import vstack

            return vstack(pieces)
        return np.concatenate(pieces)


def lazily(classifier: Any, score: Score, X: Any) -> Any:
    """Return a Dask array of what a scoring method of `Model` gives for each partition.

    For a frame whose order is left to chance, return a Series or a frame with its index.
    """
    classes, frozen = classifier.classes_, classifier._with_model(classifier._fitted().copy())
    labels = np.dtype(object) if frozen._model.settings.decision.abstain else classes.dtype
    gives_labels = score is Model.predict
    if hasattr(X, "divisions") and disk_shuffles(X):
        answer = partial(_indexed_answer, frozen, score)
        empty = np.empty((0,) if gives_labels else (0, len(classes)))
        dtype = labels if gives_labels else np.float64
        return X.map_partitions(answer, meta=_indexed(empty.astype(dtype), X._meta, classes))
    (blocks, lengths), shared = blocks_of(X), dask.delayed(frozen, traverse=False)
    shape, dtype = ((), labels) if gives_labels else (classes.shape, np.float64)
    results = (dask.delayed(_answer)(shared, score, block) for block in blocks)
    arrays = [
        da.from_delayed(result, (n, *shape), dtype)
        for result, n in zip(results, lengths, strict=True)
    ]
    return da.concatenate(arrays, allow_unknown_chunksizes=True)


def in_a_tree(results: list[Any], add: Callable[[Any, Any], Any]) -> Any:
    """Add delayed results in pairs. The order is fixed, so a retried task changes nothing."""
    while len(results) > 1:
        pairs = zip(results[::2], results[1::2], strict=False)
        results = [dask.delayed(add)(*pair) for pair in pairs] + results[len(results) // 2 * 2 :]
    return results[0]


def _row_bytes(X: Any) -> float:
    if hasattr(X, "memory_usage"):
        size = np.sum(X.memory_usage(deep=True))
    else:
        size = X.data.nbytes if hasattr(X, "nnz") else X.nbytes
    return float((size + 1) / max(1, X.shape[0]))


def _batch(schema: Schema | None, number: int, X: Any, y: Any, sample_weight: Any = None) -> Batch:
    check_order(X, y)
    check_order(X, sample_weight)
    table: Any = schema and as_table(X, schema, np.arange(schema.width))
    n_rows = X.shape[0]
    return Batch(X, table, read_labels(y, n_rows), read_weights(sample_weight, n_rows), (number,))


def _work_on_partition(work: Work[Result], schema: Schema | None, *partition: Any) -> Result:
    return work([_batch(schema, *partition)])


def _call(function: Callable[..., Result], *arguments: Any) -> Result:
    return function(*arguments)


def _answer(classifier: Any, score: Score, X: Any) -> Array:
    """A partition of sorted rows is no fair sample, so it is not checked for changed input."""
    model = classifier._fitted()
    return score(model, classifier._table(model, X), classifier.n_jobs)


def _indexed_answer(classifier: Any, score: Score, X: Any) -> Any:
    return _indexed(_answer(classifier, score, X), X, classifier.classes_)


def _indexed(answer: Array, X: Any, classes: Array) -> Any:
    import pandas

    if answer.ndim == 1:
        return pandas.Series(answer, X.index, name="prediction")
    return pandas.DataFrame(answer, X.index, classes)
