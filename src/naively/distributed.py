"""Fit and predict on Dask frames and arrays. Workers count their own partitions."""

import operator
from collections import Counter
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np

from naively.arrays import Array, Floats
from naively.columns.labels import Labels, check_weights_remain, read_labels, read_weights
from naively.columns.sampling import chances
from naively.errors import InputError
from naively.model.model import Model

_SAMPLE_ROWS = 50_000
_SAMPLE_BYTES = 1 << 25


def fit(
    plan: Callable[[Any, Labels, Floats], Model], X: Any, y: Any, weights: Any, seed: int
) -> Model:
    """`plan` gives a layout from a sample, which is all that reaches this process."""
    blocks, lengths = _blocks(X)
    if y is None:
        raise InputError("Training requires y to be passed, but the target y is None.")
    ys = _aligned(y, blocks, lengths)
    parts = list(zip(blocks, ys, _aligned(weights, blocks, lengths), strict=True))
    census = in_a_tree(list(map(dask.delayed(_census), ys)), operator.add)
    seen, row_bytes = dask.compute(census, dask.delayed(_row_bytes)(blocks[0]))
    if not seen:
        raise InputError("Found 0 sample(s) while a minimum of 1 is required.")
    size = int(np.clip(_SAMPLE_BYTES / row_bytes, 1000, _SAMPLE_ROWS))
    chance_of = dict(zip(seen, chances(np.array(list(seen.values())), size), strict=True))
    shared = dask.delayed(chance_of, traverse=False)
    samples = dask.compute(
        *(dask.delayed(_sample)(*part, shared, (seed, i)) for i, part in enumerate(parts))
    )
    rows, labels, sampled_weights = (_joined(pieces) for pieces in zip(*samples, strict=True))
    sampled_labels = read_labels(labels, len(labels))
    layout = plan(rows, sampled_labels, sampled_weights).with_classes(sampled_labels.classes)
    shared = dask.delayed(layout, traverse=False)
    model: Model = in_a_tree(
        [dask.delayed(_count)(shared, *part) for part in parts], Model.plus
    ).compute()
    check_weights_remain(model.counts.class_counts)
    return model


def lazily(classifier: Any, method: str, X: Any) -> Any:
    """Return a Dask array of what a method of the classifier gives for each partition."""
    blocks, lengths = _blocks(X)
    classes, shared = (
        classifier.classes_,
        dask.delayed(classifier._holding(classifier._fitted().copy()), traverse=False),
    )
    shape, dtype = ((), classes.dtype) if method == "predict" else (classes.shape, np.float64)
    results = (dask.delayed(_answer)(shared, method, block) for block in blocks)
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


def _blocks(data: Any) -> tuple[list[Any], list[float]]:
    """Return the partitions, and their lengths or NaN."""
    if isinstance(data, da.Array):
        data = data.rechunk({1: -1}) if data.ndim == 2 and data.numblocks[1] > 1 else data
        return data.to_delayed().ravel().tolist(), list(data.chunks[0])
    # Dask would join the partitions of a narrow Parquet read, so that y's differed from X's.
    with dask.config.set({"optimization.tune.active": False}):
        blocks = data.to_delayed()
    return blocks, [np.nan] * len(blocks)


def _aligned(column: Any, blocks: list[Any], lengths: list[float]) -> list[Any]:
    """Cut labels or weights as X is cut."""
    if column is None:
        return [None] * len(blocks)
    if (
        isinstance(column, da.Array)
        and np.isfinite([*lengths, *column.shape]).all()
        and len(column) == sum(lengths)
    ):
        column = column.rechunk({0: tuple(lengths)})
    if dask.is_dask_collection(column):
        own = _blocks(column)[0]
        if len(own) != len(blocks):
            raise InputError(
                f"X has {len(blocks)} partitions and y or sample_weight {len(own)}. Cut them alike."
            )
        return own
    known = lengths if np.isfinite(lengths).all() else dask.compute(*map(dask.delayed(len), blocks))
    return [
        dask.delayed(piece, traverse=False)
        for piece in np.split(np.asarray(column), np.cumsum(known)[:-1])
    ]


def _census(y: Any) -> Counter[Any]:
    classes, codes = read_labels(y, len(y))
    return Counter(dict(zip(classes.tolist(), np.bincount(codes).tolist(), strict=True)))


def _row_bytes(X: Any) -> float:
    if hasattr(X, "memory_usage"):
        size = np.sum(X.memory_usage(deep=True))
    else:
        size = X.data.nbytes if hasattr(X, "nnz") else X.nbytes
    return float((size + 1) / max(1, X.shape[0]))


def _sample(
    X: Any, y: Any, weights: Any, chance_of: dict[Any, float], seed: Any
) -> tuple[Any, Array, Floats]:
    (classes, codes), weights = read_labels(y, X.shape[0]), read_weights(weights, X.shape[0])
    chance = np.array([chance_of[label] for label in classes.tolist()])[codes]
    rows = np.flatnonzero(np.random.default_rng(seed).random(len(codes)) < chance)
    standing = min(chance_of.values()) / chance[rows] * (weights[rows] if len(weights) else 1.0)
    return getattr(X, "iloc", X)[rows], classes[codes[rows]], standing


def _joined(pieces: tuple[Any, ...]) -> Any:
    pieces = tuple(piece for piece in pieces if piece.shape[0])
    if hasattr(pieces[0], "iloc"):
        import pandas

        return pandas.concat(pieces)
    if hasattr(pieces[0], "nnz"):
        from scipy.sparse import vstack

        return vstack(pieces)
    return np.concatenate(pieces)


def _count(layout: Model, X: Any, y: Any, weights: Any) -> Model:
    table = layout.table(X)
    labels = layout.relabelled(read_labels(y, table.n_rows))
    return layout.counted(table, labels, read_weights(weights, table.n_rows))


def _answer(classifier: Any, method: str, X: Any) -> Array:
    return getattr(classifier, method)(X)
