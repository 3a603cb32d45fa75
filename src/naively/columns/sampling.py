"""A bounded, seeded sample of rows that keeps rare classes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from naively.arrays import Array, Floats, Ints


def chances(class_counts: Array, size: int) -> Floats:
    """Return the chance of each class's rows, for a sample of about `size`."""
    floor = max(20, size // (4 * max(1, len(class_counts))))
    return np.clip(
        floor / np.maximum(1, class_counts), min(1.0, size / max(1, class_counts.sum())), 1.0
    )


class Reservoir:
    """Holds about `size` of the rows that it is given, in their order.

    A batch is anything that row numbers can index, and `join` puts a list of them together.
    """

    def __init__(self, size: int, seed: int, join: Callable[[list[Any]], Any] = np.concatenate):
        self.size, self.join, self.random = size, join, np.random.default_rng(seed)
        self.rows: Any = None
        self.codes: Ints = np.empty(0, np.int32)
        self.seen: Ints = np.zeros(0, np.intp)  # rows of each class
        self._keys: Floats = np.empty(0)

    def add(self, codes: Ints, rows: Any) -> None:
        """A negative code leaves its row out."""
        seen = np.bincount(codes + 1, minlength=len(self.seen) + 1)[1:]
        seen[: len(self.seen)] += self.seen
        self.seen = seen
        keys = self.random.random(len(codes))
        kept = self._choose(codes, keys)
        rows, codes, keys = rows[kept], codes[kept], keys[kept]
        if self.rows is not None:
            codes, keys = np.append(self.codes, codes), np.append(self._keys, keys)
            kept = self._choose(codes, keys)
            rows, codes, keys = self.join([self.rows, rows])[kept], codes[kept], keys[kept]
        self.rows, self.codes, self._keys = rows, codes, keys

    def weights(self) -> Floats:
        """Return each held row's weight: 1, or less in a class that was kept more often."""
        chance = chances(self.seen, self.size)[self.codes]
        return chance.min(initial=1.0) / chance

    def _choose(self, codes: Ints, keys: Floats) -> Ints:
        """Keep the rows with low keys. A class's chance only falls, so none is needed again."""
        return np.flatnonzero(keys < np.append(chances(self.seen, self.size), 0.0)[codes])


def some_rows(n_rows: int, most: int) -> slice | Ints:
    """Pick rows from all over the table, in no rhythm that its own order could share."""
    if n_rows <= most:
        return slice(0, n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False, shuffle=False))
