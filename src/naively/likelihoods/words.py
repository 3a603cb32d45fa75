"""A text's evidence: the sum of its tokens' rows in a table, times a scale."""

from typing import NamedTuple

import numpy as np

from naively.arrays import Floats, Index, Ints
from naively.compute.jit import inline, kernel
from naively.compute.lanes import LANES, load, prefetch, splat, store_first
from naively.likelihoods.evidence import Evidence, Parts

_AHEAD = 16


class Scale(NamedTuple):
    """factor / (size + shift) ** power, where size is the sum of the table's last column."""

    factor: float = 1.0
    shift: float = 1.0
    power: float = 0.0

    def of(self, size: Floats) -> Floats:
        return self.factor / (size + self.shift) ** self.power


class Words(Evidence):
    """`table` has a row for unknown tokens and then one for each token, to be filled in.

    It has a column for each class, and one for the token's size.
    """

    def __init__(self, slots: int, n_classes: int, scale: Scale) -> None:
        # With some slack behind it, any row can be read as whole vectors.
        self.table = np.zeros(slots * (n_classes + 1) + LANES)[:-LANES].reshape(slots, -1)
        self.scale = scale

    def add(self, block: tuple[Ints, Ints], scores: Floats) -> bool:
        _add(*block, self.table, *self.scale, scores)
        return True

    def parts(self, block: tuple[Ints, Ints], n_classes: int) -> Parts:
        (bounds, tokens), slots = block, len(self.table)
        keys = np.arange(len(bounds) - 1).repeat(np.diff(bounds)) * slots + tokens
        keys, times = np.unique(keys[(tokens >= 0) & (tokens + 1 < slots)], return_counts=True)
        rows, tokens = np.divmod(keys, slots)
        own = self.table[tokens + 1] * times[:, None]
        return Parts(
            rows, tokens, own[:, :-1] * self.scale.of(np.bincount(rows, own[:, -1]))[rows, None]
        )


@inline
def _row(tokens: Ints, t: Index, table: Floats) -> int:
    """A token that came after the table was derived is unknown."""
    return (tokens[t] + 1 if tokens[t] + 1 < len(table) else 0) * table.shape[1]


@kernel
def _add(
    bounds: Ints,
    tokens: Ints,
    table: Floats,
    factor: float,
    shift: float,
    power: float,
    scores: Floats,
) -> None:
    width, last = table.shape[1], np.uintp(max(len(tokens) - 1, 0))
    sums = np.empty(width)
    for i in range(len(bounds) - 1):
        for k in range(0, width, LANES):
            total = splat(0.0)
            for t in range(np.uintp(bounds[i]), np.uintp(bounds[i + 1])):
                prefetch(table, _row(tokens, min(t + np.uintp(_AHEAD), last), table) + k)
                total = total + load(table, _row(tokens, t, table) + k)
            store_first(sums, k, total, width - k)
        scale = factor / (sums[width - 1] + shift) ** power
        for c in range(width - 1):
            scores[i, c] += sums[c] * scale
