"""Counts of events, each column with its own rate."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from naively.arrays import Floats
from naively.columns.schema import Schema
from naively.columns.table import Table
from naively.likelihoods.context import Context, Smoothing
from naively.likelihoods.evidence import Evidence
from naively.likelihoods.linear import Linear, relative
from naively.likelihoods.sums import SUMS, Sums


@dataclass(eq=False)
class Poisson(Sums):
    """Smoothing adds `alpha` rows that each hold one event."""

    kind = "poisson"

    def _smoothed(self, class_counts: Floats, smoothing: Smoothing) -> tuple[Floats, Floats]:
        events = self.stats[:, SUMS] + smoothing.alpha
        rows = self.present(class_counts) + smoothing.alpha
        return np.where(rows > 0, events, 1.0), np.where(rows > 0, rows, 1.0)

    def evidence(self, context: Context) -> Evidence:
        events, rows = self._smoothed(context.class_counts, context.smoothing)
        log_rates = np.log(np.where(events > 0, events, 1.0) / rows)
        evidence = Linear(self, context, relative(log_rates, context), -events / rows)
        if not events.all():
            evidence.vetoes = Linear(self, context, (events == 0).astype(np.float64))
        return evidence

    def log_base(self, table: Table, context: Context) -> Floats:
        from scipy.special import gammaln

        counts = table.numbers(self.columns).astype(np.float64)
        return -np.nansum(gammaln(counts + 1), axis=1)

    def describe(self, index: int, schema: Schema, context: Context) -> dict[str, Any]:
        events, rows = self._smoothed(context.class_counts, context.smoothing)
        return {"rate": events[:, index] / rows[:, index]}
