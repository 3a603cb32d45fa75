"""A bounded, seeded sample of rows that keeps rare classes."""

import copy
import operator
import zlib
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from naively.arrays import Array, Floats, Ints
from naively.columns.cells import Cells
from naively.columns.labels import Labels, united
from naively.columns.values import to_level


def chances(class_counts: Array, size: int) -> Floats:
    """Return the chance of each class's rows, for a sample of about `size`."""
    floor = max(20, size // (4 * max(1, len(class_counts))))
    return np.clip(
        floor / np.maximum(1, class_counts), min(1.0, size / max(1, class_counts.sum())), 1.0
    )


class Reservoir:
    """Holds about `size` of the rows that it is given, in their order. Reservoirs add up.

    Rows are arrays, or anything else that `take` can index and `join` can put together.
    """

    def __init__(
        self,
        size: int,
        take: Callable[[Any, Ints], Any] = operator.getitem,
        join: Callable[[list[Any]], Any] = np.concatenate,
    ) -> None:
        self.size, self._take, self._join = size, take, join
        self.rows: Any = None
        self.arrays: list[Array] = []  # more values of each row
        self.labels = Labels(np.empty(0), np.empty(0, np.int32))
        self.seen: Ints = np.zeros(0, np.intp)  # rows of each class
        self._keys: Floats = np.empty(0)

    def add(self, labels: Labels, seed: Any, rows: Any, *arrays: Array) -> Self:
        """A row with no label is left out."""
        seen = np.bincount(labels.codes + 1, minlength=len(labels.classes) + 1)[1:]
        keys = np.random.default_rng(seed).random(len(labels.codes))
        return self._offer(labels, seen, keys, rows, arrays)

    def plus(self, other: Self) -> Self:
        if other.rows is None:
            return self
        return copy.copy(self)._offer(
            other.labels, other.seen, other._keys, other.rows, other.arrays
        )

    def weights(self) -> Floats:
        """Return each held row's weight: 1, or less in a class that was kept more often."""
        chance = chances(self.seen, self.size)[self.labels.codes]
        return chance.min(initial=1.0) / chance

    def share(self) -> float:
        return len(self._keys) / int(self.seen.sum())

    def _offer(
        self, labels: Labels, seen: Ints, keys: Floats, rows: Any, arrays: Sequence[Array]
    ) -> Self:
        classes = known = self.labels.classes
        if labels.classes is not known and len(labels.classes):
            classes = united(known, labels.classes) if len(known) else labels.classes
        total = np.zeros(len(classes), np.intp)
        for own, counts in ((known, self.seen), (labels.classes, seen)):
            total[Labels(own, np.arange(len(own))).among(classes).codes] += counts
        # Rows with low keys are kept. A class's chance only falls, so no other is needed again.
        chance, parts = np.append(chances(total, self.size), 0.0), []
        for offer in (
            (self.labels, self._keys, self.rows, self.arrays),
            (labels, keys, rows, arrays),
        ):
            codes = offer[0].among(classes).codes
            if len(kept := np.flatnonzero(offer[1] < chance[codes])):
                taken = [array[kept] for array in (codes, offer[1], *offer[3])]
                parts.append((self._take(offer[2], kept), taken))
        self.seen, self.labels = total, Labels(classes, self.labels.codes)
        if parts:
            codes, self._keys, *self.arrays = map(
                np.concatenate, zip(*(p[1] for p in parts), strict=True)
            )
            self.rows = self._join([part[0] for part in parts]) if parts[1:] else parts[0][0]
            self.labels = Labels(classes, codes)
        return self


def some_rows(n_rows: int, most: int) -> slice | Ints:
    """Pick rows from all over the table, in no rhythm that its own order could share."""
    if n_rows <= most:
        return slice(0, n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False, shuffle=False))


def group_names(groups: Cells) -> tuple[Ints, list[bytes]]:
    """Return each row's code, and each code's name, which every batch of a file agrees on."""
    codes, values = groups.distinct()
    return codes, [str(to_level(value, "number")).encode(errors="replace") for value in values]


def group_keys(groups: Cells, salt: bytes = b"") -> Ints:
    """Return a hash of the name of each row's group."""
    codes, names = group_names(groups)
    return np.array([zlib.crc32(salt + name) for name in names], np.int64)[codes]
