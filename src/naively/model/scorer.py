"""Add up the evidence for rows, or list it term by term."""

from collections.abc import Callable
from typing import Any

import numpy as np

from naively.arrays import Array, Floats, Ints
from naively.columns.table import CHUNK_CELLS, Table
from naively.compute.lanes import class_last
from naively.compute.threads import spans, spread
from naively.likelihoods.base import Likelihood
from naively.likelihoods.context import Context
from naively.likelihoods.evidence import Evidence, blank_scores
from naively.likelihoods.strips import STRIP

_MOST_PARTS = 16
_PART_BYTES = 1 << 24


class Scorer:
    """The scoring tables of one state of a model."""

    def __init__(self, likelihoods: list[Likelihood], priors: Floats, context: Context) -> None:
        self.context, self.n_classes = context, len(priors)
        self.parts = [(family, family.evidence(context)) for family in likelihoods]
        self.log_prior = np.log(priors, where=context.possible, out=np.full(len(priors), -np.inf))
        self.log_prior += sum(evidence.offset for _, evidence in self.parts)
        if context.tuning is not None:
            self.log_prior += context.tuning.class_offsets()
        self.bias = class_last(self.log_prior + sum(e.bias for _, e in self.parts), -np.inf)
        self.has_vetoes = any(evidence.vetoes for _, evidence in self.parts)

    def fill(
        self, out: Array, finish: Callable[..., Any], table: Table, n_jobs: int | None
    ) -> Array:
        """Score each chunk of rows, and let `finish(scores, bias, out)` write its answer."""
        if table.n_rows <= STRIP:
            finish(self.scores(table), self.bias, out)
        else:
            self._in_chunks(
                lambda rows, chunk: finish(self.scores(chunk), self.bias, out[rows]), table, n_jobs
            )
        return out

    def scores(self, table: Table) -> Floats:
        """Return the evidence without the bias, padded to whole strips and vectors."""
        scores = blank_scores(table.n_rows, self.n_classes)
        vetoes = np.zeros_like(scores) if self.has_vetoes else scores
        for family, evidence in self.parts:
            block = family.query(table)
            if not evidence.add(block, scores):
                family.refuse(table)
            if evidence.vetoes:
                evidence.vetoes.add(block, vetoes)
                vetoes[:, : self.n_classes] += evidence.vetoes.bias
            if self.context.absolute:
                scores[: table.n_rows].T[:] += family.log_base(table, self.context)
        if self.has_vetoes:
            scores[:, : self.n_classes][self._ruled_out(vetoes[:, : self.n_classes])] = -np.inf
        return scores

    def terms(self, table: Table, places: list[Ints], n_jobs: int | None) -> Floats:
        """Return the evidence as (rows, terms, classes). `places` orders each family's terms."""
        out = np.empty((table.n_rows, sum(map(len, places)), self.n_classes))

        def explain(rows: slice, chunk: Table) -> None:
            vetoes = np.zeros_like(out[rows]) if self.has_vetoes else out[rows]
            for (family, evidence), own in zip(self.parts, places, strict=True):
                block = family.query(chunk)
                explainer = type(evidence) if len(own) >= len(family.columns) else Evidence
                if not explainer.explain(evidence, block, own, out[rows]):
                    family.refuse(chunk)
                if evidence.vetoes:
                    explainer.explain(evidence.vetoes, block, own, vetoes)
            if self.has_vetoes:  # a class is out at each term that vetoes it more than a survivor
                ruled_out = self._ruled_out(vetoes.sum(axis=1))
                survivor = vetoes[np.arange(len(vetoes)), :, ruled_out.argmin(axis=1)]
                out[rows][ruled_out[:, None] & (vetoes > survivor[..., None])] = -np.inf

        self._in_chunks(explain, table, n_jobs)
        return out

    def _in_chunks(
        self, work: Callable[[slice, Table], Any], table: Table, n_jobs: int | None
    ) -> None:
        lengths = [family.chunk_rows(table) for family, _ in self.parts]
        if table.is_divisible:  # enough parts for the threads, even if a chunk could hold all rows
            lengths.append(max(1, _PART_BYTES * table.n_rows // (table.nbytes + 1)))
        longest = max(
            STRIP,
            min([CHUNK_CELLS // len(self.bias) if table.is_divisible else table.n_rows, *lengths]),
        )

        def work_on_span(span: tuple[int, int]) -> None:
            for rows, chunk in table.chunks(*span, longest):
                work(rows, chunk)

        spread(
            work_on_span,
            spans(0, table.n_rows, max(longest, table.n_rows // _MOST_PARTS + 1)),
            n_jobs,
        )

    def _ruled_out(self, vetoes: Floats) -> Array:
        """Take the limit as alpha goes to 0: only the classes with the fewest vetoes are left."""
        vetoes = np.where(self.context.possible, vetoes, np.inf)
        fewest = 0.0 if self.context.absolute else vetoes.min(axis=1, keepdims=True)
        return vetoes > fewest + 1e-12 * np.abs(fewest)
