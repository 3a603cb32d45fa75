"""Each class's sum in each column, of dense or sparse rows."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from naively.arrays import Floats, Index, Ints
from naively.columns.sparse import Entries
from naively.compute.jit import inline, kernel
from naively.compute.lanes import prefetch
from naively.statistics.base import Statistics, are_counts, select_classes, subtract

SUMS, GAPS = range(2)  # GAPS is the weight of the missing cells, where that is kept
_ROWS_AHEAD = 10  # rows of a class lie apart, so they are fetched about one memory delay early


@dataclass(eq=False)
class Sums(Statistics):
    values: Floats  # (classes, 1 or 2, columns)
    _totals: Floats | None = field(default=None, init=False)

    @classmethod
    def zeros(cls, n_classes: int, planes: int, width: int) -> Self:
        sums = cls(np.zeros((n_classes, planes, width)))
        sums._totals = np.zeros(n_classes)
        return sums

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    @property
    def totals(self) -> Floats:
        """Each class's sum over all columns. Counting sparse rows keeps it up to date."""
        if self._totals is None:
            self._totals = self.values[:, SUMS].sum(axis=1)
        return self._totals

    def add(
        self,
        block: Floats | Entries,
        rules: tuple[Floats, float, float],
        labels: Ints,
        sample_weight: Floats,
    ) -> bool:
        """`rules` are the thresholds, if any, and the lowest and highest valid cell."""
        rest = (*rules, labels, sample_weight, self.values)
        if not isinstance(block, Entries):
            self._totals = None
            return _count_dense(block, *rest)
        if block.by_column or len(rules[0]):
            self._totals = None
        if block.by_column:
            return _count_columns(block.starts, block.indices, block.values, *rest)
        totals = np.zeros(len(self.values)) if self._totals is None else self._totals
        return _count_rows(block.starts, block.indices, block.values, *rest, totals)

    def plus(self, other: Self) -> Self:
        both = type(self)(self.values + other.values)
        if self._totals is not None and other._totals is not None:
            both._totals = self._totals + other._totals
        return both

    def minus(self, other: Self) -> Self:
        return type(self)(subtract(self.values, other.values))

    def scaled(self, factor: float) -> Self:
        return type(self)(self.values * factor)

    def selected(self, classes: Ints) -> Self:
        return type(self)(select_classes(self.values, classes))

    def is_sound(self, empty: Self) -> bool:
        return self.values.shape == empty.values.shape and are_counts(self.values)


@inline
def above(cell: float, cuts: Floats, j: Index, like: Floats) -> float:
    """Compare in the input's own precision, in which a float32 0.1 is not above 0.1.

    A single cut serves all columns, which spares sparse kernels a table in the cache.
    """
    cut = cuts[0] if len(cuts) == 1 else cuts[j]
    return 1.0 if cell > (np.float32(cut) if like.itemsize == 4 else cut) else 0.0


@inline
def line_is_sound(starts: Ints, i: int, entries: int) -> bool:
    return 0 <= starts[i] <= starts[i + 1] <= entries


@inline
def _add_entry(
    cell: float,
    j: Index,
    c: Index,
    weight: float,
    cuts: Floats,
    low: float,
    high: float,
    like: Floats,
    stats: Floats,
) -> bool:
    if (cell >= low) & (cell <= high):
        stats[c, SUMS, j] += weight * (above(cell, cuts, j, like) if len(cuts) else cell)
        return True
    if stats.shape[1] > GAPS:
        stats[c, GAPS, j] += weight
    return bool(np.isnan(cell))


@kernel
def _count_dense(
    block: Floats,
    cuts: Floats,
    low: float,
    high: float,
    labels: Ints,
    sample_weight: Floats,
    stats: Floats,
) -> bool:
    width = block.shape[1]
    for i in range(len(block)):
        if labels[i] < 0:
            continue
        c, weight = np.uintp(labels[i]), sample_weight[i] if len(sample_weight) else 1.0
        unusual = False
        for j in range(width):
            cell = block[i, j]
            usual = (cell >= low) & (cell <= high)
            unusual |= not usual
            amount = above(cell, cuts, j, block) if len(cuts) else cell if usual else 0.0
            stats[c, SUMS, j] += weight * amount
        if unusual:
            for j in range(width):
                if block[i, j] < low or block[i, j] > high:
                    return False
                if stats.shape[1] > GAPS:
                    stats[c, GAPS, j] += weight if np.isnan(block[i, j]) else 0.0
    return True


