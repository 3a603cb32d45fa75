"""Counts of events, each column with its own rate."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from naively.arrays import Floats
from naively.columns.schema import Schema
from naively.columns.table import Table
from naively.likelihoods.context import Context, Smoothing
from naively.likelihoods.summing import SUMS
from naively.likelihoods.sums import Lines, Sums


@dataclass(eq=False)
class Poisson(Sums):
    """Smoothing adds `alpha` rows that each hold one event."""

    kind = "poisson"

    def lines(self, class_counts: Floats, smoothing: Smoothing) -> Callable[[slice], Lines]:
        def derive(columns: slice) -> Lines:
            rows = self.present(class_counts, columns) + smoothing.alpha
            events = np.where(rows > 0, self.stats[:, SUMS, columns] + smoothing.alpha, 1.0)
            rows = np.where(rows > 0, rows, 1.0)
            vetoes = None if events.all() else (events == 0).astype(np.float64)
            return Lines(np.log(np.where(events > 0, events, 1.0) / rows), vetoes, -events / rows)

        return derive

    def log_base(self, table: Table, context: Context) -> Floats:
        from scipy.special import gammaln

        counts = table.numbers(self.columns).astype(np.float64)
        return -np.nansum(gammaln(counts + 1), axis=1)

    def describe(self, index: int, schema: Schema, context: Context) -> dict[str, Any]:
        lines = self.lines(context.class_counts, context.smoothing)(slice(index, index + 1))
        return {"rate": np.abs(lines.intercepts)[:, 0]}  # type: ignore[arg-type]
