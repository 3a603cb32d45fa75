"""A text's evidence: the sum over its tokens, damped by their number."""

from typing import NamedTuple

import numpy as np

from naively.arrays import Floats, Ints
from naively.compute.jit import kernel
from naively.compute.lanes import LANES, load, padded, prefetch, store
from naively.evidence.base import Evidence, Parts
from naively.statistics.tokens import TokenRows

LENGTH = "(length)"  # the name of that part of a text's evidence; no token can be spelled so
_AHEAD = 8  # tokens; about one memory delay
_EQUAL_SIZES: Floats = np.empty(0)


class Damping(NamedTuple):
    """The sum is multiplied by factor / (size + shift) ** power, where size sums over tokens.

    Each unknown token adds `novelty` to the size, so that an unfamiliar text is unsure.
    """

    factor: float = 1.0
    shift: float = 1.0
    power: float = 0.0
    novelty: float = 0.0

    def of(self, size: Floats, unknown: Floats | float = 0.0) -> Floats:
        return self.factor / (size + self.novelty * unknown + self.shift) ** self.power


class TokenEvidence(Evidence):
    """A known token gives each class its kind's `base`, plus its own entry for the class.

    `entries` holds evidence in place of counts. A token's size is 1, unless `sizes` are given.
    """

    for_length: Floats | None = None  # the part of `base` that only measures a text's length

    def __init__(
        self, entries: TokenRows, base: Floats, damping: Damping, sizes: Floats = _EQUAL_SIZES
    ) -> None:
        self.entries, self.base, self.damping, self.sizes = entries, base, damping, sizes

    def add(self, block: tuple[Ints, Ints], scores: Floats) -> bool:
        _add(*block, *self.entries, self.sizes, self.base, *self.damping, scores)
        return True

    def of_words_alone(self) -> "TokenEvidence":
        """Leave out what a text says by its length, which would tilt every word the same way."""
        if self.for_length is None:
            return self
        return TokenEvidence(self.entries, self.base - self.for_length, self.damping, self.sizes)

    def of_length(self, block: tuple[Ints, Ints]) -> Floats:
        """Return what `of_words_alone` leaves out, as (texts, classes)."""
        n_classes = self.base.shape[1]
        whole, words = (np.zeros((len(block[0]) - 1, padded(n_classes))) for _ in range(2))
        self.add(block, whole)
        self.of_words_alone().add(block, words)
        return (whole - words)[:, :n_classes] + (0.0 if self.bias is None else self.bias)

    def parts(self, block: tuple[Ints, Ints], n_classes: int) -> Parts:
        (bounds, tokens), known = block, len(self.entries.kinds)
        keys = np.arange(len(bounds) - 1).repeat(np.diff(bounds)) * known + tokens
        keys, times = np.unique(keys[(tokens >= 0) & (tokens < known)], return_counts=True)
        rows, tokens = np.divmod(keys, max(known, 1))
        alone = self.undamped(np.arange(len(tokens) + 1), tokens.astype(np.int32))
        sizes = times * (self.sizes[tokens] if len(self.sizes) else 1.0)
        size, found = (np.bincount(rows, own, len(bounds) - 1) for own in (sizes, times))
        damping = self.damping.of(size, np.diff(bounds) - found)[rows]
        return Parts(rows, tokens, alone * (times * damping)[:, None])

    def of_runs(self, block: tuple[Ints, Ints], firsts: Ints) -> Parts:
        """Break texts into runs of tokens, numbered in turn. One with none known is left out."""
        (bounds, tokens), ends = block, np.append(firsts, len(block[1]))
        before = np.append(0, np.cumsum((tokens >= 0) & (tokens < len(self.entries.kinds))))
        runs = np.flatnonzero(np.diff(before[ends]))
        rows = np.searchsorted(bounds, firsts[runs], side="right") - 1
        found = np.diff(before[bounds])
        damping = self.damping.of(found, np.diff(bounds) - found)[rows, None]
        return Parts(rows, runs, self.undamped(ends, tokens)[runs] * damping)

    def undamped(self, bounds: Ints, tokens: Ints) -> Floats:
        n_classes = self.base.shape[1]
        sums = np.zeros((len(bounds) - 1, padded(n_classes)))
        _add(bounds, tokens, *self.entries, self.sizes, self.base, *Damping(), sums)
        return sums[:, :n_classes]


@kernel
def _add(
    bounds: Ints,
    tokens: Ints,
    starts: Ints,
    classes: Ints,
    values: Floats,
    kinds: Ints,
    sizes: Floats,
    base: Floats,
    factor: float,
    shift: float,
    power: float,
    novelty: float,
    scores: Floats,
) -> None:
    n_kinds, n_classes = base.shape
    known, last = np.uintp(len(kinds)), len(tokens) - 1
    sums, by_kind = np.empty(scores.shape[1]), np.empty(n_kinds, np.intp)
    for i in range(len(bounds) - 1):
        sums[:], by_kind[:], size = 0.0, 0, 0.0
        for t in range(bounds[i], bounds[i + 1]):
            later = tokens[np.uintp(min(t + 2 * _AHEAD, last))]
            prefetch(starts, later)
            prefetch(kinds, later)
            coming = starts[min(np.uintp(tokens[np.uintp(min(t + _AHEAD, last))]), known)]
            prefetch(values, coming)
            prefetch(classes, coming)
            token = np.uintp(tokens[np.uintp(t)])
            if token >= known:  # it is unknown, or came after the table was derived
                continue
            start, stop = starts[token], starts[token + np.uintp(1)]
            if stop - start == n_classes:
                for k in range(0, n_classes, LANES):  # lanes past the classes are never read
                    store(sums, k, load(sums, k) + load(values, start + k))
            else:
                for at in range(start, stop):
                    sums[np.uintp(classes[np.uintp(at)])] += values[np.uintp(at)]
            by_kind[kinds[token]] += stop > start
            size += sizes[token] if len(sizes) else stop > start
        for kind in range(n_kinds):
            for c in range(n_classes if by_kind[kind] else 0):
                sums[c] += by_kind[kind] * base[kind, c]
        unknown = bounds[i + 1] - bounds[i] - by_kind.sum()
        damping = factor / (size + novelty * unknown + shift) ** power
        for c in range(n_classes):
            scores[i, c] += sums[c] * damping
