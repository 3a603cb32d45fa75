"""Number columns cut into bins: bin b holds the values above b of its column's edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.table import Table
from naively.compute.jit import kernel
from naively.likelihoods.base import FINITE
from naively.likelihoods.tallies import FIRST, MISSING, Tallies


@dataclass(eq=False)
class Gridded(Tallies):
    """The density is flat within a bin, and decays exponentially in the two outer bins."""

    edges: Floats  # (columns, longest), each row filled up with infinity
    tails: Floats  # (columns, 2): the decay lengths below the first edge and above the last

    @cached_property
    def sizes(self) -> Ints:  # type: ignore[override]
        return bin_counts(self.edges)

    def read(self, table: Table) -> Ints:
        codes = np.empty((table.n_rows, len(self.columns)), np.int32)
        if not find_bins(table.numbers(self.columns), self.edges, codes):
            self.refuse(table)
        return codes

    def log_base(self, table: Table) -> Floats:
        return log_bin_shapes(table.numbers(self.columns), self.edges, self.tails)

    def is_sound(self) -> bool:
        return grid_is_sound(self.edges, self.tails, len(self.columns)) and super().is_sound()


def pack_grid(edges: Sequence[Floats], values: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Return `edges` and `tails`, from each column's cut points and sorted training values."""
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
            tails[j] = np.where(reach > 0, reach, abs(usual))
    return packed, tails


def bin_counts(edges: Floats) -> Ints:
    return np.isfinite(edges).sum(axis=1) + 1


def log_bin_shapes(block: Floats, edges: Floats, tails: Floats) -> Floats:
    """Return each row's log density, given the bins that its cells fall in."""
    total = np.zeros(len(block))
    for cells, cuts, (below, above) in zip(block.T, edges, tails, strict=True):
        cuts = cuts[np.isfinite(cuts)]
        widths = np.concatenate([[below], np.diff(cuts), [above]])
        beyond = np.maximum(cuts[0] - cells, 0) / below + np.maximum(cells - cuts[-1], 0) / above
        logs = -np.log(widths[np.searchsorted(cuts, cells)]) - beyond
        total += np.where(np.isnan(cells), 0.0, logs)
    return total


def grid_is_sound(edges: Floats, tails: Floats, n_columns: int) -> bool:
    longest = edges.shape[1]
    return bool(
        edges.shape == (n_columns, longest)
        and tails.shape == (n_columns, 2)
        and edges.dtype == tails.dtype == float
        and longest.bit_count() == 1
        and np.all(np.isfinite(edges[:, 0]) & (edges[:, -1] == np.inf))
        and np.all((edges[:, 1:] > edges[:, :-1]) | (edges[:, 1:] == np.inf))
        and np.all(tails > 0)
    )


@kernel
def find_bins(block: Floats, edges: Floats, codes: Ints) -> bool:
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
                    higher = cells[i] > edges[j, np.uintp(found[i] + step) - np.uintp(1)]
                    found[i] += step * np.uint32(higher)
                step = np.uint32(step >> np.uint32(1))
            for i in range(size):
                infinite |= abs(cells[i]) > FINITE
                codes[np.uintp(top + i), j] = MISSING if np.isnan(cells[i]) else found[i] + FIRST
    return not infinite
