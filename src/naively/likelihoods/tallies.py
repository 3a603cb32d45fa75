"""The families that count rows in cells (categories or bins), and look their evidence up.

A block is an int32 array of codes, (rows, terms). The statistics hold each term's slots side by
side, and a code is a slot of its term.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.table import Table
from naively.compute.jit import inline, kernel
from naively.compute.lanes import LANES, class_last, load, splat, store, store_first
from naively.errors import InputError
from naively.likelihoods.base import FINITE, Likelihood, Status, separation, shares_of
from naively.likelihoods.context import Context, Smoothing
from naively.likelihoods.evidence import Block, Evidence

UNSEEN, MISSING, FIRST = range(3)  # the codes of real cells start at FIRST
MAX_COUNTS = 1 << 27


@dataclass(eq=False)
class Tallies(Likelihood):
    @property
    @abstractmethod
    def sizes(self) -> Sequence[int] | Ints:
        """How many real cells each term has."""

    @abstractmethod
    def log_probabilities(self, term: int, smoothing: Smoothing) -> tuple[Floats, Floats | None]:
        """Return the evidence of a term's real cells and its vetoes, as (classes, cells)."""

    @cached_property
    def named(self) -> Ints:
        """The terms whose cells are categories, which can be unseen."""
        return np.arange(len(self.columns))

    @cached_property
    def starts(self) -> Ints:
        """Each term's first slot, then the number of slots."""
        return slot_starts(self.sizes)

    @property
    def shape(self) -> tuple[int, ...]:
        return (int(self.starts[-1]),)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.lowest, FINITE

    def counts(self, term: int) -> Floats:
        return self.stats[:, self.starts[term] + FIRST : self.starts[term + 1]]

    def missing(self, class_counts: Floats) -> Floats:
        return self.stats[:, self.starts[: len(self.columns)] + MISSING]

    def accepts(self, block: Block) -> bool:
        return True  # reading it has checked it

    def count(self, block: Block, labels: Ints, weights: Floats) -> bool:
        tally(block, self.starts, labels, weights, self.stats)
        return True

    def evidence(self, context: Context) -> Evidence:
        terms = [self.log_probabilities(t, context.smoothing) for t in range(len(self.sizes))]
        evidence = Lookup.of([logs for logs, _ in terms])
        if any(vetoes is not None for _, vetoes in terms):
            evidence.vetoes = Lookup.of([0 * logs if v is None else v for logs, v in terms])
        return evidence

    def importances(self, evidence: "Lookup", context: Context) -> Floats:
        class_counts = context.class_counts
        gains, own = np.zeros(len(self.sizes)), evidence.starts
        for term, (first, last) in enumerate(_pairs(self.starts)):
            size = min(last - first, own[term + 1] - own[term])
            table = evidence.table[own[term] : own[term] + size, : len(class_counts)].T
            gains[term] = separation(self.stats[:, first : first + size], table, class_counts).sum()
        return gains

    def cell_table(self, term: int, context: Context) -> dict[str, Floats]:
        probabilities = shares_of(*self.log_probabilities(term, context.smoothing))
        return {"counts": self.counts(term), "probabilities": probabilities}

    def status(self, table: Table) -> Ints:
        codes = self.query(table)[:, : len(self.columns)]
        slots = np.where(codes < np.diff(self.starts)[: len(self.columns)], codes, UNSEEN)
        is_named = np.isin(np.arange(len(self.columns)), self.named)
        unseen = (self.stats.sum(axis=0) == 0)[self.starts[: len(self.columns)] + slots] & is_named
        return np.where(codes == MISSING, Status.MISSING, unseen * Status.UNSEEN).astype(np.int8)

    def _slots_in(self, starts: Ints) -> Ints:
        """Return where each slot would be if the terms began at `starts`."""
        return np.arange(self.starts[-1]) + np.repeat(
            starts[:-1] - self.starts[:-1], np.diff(self.starts)
        )

    def _spread_out(self, starts: Ints) -> Floats:
        """Copy the statistics into a layout in which some terms have more slots."""
        check_room(len(self.stats), int(starts[-1]))
        stats = np.zeros((len(self.stats), starts[-1]))
        stats[:, self._slots_in(starts)] = self.stats
        return stats


class Lookup(Evidence):
    """`table` is (classes, slots). A code past its term's slots counts as unseen."""

    def __init__(self, table: Floats, starts: Ints) -> None:
        self.table, self.starts = class_last(table), starts

    @classmethod
    def of(cls, terms: list[Floats]) -> "Lookup":
        """Join the evidence of real cells; missing and unseen ones get none."""
        nothing = np.zeros((len(terms[0]), FIRST))
        table = np.hstack([part for term in terms for part in (nothing, term)])
        return cls(table, slot_starts([term.shape[1] for term in terms]))

    def add(self, block: Ints, scores: Floats) -> bool:
        _look_up(block, self.starts, self.table, scores)
        return True

    def explain(self, block: Ints, places: Ints, out: Floats) -> bool:
        _explain(block, self.starts, self.table, places, out)
        return True


def slot_starts(sizes: Sequence[int] | Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(np.add(sizes, FIRST))]).astype(np.intp)


def check_room(n_classes: int, n_slots: int) -> None:
    if n_classes * n_slots > MAX_COUNTS:
        raise InputError(
            f"{n_slots:,} categories or bins for each of {n_classes:,} classes are past the limit "
            f"of {MAX_COUNTS:,} counts. Ignore or regroup the column with the most values."
        )


def _pairs(starts: Ints) -> Iterator[tuple[int, int]]:
    return zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True)


@kernel
def tally(codes: Ints, starts: Ints, labels: Ints, weights: Floats, stats: Floats) -> None:
    for i in range(len(codes)):
        if labels[i] >= 0:
            c, weight = np.uintp(labels[i]), weights[i] if len(weights) else 1.0
            for t in range(codes.shape[1]):
                stats[c, np.uintp(starts[t] + codes[i, t])] += weight


@inline
def _slot(code: int, starts: Ints, term: int) -> int:
    return starts[term] + (code if starts[term] + code < starts[term + 1] else UNSEEN)


@kernel
def _look_up(codes: Ints, starts: Ints, table: Floats, scores: Floats) -> None:
    classes, terms = table.shape[1], codes.shape[1]
    places = np.empty(terms, np.intp)
    for i in range(len(codes)):
        for t in range(terms):
            places[t] = _slot(codes[i, t], starts, t) * classes
        for k in range(0, classes, LANES):
            total = splat(0.0)
            for t in range(terms):
                total = total + load(table, places[t] + k)
            store(scores, i * classes + k, load(scores, i * classes + k) + total)


@kernel
def _explain(codes: Ints, starts: Ints, table: Floats, places: Ints, out: Floats) -> None:
    classes, (_, n_terms, n_classes) = table.shape[1], out.shape
    for i in range(len(codes)):
        for t in range(codes.shape[1]):
            for k in range(0, classes, LANES):
                term = load(table, _slot(codes[i, t], starts, t) * classes + k)
                store_first(out, (i * n_terms + places[t]) * n_classes + k, term, n_classes - k)
