"""Add up the evidence for rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from naively.arrays import Array, Floats
from naively.columns.table import CHUNK_CELLS, Table
from naively.compute.lanes import class_last
from naively.compute.threads import spans, spread
from naively.errors import InputError
from naively.likelihoods.base import Context, Smoothing
from naively.likelihoods.strips import STRIP
from naively.model.counts import Counts

_MOST_PARTS = 16


class Scorer:
    """The scoring tables of one state of a model.

    With `absolute`, the scores are log p(row, class). Without, they may be off by any amount
    that all classes share, which lets the families keep more precision.
    """

    def __init__(
        self, counts: Counts, priors: Floats, smoothing: Smoothing, absolute: bool
    ) -> None:
        has_rows = counts.class_counts > 0
        if not has_rows.any():
            raise InputError("The model holds no rows: all of them were forgotten.")
        # A class with no rows cannot win, unless the priors rule out all the others.
        possible = has_rows & (priors > 0) if np.any(priors[has_rows]) else priors > 0
        context = Context(counts.class_counts, possible, smoothing, absolute)
        self.absolute, self.n_classes = absolute, len(priors)
        self.log_prior = np.log(priors, where=possible, out=np.full(len(priors), -np.inf))
        self.parts = [(family, family.evidence(context)) for family in counts.likelihoods]
        self.bias = class_last(sum((e.bias for _, e in self.parts), self.log_prior), -np.inf)
        self.has_vetoes = any(evidence.vetoes for _, evidence in self.parts)

    def fill(
        self, out: Array, finish: Callable[..., Any], table: Table, n_jobs: int | None
    ) -> Array:
        """Score each chunk of rows, and let `finish(scores, bias, out)` write its answer."""
        if table.n_rows <= STRIP:
            finish(self.scores(table), self.bias, out)
            return out
        longest = max(STRIP, min(table.chunk_rows, CHUNK_CELLS // len(self.bias)))

        def fill_span(span: tuple[int, int]) -> None:
            for rows, chunk in table.chunks(*span, longest):
                finish(self.scores(chunk), self.bias, out[rows])

        spread(
            fill_span, spans(0, table.n_rows, max(longest, table.n_rows // _MOST_PARTS + 1)), n_jobs
        )
        return out

    def scores(self, table: Table) -> Floats:
        """Return the evidence without the bias, padded to whole strips and vectors."""
        scores = np.zeros((table.n_rows + -table.n_rows % STRIP, len(self.bias)))
        vetoes = np.zeros_like(scores) if self.has_vetoes else scores
        for family, evidence in self.parts:
            block = family.query(table)
            if not evidence.add(block, scores):
                family.refuse(table)
            if evidence.vetoes:
                evidence.vetoes.add(block, vetoes)
                vetoes[:, : self.n_classes] += evidence.vetoes.bias
            if self.absolute:
                scores[: table.n_rows].T[:] += family.log_base(table)
        if self.has_vetoes:
            self._rule_out(scores, vetoes)
        return scores

    def _rule_out(self, scores: Floats, vetoes: Floats) -> None:
        """Take the limit as alpha goes to 0: only the classes with the fewest vetoes are left."""
        vetoes[:, self.bias == -np.inf] = np.inf
        if self.absolute:
            scores[vetoes > 0] = -np.inf
        else:
            fewest = vetoes.min(axis=1, keepdims=True)
            scores[vetoes > fewest + 1e-12 * np.abs(fewest)] = -np.inf
