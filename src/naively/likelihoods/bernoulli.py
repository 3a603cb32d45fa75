"""Yes-or-no columns: a cell is yes when it is above its column's threshold."""

from collections.abc import Callable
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
from naively.likelihoods.grid import bin_names
from naively.likelihoods.summing import GAPS, SUMS
from naively.likelihoods.sums import Lines, Sums, alphas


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

    @cached_property
    def cuts(self) -> Floats:
        return (
            self.thresholds[:1]
            if np.all(self.thresholds == self.thresholds[:1])
            else self.thresholds
        )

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

    def lines(self, class_counts: Floats, smoothing: Smoothing) -> Callable[[slice], Lines]:
        def derive(columns: slice) -> Lines:
            outcomes = self._outcomes(class_counts, columns) + alphas(smoothing, columns)
            (no, yes), vetoes = log_shares(outcomes, axis=0)
            if vetoes is None:
                return Lines(yes - no, None, no)
            return Lines(yes - no, vetoes[1] - vetoes[0], no, vetoes[0])

        return derive

    def describe(self, index: int, schema: Schema, context: Context) -> dict[str, Any]:
        counts = self._outcomes(context.class_counts, slice(index, index + 1))[..., 0].T
        edges = self.thresholds[index : index + 1] if len(self.thresholds) else np.zeros(1)
        values = bin_names(edges, schema.type(self.columns[index]))
        probabilities = shares_of(*log_shares(counts + alphas(context.smoothing, index)))
        return {"edges": edges, "values": values, "counts": counts, "probabilities": probabilities}

    def _outcomes(self, class_counts: Floats, columns: slice) -> Floats:
        """Return the weight of no and of yes, as (2, classes, columns)."""
        yes = self.stats[:, SUMS, columns]
        no = self.present(class_counts, columns) - yes
        no[no <= 1e-12 * class_counts[:, None]] = 0.0  # only rounding is left
        return np.stack([no, yes])
