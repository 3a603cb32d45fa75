"""Columns that count draws from one distribution, such as a document's words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from naively.arrays import Floats
from naively.columns.schema import Schema
from naively.likelihoods.base import log_shares
from naively.likelihoods.context import Context, Smoothing
from naively.likelihoods.evidence import Evidence
from naively.likelihoods.linear import Linear, relative
from naively.likelihoods.sums import SUMS, Sums


@dataclass(eq=False)
class Multinomial(Sums):
    """A missing count is the same as no draws. The multinomial coefficient is left out."""

    kind = "multinomial"
    planes = 1

    def log_probabilities(self, smoothing: Smoothing) -> tuple[Floats, Floats | None]:
        """Return the evidence of one draw and its vetoes, as (classes, columns)."""
        return log_shares(self.stats[:, SUMS] + smoothing.alpha)

    def evidence(self, context: Context) -> Evidence:
        slopes, vetoes = self.log_probabilities(context.smoothing)
        evidence = Linear(self, context, relative(slopes, context))
        evidence.vetoes = None if vetoes is None else Linear(self, context, vetoes)
        return evidence

    def describe(self, index: int, schema: Schema, context: Context) -> dict[str, Any]:
        sums, alpha = (
            self.stats[:, SUMS],
            np.broadcast_to(context.smoothing.alpha, self.columns.shape),
        )
        totals = np.maximum(sums.sum(axis=1) + alpha.sum(), 1e-300)
        return {"total": sums[:, index], "share": (sums[:, index] + alpha[index]) / totals}
