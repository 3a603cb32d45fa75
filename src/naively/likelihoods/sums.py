"""The families that keep each class's column sums, and whose evidence is linear in the cells."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.sparse import Entries, SparseTable
from naively.columns.table import Table
from naively.compute.threads import spans
from naively.likelihoods import summing
from naively.likelihoods.base import COUNTABLE, FINITE, Likelihood, separation
from naively.likelihoods.context import Context, Smoothing
from naively.likelihoods.evidence import Evidence
from naively.likelihoods.linear import Linear
from naively.likelihoods.summing import GAPS, SUMS

NO_THRESHOLDS: Floats = np.empty(0)
_BLOCK = 1 << 15  # entries of the scoring tables that are derived at a time


class Lines(NamedTuple):
    """Evidence is intercept + slope * cell, and so are the vetoes. Each is (classes, columns)."""

    slopes: Floats
    slope_vetoes: Floats | None = None
    intercepts: Floats | None = None
    intercept_vetoes: Floats | None = None


@dataclass(eq=False)
class Sums(Likelihood):
    """Dense or sparse columns. With thresholds, a cell counts as 1 above its own and else as 0."""

    lowest = 0.0
    planes: ClassVar[int] = 2

    @abstractmethod
    def lines(self, class_counts: Floats, smoothing: Smoothing) -> Callable[[slice], Lines]:
        """Return a function that gives the evidence of a run of columns."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.planes, len(self.columns)

    @property
    def cuts(self) -> Floats:
        return NO_THRESHOLDS

    @property
    def zero_adds_nothing(self) -> bool:
        return True

    def blocks(self) -> list[slice]:
        """Cut the columns into runs, so that deriving tables needs no copy of a large model."""
        return [slice(*span) for span in spans(0, len(self.columns), _BLOCK // len(self.stats) + 1)]

    def chunk_rows(self, table: Table) -> int:
        return table.sparse_chunk_rows if self._stays_sparse(table) else table.chunk_rows  # type: ignore[attr-defined]

    def read(self, table: Table) -> Floats | Entries:
        if self._stays_sparse(table):
            return table.entries(self.columns, merged=len(self.cuts) > 0)  # type: ignore[attr-defined]
        return table.numbers(self.columns)

    def count(self, block: Floats | Entries, labels: Ints, weights: Floats) -> bool:
        rest = (self.cuts, *self.bounds, labels, weights, self.stats)
        if not isinstance(block, Entries):
            return summing.count_dense(block, *rest)
        return (summing.count_columns if block.by_column else summing.count_rows)(
            block.starts, block.indices, block.values, *rest
        )

    def accepts(self, block: Floats | Entries) -> bool:
        if not isinstance(block, Entries):
            return super().accepts(block)
        return summing.accepts_rows(
            block.starts, block.indices, block.values, len(self.columns), *self.bounds
        )

    def evidence(self, context: Context) -> Evidence:
        (low, high), derive = self.bounds, self.lines(context.class_counts, context.smoothing)
        layout = (
            len(self.stats),
            len(self.columns),
            self.cuts,
            low,
            FINITE if high >= COUNTABLE else high,
        )
        evidence, vetoes, weights = Linear(*layout), None, self.column_weights(context)
        for columns in self.blocks():
            slopes, slope_vetoes, intercepts, intercept_vetoes = derive(columns)
            if not context.absolute and len(self.cuts) == 0:
                # Without what all classes share, a huge count cannot drown the other cells.
                slopes = slopes - slopes[np.argmax(context.class_counts)]
            evidence.put(columns, slopes, intercepts, 1.0 if weights is None else weights[columns])
            if slope_vetoes is not None:
                evidence.vetoes = vetoes = vetoes or Linear(*layout)
                vetoes.put(columns, slope_vetoes, intercept_vetoes, 1.0)
        return evidence

    def terms(self, table: Table | None = None) -> list[tuple[int, ...]]:
        return [tuple(self.columns.tolist())] if self._stays_sparse(table) else super().terms()

    def importances(self, evidence: Any, context: Context) -> Floats:
        class_counts = context.class_counts
        gain = separation(
            self.stats[:, SUMS], evidence.slopes[:, : len(class_counts)].T, class_counts
        )
        if len(evidence.intercepts):
            gain += separation(self.present(class_counts), evidence.intercepts, class_counts)
        return gain

    def missing(self, class_counts: Floats) -> Floats:
        return self.stats[:, GAPS] if self.planes > GAPS else self.stats[:, SUMS] * np.nan

    def present(self, class_counts: Floats, columns: slice = slice(None)) -> Floats:
        """Return the weight of the cells that are not missing, as (classes, columns)."""
        return np.maximum(class_counts[:, None] - self.stats[:, GAPS, columns], 0.0)

    def _stays_sparse(self, table: Table | None) -> bool:
        return type(table) is SparseTable and self.zero_adds_nothing and not table.schema.missing


def alphas(smoothing: Smoothing, columns: slice | int) -> Floats | float:
    return smoothing.alpha[columns] if isinstance(smoothing.alpha, np.ndarray) else smoothing.alpha
