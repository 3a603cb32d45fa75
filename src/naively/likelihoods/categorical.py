"""Columns of named categories. New ones can arrive at any time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import Any, Self, TypeAlias

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.distinct import recode
from naively.columns.schema import Schema
from naively.columns.table import Table
from naively.likelihoods.base import Options, Status, log_shares
from naively.likelihoods.context import Context, Smoothing
from naively.likelihoods.tallies import FIRST, MISSING, UNSEEN, Tallies, slot_starts

Named: TypeAlias = dict[int, tuple[Ints, list[str | None]]]  # by term: codes and their categories
Levels: TypeAlias = dict[str, int]  # a column's categories, each with its code


@dataclass(eq=False)
class Categorical(Tallies):
    """A category that no counted row holds is unseen: it adds no evidence and takes no share."""

    kind = "categorical"
    grown = ("stats", "levels")

    levels: list[Levels]

    @classmethod
    def plan(cls, columns: Ints, options: Options, table: Table, weights: Floats) -> Self:
        cls.refuse_options(options)
        return cls(columns, [{} for _ in columns])

    @property
    def sizes(self) -> Sequence[int]:
        return [len(levels) for levels in self.levels]

    def kept_levels(self, term: int) -> int:
        """How many of a term's first categories belong to the layout."""
        return 0

    def blank(self, n_classes: int) -> Self:
        kept = [numbered(islice(names, self.kept_levels(t))) for t, names in enumerate(self.levels)]
        blank = replace(self, levels=kept)
        blank.stats = np.zeros((n_classes, *blank.shape))
        return blank

    def holding(self, stats: Floats) -> Self:
        return replace(self, levels=[dict(levels) for levels in self.levels], stats=stats)

    def read(self, table: Table) -> tuple[Ints, Named]:
        """Return room for the codes, and the categories as the table numbers them."""
        codes = np.empty((table.n_rows, len(self.starts) - 1), np.int32)
        return codes, {term: table.levels(self.columns[term]) for term in self.named.tolist()}

    def encode(self, block: tuple[Ints, Named]) -> Ints:
        codes, named = block
        for term, (local, names) in named.items():
            levels = self.levels[term]
            known = [MISSING if name is None else levels.get(name, UNSEEN) for name in names]
            recode(local, np.array(known, np.int32), codes, term)
        return codes

    def query(self, table: Table) -> Ints:
        return self.encode(self.read(table))

    def count(self, block: tuple[Ints, Named], labels: Ints, weights: Floats) -> bool:
        arrivals: dict[int, Iterable[str | None]] = {t: names for t, (_, names) in block[1].items()}
        if len(labels) and labels.min() < 0:  # a row that is not counted brings no category
            for term, (local, names) in block[1].items():
                arrivals[term] = compress(names, np.bincount(local[labels >= 0]).tolist())
        self._admit(arrivals)
        return super().count(self.encode(block), labels, weights)

    def log_probabilities(self, term: int, smoothing: Smoothing) -> tuple[Floats, Floats | None]:
        counts = self.counts(term)
        seen = counts.any(axis=0)
        logs, vetoes = np.zeros_like(counts), np.zeros_like(counts)
        logs[:, seen], zeros = log_shares(counts[:, seen] + smoothing.alpha)
        if zeros is None:
            return logs, None
        vetoes[:, seen] = zeros
        return logs, vetoes

    def describe(self, index: int, schema: Schema, context: Context) -> dict[str, Any]:
        names, totals = list(self.levels[index]), self.counts(index).sum(axis=0)
        order = sorted(np.flatnonzero(totals), key=lambda cell: (-totals[cell], names[cell]))
        table = self.cell_table(index, context)
        return {"values": [names[cell] for cell in order]} | {
            k: v[:, order] for k, v in table.items()
        }

    def usual_shares(self, class_counts: Floats, single: float) -> Floats:
        shares = super().usual_shares(class_counts, single)
        for term in self.named:  # Good and Turing: new categories come as often as single ones did
            totals = self.counts(term).sum(axis=0)
            shares[Status.UNSEEN, term] = totals[totals < single].sum() / class_counts.sum()
        return shares

    def compacted(self) -> Self:
        """Sort the categories: in order of arrival, the first ones would be a training row."""
        slots, levels = np.split(np.arange(self.starts[-1]), self.starts[1:-1]), list(self.levels)
        for term in self.named:
            fixed, seen = self.kept_levels(term), (self.counts(term).sum(axis=0) > 0).tolist()
            names = list(levels[term])
            names = names[:fixed] + sorted(compress(names[fixed:], seen[fixed:]))
            slots[term] = slots[term][[UNSEEN, MISSING, *map(levels[term].__getitem__, names)]]
            levels[term] = numbered(names)
        return replace(self, levels=levels, stats=self.stats.take(np.concatenate(slots), axis=1))

    def is_sound(self) -> bool:
        return (
            len(self.levels) == len(self.columns)
            and all(
                list(levels.items()) == list(numbered(levels).items()) for levels in self.levels
            )
            and all(isinstance(name, str) for levels in self.levels for name in levels)
            and super().is_sound()
        )

    def _aligned(self, other: Self) -> tuple[Self, Floats]:
        mine = self.holding(self.stats)
        mine._admit(dict(enumerate(other.levels)))
        slots = other._slots_in(mine.starts)
        for term in self.named:
            codes = np.array([mine.levels[term][name] for name in other.levels[term]], np.intp)
            slots[other.starts[term] + FIRST : other.starts[term + 1]] = mine.starts[term] + codes
        if mine.stats.shape == other.stats.shape and np.all(slots[1:] > slots[:-1]):
            return mine, other.stats
        theirs = np.zeros_like(mine.stats)
        theirs[:, slots] = other.stats
        return mine, theirs

    def _admit(self, arrivals: Mapping[int, Iterable[str | None]]) -> None:
        """Give a slot to each new category."""
        new = {
            term: dict.fromkeys(n for n in names if n is not None and n not in self.levels[term])
            for term, names in arrivals.items()
        }
        if any(new.values()):
            starts = slot_starts([size + len(new.get(t, ())) for t, size in enumerate(self.sizes)])
            self.stats, self.starts = self._spread_out(starts), starts
            for term, names in new.items():
                self.levels[term].update(numbered(names, FIRST + len(self.levels[term])))


def numbered(names: Iterable[str], first: int = FIRST) -> Levels:
    return {name: code for code, name in enumerate(names, first)}
