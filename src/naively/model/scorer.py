"""A bias and a table for each term. Predictions, explanations and summaries all read this."""

from collections.abc import Callable
from typing import Any

import numpy as np

from naively.arrays import Array, Bools, Floats, Ints
from naively.columns.table import CHUNK_CELLS, Table
from naively.compute.jit import kernel
from naively.compute.lanes import padded
from naively.compute.threads import parallel_map, spans
from naively.evidence.base import Block, blank_scores
from naively.evidence.tiles import TILE
from naively.terms.base import Fitted
from naively.terms.context import Context

_MOST_PARTS = 16
_PART_BYTES = 1 << 24


class Scorer:
    """It never changes, so threads can share it.

    With `blocks`, it holds only the evidence that those rows touch, and scores only them.
    """

    def __init__(
        self,
        parts: list[Fitted],
        log_prior: Floats,
        context: Context,
        blocks: list[Block] | None = None,
    ) -> None:
        self.parts, self.context, self.n_classes = parts, context, len(log_prior)
        self._blocks = blocks or [None] * len(parts)
        self._is_for_few = blocks is not None
        self.has_zero_counts = False
        bias = None
        for part in parts:
            self.has_zero_counts |= part.evidence.zero_counts is not None
            if part.evidence.offset is not None:
                log_prior = log_prior + part.evidence.offset
            if part.evidence.bias is not None:
                bias = part.evidence.bias if bias is None else bias + part.evidence.bias
        self.log_prior = log_prior
        self.bias = _padded_bias(
            log_prior if bias is None else log_prior + bias, padded(self.n_classes)
        )

    def fill(
        self, out: Array, finish: Callable[..., Any], table: Table, n_jobs: int | None
    ) -> Array:
        """Score each chunk of rows, and let `finish(scores, bias, out)` write its answer."""
        if table.n_rows <= TILE or self._is_for_few:
            finish(self.scores(table), self.bias, out)
        else:
            self._in_chunks(
                lambda rows, chunk: finish(self.scores(chunk), self.bias, out[rows]), table, n_jobs
            )
        return out

    def scores(self, table: Table) -> Floats:
        """Return the evidence without the bias, padded to whole tiles and vectors."""
        scores, n_classes = blank_scores(table.n_rows, self.n_classes), self.n_classes
        zeros = np.zeros_like(scores) if self.has_zero_counts else scores
        for (terms, statistics, evidence, context), block in zip(
            self.parts, self._blocks, strict=True
        ):
            block = terms.locate(table, statistics) if block is None else block
            if not evidence.add(block, scores):
                terms.refuse(table)
            if evidence.zero_counts:
                evidence.zero_counts.add(block, zeros)
                zeros[:, :n_classes] += (
                    0.0 if evidence.zero_counts.bias is None else evidence.zero_counts.bias
                )
            if context.absolute:
                scores[: table.n_rows].T[:] += terms.log_base(table, context)
        if self.has_zero_counts:
            scores[:, :n_classes][self._ruled_out(zeros[:, :n_classes])] = -np.inf
        return scores

    def by_term(self, table: Table, places: list[Ints], n_jobs: int | None) -> Floats:
        """Return the evidence as (rows, terms, classes). `places` orders each part's terms."""
        n_terms = max((int(own.max()) + 1 for own in places), default=0)
        out = np.zeros((table.n_rows, n_terms, self.n_classes))

        def explain(rows: slice, chunk: Table) -> None:
            zeros = np.zeros_like(out[rows]) if self.has_zero_counts else out[rows]
            for (terms, statistics, evidence, _), own in zip(self.parts, places, strict=True):
                block, as_one = terms.locate(chunk, statistics), len(own) < len(terms.columns)
                for source, target in ((evidence, out[rows]), (evidence.zero_counts, zeros)):
                    if source and not (source.explain_whole if as_one else source.explain)(
                        block, own, target
                    ):
                        terms.refuse(chunk)
            # A class is out at each term where it has more than a survivor.
            if self.has_zero_counts:
                ruled_out = self._ruled_out(zeros.sum(axis=1))
                survivor = zeros[np.arange(len(zeros)), :, ruled_out.argmin(axis=1)]
                out[rows][ruled_out[:, None] & (zeros > survivor[..., None])] = -np.inf

        self._in_chunks(explain, table, n_jobs)
        return out

    def _in_chunks(
        self, work: Callable[[slice, Table], Any], table: Table, n_jobs: int | None
    ) -> None:
        lengths = [table.n_rows, *(part.terms.chunk_rows(table) for part in self.parts)]
        if table.is_divisible:  # enough parts for the threads, even if a chunk could hold all rows
            lengths += (
                _PART_BYTES * table.n_rows // (table.nbytes + 1),
                CHUNK_CELLS // len(self.bias),
            )
        longest = max(TILE, min(lengths))

        def work_on_span(span: tuple[int, int]) -> None:
            for rows, chunk in table.chunks(*span, longest):
                work(rows, chunk)

        parts = spans(0, table.n_rows, max(longest, table.n_rows // _MOST_PARTS + 1))
        parallel_map(work_on_span, parts, n_jobs)

    def _ruled_out(self, zeros: Floats) -> Bools:
        """Take the limit as alpha goes to 0: the classes with the fewest zero counts are left."""
        zeros = np.where(self.context.possible, zeros, np.inf)
        fewest = 0.0 if self.context.absolute else zeros.min(axis=1, keepdims=True)
        return zeros > fewest + 1e-12 * np.abs(fewest)


@kernel
def _padded_bias(bias: Floats, size: int) -> Floats:
    out = np.full(size, -np.inf)
    for c in range(len(bias)):
        out[c] = bias[c]
    return out
