"""Yes-or-no columns: a cell is yes when it is above its column's threshold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.schema import Schema
from naively.columns.table import Table
from naively.columns.values import to_number
from naively.errors import InputError
from naively.likelihoods.base import FINITE, NEVER_LEARNED, Options, log_shares, shares_of
from naively.likelihoods.context import Context, Smoothing
from naively.likelihoods.evidence import Evidence
from naively.likelihoods.grid import bin_names
from naively.likelihoods.linear import Linear
from naively.likelihoods.sums import GAPS, SUMS, Sums


@dataclass(eq=False)
class Bernoulli(Sums):
    """With no thresholds, the cells must already lie between 0 and 1."""

    kind = "bernoulli"

    thresholds: Floats

    @classmethod
    def plan(cls, columns: Ints, options: Options, table: Table, weights: Floats) -> Self:
        thresholds = np.zeros(len(columns))
        for position, given in options.items():
            try:
                (threshold,) = given or (0.0,)
                threshold = to_number(threshold, table.schema.type(position))
            except (TypeError, ValueError):
                threshold = np.nan
            if not np.isfinite(threshold):
                raise InputError(f"A bernoulli column takes one threshold, not {given}.")
            thresholds[np.searchsorted(columns, position)] = threshold
        return cls(columns, thresholds)

    @property
    def cuts(self) -> Floats:
        return self.thresholds

    @cached_property
    def zero_adds_nothing(self) -> bool:
        return bool(np.all(self.thresholds >= 0))

    @property
    def bounds(self) -> tuple[float, float]:
        return (-FINITE, FINITE) if len(self.thresholds) else (0.0, 1.0)

    def check_totals(self, class_counts: Floats) -> None:
        if np.any(self.stats[:, SUMS] + self.stats[:, GAPS] > class_counts[:, None] * (1 + 1e-9)):
            raise InputError(NEVER_LEARNED)

    def is_sound(self) -> bool:
        shapes = ((0,), self.columns.shape)
        return super().is_sound() and self.thresholds.shape in shapes and self.cuts.dtype == float

    def log_probabilities(
        self, class_counts: Floats, smoothing: Smoothing
    ) -> tuple[Floats, Floats | None]:
        """Return the evidence of no and of yes, and their vetoes, as (2, classes, columns)."""
        outcomes = np.empty((2, *self.stats[:, SUMS].shape))
        outcomes[1] = self.stats[:, SUMS]
        outcomes[0] = self.present(class_counts) - outcomes[1]
        outcomes[0][outcomes[0] <= 1e-12 * class_counts[:, None]] = 0.0  # only rounding is left
        outcomes += smoothing.alpha
        return log_shares(outcomes, axis=0)

    def evidence(self, context: Context) -> Evidence:
        (no, yes), vetoes = self.log_probabilities(context.class_counts, context.smoothing)
        evidence = Linear(self, context, yes - no, no)
        if vetoes is not None:
            evidence.vetoes = Linear(self, context, vetoes[1] - vetoes[0], vetoes[0])
        return evidence

    def describe(self, index: int, schema: Schema, context: Context) -> dict[str, Any]:
        alpha = np.broadcast_to(context.smoothing.alpha, self.columns.shape)[index]
        yes, gaps = self.stats[:, SUMS, index], self.stats[:, GAPS, index]
        counts = np.column_stack([np.maximum(context.class_counts - gaps - yes, 0.0), yes])
        edges = self.thresholds[index : index + 1] if len(self.thresholds) else np.zeros(1)
        values = bin_names(edges, schema.type(self.columns[index]))
        probabilities = shares_of(*log_shares(counts + alpha))
        return {"edges": edges, "values": values, "counts": counts, "probabilities": probabilities}
