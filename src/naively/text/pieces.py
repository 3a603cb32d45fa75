"""Character n-grams: the pieces of each word, with a space before and after it.

A piece's kind is its length less one. No piece holds all of a one-word text, so a column of names
is never stored whole.
"""

import numpy as np

from naively.arrays import Ints
from naively.compute.jit import inline, kernel
from naively.text.characters import ASCII_LETTERS, LETTER, byte_at, decode
from naively.text.hashing import MAX_WORD_BYTES, N_KINDS, SEED, drop_repeats, mix

SHORT_TEXT_BYTES = 120  # in a longer text, the words say it all and pieces only cost time
_PLACES = MAX_WORD_BYTES + 2
ORIGINS_OF_A_WORD = _PLACES * N_KINDS  # an origin tells a piece's word, place in it, and kind


@inline
def _padded(buffer: Ints, start: int, end: int, points: Ints, offsets: Ints) -> int:
    """List a word's characters between two spaces, with where each starts. Return how many."""
    points[0], offsets[0], size, at = 0x20, start, 1, start
    while at < min(end, start + MAX_WORD_BYTES):
        point, width = decode(buffer, at)
        points[size], offsets[size] = int(ASCII_LETTERS[byte_at(buffer, at)]) or point, at
        size, at = size + 1, at + width
    points[size], offsets[size], offsets[size + 1] = 0x20, at, at
    return size + 1


@kernel
def cut_pieces(
    word_bounds: Ints, buffer: Ints, spans: Ints, characters: Ints, distinct: bool
) -> tuple[Ints, Ints, Ints]:
    """Return the bounds of each text's pieces, their hashes and their origins."""
    bounds = np.zeros_like(word_bounds)
    hashes = np.empty(N_KINDS * (len(buffer) + 2 * len(spans)), np.int64)
    origins = np.empty_like(hashes)
    points, offsets = np.empty(_PLACES + 1, np.int64), np.empty(_PLACES + 1, np.int64)
    n = 0
    for text in range(len(bounds) - 1):
        is_alone = word_bounds[text + 1] - word_bounds[text] == 1
        for word in range(word_bounds[text], word_bounds[text + 1]):
            size = _padded(buffer, spans[word, 0], spans[word, 1], points, offsets)
            longest = N_KINDS if characters[points[1]] == LETTER else 1  # a mark has no ends
            for first in range(size - 1):
                state = SEED
                for kind in range(min(longest, size - first)):
                    if is_alone and first <= 1 and first + kind >= size - 2:
                        break
                    state = mix(state, points[first + kind])
                    hashes[n] = mix(state, 0)
                    origins[n] = word * ORIGINS_OF_A_WORD + first * N_KINDS + kind
                    n += first + kind > 0  # a space alone is no piece
        if distinct:
            n = drop_repeats(hashes, origins, bounds[text], n)
        bounds[text + 1] = n
    return bounds, hashes[:n], origins[:n]


@kernel
def spell_pieces(buffer: Ints, spans: Ints, origins: Ints) -> tuple[Ints, Ints, Ints]:
    kinds = (origins % N_KINDS).astype(np.uint8)
    letters = np.empty(len(origins) * 4 * N_KINDS, np.uint8)
    lengths = np.empty(len(origins), np.int64)
    points, offsets = np.empty(_PLACES + 1, np.int64), np.empty(_PLACES + 1, np.int64)
    n = 0
    for token, origin in enumerate(origins):
        begin, word, first = n, origin // ORIGINS_OF_A_WORD, origin // N_KINDS % _PLACES
        _padded(buffer, spans[word, 0], spans[word, 1], points, offsets)
        for place in range(first, first + kinds[token] + 1):
            if points[place] < 0x80:
                letters[n] = points[place]
                n += 1
                continue
            for at in range(offsets[place], offsets[place + 1]):
                letters[n] = buffer[at]
                n += 1
        lengths[token] = n - begin
    return kinds, letters[:n], lengths
