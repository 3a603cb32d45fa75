"""Tokens counted by class. Most occur in few classes, so each keeps a short list of its own."""

import copy
import warnings
from typing import Any, NamedTuple, Self

import numpy as np

from naively.arrays import Floats, Ints, with_room
from naively.compute.jit import inline, kernel
from naively.compute.lanes import LANES, prefetch
from naively.statistics.base import Statistics, are_counts, select_classes, subtract
from naively.text.hashing import N_KINDS
from naively.text.tokeniser import Tokens
from naively.text.vocabulary import Vocabulary

MAX_TOKENS = 1 << 21
MAX_TOKEN_COUNTS = 1 << 26  # held at once, over all tokens and classes
_SIZE_BITS = 24  # a token's list is one integer: its start, above its length
_SIZE = (1 << _SIZE_BITS) - 1
_AHEAD = 8  # tokens; about one memory delay


class TokenRows(NamedTuple):
    """Token i has entries `starts[i]` to `starts[i + 1]`, in the order of their classes."""

    starts: Ints
    classes: Ints
    counts: Floats  # may hold zeros; a vector of slack follows it in memory
    kinds: Ints

    def tokens(self) -> Ints:
        """Return each entry's token."""
        return np.arange(len(self.kinds)).repeat(np.diff(self.starts))

    def with_counts(self, counts: Floats) -> "TokenRows":
        return self._replace(counts=np.append(counts, np.zeros(LANES))[: len(counts)])


