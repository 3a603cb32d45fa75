"""Number columns cut into bins: bin b holds the values above b of its column's edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.quantiles import coarse
from naively.columns.table import Table
from naively.compute.jit import kernel
from naively.statistics.base import FINITE
from naively.statistics.cells import FIRST, MISSING, UNSEEN
from naively.terms.base import Status, are_columns, refuse_outside
from naively.terms.times import CYCLES, Part, part_of

_TAILS_IN_RANGE = 2.2  # the training values reach up to 2 tails past an outer edge


@dataclass(frozen=True, eq=False)
class Bins:
    """The density is flat within a bin, and decays exponentially in the two outer bins."""

    columns: Ints
    edges: Floats  # (columns, a power of two), each row filled up with infinity
    tails: Floats  # (columns, 2): the decay lengths below the first edge and above the last
    parts: Ints  # the `Part` that each axis reads. A time has several axes

    @classmethod
    def of(
        cls,
        columns: Ints,
        edges: Sequence[Floats],
        values: Sequence[Floats],
        parts: Ints | None = None,
    ) -> Self:
        """Pack each column's cut points. `values` are its sorted training values."""
        longest = max((len(cuts) for cuts in edges), default=0)
        packed = np.full((len(edges), 1 << max(1, longest).bit_length()), np.inf)
        tails = np.ones((len(edges), 2))
        for j, (cuts, seen) in enumerate(zip(edges, values, strict=True)):
            if len(cuts) == 0:  # a constant column still needs an edge for its tails to start at
                cuts = seen[-1:] if len(seen) else np.zeros(1)
            packed[j, : len(cuts)] = cuts
            if len(seen):
                reach = np.array([cuts[0] / 2 - seen[0] / 2, seen[-1] / 2 - cuts[-1] / 2])
                usual = (cuts[-1] / 2 - cuts[0] / 2) / len(cuts) * 2 or reach.max() or 1.0
                # The outermost gap can be tiny by chance, so the gaps beside it have a say.
                nearby = (
                    cuts[min(8, len(cuts) - 1)] / 8 - cuts[0] / 8,
                    cuts[-1] / 8 - cuts[max(-9, -len(cuts))] / 8,
                )
                tails[j] = np.maximum(np.where(reach > 0, reach, abs(usual)), nearby)
        return cls(
            columns, packed, coarse(tails), np.zeros_like(columns) if parts is None else parts
        )

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def sizes(self) -> Ints:
        return np.isfinite(self.edges).sum(axis=1) + 1

    def cuts(self, axis: int) -> Floats:
        return self.edges[axis, : self.sizes[axis] - 1]

    def widths(self, axis: int) -> Floats:
        """An outer bin's width is its decay length."""
        return np.concatenate(
            [self.tails[axis, :1], np.diff(self.cuts(axis)), self.tails[axis, 1:]]
        )

    def locate(self, table: Table, codes: Ints) -> None:
        """Fill the first columns of `codes`."""
        if not len(self.columns):
            return
        if not _find_bins(block := self._numbers(table), self.edges, codes):
            refuse_outside(table, np.unique(self.columns), -np.inf, np.inf, "number")
        for axis in self._trends:
            low, high = self.ranges[axis]
            codes[(block[:, axis] < low) | (block[:, axis] > high), axis] = UNSEEN

    @cached_property
    def ranges(self) -> Floats:
        """The bounds of each axis, a little beyond the values that the layout came from."""
        outer = np.column_stack(
            [self.edges[:, 0], self.edges[np.arange(len(self)), self.sizes - 2]]
        )
        return outer + _TAILS_IN_RANGE * self.tails * [-1, 1]

    @cached_property
    def _trends(self) -> list[int]:
        return np.flatnonzero(self.parts == Part.TREND).tolist()

    def _numbers(self, table: Table) -> Floats:
        if not self._trends:
            return table.numbers(self.columns)
        columns, index = np.unique(self.columns, return_inverse=True)
        block = table.numbers(columns).take(index, axis=1)
        for axis in np.flatnonzero(self.parts > Part.TREND):
            block[:, axis] = part_of(block[:, axis], self.parts[axis])
        return block

    def log_shapes(self, table: Table, axes: Ints) -> Floats:
        """Return each row's log density, given the bins that its cells fall in."""
        total = np.zeros(table.n_rows)
        for axis, cells in zip(axes, table.numbers(self.columns[axes]).T, strict=True):
            cuts, (below, above) = self.cuts(axis), self.tails[axis]
            beyond = (
                np.maximum(cuts[0] - cells, 0) / below + np.maximum(cells - cuts[-1], 0) / above
            )
            logs = -np.log(self.widths(axis)[np.searchsorted(cuts, cells)]) - beyond
            total += np.where(np.isnan(cells), 0.0, logs)
        return total

    def status(self, table: Table) -> Ints:
        """Mark missing cells, and those well beyond the values that the layout came from."""
        block = self._numbers(table)
        outside = (block < self.ranges[:, 0]) | (block > self.ranges[:, 1])
        return np.where(outside, Status.OUT_OF_RANGE, np.isnan(block)).astype(np.int8)

    def is_sound(self) -> bool:
        edges, tails = self.edges, self.tails
        return bool(
            are_columns(self.columns)
            and edges.shape == (len(self), edges.shape[1])
            and tails.shape == (len(self), 2)
            and edges.dtype == tails.dtype == float
            and edges.shape[1].bit_count() == 1
            and np.all(np.isfinite(edges[:, 0]) & (edges[:, -1] == np.inf))
            and np.all((edges[:, 1:] > edges[:, :-1]) | (edges[:, 1:] == np.inf))
            and np.all((tails > 0) & (tails < np.inf))
            and are_columns(self.parts)
            and self.parts.shape == self.columns.shape
            and all(
                part <= Part.TREND or (self._trends and size == len(CYCLES.get(part, ())))
                for part, size in zip(self.parts.tolist(), self.sizes.tolist(), strict=True)
            )
        )


NO_BINS = Bins.of(np.empty(0, np.intp), [], [])


@kernel
def _find_bins(block: Floats, edges: Floats, codes: Ints) -> bool:
    """Fill the first columns of `codes`, by a binary search with no branch to mispredict."""
    rows, width = block.shape
    cells, found = np.empty(128), np.empty(128, np.uint32)
    infinite = False
    for top in range(0, rows, len(cells)):
        size = min(len(cells), rows - top)
        for j in range(width):
            for i in range(size):
                cells[i], found[i] = block[np.uintp(top + i), j], 0
            step = np.uint32(edges.shape[1] // 2)
            while step:  # one step for many cells at a time, so that their loads overlap
                for i in range(size):
                    # LLVM makes a comparison a branch for most processors, so a sign stands in.
                    # Adding 0 keeps -0.0 from counting as negative.
                    gap = edges[j, np.uintp(found[i] + step) - np.uintp(1)] - cells[i] + 0.0
                    found[i] += step & np.uint32(np.float64(gap).view(np.int64) >> 63)
                step = np.uint32(step >> np.uint32(1))
            for i in range(size):
                infinite |= abs(cells[i]) > FINITE
                code = MISSING if np.isnan(cells[i]) else found[i] + FIRST
                codes[np.uintp(top + i), j] = code
    return not infinite
