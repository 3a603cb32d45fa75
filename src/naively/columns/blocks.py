"""Bring a block of numbers into the order and types that kernels take."""

import numpy as np

from naively.arrays import Array, Floats
from naively.compute.jit import kernel

NATIVE = (np.dtype(np.float64), np.dtype(np.float32))


def row_major(block: Array) -> Floats:
    """Return a block of numbers in the order and types that kernels take."""
    dtype = block.dtype if block.dtype in NATIVE else NATIVE[0]
    small = block.size < 1 << 15  # not worth compiling for
    if small or block.dtype not in NATIVE or block.strides[0] >= block.strides[1]:
        return np.ascontiguousarray(block, dtype)
    out = np.empty(block.shape, dtype)
    _transpose(block, out)
    return out


@kernel
def _transpose(block: Floats, out: Floats) -> None:
    """Copy from column order in strips, so that both sides use whole cache lines."""
    rows, width = block.shape
    for top in range(0, rows, 256):
        bottom = min(top + 256, rows)
        for j in range(0, width - 3, 4):
            for i in range(top, bottom):
                row, first = np.uintp(i), np.uintp(j)
                for step in range(4):
                    out[row, first + np.uintp(step)] = block[row, first + np.uintp(step)]
        for j in range(width - width % 4, width):
            for i in range(top, bottom):
                out[np.uintp(i), j] = block[np.uintp(i), j]
