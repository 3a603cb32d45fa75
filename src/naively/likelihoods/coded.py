"""Categories that come as the whole numbers 0, 1, 2 and so on, as scikit-learn takes them."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.schema import Schema
from naively.columns.table import Table
from naively.compute.jit import kernel
from naively.likelihoods.base import log_shares
from naively.likelihoods.context import Context, Smoothing
from naively.likelihoods.tallies import FIRST, MISSING, Tallies, slot_starts

MAX_CODE = 10_000_000
_WHOLE, _FRACTIONAL, _INVALID = range(3)


@dataclass(eq=False)
class Coded(Tallies):
    """Every code up to the highest one counted is a category, whether it occurred or not."""

    kind = "coded"
    grown = ("stats", "room")
    lowest = 0.0

    room: Ints  # how many codes each column has slots for

    @property
    def sizes(self) -> Ints:
        return self.room

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, MAX_CODE

    def read(self, table: Table) -> tuple[Ints, Ints]:
        """Return the codes, and the highest in each column."""
        block = table.numbers_or_integers(self.columns)
        codes, highest = np.empty(block.shape, np.int32), np.zeros(block.shape[1], np.int32)
        state = _encode(block, codes, highest)
        if state == _INVALID:
            self.refuse(table)
        if state == _FRACTIONAL:
            warnings.warn("Category codes with fractions were cut to whole numbers.", stacklevel=2)
        return codes, highest

    def query(self, table: Table) -> Ints:
        return self.read(table)[0]

    def accepts(self, block: tuple[Ints, Ints]) -> bool:
        return _fits(block[1], self.starts) or block[1].max() <= MAX_CODE + FIRST

    def count(self, block: tuple[Ints, Ints], labels: Ints, weights: Floats) -> bool:
        codes, highest = block
        if not _fits(highest, self.starts):
            if labels.min() < 0:  # a row that is not counted needs no room
                highest = codes[labels >= 0].max(axis=0, initial=0)
            if highest.max() > MAX_CODE + FIRST:
                return False
            self._make_room(highest + 1 - FIRST)
        return super().count(codes, labels, weights)

    def category_counts(self, term: int, smoothing: Smoothing) -> Floats:
        """Return counts up to the highest code counted, or to `min_categories`."""
        counts = self.counts(term)
        used = len(np.trim_zeros(counts.sum(axis=0), "b"))
        fewest = np.broadcast_to(smoothing.min_categories, self.room.shape)[term]
        padded = np.zeros((len(counts), max(used, fewest)))
        padded[:, :used] = counts[:, :used]
        return padded

    def log_probabilities(self, term: int, smoothing: Smoothing) -> tuple[Floats, Floats | None]:
        return log_shares(self.category_counts(term, smoothing) + smoothing.alpha)

    def describe(self, index: int, schema: Schema, context: Context) -> dict[str, Any]:
        counts = self.category_counts(index, context.smoothing)
        values = list(map(str, range(counts.shape[1])))
        return self.cell_table(index, context) | {"values": values, "counts": counts}

    def is_sound(self) -> bool:
        room = self.room
        fits = room.dtype.kind == "i" and room.shape == self.columns.shape
        return fits and 0 <= room.min() <= room.max() <= MAX_CODE + 1 and super().is_sound()

    def _aligned(self, other: Self) -> tuple[Self, Floats]:
        mine, theirs = replace(self), replace(other)
        mine._make_room(other.room)
        theirs._make_room(self.room)
        return mine, theirs.stats

    def _make_room(self, room: Ints) -> None:
        if np.any(room > self.room):
            room = np.maximum(self.room, room)
            starts = slot_starts(room)
            self.stats, self.starts, self.room = self._spread_out(starts), starts, room


@kernel
def _encode(block: Floats, codes: Ints, highest: Ints) -> int:
    invalid = fractional = False
    for i in range(len(block)):
        for j in range(block.shape[1]):
            cell = np.float64(block[i, j])
            invalid |= (cell < 0) | (cell == np.inf)
            fractional |= cell > np.floor(cell)
            capped = MAX_CODE + 1.0 if cell > MAX_CODE else cell
            codes[i, j] = np.int32(capped + FIRST if cell >= 0 else MISSING)
            highest[j] = max(highest[j], codes[i, j])
    return _INVALID if invalid else _FRACTIONAL if fractional else _WHOLE


@kernel
def _fits(highest: Ints, starts: Ints) -> bool:
    fits = True
    for j in range(len(highest)):
        fits &= starts[j] + highest[j] < starts[j + 1]
    return fits
