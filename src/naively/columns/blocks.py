"""Bring a block of numbers into the order and types that kernels take."""

import numpy as np

from naively.arrays import Array, Floats
from naively.compute.jit import inline, kernel
from naively.compute.lanes import prefetch

NATIVE = (np.dtype(np.float64), np.dtype(np.float32))
_STRIP = 32  # rows


def row_major(block: Array) -> Floats:
    """Return a block of numbers in the order and types that kernels take."""
    dtype = block.dtype if block.dtype in NATIVE else NATIVE[0]
    small = block.size < 1 << 15  # not worth compiling for
    if small or block.dtype not in NATIVE or block.strides[0] >= block.strides[1]:
        return np.ascontiguousarray(block, dtype)
    out = np.empty(block.shape, dtype)
    _transpose(block, out)
    return out


@inline
def _fetch_later(block: Floats, top: int, j: int) -> None:
    """The processor itself follows only a few columns at once."""
    first = j * (block.strides[1] // block.itemsize) + top + 2 * _STRIP
    for at in range(first, first + _STRIP, 8):
        prefetch(block, at)


@kernel
def _transpose(block: Floats, out: Floats) -> None:
    """Copy from column order in strips, so that both sides use whole cache lines."""
    rows, width = block.shape
    for top in range(0, rows, _STRIP):
        bottom = min(top + _STRIP, rows)
        for j in range(0, width - 3, 4):
            for step in range(4):
                _fetch_later(block, top, j + step)
            for i in range(top, bottom):
                row, first = np.uintp(i), np.uintp(j)
                for step in range(4):
                    out[row, first + np.uintp(step)] = block[row, first + np.uintp(step)]
        for j in range(width - width % 4, width):
            _fetch_later(block, top, j)
            for i in range(top, bottom):
                out[np.uintp(i), j] = block[np.uintp(i), j]
