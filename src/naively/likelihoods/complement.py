"""Counts scored by how badly they fit all the other classes (Rennie and others, 2003)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from naively.arrays import Floats
from naively.likelihoods.context import Smoothing
from naively.likelihoods.multinomial import Multinomial
from naively.likelihoods.summing import SUMS
from naively.likelihoods.sums import Lines


@dataclass(eq=False)
class Complement(Multinomial):
    kind = "complement"

    def lines(self, class_counts: Floats, smoothing: Smoothing) -> Callable[[slice], Lines]:
        others = super().lines(class_counts, smoothing)
        logs = zeros = np.zeros((len(self.stats), 1))
        for columns in self.blocks() if smoothing.norm else ():
            slopes, vetoes, _, _ = others(columns)
            logs = logs + slopes.sum(axis=1, keepdims=True)
            zeros = zeros + (0.0 if vetoes is None else vetoes.sum(axis=1, keepdims=True))

        def derive(columns: slice) -> Lines:
            slopes, vetoes, _, _ = others(columns)
            if not smoothing.norm:
                return Lines(-slopes, None if vetoes is None else -vetoes)
            # As alpha vanishes, the zeros take all of a class's weight.
            limit = (0.0 if vetoes is None else vetoes) / np.maximum(zeros, 1.0)
            return Lines(np.where(zeros > 0, limit, slopes / np.where(logs == 0, 1.0, logs)))

        return derive

    def _draws(self, columns: slice) -> Floats:
        own = self.stats[:, SUMS, columns]
        return own.sum(axis=0) - own