@kernel
def _by_class(labels: Ints, n_classes: int) -> Ints:
    """List the counted rows class by class, so that one class's sums stay in the cache."""
    places = np.zeros(n_classes + 2, np.intp)
    for label in labels:
        places[np.uintp(label + 2)] += 1
    for c in range(n_classes):
        places[c + 2] += places[c + 1]
    order = np.empty(len(labels), np.intp)
    for i in range(len(labels)):  # rows to skip go first, which needs no branch
        order[np.uintp(places[np.uintp(labels[i] + 1)])] = i
        places[np.uintp(labels[i] + 1)] += 1
    return order[places[0] :]


@kernel
def _count_rows(
    starts: Ints,
    indices: Ints,
    values: Floats,
    cuts: Floats,
    low: float,
    high: float,
    labels: Ints,
    sample_weight: Floats,
    stats: Floats,
    totals: Floats,
) -> bool:
    width, order = np.uintp(stats.shape[2]), _by_class(labels, len(stats))
    added = np.zeros(len(totals))  # threads share `totals`, and would contend for its cache line
    for turn, i in enumerate(order):
        coming = order[min(turn + _ROWS_AHEAD, len(order) - 1)]
        for early in range(starts[coming], min(starts[coming + 1], starts[coming] + 1024), 8):
            prefetch(values, early)
            prefetch(indices, early)
        if not line_is_sound(starts, i, len(values)):
            return False
        c, weight = np.uintp(labels[i]), sample_weight[i] if len(sample_weight) else 1.0
        entry, stop, sums = np.uintp(starts[i]), np.uintp(starts[i + 1]), stats[c, SUMS]
        total = 0.0
        while entry < stop:  # the usual case, with nothing else in its loop
            j, cell = np.uintp(indices[entry]), np.float64(values[entry])
            if j >= width or not low <= cell <= high:
                break
            sums[j] += weight * (above(cell, cuts, j, values) if len(cuts) else cell)
            total += cell
            entry += np.uintp(1)
        for rest in range(entry, stop):
            j = np.uintp(indices[rest])
            if j >= width or not _add_entry(
                values[rest], j, c, weight, cuts, low, high, values, stats
            ):
                return False
            total += 0.0 if np.isnan(values[rest]) else values[rest]
        added[c] += weight * total
    for label in range(len(totals)):
        if added[label]:  # any other class may be another thread's
            totals[label] += added[label]
    return True


@kernel
def _count_columns(
    starts: Ints,
    indices: Ints,
    values: Floats,
    cuts: Floats,
    low: float,
    high: float,
    labels: Ints,
    sample_weight: Floats,
    stats: Floats,
) -> bool:
    for j in range(len(starts) - 1):
        if not line_is_sound(starts, j, len(values)):
            return False
        for entry in range(np.uintp(starts[j]), np.uintp(starts[j + 1])):
            i = np.uintp(indices[entry])
            if i >= np.uintp(len(labels)):
                return False
            c, weight = np.uintp(labels[i]), sample_weight[i] if len(sample_weight) else 1.0
            if labels[i] >= 0 and not _add_entry(
                values[entry], j, c, weight, cuts, low, high, values, stats
            ):
                return False
    return True


@kernel
def accepts_rows(
    starts: Ints, indices: Ints, values: Floats, width: int, low: float, high: float
) -> bool:
    for i in range(len(starts) - 1):
        if not line_is_sound(starts, i, len(values)):
            return False
        for entry in range(starts[i], starts[i + 1]):
            if not 0 <= indices[entry] < width or values[entry] < low or values[entry] > high:
                return False
    return True
