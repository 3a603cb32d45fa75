"""A growing set of tokens: found by a 64-bit hash, and kept with their real spelling."""

from collections.abc import Callable, Mapping

import numpy as np

from naively.arrays import Array, Floats, Ints, appended
from naively.compute.jit import inline, kernel

# Gives the kinds, the spellings end to end, and their lengths, of the tokens at some positions.
Speller = Callable[[Ints], tuple[Ints, Ints, Ints]]

UNKNOWN = -1

# A slot packs the hash's top 40 bits with id + 1, so a look-up reads one cache line. The low bits
# chose the slot. Spellings are never compared: about one new token in 10^12 is taken for another.
_ID_MASK = (1 << 24) - 1
MAX_SIZE = _ID_MASK
_BATCH = 128


class Vocabulary:
    """Numbers tokens in the order they first arrive. Many threads may read it, or one may write."""

    def __init__(self) -> None:
        self._size = 0
        self._slots: Ints = np.zeros(1024, np.int64)
        self._hashes: Ints = np.empty(0, np.int64)
        self._kinds = np.empty(0, np.uint8)
        self._letters = np.empty(0, np.uint8)
        self._offsets = np.zeros(1, np.int64)

    def __len__(self) -> int:
        return self._size

    @property
    def hashes(self) -> Ints:
        return self._hashes[: self._size]

    @property
    def kinds(self) -> Ints:
        return self._kinds[: self._size]

    def word(self, token: int) -> str:
        """The spelling of one token."""
        start, end = self._offsets[token : token + 2]
        return self._letters[start:end].tobytes().decode(errors="replace")

    def find(self, hashes: Ints) -> Ints:
        """The id of each token, or UNKNOWN."""
        return _find(self._slots, hashes)

    def add(self, hashes: Ints, spell: Speller) -> Ints:
        """The id of each token. Only the new ones are spelled out."""
        ids = self.find(hashes)
        missing = (ids == UNKNOWN).nonzero()[0]
        if len(missing) == 0:
            return ids
        self._make_room(self._size + len(missing))
        new = _insert(self._slots, self._size, hashes, missing, ids)
        kinds, letters, lengths = spell(new)
        used = self._offsets[self._size]
        self._hashes = appended(self._hashes, self._size, hashes[new])
        self._kinds = appended(self._kinds, self._size, kinds)
        self._letters = appended(self._letters, used, letters)
        self._offsets = appended(self._offsets, self._size + 1, used + lengths.cumsum())
        self._size += len(new)
        return ids

    def merge(self, other: "Vocabulary") -> Ints:
        """Take in another vocabulary, and return the id that each of its tokens has here."""
        return self.add(other.hashes, other._spell)

    def select(self, ids: Ints) -> "Vocabulary":
        """A new vocabulary of these distinct tokens, numbered in the order given."""
        chosen = Vocabulary()
        chosen.add(self.hashes[ids], lambda positions: self._spell(ids[positions]))
        return chosen

    def commonest(self, frequencies: Floats, size: int) -> Ints:
        """The ids of the `size` most frequent tokens. Hashes break ties, not order of arrival."""
        if size >= self._size:
            return np.arange(self._size)
        least = np.partition(frequencies, -size)[-size]
        keep = frequencies > least
        tied = np.flatnonzero(frequencies == least)
        room = size - np.count_nonzero(keep)
        keep[tied[np.argpartition(self.hashes[tied], room - 1)[:room]]] = True
        return np.flatnonzero(keep)

    def to_arrays(self) -> dict[str, Array]:
        offsets = self._offsets[: self._size + 1]
        letters = self._letters[: offsets[-1]]
        return {"hashes": self.hashes, "kinds": self.kinds, "letters": letters, "offsets": offsets}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Vocabulary":
        """Rebuild a saved vocabulary. It is checked first, because kernels check no bounds."""
        hashes, offsets = (
            arrays[name].astype(np.int64, casting="safe") for name in ("hashes", "offsets")
        )
        kinds, letters = (
            arrays[name].astype(np.uint8, casting="safe") for name in ("kinds", "letters")
        )
        if not (
            hashes.ndim == letters.ndim == 1
            and kinds.shape == hashes.shape
            and offsets.shape == (len(hashes) + 1,)
            and offsets[0] == 0
            and offsets[-1] == len(letters)
            and np.all(offsets[:-1] <= offsets[1:])
        ):
            raise ValueError("The vocabulary's arrays do not fit together.")
        loaded = cls()
        loaded._size = len(hashes)
        loaded._hashes, loaded._kinds = hashes, kinds
        loaded._letters, loaded._offsets = letters, offsets
        loaded._slots = _table(hashes, _slots_for(len(hashes)))
        if np.count_nonzero(loaded._slots) != len(hashes):
            raise ValueError("The vocabulary holds a token twice.")
        return loaded

    def _spell(self, ids: Ints) -> tuple[Ints, Ints, Ints]:
        return self._kinds[ids], *_gather(self._letters, self._offsets, ids)

    def _make_room(self, size: int) -> None:
        if (n_slots := _slots_for(size)) > len(self._slots):
            self._slots = _table(self.hashes, n_slots)


def _slots_for(size: int) -> int:
    if size > MAX_SIZE:
        raise ValueError(f"A vocabulary holds at most {MAX_SIZE:,} tokens.")
    return 1 << (2 * size).bit_length()  # under half full, so that probes stay short


@inline
def _probe(slots: Ints, key: int) -> int:
    """The slot that holds this hash, or the empty one where it belongs."""
    mask = len(slots) - 1
    at = key & mask
    while slots[at] != 0 and (slots[at] ^ key) & ~_ID_MASK != 0:
        at = (at + 1) & mask
    return at


@kernel
def _find(slots: Ints, hashes: Ints) -> Ints:
    ids = np.empty(len(hashes), np.int32)
    first = np.empty(_BATCH, np.int64)
    mask = len(slots) - 1
    for start in range(0, len(hashes), _BATCH):
        batch = hashes[start : start + _BATCH]
        for i in range(len(batch)):  # no branch here, so the cache misses overlap
            first[i] = slots[batch[i] & mask]
        for i in range(len(batch)):
            slot = first[i]
            if (slot ^ batch[i]) & ~_ID_MASK != 0:
                slot = slots[_probe(slots, batch[i])]
            ids[start + i] = (slot & _ID_MASK) - 1
    return ids


@kernel
def _insert(slots: Ints, size: int, hashes: Ints, missing: Ints, ids: Ints) -> Ints:
    """Fill in the missing ids, and return where each new token first occurs."""
    new = np.empty(len(missing), np.int64)
    added = 0
    for i in missing:
        at = _probe(slots, hashes[i])
        if slots[at] == 0:
            new[added] = i
            added += 1
            slots[at] = (hashes[i] & ~_ID_MASK) | (size + added)
        ids[i] = (slots[at] & _ID_MASK) - 1
    return new[:added]


@kernel
def _table(hashes: Ints, n_slots: int) -> Ints:
    slots = np.zeros(n_slots, np.int64)
    for token, key in enumerate(hashes):
        slots[_probe(slots, key)] = (key & ~_ID_MASK) | (token + 1)
    return slots


@kernel
def _gather(letters: Ints, offsets: Ints, ids: Ints) -> tuple[Ints, Ints]:
    lengths = offsets[ids + 1] - offsets[ids]
    gathered = np.empty(lengths.sum(), np.uint8)
    at = 0
    for token in ids:
        for i in range(offsets[token], offsets[token + 1]):
            gathered[at] = letters[i]
            at += 1
    return gathered, lengths
