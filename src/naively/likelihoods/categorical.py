"""Columns of named categories. New ones can arrive at any time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.distinct import recode
from naively.columns.table import Table
from naively.likelihoods.base import Options, Smoothing, log_shares
from naively.likelihoods.tallies import FIRST, MISSING, UNSEEN, Tallies, slot_starts

Named: TypeAlias = list[tuple[Ints, list[str | None]]]  # per column: codes, and their categories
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

    def blank(self, n_classes: int) -> Self:
        stats = np.zeros((n_classes, FIRST * len(self.columns)))
        return replace(self, levels=[{} for _ in self.columns], stats=stats)

    def holding(self, stats: Floats) -> Self:
        return replace(self, levels=[dict(levels) for levels in self.levels], stats=stats)

    def read(self, table: Table) -> Named:
        return [table.levels(position) for position in self.columns.tolist()]

    def query(self, table: Table) -> Ints:
        return encode(self.read(table), self.levels)

    def count(self, block: Named, labels: Ints, weights: Floats) -> bool:
        self._admit(names for _, names in block)
        return super().count(encode(block, self.levels), labels, weights)

    def log_probabilities(self, term: int, smoothing: Smoothing) -> tuple[Floats, Floats | None]:
        counts = self.counts(term)
        seen = counts.any(axis=0)
        logs, vetoes = np.zeros_like(counts), np.zeros_like(counts)
        logs[:, seen], zeros = log_shares(counts[:, seen] + smoothing.alpha)
        if zeros is None:
            return logs, None
        vetoes[:, seen] = zeros
        return logs, vetoes

    def compacted(self) -> Self:
        kept = np.ones(self.shape, np.bool_)
        levels = []
        for term, names in enumerate(self.levels):
            seen = self.counts(term).any(axis=0)
            kept[self.starts[term] + FIRST : self.starts[term + 1]] = seen
            levels.append(numbered(name for name, used in zip(names, seen, strict=True) if used))
        return replace(self, levels=levels, stats=np.ascontiguousarray(self.stats[:, kept]))

    def is_sound(self) -> bool:
        return (
            len(self.levels) == len(self.columns)
            and super().is_sound()
            and all(
                list(levels.items()) == list(numbered(levels).items()) for levels in self.levels
            )
        )

    def _aligned(self, other: Self) -> tuple[Self, Floats]:
        mine = self.holding(self.stats)
        mine._admit(other.levels)
        theirs = np.zeros_like(mine.stats)
        slots = [
            start + np.array([UNSEEN, MISSING, *map(levels.__getitem__, names)])
            for start, levels, names in zip(mine.starts, mine.levels, other.levels, strict=False)
        ]
        theirs[:, np.concatenate(slots)] = other.stats
        return mine, theirs

    def _admit(self, names_by_column: Iterable[Iterable[str | None]]) -> None:
        """Give a slot to each new category."""
        new = [
            dict.fromkeys(name for name in names if name is not None and name not in levels)
            for names, levels in zip(names_by_column, self.levels, strict=True)
        ]
        if any(new):
            starts = slot_starts(np.add(self.sizes, [len(names) for names in new]))
            self.stats, self.starts = self._spread_out(starts), starts
            for levels, names in zip(self.levels, new, strict=True):
                levels.update(numbered(names, FIRST + len(levels)))


def numbered(names: Iterable[str], first: int = FIRST) -> Levels:
    return {name: code for code, name in enumerate(names, first)}


def encode(block: Named, levels_by_column: Sequence[Levels]) -> Ints:
    codes = np.empty((len(block[0][0]), len(block)), np.int32)
    for j, ((local, names), levels) in enumerate(zip(block, levels_by_column, strict=True)):
        known = [MISSING if name is None else levels.get(name, UNSEEN) for name in names]
        recode(local, np.array(known, np.int32), codes, j)
    return codes
