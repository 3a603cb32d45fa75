"""Counts scored by how badly they fit all the other classes (Rennie and others, 2003)."""

from dataclasses import dataclass

import numpy as np

from naively.arrays import Floats
from naively.likelihoods.base import log_shares
from naively.likelihoods.context import Smoothing
from naively.likelihoods.multinomial import Multinomial
from naively.likelihoods.sums import SUMS


@dataclass(eq=False)
class Complement(Multinomial):
    kind = "complement"

    def log_probabilities(self, smoothing: Smoothing) -> tuple[Floats, Floats | None]:
        counts = self.stats[:, SUMS]
        logs, zeros = log_shares((counts.sum(axis=0) - counts) + smoothing.alpha)
        if not smoothing.norm:
            return -logs, None if zeros is None else -zeros
        if zeros is not None:  # as alpha vanishes, the zeros take all of a class's weight
            logs = np.where(zeros.any(axis=1, keepdims=True), zeros, logs)
        totals = logs.sum(axis=1, keepdims=True)
        return logs / np.where(totals == 0, 1.0, totals), None
