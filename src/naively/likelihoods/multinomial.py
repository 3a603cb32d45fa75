"""Columns that count draws from one distribution, such as a document's words."""

from dataclasses import dataclass

from naively.arrays import Floats
from naively.likelihoods.base import Context, Evidence, Smoothing, log_shares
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
        evidence = Linear(self, relative(slopes, context))
        evidence.vetoes = None if vetoes is None else Linear(self, vetoes)
        return evidence
