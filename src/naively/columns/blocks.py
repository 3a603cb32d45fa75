"""Bring a block of numbers into the order and types that kernels take."""

from collections.abc import Sequence

import numpy as np

from naively.arrays import Array, Floats
from naively.compute.jit import inline, kernel
from naively.compute.lanes import prefetch

NATIVE = (np.dtype(np.float64), np.dtype(np.float32))
_SMALL = 1 << 15  # cells; fewer are not worth compiling for
_STRIP = 32  # rows
_AT_ONCE = 8  # columns, which fill a cache line of each row


def row_major(block: Array) -> Floats:
    """Return a block of numbers in the order and types that kernels take."""
    dtype = block.dtype if block.dtype in NATIVE else NATIVE[0]
    if block.size < _SMALL or block.dtype not in NATIVE or block.strides[0] >= block.strides[1]:
        return np.ascontiguousarray(block, dtype)
    out = np.empty(block.shape, dtype)
    _transpose(block, out)
    return out


def side_by_side(columns: Sequence[Array], n_rows: int) -> Floats:
    """Return columns of numbers as one block of float64."""
    width = len(columns)
    if width < _AT_ONCE or n_rows < _SMALL // _AT_ONCE:
        stacked = np.empty((width, n_rows))
        for j, column in enumerate(columns):
            stacked[j] = column
        return row_major(stacked.T)
    out = np.empty((n_rows, width))
    for first in (*range(0, width - _AT_ONCE, _AT_ONCE), width - _AT_ONCE):
        _interleave(tuple(map(_frozen_floats, columns[first : first + _AT_ONCE])), out, first)
    return out


def _frozen_floats(column: Array) -> Floats:
    """One compiled version then serves every kind of column."""
    floats = np.ascontiguousarray(column, np.float64)
    if floats.flags.writeable:
        floats = floats.view()
        floats.flags.writeable = False
    return floats


@kernel
def _interleave(columns: tuple[Floats, ...], out: Floats, first: int) -> None:
    a, b, c, d, e, f, g, h = columns
    for i in range(len(out)):
        for step, cell in enumerate((a[i], b[i], c[i], d[i], e[i], f[i], g[i], h[i])):
            out[i, np.uintp(first + step)] = cell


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
