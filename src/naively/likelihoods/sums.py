"""The families that keep each class's column sums, and whose evidence is linear in the cells."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.sparse import Csr, SparseTable
from naively.columns.table import Table
from naively.compute.jit import inline, kernel
from naively.likelihoods.base import Likelihood, separation

SUMS, GAPS = range(2)  # the planes of the statistics; GAPS is the weight of the missing cells
NO_THRESHOLDS: Floats = np.empty(0)


@dataclass(eq=False)
class Sums(Likelihood):
    """Dense or sparse columns. With thresholds, a cell counts as 1 above its own and else as 0."""

    lowest = 0.0
    planes: ClassVar[int] = 2

    @property
    def shape(self) -> tuple[int, ...]:
        return self.planes, len(self.columns)

    @property
    def cuts(self) -> Floats:
        return NO_THRESHOLDS

    @property
    def zero_adds_nothing(self) -> bool:
        return True

    def read(self, table: Table) -> Floats | Csr:
        if type(table) is SparseTable and self._stays_sparse(table):
            return table.entries(self.columns, merged=len(self.cuts) > 0)
        return table.numbers(self.columns)

    def terms(self, table: Table | None = None) -> list[tuple[int, ...]]:
        if type(table) is SparseTable and self._stays_sparse(table):
            return [tuple(self.columns.tolist())]
        return super().terms()

    def importances(self, evidence: Any, class_counts: Floats) -> Floats:
        gain = separation(
            self.stats[:, SUMS], evidence.slopes[:, : len(class_counts)].T, class_counts
        )
        if len(evidence.intercepts):
            gain += separation(self.present(class_counts), evidence.intercepts, class_counts)
        return gain

    def _stays_sparse(self, table: Table) -> bool:
        return self.zero_adds_nothing and not table.schema.missing

    def count(self, block: Floats | Csr, labels: Ints, weights: Floats) -> bool:
        low, high = self.bounds
        if isinstance(block, Csr):
            return _count_sparse(*block, self.cuts, low, high, labels, weights, self.stats)
        return _count_dense(block, self.cuts, low, high, labels, weights, self.stats)

    def accepts(self, block: Floats | Csr) -> bool:
        if isinstance(block, Csr):
            return _accepts_sparse(*block, len(self.columns), *self.bounds)
        return super().accepts(block)

    def missing(self, class_counts: Floats) -> Floats:
        return self.stats[:, GAPS] if self.planes > GAPS else self.stats[:, SUMS] * np.nan

    def present(self, class_counts: Floats) -> Floats:
        """Return the weight of the cells that are not missing, as (classes, columns)."""
        return np.maximum(class_counts[:, None] - self.stats[:, GAPS], 0.0)


@inline
def above(cell: float, cut: float, like: Floats) -> float:
    """Compare in the input's own precision, in which a float32 0.1 is not above 0.1."""
    return 1.0 if cell > like.dtype.type(cut) else 0.0


@kernel
def _count_dense(
    block: Floats,
    cuts: Floats,
    low: float,
    high: float,
    labels: Ints,
    weights: Floats,
    stats: Floats,
) -> bool:
    width = block.shape[1]
    for i in range(len(block)):
        if labels[i] < 0:
            continue
        c, weight = np.uintp(labels[i]), weights[i] if len(weights) else 1.0
        unusual = False
        for j in range(width):
            cell = block[i, j]
            usual = (cell >= low) & (cell <= high)
            unusual |= not usual
            amount = above(cell, cuts[j], block) if len(cuts) else cell if usual else 0.0
            stats[c, SUMS, j] += weight * amount
        if unusual:
            for j in range(width):
                if block[i, j] < low or block[i, j] > high:
                    return False
                if stats.shape[1] > GAPS:
                    stats[c, GAPS, j] += weight if np.isnan(block[i, j]) else 0.0
    return True


@kernel
def _count_sparse(
    starts: Ints,
    indices: Ints,
    values: Floats,
    cuts: Floats,
    low: float,
    high: float,
    labels: Ints,
    weights: Floats,
    stats: Floats,
) -> bool:
    width = np.uintp(stats.shape[2])
    for i in range(len(labels)):
        if labels[i] < 0:
            continue
        if not 0 <= starts[i] <= starts[i + 1] <= len(values):
            return False
        c, weight = np.uintp(labels[i]), weights[i] if len(weights) else 1.0
        for entry in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            j, cell = np.uintp(indices[entry]), values[entry]
            if j >= width:
                return False
            if low <= cell <= high:
                stats[c, SUMS, j] += weight * (above(cell, cuts[j], values) if len(cuts) else cell)
            elif not np.isnan(cell):
                return False
            elif stats.shape[1] > GAPS:
                stats[c, GAPS, j] += weight
    return True


@kernel
def _accepts_sparse(
    starts: Ints, indices: Ints, values: Floats, width: int, low: float, high: float
) -> bool:
    for i in range(len(starts) - 1):
        if not 0 <= starts[i] <= starts[i + 1] <= len(values):
            return False
        for entry in range(starts[i], starts[i + 1]):
            if not 0 <= indices[entry] < width or values[entry] < low or values[entry] > high:
                return False
    return True