class TokenCounts(Statistics):
    """Past a cap, the rarer half of the tokens is dropped and `pruned` is set."""

    def __init__(self, n_classes: int, vocabulary: Vocabulary | None = None) -> None:
        self.vocabulary = Vocabulary() if vocabulary is None else vocabulary
        self.pruned = False
        self.missing = np.zeros(n_classes)  # the weight of the texts with no token
        self.totals = np.zeros(n_classes)  # over all tokens
        self._lists: Ints = np.zeros(len(self.vocabulary), np.int64)
        self._classes: Ints = np.zeros(0, np.int32)
        self._counts: Floats = np.zeros(0)
        self._used = 0

    @property
    def nbytes(self) -> int:
        return 12 * self._used

    def rows(self, tokens: Ints | None = None) -> TokenRows:
        """Copy the counts of some tokens, or of all. An unknown token has none."""
        tokens = np.arange(len(self.vocabulary), dtype=np.int32) if tokens is None else tokens
        lists = self._lists, self._classes, self._counts, self.vocabulary.kinds
        return TokenRows(*_gather(tokens, *lists))

    def frequencies(self) -> Floats:
        rows = self.rows()
        return np.bincount(rows.tokens(), rows.counts, len(self.vocabulary))

    def add(self, block: Tokens, labels: Ints, sample_weight: Floats) -> None:
        """Every label must be a class."""
        tokens = self.vocabulary.add(block.hashes, block.spell)
        by_token = _by_token(block.bounds, labels, sample_weight, self.missing)
        self._add_entries(tokens, *by_token)
        self._prune()

    def plus(self, other: Self) -> Self:
        both, theirs = copy.deepcopy(self), other.rows()
        tokens = both.vocabulary.merge(other.vocabulary)
        both._add_entries(tokens[theirs.tokens()], theirs.classes, theirs.counts)
        both.missing += other.missing
        both.pruned |= other.pruned
        both._prune()
        return both

    def minus(self, other: Self) -> Self:
        rest = copy.deepcopy(self)
        rest.take_away(other)
        return rest

    def take_away(self, other: Self) -> None:
        """Do `minus` in place, at a cost that follows the other's size."""
        theirs, missing = other.rows(), subtract(self.missing, other.missing)
        tokens = self.vocabulary.merge(other.vocabulary)[theirs.tokens()][theirs.counts > 0]
        classes, counts = theirs.classes[theirs.counts > 0], theirs.counts[theirs.counts > 0]
        self._add_entries(tokens, classes, np.zeros(len(tokens)))
        places = _places(tokens, classes, self._lists, self._classes)
        held = self._counts[places]
        # What pruning dropped cannot be taken out again.
        left = subtract(held, np.minimum(held, counts) if self.pruned else counts)
        self._counts[places], self.missing = left, missing
        self.totals -= np.bincount(classes, held - left, len(self.totals))

    def scaled(self, factor: float) -> Self:
        scaled = copy.deepcopy(self)
        for counts in (scaled._counts, scaled.missing, scaled.totals):
            counts *= factor
        return scaled

    def selected(self, classes: Ints) -> Self:
        if np.array_equal(classes, np.arange(len(self.missing))):
            return copy.deepcopy(self)
        rows = self.rows()
        places = np.full(len(self.missing), -1, np.int32)
        places[classes[classes >= 0]] = np.flatnonzero(classes >= 0)
        kept = places[rows.classes] >= 0
        chosen = type(self)(len(classes), copy.deepcopy(self.vocabulary))
        chosen._add_entries(rows.tokens()[kept], places[rows.classes[kept]], rows.counts[kept])
        chosen.missing, chosen.pruned = select_classes(self.missing, classes), self.pruned
        return chosen

    def compacted(self) -> Self:
        used = np.flatnonzero(self.frequencies())
        # In order of arrival, the tokens would spell out the first texts.
        return self._only(used[np.argsort(self.vocabulary.hashes[used])])

    def without_rare(self, least: float) -> Self:
        return self._only(np.flatnonzero(self.frequencies() >= least))

    def to_state(self) -> dict[str, Any]:
        rows = self.rows()
        held = rows.counts > 0
        return {
            "vocabulary": self.vocabulary.to_arrays(),
            "tokens": rows.tokens()[held].astype(np.int32),
            "classes": rows.classes[held].astype(np.int16),
            "counts": rows.counts[held],
            "missing": self.missing,
            "pruned": self.pruned,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        tokens, classes, counts = state["tokens"], state["classes"], state["counts"]
        loaded = cls(len(state["missing"]), Vocabulary.from_arrays(state["vocabulary"]))
        if not (
            tokens.shape == classes.shape == counts.shape == (counts.size,)
            and are_counts(counts)
            and _are_below(tokens, len(loaded.vocabulary))
            and _are_below(classes, len(loaded.missing))
        ):
            raise ValueError("the counts of the tokens are not consistent")
        loaded._add_entries(tokens, classes, counts)
        loaded.missing, loaded.pruned = state["missing"], bool(state["pruned"])
        return loaded

    def is_sound(self, empty: Self) -> bool:
        fits = self.missing.shape == empty.missing.shape and are_counts(self.missing)
        return fits and _are_below(self.vocabulary.kinds, N_KINDS)

    def _add_entries(self, tokens: Ints, classes: Ints, counts: Floats) -> None:
        self._lists = with_room(self._lists, len(self._lists), len(self.vocabulary))
        entries = tokens.astype(np.int32, copy=False), classes.astype(np.int32, copy=False), counts
        done = 0
        while True:
            held = self._lists, self._classes, self._counts, self.totals
            done, self._used = _add(*entries, *held, done, self._used)
            if done == len(tokens):
                return
            size = self._used + len(self.totals) + len(tokens) - done
            self._classes = with_room(self._classes, self._used, size)
            self._counts = with_room(self._counts, self._used, size)

    def _only(self, tokens: Ints) -> Self:
        kept = type(self)(len(self.missing), self.vocabulary.select(tokens))
        rows = self.rows(tokens.astype(np.int32))
        kept._add_entries(rows.tokens(), rows.classes, rows.counts)
        kept.missing, kept.pruned = self.missing.copy(), self.pruned
        return kept

    def _prune(self) -> None:
        while len(self.vocabulary) > MAX_TOKENS or self._used > MAX_TOKEN_COUNTS:
            cap = min(MAX_TOKENS, len(self.vocabulary) - 1)
            if not self.pruned:
                message = f"A text column has over {cap:,} tokens, so the rarest were pruned."
                warnings.warn(message, stacklevel=2)
            commonest = self.vocabulary.commonest(self.frequencies(), cap // 2)
            vars(self).update(vars(self._only(commonest)), pruned=True)


def _are_below(indices: Ints, limit: int) -> bool:
    if indices.dtype.kind not in "iu":
        return False
    return indices.size == 0 or bool(0 <= indices.min() <= indices.max() < limit)


@kernel
def _by_token(
    bounds: Ints, labels: Ints, sample_weight: Floats, missing: Floats
) -> tuple[Ints, Floats]:
    """Give each token its text's class and weight, and count the texts that have none."""
    classes, counts = np.empty(bounds[-1], np.int32), np.empty(bounds[-1])
    for i in range(len(labels)):
        weight = sample_weight[i] if len(sample_weight) else 1.0
        missing[labels[i]] += weight if bounds[i] == bounds[i + 1] else 0.0
        for t in range(bounds[i], bounds[i + 1]):
            classes[np.uintp(t)], counts[np.uintp(t)] = labels[i], weight
    return classes, counts


@inline
def _search(classes: Ints, start: int, size: int, c: int) -> int:
    """Return where a class is in a list, or where it belongs."""
    at = start
    while at < start + size and classes[np.uintp(at)] < c:
        at += 1
    return at


@inline
def _move(classes: Ints, counts: Floats, start: int, size: int, to: int, n_classes: int) -> int:
    """Copy a full list to twice the room, or give a long one a place for every class."""
    if 8 * size < n_classes > 4:
        for i in range(size):
            classes[to + i], counts[to + i] = classes[start + i], counts[start + i]
        return size
    for c in range(n_classes):
        classes[to + c] = c
    for i in range(start, start + size):
        counts[to + classes[i]] = counts[i]
    return n_classes


@kernel
def _add(
    tokens: Ints,
    labels: Ints,
    amounts: Floats,
    lists: Ints,
    classes: Ints,
    counts: Floats,
    totals: Floats,
    first: int,
    used: int,
) -> tuple[int, int]:
    """Add entries until the room runs out. Return how many are done, and the room in use."""
    n_classes, last = len(totals), len(tokens) - 1
    for t in range(first, len(tokens)):
        prefetch(lists, tokens[np.uintp(min(t + 2 * _AHEAD, last))])
        coming = lists[np.uintp(tokens[np.uintp(min(t + _AHEAD, last))])] >> _SIZE_BITS
        token, c = np.uintp(tokens[np.uintp(t)]), labels[np.uintp(t)]
        prefetch(counts, coming)
        prefetch(classes, coming)
        start, size = lists[token] >> _SIZE_BITS, lists[token] & _SIZE
        at = start + c
        if size < n_classes:
            at = _search(classes, start, size, c)
            if at == start + size or classes[at] != c:
                if size & (size - 1) == 0:  # a list's room is a power of two
                    if used + n_classes > len(counts):
                        return t, used
                    size = _move(classes, counts, start, size, used, n_classes)
                    start, at = used, used + (c if size == n_classes else at - start)
                    used += n_classes if size == n_classes else max(1, 2 * size)
                if size < n_classes:
                    for i in range(start + size, at, -1):
                        classes[i], counts[i] = classes[i - 1], counts[i - 1]
                    classes[at], counts[at] = c, 0.0
                    size += 1
                lists[token] = start << _SIZE_BITS | size
        counts[np.uintp(at)] += amounts[np.uintp(t)]
        totals[np.uintp(c)] += amounts[np.uintp(t)]
    return len(tokens), used


@kernel
def _places(tokens: Ints, labels: Ints, lists: Ints, classes: Ints) -> Ints:
    places = np.empty(len(tokens), np.intp)
    for t, token in enumerate(tokens):
        places[t] = _search(classes, lists[token] >> _SIZE_BITS, lists[token] & _SIZE, labels[t])
    return places


@kernel
def _gather(
    tokens: Ints, lists: Ints, classes: Ints, counts: Floats, kinds: Ints
) -> tuple[Ints, Ints, Floats, Ints]:
    starts, own_kinds = np.zeros(len(tokens) + 1, np.intp), np.zeros(len(tokens), np.uint8)
    for t, token in enumerate(tokens):
        starts[t + 1] = starts[t] + (lists[token] & _SIZE if token >= 0 else 0)
    own_classes, own_counts = np.empty(starts[-1], np.int32), np.zeros(starts[-1] + LANES)
    for t, token in enumerate(tokens):
        if token >= 0:
            own_kinds[t], shift = kinds[token], (lists[token] >> _SIZE_BITS) - starts[t]
            for at in range(starts[t], starts[t + 1]):
                own_classes[np.uintp(at)] = classes[np.uintp(at + shift)]
                own_counts[np.uintp(at)] = counts[np.uintp(at + shift)]
    return starts, own_classes, own_counts[: starts[-1]], own_kinds
