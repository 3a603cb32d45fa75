"""Number the distinct values of a NumPy array."""

from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

from naively.arrays import Array, Ints
from naively.compute.jit import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FEW = 32


def number_values(values: list[Any]) -> tuple[Ints, list[Any]]:
    """Return each value's code, and the distinct values in order of first appearance."""
    index: dict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(index.__getitem__, values), np.int32, len(values)), list(index)


def number_items(array: Array) -> tuple[Ints, list[Any]]:
    """Do as `number_values` for a one-dimensional array, comparing raw bytes where it can."""
    if len(array) <= _FEW or array.dtype.kind == "T":
        return number_values(_as_list(array))
    codes = np.empty(len(array), np.int32)
    words = _as_words(array)
    bits = 10
    while True:
        firsts = np.empty(1 << (bits - 2), np.intp)
        found = _number_rows(words, bits, np.full(1 << bits, -1, np.int32), firsts, codes)
        if found >= 0:
            break
        bits = min(bits + 5, len(array).bit_length() + 2)
    # Equal values can differ in their bytes: two string objects, or 0.0 and -0.0.
    merged, values = number_values(_as_list(array[firsts[:found]]))
    return (codes if len(values) == found else merged[codes]), values


def _as_list(array: Array) -> list[Any]:
    # `tolist` would turn nanosecond dates into integers, and lengthen float32's digits.
    return list(array) if array.dtype.char in "Mmf" else array.tolist()


def _as_words(array: Array) -> Array:
    """View each item as a row of 64-bit words. An object's word is its address."""
    if array.dtype.hasobject:
        array = np.frombuffer(array.tobytes(), np.uintp)
    if array.itemsize % 8:
        wide = -(-array.itemsize // 8) * 8
        wider = {"U": f"U{wide // 4}", "S": f"S{wide}", "f": "f8"}
        array = array.astype(wider.get(array.dtype.kind, "i8"))
    words = np.ascontiguousarray(array).view(np.uint64).reshape(len(array), -1)
    words.flags.writeable = False  # one compiled version serves both kinds of array
    return words


@kernel
def _number_rows(words: Array, bits: int, slots: Ints, firsts: Ints, codes: Ints) -> int:
    """Return how many rows are distinct, or -1 if `firsts` has no room for them."""
    rows, width = words.shape
    shift, last = np.uint64(64 - bits), np.uint64(len(slots) - 1)
    found = 0
    for i in range(rows):
        mixed = words[i, 0] * _GOLDEN
        for j in range(1, width):
            mixed = (mixed ^ (mixed >> np.uint64(32)) ^ words[i, j]) * _GOLDEN
        slot = mixed >> shift
        while True:
            code = slots[slot]
            if code < 0:
                if found == len(firsts):
                    return -1
                slots[slot] = code = found
                firsts[found] = i
                found += 1
            first = np.uintp(firsts[np.uintp(code)])
            same = words[first, 0] == words[i, 0]
            for j in range(1, width):
                same &= words[first, j] == words[i, j]
            if same:
                break
            slot = (slot + np.uint64(1)) & last
        codes[i] = code
    return found


@kernel
def recode(codes: Ints, new_codes: Ints, out: Ints, column: int) -> None:
    """Write `new_codes[codes]` into one column of `out`."""
    for i in range(len(codes)):
        out[i, column] = new_codes[np.uintp(codes[i])]
