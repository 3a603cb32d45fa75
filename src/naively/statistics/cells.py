"""Rows counted in cells: categories, bins, or the cells of several columns together.

A block is an int32 array of codes, (rows, terms). Each term has a run of slots, one for each code.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from naively.arrays import Floats, Ints
from naively.compute.jit import kernel
from naively.errors import InputError
from naively.statistics.base import Statistics, are_counts, subtract

UNSEEN, MISSING, FIRST = range(3)  # the codes of real cells start at FIRST
MAX_COUNTS = 1 << 27  # a gigabyte

Levels: TypeAlias = dict[str, int]  # a column's categories, each with its code


@dataclass(eq=False)
class CellCounts(Statistics):
    """A term's first cells are `fixed` by its layout. Later ones are numbered as they arrive."""

    counts: Floats  # (slots, classes)
    starts: Ints  # each term's first slot, then the number of slots; a run may have spare room
    sizes: Ints  # each term's real cells
    fixed: Ints
    levels: dict[int, Levels]  # for each term whose cells have names: those that hold a row

    @classmethod
    def zeros(cls, n_classes: int, fixed: Ints, named: range) -> Self:
        starts = slot_starts(fixed)
        levels: dict[int, Levels] = {term: {} for term in named}
        return cls(_zeros(starts, n_classes), starts, fixed, fixed, levels)

    @property
    def nbytes(self) -> int:
        return self.counts.nbytes

    def of_term(self, term: int) -> Floats:
        """Return a term's counts by code, as (codes, classes)."""
        start = self.starts[term]
        return self.counts[start : start + FIRST + self.sizes[term]]

    def add(self, codes: Ints, labels: Ints, sample_weight: Floats) -> None:
        _count(codes, self.starts, labels, sample_weight, self.counts)

    def admit(self, arrivals: Mapping[int, Mapping[str, int]]) -> None:
        """Take new categories, each with its fixed code, or with UNSEEN to get the next one."""
        sizes = self.sizes.copy()
        numbered: dict[int, Levels] = {}
        for term, new in arrivals.items():
            later = [name for name, code in new.items() if code == UNSEEN]
            first = FIRST + int(sizes[term])
            numbered[term] = {
                **new,
                **dict(zip(later, range(first, first + len(later)), strict=True)),
            }
            sizes[term] += len(later)
        self.grow(sizes)
        for term, levels in numbered.items():
            self.levels[term].update(levels)

    def grow(self, sizes: Ints) -> None:
        """Give each term at least so many cells. Room doubles, so that growing is cheap."""
        sizes = np.maximum(sizes, self.sizes)
        room = self.starts[1:] - self.starts[:-1] - FIRST
        if (sizes > room).any():
            starts = slot_starts(np.where(sizes > room, np.maximum(sizes, 2 * room), room))
            if starts[-1] * self.counts.shape[1] > MAX_COUNTS:
                starts = slot_starts(sizes)
            counts = _zeros(starts, self.counts.shape[1])
            counts[used_slots(starts, self.sizes)] = self.counts[
                used_slots(self.starts, self.sizes)
            ]
            self.counts, self.starts = counts, starts
        self.sizes = sizes

    def plus(self, other: Self) -> Self:
        both, slots, counts = self._aligned(other)
        both.counts[slots] += counts
        return both

    def minus(self, other: Self) -> Self:
        rest, slots, counts = self._aligned(other)
        rest.counts[slots] = subtract(rest.counts[slots], counts)
        return rest

    def scaled(self, factor: float) -> Self:
        return self._with_counts(self.counts * factor)

    def selected(self, classes: Ints) -> Self:
        counts = _zeros(self.starts, len(classes))
        counts[:, classes >= 0] = self.counts[:, classes[classes >= 0]]
        return self._with_counts(counts)

    def compacted(self) -> Self:
        """Sort the categories: in order of arrival, the first ones would be a training row."""
        holds_rows = self.counts.sum(axis=1) > 0
        codes = np.arange(len(holds_rows)) - self.starts[:-1].repeat(np.diff(self.starts))
        highest = np.maximum.reduceat(codes * holds_rows, self.starts[:-1])
        sizes = np.maximum(self.fixed, highest + 1 - FIRST)
        levels, moved = {}, {}
        for term, known in self.levels.items():
            seen = holds_rows[self.starts[term] : self.starts[term + 1]].tolist()
            first = FIRST + int(self.fixed[term])
            later = sorted(name for name, code in known.items() if code >= first and seen[code])
            kept = sorted((code, name) for name, code in known.items() if code < first)
            levels[term] = {name: code for code, name in kept if seen[code]}
            levels[term] |= {name: code for code, name in enumerate(later, first)}
            moved[term] = np.array([known[name] for name in later], np.intp)
            sizes[term] = self.fixed[term] + len(later)
        slots, starts = used_slots(self.starts, sizes), slot_starts(sizes)
        for term, old_codes in moved.items():
            slots[starts[term + 1] - len(old_codes) : starts[term + 1]] = (
                self.starts[term] + old_codes
            )
        return type(self)(self.counts[slots], starts, sizes, self.fixed, levels)

    def without_rare(self, least: float) -> Self:
        rest = replace(self, counts=self.counts.copy())
        for term in self.levels:
            own = rest.of_term(term)[FIRST:]
            own[own.sum(axis=1) < least] = 0.0
        return rest.compacted()

    def is_sound(self, empty: Self) -> bool:
        return (
            self.sizes.dtype == self.starts.dtype == self.fixed.dtype == np.intp
            and self.sizes.shape == empty.sizes.shape
            and np.array_equal(self.fixed, empty.fixed)
            and bool(np.all((self.sizes >= self.fixed) & (self.sizes <= MAX_COUNTS)))
            and bool(np.all((self.sizes == self.fixed) | self._may_grow(empty)))
            and np.array_equal(self.starts, slot_starts(self.sizes))
            and self.counts.shape == (self.starts[-1], empty.counts.shape[1])
            and are_counts(self.counts)
            and isinstance(self.levels, dict)
            and list(self.levels) == list(empty.levels)
            and all(map(self._levels_are_sound, self.levels))
        )

    def _may_grow(self, empty: Self) -> Floats:
        return (self.fixed == 0) | np.isin(np.arange(len(self.fixed)), list(empty.levels))

    def _levels_are_sound(self, term: int) -> bool:
        codes = set(self.levels[term].values())
        return (
            len(codes) == len(self.levels[term])
            and set(map(type, self.levels[term])) <= {str}
            and set(map(type, codes)) <= {int}
            and all(
                FIRST <= code < FIRST + self.sizes[term]
                for code in codes and (min(codes), max(codes))
            )
        )

    def _with_counts(self, counts: Floats) -> Self:
        levels = {term: dict(known) for term, known in self.levels.items()}
        return replace(self, counts=counts, levels=levels)

    def _aligned(self, other: Self) -> tuple[Self, Ints | slice, Floats]:
        """Return a copy with the other's cells too, their slots in it, and their counts."""
        both = self._with_counts(self.counts.copy())
        both.admit(
            {
                term: {
                    name: code if code < FIRST + self.fixed[term] else UNSEEN
                    for name, code in known.items()
                    if name not in self.levels[term]
                }
                for term, known in other.levels.items()
            }
        )
        both.grow(other.sizes)
        same_slots = np.array_equal(both.starts, other.starts)
        if same_slots and all(both.levels[t].items() >= k.items() for t, k in other.levels.items()):
            return both, slice(None), other.counts
        slots, tight = used_slots(both.starts, other.sizes), slot_starts(other.sizes)
        for term, known in other.levels.items():
            mine = np.fromiter(map(both.levels[term].__getitem__, known), np.intp)
            slots[tight[term] + np.fromiter(known.values(), np.intp)] = both.starts[term] + mine
        return both, slots, other.counts[used_slots(other.starts, other.sizes)]


def slot_starts(sizes: Ints) -> Ints:
    starts = np.zeros(len(sizes) + 1, np.intp)
    starts[1:] = (sizes + FIRST).cumsum()
    return starts


def used_slots(starts: Ints, sizes: Ints) -> Ints:
    """List the slots of each term's codes, without the spare ones."""
    tight = slot_starts(sizes)
    return np.arange(tight[-1]) + (starts - tight)[:-1].repeat(sizes + FIRST)


def _zeros(starts: Ints, n_classes: int) -> Floats:
    if n_classes * starts[-1] > MAX_COUNTS:
        raise InputError(
            f"{starts[-1]:,} categories or bins for each of {n_classes:,} classes are past the "
            f"limit of {MAX_COUNTS:,} counts. Ignore or regroup the column with the most values."
        )
    return np.zeros((starts[-1], n_classes))


@kernel
def _count(codes: Ints, starts: Ints, labels: Ints, sample_weight: Floats, counts: Floats) -> None:
    for i in range(len(codes)):
        if labels[i] >= 0:
            c, weight = np.uintp(labels[i]), sample_weight[i] if len(sample_weight) else 1.0
            for t in range(codes.shape[1]):
                counts[np.uintp(starts[t] + codes[i, t]), c] += weight
