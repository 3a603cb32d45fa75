"""Everything that is counted, and the one way to count a table on several threads."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.labels import SKIP
from naively.columns.table import Table
from naively.compute.jit import kernel
from naively.compute.threads import spans, spread, thread_count
from naively.likelihoods.base import Likelihood, reduced

_MOST_PARTS = 16
_INPUT_PER_COPY = 32  # the parts' own statistics take at most this fraction of the input's size


@dataclass(eq=False, slots=True)
class Counts:
    class_counts: Floats
    likelihoods: list[Likelihood]

    @property
    def nbytes(self) -> int:
        return sum(likelihood.stats.nbytes for likelihood in self.likelihoods)

    def blank(self, n_classes: int) -> "Counts":
        return Counts(np.zeros(n_classes), [part.blank(n_classes) for part in self.likelihoods])

    def plus(self, other: "Counts") -> "Counts":
        pairs = zip(self.likelihoods, other.likelihoods, strict=True)
        return Counts(self.class_counts + other.class_counts, [a.plus(b) for a, b in pairs])

    def minus(self, other: "Counts") -> "Counts":
        class_counts = reduced(self.class_counts, other.class_counts)
        pairs = zip(self.likelihoods, other.likelihoods, strict=True)
        likelihoods = [a.minus(b).compacted() for a, b in pairs]
        for likelihood in likelihoods:
            likelihood.check_totals(class_counts)
        return Counts(class_counts, likelihoods)

    def selected(self, classes: Ints) -> "Counts":
        """Return a copy with these classes, in this order. `SKIP` adds an empty class."""

        def pick(values: Floats) -> Floats:
            picked = values[classes]
            picked[classes == SKIP] = 0.0
            return picked

        likelihoods = [part.holding(pick(part.stats)) for part in self.likelihoods]
        return Counts(pick(self.class_counts), likelihoods)

    def add_few(self, table: Table, labels: Ints, weights: Floats) -> None:
        """Count in place, at a cost that follows the rows and not the model."""
        labels = _without_weightless(labels, weights)
        blocks = [likelihood.read(table) for likelihood in self.likelihoods]
        for likelihood, block in zip(self.likelihoods, blocks, strict=True):
            if not likelihood.accepts(block):
                likelihood.refuse(table)
        for likelihood, block in zip(self.likelihoods, blocks, strict=True):
            likelihood.count(block, labels, weights)
        _count_classes(labels, weights, self.class_counts)

    def of(
        self, table: Table, labels: Ints, weights: Floats, n_classes: int, n_jobs: int | None
    ) -> "Counts":
        """Count a table from nothing, in this layout.

        The order of the additions depends on the input alone, so any number of threads gives
        the same bits.
        """
        labels, first = _without_weightless(labels, weights), self.blank(n_classes)
        chunks = -(-table.n_rows // table.chunk_rows)
        parts = min(_MOST_PARTS, chunks, table.nbytes // (_INPUT_PER_COPY * first.nbytes + 1))
        parts = 1 << max(0, parts.bit_length() - 1)  # a power of two divides among most threads

        def count_span(span: tuple[int, int]) -> Counts:
            counts = self.blank(n_classes) if span[0] else first
            counts._add_span(table, labels, weights, *span)
            return counts

        if parts < 4 <= chunks and first._can_share(table):
            groups = _split_by_class(labels, n_classes, thread_count(n_jobs))
            spread(lambda own: first._add_span(table, own, weights, 0, len(own)), groups, n_jobs)
            return first
        row_spans = spans(0, table.n_rows, -(-table.n_rows // parts) or 1) or [(0, 0)]
        return reduce(Counts.plus, spread(count_span, row_spans, n_jobs))

    def _can_share(self, table: Table) -> bool:
        """Tell whether threads can count different classes into one copy of the statistics."""
        fixed = all(part.grown == Likelihood.grown for part in self.likelihoods)
        return fixed and table.is_native

    def _add_span(self, table: Table, labels: Ints, weights: Floats, start: int, stop: int) -> None:
        for rows, chunk in table.chunks(start, stop, table.chunk_rows):
            for likelihood in self.likelihoods:
                if not likelihood.count(likelihood.read(chunk), labels[rows], weights[rows]):
                    likelihood.refuse(chunk)
            _count_classes(labels[rows], weights[rows], self.class_counts)


def _without_weightless(labels: Ints, weights: Floats) -> Ints:
    return labels if len(weights) == 0 or weights.all() else np.where(weights > 0, labels, SKIP)


def _split_by_class(labels: Ints, n_classes: int, n_groups: int) -> list[Ints]:
    """Return copies of `labels` that each keep a run of classes with about as many rows."""
    rows = np.bincount(labels - SKIP, minlength=n_classes + 1)[1:]
    group = ((np.cumsum(rows) - rows / 2) * n_groups / max(1, rows.sum())).astype(np.intp)
    classes = np.arange(n_classes, dtype=np.int32)
    return [
        np.append(np.where(group == chosen, classes, SKIP), np.int32(SKIP))[labels]
        for chosen in np.unique(group)
    ]


@kernel
def _count_classes(labels: Ints, weights: Floats, class_counts: Floats) -> None:
    for i in range(len(labels)):
        if labels[i] >= 0:
            class_counts[np.uintp(labels[i])] += weights[i] if len(weights) else 1.0
