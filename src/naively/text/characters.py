"""What each character is, and how case and Unicode normal form are taken out of UTF-8."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from naively.arrays import Bools, Ints
from naively.compute.jit import inline, kernel

# Kinds of character. 0 means not looked up yet.
SPACE, LETTER, MARK, SYLLABLE = range(1, 5)
_UNSPACED_SCRIPTS = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x31FF),  # kana, Bopomofo
    (0x3400, 0x9FFF),  # Han
    (0xAC00, 0xD7AF),  # Hangul has spaces, but its endings stick to the word
    (0xF900, 0xFAFF),  # Han
    (0x20000, 0x3FFFF),  # Han
)
# A fold is up to seven bytes of replacement, above a byte of these flags and the length.
_LENGTH, _LEARNED, _IN_CONTEXT = 0x07, 0x08, 0x10
_PADDING = 3  # keeps a truncated character from reading past the end of a buffer


def folded_texts(texts: Sequence[bytes]) -> tuple[Ints, Ints]:
    """Return the texts end to end, and their offsets. ASCII is left for the splitter to lower."""
    buffer, offsets = _packed(texts)
    if not buffer.base.obj.isascii():  # type: ignore[union-attr]
        buffer, offsets, in_context = _folded(buffer, offsets)
        if in_context.any():
            texts = [_composed(t) if slow else t for t, slow in zip(texts, in_context, strict=True)]
            buffer, offsets, _ = _folded(*_packed(texts))
    return buffer, offsets


def _packed(texts: Sequence[bytes]) -> tuple[Ints, Ints]:
    offsets = np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)
    # A bytearray is writable like a folded buffer, so that each kernel compiles only once.
    return np.frombuffer(bytearray().join([*texts, bytes(_PADDING)]), np.uint8), offsets


def _caseless(text: str) -> str:
    # Both sides: compatibility forms can hide capitals, and folding can decompose a letter.
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def _composed(text: bytes) -> bytes:
    """The slow way, for a text with characters that cannot be folded one at a time."""
    return _caseless(text.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _folded(buffer: Ints, offsets: Ints) -> tuple[Ints, Ints, Bools]:
    """Remove case and normal form by table: `_caseless` is slow, and holds the GIL."""
    while True:
        folded, bounds, in_context, unseen = _fold(buffer, offsets, _FOLDS)
        if len(unseen) == 0:
            return folded, bounds, in_context
        for point in set(unseen.tolist()):
            _learn(point)


def _learn(point: int) -> None:
    character = chr(point) if point <= 0x10FFFF and not 0xD800 <= point <= 0xDFFF else " "
    first = unicodedata.normalize("NFKD", character)[0]
    folded, flags = _caseless(character), _LEARNED
    if unicodedata.category(character) == "Cf" or 0xFE00 <= point <= 0xFE0F:
        folded = ""  # invisible: soft hyphens, joiners, emoji styles
    elif (
        unicodedata.category(first).startswith("M")  # accents and
        or 0x1160 <= ord(first) <= 0x11FF  # Hangul vowels and finals join what precedes them
        or len(folded.encode()) > 7
    ):
        folded, flags = character, _LEARNED | _IN_CONTEXT
    for part in map(ord, folded):
        CHARACTERS[part] = _character_kind(part)
    letters = folded.encode()
    _FOLDS[point] = int.from_bytes(bytes([flags | len(letters)]) + letters, "little", signed=True)


def _character_kind(point: int) -> int:
    category = unicodedata.category(chr(point))[0]
    if category in "LMN" or point == ord("_"):
        unspaced = any(low <= point <= high for low, high in _UNSPACED_SCRIPTS)
        return SYLLABLE if unspaced else LETTER
    return MARK if category in "PS" else SPACE


# Filled as characters are met: all of Unicode would add half a second to every process. Threads
# that race write the same value. There is room for whatever four bytes can decode to.
_FOLDS = np.zeros(1 << 21, np.int64)
CHARACTERS = np.zeros(1 << 21, np.uint8)
CHARACTERS[:128] = [_character_kind(point) for point in range(128)]
# Each ASCII letter, digit or underscore in lower case; 0 for every other byte.
ASCII_LETTERS = np.array(
    [ord(chr(b).lower()) if CHARACTERS[b] == LETTER else 0 for b in range(256)], np.uint8
)


@inline
def byte_at(buffer: Ints, at: int) -> Any:
    return np.int64(buffer[np.uint64(at)])  # an unsigned index skips the test for negative ones


@inline
def decode(buffer: Ints, at: int) -> tuple[int, int]:
    """The code point that starts here, and its length. A stray byte reads as a space."""
    lead = byte_at(buffer, at)
    if lead < 0x80:
        return lead, 1
    if lead < 0xC0 or lead >= 0xF8:
        return 0x20, 1
    width = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    point = lead & (0x7F >> width)
    for i in range(1, width):
        point = point << 6 | byte_at(buffer, at + i) & 0x3F
    return point, width


@kernel
def _fold(buffer: Ints, offsets: Ints, folds: Ints) -> tuple[Ints, Ints, Bools, Ints]:
    """The folded texts; which of them need `_composed`; and the characters not yet in the table."""
    folded = np.empty(7 * len(buffer), np.uint8)
    bounds = np.zeros_like(offsets)
    in_context = np.zeros(len(offsets) - 1, np.bool_)
    unseen = np.empty(len(buffer), np.int64)
    n = n_unseen = 0
    for text in range(len(in_context)):
        at, end, flags = offsets[text], offsets[text + 1], 0
        while at < end:
            lead = byte_at(buffer, at)
            if lead < 0xC0 or lead >= 0xF8:
                folded[np.uint64(n)] = lead
                at, n = at + 1, n + 1
                continue
            point, width = decode(buffer, at)
            fold = folds[point]
            if fold == 0:
                unseen[n_unseen] = point
                n_unseen += 1
            for i in range(7):  # a fixed length is one store; the excess is overwritten next
                folded[np.uint64(n + i)] = fold >> (8 * i + 8) & 0xFF
            at, n, flags = at + width, n + (fold & _LENGTH), flags | fold
        bounds[text + 1], in_context[text] = n, flags & _IN_CONTEXT != 0
    folded[n : n + _PADDING] = 0
    return folded[: n + _PADDING], bounds, in_context, unseen[:n_unseen]
