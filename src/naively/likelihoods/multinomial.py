"""Columns that count draws from one distribution, such as a document's words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from naively.arrays import Floats
from naively.columns.schema import Schema
from naively.likelihoods.base import log_shares
from naively.likelihoods.context import Context, Smoothing
from naively.likelihoods.summing import SUMS
from naively.likelihoods.sums import Lines, Sums, alphas


@dataclass(eq=False)
class Multinomial(Sums):
    """A missing count is the same as no draws. The multinomial coefficient is left out."""

    kind = "multinomial"
    planes = 1

    def lines(self, class_counts: Floats, smoothing: Smoothing) -> Callable[[slice], Lines]:
        def smoothed(columns: slice) -> Floats:
            return self._draws(columns) + alphas(smoothing, columns)

        totals = sum(smoothed(columns).sum(axis=1, keepdims=True) for columns in self.blocks())
        return lambda columns: Lines(
            *log_shares(smoothed(columns), whole=(totals, len(self.columns)))
        )

    def _draws(self, columns: slice) -> Floats:
        return self.stats[:, SUMS, columns]

    def describe(self, index: int, schema: Schema, context: Context) -> dict[str, Any]:
        sums, alpha = (
            self.stats[:, SUMS],
            np.broadcast_to(context.smoothing.alpha, self.columns.shape),
        )
        totals = np.maximum(sums.sum(axis=1) + alpha.sum(), 1e-300)
        return {"total": sums[:, index], "share": (sums[:, index] + alpha[index]) / totals}
