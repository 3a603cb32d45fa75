"""A SciPy sparse matrix as a table."""

from typing import Any, NamedTuple

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.blocks import NATIVE, row_major
from naively.columns.cells import Cells, NumpyCells
from naively.columns.schema import Schema
from naively.columns.table import CHUNK_CELLS, Table
from naively.compute.jit import kernel
from naively.errors import InputError

_READ_IN_PLACE = (*NATIVE, np.dtype(np.int64))  # CountVectorizer gives integers


class Entries(NamedTuple):
    """Line i holds entries starts[i] to starts[i + 1]. Kernels check each index that they use."""

    starts: Ints
    indices: Ints
    values: Floats
    by_column: bool  # whether the lines are columns or rows


class SparseTable(Table):
    """A CSR matrix, whose rows are sliced without a copy, or a CSC one, which is read whole."""

    __slots__ = ("_as_rows", "stored")

    def __init__(self, schema: Schema, stored: Entries, n_rows: int, first_row: int = 0) -> None:
        self.schema, self.stored, self.n_rows, self.first_row = schema, stored, n_rows, first_row
        self._as_rows: Any = None

    @classmethod
    def of(cls, schema: Schema, matrix: Any, first_row: int = 0) -> "SparseTable":
        stored = Entries(matrix.indptr, matrix.indices, matrix.data, matrix.format == "csc")
        if (
            len(stored.indices) != len(stored.values)
            or len(stored.starts) != matrix.shape[stored.by_column] + 1
        ):
            raise InputError("The sparse matrix is damaged: its arrays differ in length.")
        return cls(schema, stored, matrix.shape[0], first_row)

    def take(self, rows: slice | Ints) -> Table:
        starts, indices, values, by_column = self.stored
        if by_column or not isinstance(rows, slice):
            return self.of(self.schema, self.scipy()[rows], self._first_row_of(rows))
        starts = starts[rows.start : rows.stop + 1]
        first, last = starts[0], starts[-1]
        stored = Entries(starts - first, indices[first:last], values[first:last], False)
        return SparseTable(self.schema, stored, len(starts) - 1, self._first_row_of(rows))

    def cells(self, position: int) -> Cells:
        return NumpyCells(self.scipy()[:, [position]].toarray().ravel())

    def numbers(self, columns: Ints) -> Floats:
        block = row_major(self.scipy()[:, columns].toarray())
        return self._blank_markers(block, columns) if self.schema.missing else block

    def entries(self, columns: Ints, merged: bool) -> Entries:
        """Return the stored entries; if `merged`, with each cell stored at most once."""
        stored = self.stored
        across = self.n_rows if stored.by_column else self.schema.width
        if len(columns) < self.schema.width or (
            merged and _repeats(stored.starts, stored.indices, across)
        ):
            matrix = self.scipy()[:, columns]
            matrix.sum_duplicates()
            stored = Entries(matrix.indptr, matrix.indices, matrix.data, False)
        if stored.values.dtype in _READ_IN_PLACE:
            return stored
        return stored._replace(values=stored.values.astype(np.float64))

    @property
    def sparse_chunk_rows(self) -> int:
        """How many rows the families that read entries take at a time."""
        if self.stored.by_column or self.stored.values.dtype in _READ_IN_PLACE:
            return max(1, self.n_rows)
        return max(1, 2 * CHUNK_CELLS * self.n_rows // max(1, len(self.stored.values)))

    @property
    def nbytes(self) -> int:
        return int(self.stored.values.nbytes + self.stored.indices.nbytes)

    @property
    def is_native(self) -> bool:
        return not self.stored.by_column

    @property
    def is_divisible(self) -> bool:
        return not self.stored.by_column

    def scipy(self) -> Any:
        """Return a checked CSR matrix."""
        from scipy.sparse import csc_array, csr_array

        if self._as_rows is None:
            starts, indices, values, by_column = self.stored
            try:
                kind = csc_array if by_column else csr_array
                matrix = kind((values, indices, starts), shape=(self.n_rows, self.schema.width))
                matrix.check_format()
            except ValueError:
                raise InputError(
                    "The sparse matrix is damaged: an index is out of range."
                ) from None
            self._as_rows = matrix.tocsr()
        return self._as_rows


@kernel
def _repeats(starts: Ints, indices: Ints, across: int) -> bool:
    """Tell whether a line stores a cell twice. A damaged matrix counts as one that does."""
    descents = 0
    for entry in range(1, np.uintp(len(indices))):
        descents += indices[np.uintp(entry)] <= indices[np.uintp(entry - 1)]
    for i in range(len(starts) - 1):
        start, stop = starts[i], starts[i + 1]
        if not 0 <= start <= stop <= len(indices):
            return True
        if 0 < start < stop:
            descents -= indices[start] <= indices[start - 1]
    if descents == 0:  # every line ascends
        return False
    last_line = np.zeros(across, np.int32)
    for i in range(len(starts) - 1):
        for entry in range(starts[i], starts[i + 1]):
            place = np.uintp(indices[np.uintp(entry)])
            if place >= across or last_line[place] == i + 1:
                return True
            last_line[place] = i + 1
    return False
