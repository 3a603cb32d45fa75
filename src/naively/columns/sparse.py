"""A SciPy sparse matrix as a table."""

from typing import Any, NamedTuple

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.cells import Cells, NumpyCells
from naively.columns.schema import Schema
from naively.columns.table import CHUNK_CELLS, Table, row_major
from naively.compute.jit import kernel
from naively.errors import InputError

DAMAGED = "The sparse matrix is damaged: an index is out of range."


class Csr(NamedTuple):
    """Row i holds entries starts[i] to starts[i + 1]. Kernels check each index that they use."""

    starts: Ints
    indices: Ints
    values: Floats


class SparseTable(Table):
    """Consecutive rows of a CSR matrix. Slicing it copies nothing."""

    __slots__ = ("indices", "starts", "values")

    def __init__(
        self, schema: Schema, starts: Ints, indices: Ints, values: Any, first_row: int = 0
    ) -> None:
        self.schema, self.first_row, self.n_rows = schema, first_row, len(starts) - 1
        self.starts, self.indices, self.values = starts, indices, values

    def take(self, rows: slice | Ints) -> Table:
        if isinstance(rows, slice):
            starts = self.starts[rows.start : rows.stop + 1]
            first, last, first_row = starts[0], starts[-1], self._first_row_of(rows)
            indices, values = self.indices[first:last], self.values[first:last]
            return SparseTable(self.schema, starts - first, indices, values, first_row)
        taken = self.scipy()[rows]
        return SparseTable(self.schema, taken.indptr, taken.indices, taken.data)

    def cells(self, position: int) -> Cells:
        return NumpyCells(self.scipy()[:, [position]].toarray().ravel())

    def numbers(self, columns: Ints) -> Floats:
        block = row_major(self.scipy()[:, columns].toarray())
        return self._blank_markers(block, columns) if self.schema.missing else block

    def entries(self, columns: Ints, merged: bool) -> Csr:
        """Return the stored entries; if `merged`, with each cell stored at most once."""
        if len(columns) < self.schema.width or (merged and self._repeats_a_cell()):
            matrix = self.scipy()[:, columns]
            matrix.sum_duplicates()
            return Csr(matrix.indptr, matrix.indices, row_major(matrix.data[None])[0])
        values = self.values
        if values.dtype.char not in "df":
            values = values.astype(np.float64)
        return Csr(self.starts, self.indices, values)

    @property
    def chunk_rows(self) -> int:
        return max(1, 2 * CHUNK_CELLS * self.n_rows // max(1, len(self.values)))

    @property
    def nbytes(self) -> int:
        return int(self.values.nbytes + self.indices.nbytes)

    @property
    def is_native(self) -> bool:
        return True

    def scipy(self) -> Any:
        from scipy.sparse import csr_array

        try:
            parts = (self.values, self.indices, self.starts)
            matrix = csr_array(parts, shape=(self.n_rows, self.schema.width))
            matrix.check_format()
        except ValueError:
            raise InputError(DAMAGED) from None
        return matrix

    def _repeats_a_cell(self) -> bool:
        return _repeats(self.starts, self.indices, self.schema.width)


@kernel
def _repeats(starts: Ints, indices: Ints, width: int) -> bool:
    """Tell whether a row stores a column twice. A damaged matrix counts as one that does."""
    descents = 0
    for entry in range(len(indices) - 1):
        descents += indices[entry + 1] <= indices[entry]
    for i in range(len(starts) - 1):
        start, stop = starts[i], starts[i + 1]
        if not 0 <= start <= stop <= len(indices):
            return True
        if 0 < start < stop:
            descents -= indices[start] <= indices[start - 1]
    if descents == 0:  # every row ascends
        return False
    last_row = np.zeros(width, np.int32)
    for i in range(len(starts) - 1):
        for entry in range(starts[i], starts[i + 1]):
            column = np.uintp(indices[np.uintp(entry)])
            if column >= width or last_row[column] == i + 1:
                return True
            last_row[column] = i + 1
    return False
