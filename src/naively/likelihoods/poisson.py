"""Counts of events, each column with its own rate."""

from dataclasses import dataclass

import numpy as np

from naively.arrays import Floats
from naively.columns.table import Table
from naively.likelihoods.base import Context, Evidence, Smoothing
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
        evidence = Linear(self, relative(log_rates, context), -events / rows)
        if not events.all():
            evidence.vetoes = Linear(self, (events == 0).astype(np.float64))
        return evidence

    def log_base(self, table: Table) -> Floats:
        from scipy.special import gammaln

        counts = table.numbers(self.columns).astype(np.float64)
        return -np.nansum(gammaln(counts + 1), axis=1)
