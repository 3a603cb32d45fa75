"""The rows that tuning works on: distinct, weighted, in an order that their content fixes."""

from dataclasses import dataclass

import numpy as np

from naively.arrays import Array, Bools, Floats, Ints
from naively.compute.jit import kernel


@dataclass(frozen=True)
class Rows:
    source: Ints  # where each row is in the sample
    cells: Ints  # (columns, rows)
    labels: Ints
    weights: Floats  # in observations
    own: Floats  # the weight of one observation of the row: what leaving one out removes

    def __len__(self) -> int:
        return len(self.labels)

    def left_out(self, counts: Floats, slots: Ints) -> Floats:
        """Return the class counts (classes, rows) in each row's slot, without the row itself."""
        out = np.empty((counts.shape[1], len(slots)), np.float32)
        _gather(np.ascontiguousarray(counts), slots, self.labels, self.own, out)
        return out

    def count(self, slots: Ints, size: int, n_classes: int) -> Floats:
        flat = np.bincount(slots * n_classes + self.labels, self.weights, size * n_classes)
        return flat.reshape(size, n_classes)


def merge_rows(cells: Ints, keys: Ints, labels: Ints, weights: Floats) -> tuple[Rows, float]:
    """Merge rows with equal `keys`. Also return the factor from weights to observations.

    From here on, whole-number weights and repeated rows are the same arrays.
    """
    _, first, index = np.unique(_row_hashes(keys, labels), return_index=True, return_inverse=True)
    labels, merged = labels[first], np.bincount(index, weights)
    observations = np.bincount(index)
    if np.all(weights == np.rint(weights)) and merged.max() < 2**53:
        observations = merged.astype(np.int64)
        if len(merged) >= 32:  # so many rows share a factor only if the weights were scaled up
            observations //= np.gcd.reduce(observations)
    own = merged / np.where(_are_copies(keys[:, first], labels, observations), 1, observations)
    scale = 1 / float(np.average(own, weights=merged / merged.max()))  # Kish's effective size
    return Rows(first, cells.take(first, axis=1), labels, merged * scale, own * scale), scale


def thin_rows(rows: Rows, limit: int) -> Rows:
    """Keep about `limit` evenly spaced rows, favouring heavy ones and rare classes."""
    if len(rows) <= limit:
        return rows
    chance = rows.weights / np.sqrt(np.bincount(rows.labels, rows.weights)[rows.labels])
    for _ in range(8):  # what is capped at certainty is handed on to the other rows
        chance = np.minimum(chance * (limit / chance.sum()), 1.0)
    kept = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0))
    weights = rows.weights[kept] / chance[kept]
    weights *= rows.weights[kept].sum() / weights.sum()  # fewer rows must not outvote the penalty
    cells = rows.cells.take(kept, axis=1)
    return Rows(rows.source[kept], cells, rows.labels[kept], weights, rows.own[kept])


def _row_hashes(keys: Ints, labels: Ints) -> Array:
    """Hash each row, so that hashes sort by class and then as if at random."""
    hashes = np.zeros(len(labels), np.uint64)
    for column in keys:
        hashes = (hashes ^ (hashes >> np.uint64(29))) + column.astype(np.uint64)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    return hashes >> np.uint64(15) | labels.astype(np.uint64) << np.uint64(49)


def _are_copies(keys: Ints, labels: Ints, observations: Ints) -> Bools:
    """Find rows that were repeated to weigh more, as oversampling and bootstraps do.

    Such a row would vouch for itself unless all its copies were left out together. The sign is a
    class in which many rows repeat that are too unusual to meet by chance. Where only a few do,
    they are taken for real repeats, which new data will have too.
    """
    if np.all(observations == 1):
        return np.zeros(len(labels), np.bool_)
    expected = np.full(len(labels), float(len(labels)))
    for column in keys:
        expected *= (np.bincount(column) / len(labels))[column]
    unusual = expected < 0.1
    repeated = np.bincount(labels, unusual & (observations > 1))
    return unusual & (repeated > np.bincount(labels, unusual) / 3)[labels]


@kernel
def _gather(counts: Floats, slots: Ints, labels: Ints, own: Floats, out: Floats) -> None:
    for k in range(counts.shape[1]):
        for i in range(len(slots)):
            out[k, i] = counts[np.uintp(slots[i]), k]
    for i in range(len(labels)):
        out[labels[i], i] = max(counts[slots[i], labels[i]] - own[i], 0.0)
