"""Fit the weights of the views, by penalised log loss on leave-one-out evidence."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from naively.arrays import Floats
from naively.compute.jit import summing_kernel
from naively.tuning.minimise import minimise
from naively.tuning.rows import Rows

_OFFSET_PENALTY = 1.0
NEVER = 1e9  # a penalty that holds a parameter at its centre


class Penalty(NamedTuple):
    shared: float  # on the weight that all classes share
    own: float  # on each class's addition to it
    # Leaving a row out lowers its own class's evidence, so a negative weight would read the label.
    lowest: float = 0.0
    centre: float = 0.0  # what the shared weight is drawn towards


class WeightFit:
    """Views are added as tuning goes on, and each fit starts from the last.

    The parameters are (1 + views, 1 + classes). Row 0 holds the class offsets. In the other
    rows, column 0 is the shared weight and the rest are the additions.
    """

    def __init__(self, rows: Rows, log_prior: Floats, most_views: int) -> None:
        self.rows, self.log_prior = rows, log_prior
        self.parameters: Floats = np.zeros((1, 1 + len(log_prior)))
        self._design = np.empty((most_views, len(log_prior), len(rows)), np.float32)
        self._penalties = [Penalty(_OFFSET_PENALTY, _OFFSET_PENALTY, -np.inf)]
        self._weights = rows.weights.astype(np.float32)
        self._truth = rows.labels * len(rows) + np.arange(len(rows))

    def add(self, views: Iterable[Floats], penalties: Sequence[Penalty]) -> slice:
        """Take views (classes, rows), and return their rows in the parameters."""
        first = len(self._penalties)
        for index, view in enumerate(views, first - 1):
            self._design[index] = view
        self._penalties += penalties
        return slice(first, len(self._penalties))

    def fit(self, steps: int) -> Floats:
        """Improve the parameters, and return the rows' probabilities (classes, rows)."""
        shared, own, lowest, centre = np.array(self._penalties).T[:, :, None]
        is_shared = np.arange(self.parameters.shape[1]) == 0
        ridge, centres = np.where(is_shared, shared, own), centre * is_shared
        start = np.vstack([self.parameters, centres[len(self.parameters) :]])
        design = self._design[: len(start) - 1]

        def gathered(by_row: Floats, by_view: Floats) -> Floats:
            by_class = np.vstack([by_row.sum(axis=1), by_view])
            sums = np.column_stack([by_class.sum(axis=1), by_class])
            sums[0, 0] = 0.0
            return sums

        def objective(parameters: Floats) -> tuple[float, Floats]:
            errors, log_likelihood = self._probabilities(parameters)
            errors *= self._weights
            errors.reshape(-1)[self._truth] -= self._weights
            gap = parameters - centres
            gradient = ridge * gap + gathered(errors, _correlate(design, errors, False))
            return float((ridge * gap**2).sum() / 2 - log_likelihood), gradient

        def curvature(parameters: Floats) -> Floats:
            probabilities = self._probabilities(parameters)[0]
            variance = probabilities * (1 - probabilities) * self._weights
            return ridge + gathered(variance, _correlate(design, variance, True))

        self.parameters = minimise(objective, curvature, start, lowest, steps)
        return self._probabilities(self.parameters)[0]

    def _probabilities(self, parameters: Floats) -> tuple[Floats, float]:
        scores = np.empty(self._design.shape[1:], np.float32)
        scores[:] = (self.log_prior + parameters[0, 1:])[:, None]
        weights = (parameters[1:, :1] + parameters[1:, 1:]).astype(np.float32)
        _add_evidence(self._design, weights, scores)
        scores -= scores.max(axis=0)
        true_scores = scores.take(self._truth)
        totals = np.exp(scores, out=scores).sum(axis=0)
        scores /= totals
        return scores, float((self.rows.weights * (true_scores - np.log(totals))).sum())


@summing_kernel
def _add_evidence(design: Floats, weights: Floats, scores: Floats) -> None:
    for v in range(len(weights)):
        for k in range(design.shape[1]):
            weight = weights[v, k]
            if weight != 0:
                for i in range(design.shape[2]):
                    scores[k, i] += weight * design[v, k, i]


def _correlate(design: Floats, by_row: Floats, squared: bool) -> Floats:
    out = np.empty(design.shape[:2])
    _sum_products(design, by_row, squared, out)
    return out


@summing_kernel
def _sum_products(design: Floats, by_row: Floats, squared: bool, out: Floats) -> None:
    for v in range(design.shape[0]):
        for k in range(design.shape[1]):
            total = np.float32(0)
            for i in range(design.shape[2]):
                value = design[v, k, i]
                total += (value * value if squared else value) * by_row[k, i]
            out[v, k] = total
