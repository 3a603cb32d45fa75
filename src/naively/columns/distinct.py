"""Number the distinct values of a NumPy array."""

import sys
from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

from naively.arrays import Array, Ints
from naively.compute.jit import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FEW = 32
_MOST_SHARED = 4096


def number_values(values: list[Any]) -> tuple[Ints, list[Any]]:
    """Return each value's code, and the distinct values in order of first appearance."""
    index: dict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(index.__getitem__, values), np.int32, len(values)), list(index)


def number_items(array: Array) -> tuple[Ints, list[Any]]:
    """Do as `number_values` for a one-dimensional array, comparing raw bytes where it can."""
    if len(array) <= _FEW or array.dtype.kind == "T":
        return number_values(_as_list(array))
    # An object's bytes are its address, which helps only if equal cells share one object.
    codes, firsts = first_rows(array, _MOST_SHARED if array.dtype.hasobject else None)
    if len(firsts) == 0:
        return _number_objects(array)
    # Equal values can differ in their bytes: two string objects, or 0.0 and -0.0.
    merged, values = number_values(_as_list(array[firsts]))
    return (codes if len(values) == len(firsts) else merged[codes]), values


def first_rows(array: Array, most: int | None = None) -> tuple[Ints, Ints]:
    """Return each item's code and where each code first occurs; nowhere, if there are too many."""
    codes, words, found = np.empty(len(array), np.int32), _as_words(array), 0
    bits = 10 if most is None else most.bit_length() + 1
    firsts = np.empty(0, np.intp)
    while len(array) and len(firsts) < (most or len(array)):
        slots, firsts = np.full(1 << bits, -1, np.int32), np.empty(1 << (bits - 2), np.intp)
        found = _number_rows(words, bits, slots, firsts, codes)
        if found:
            break
        bits = min(bits + 4, len(array).bit_length() + 2)
    return codes, firsts[:found]


def _number_objects(array: Array) -> tuple[Ints, list[Any]]:
    if pandas := sys.modules.get("pandas"):  # its table of strings is faster than a dict
        codes, distinct = pandas.factorize(array, size_hint=1024)
        return np.where(codes < 0, len(distinct), codes).astype(np.int32), [*distinct, None][
            : len(distinct) + (codes.min() < 0)
        ]
    return number_values(array.tolist())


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
    words = np.ascontiguousarray(array).view(np.uint64).reshape(len(array), array.itemsize // 8)
    words.flags.writeable = False  # one compiled version serves both kinds of array
    return words


@kernel
def _number_rows(words: Array, bits: int, slots: Ints, firsts: Ints, codes: Ints) -> int:
    """Return how many rows are distinct, or 0 if `firsts` has no room for them."""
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
                    return 0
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
