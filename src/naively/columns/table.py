"""Rows of a known schema, handed to kernels one block of columns at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

import numpy as np

from naively.arrays import Array, Floats, Ints
from naively.columns.blocks import NATIVE, row_major, side_by_side
from naively.columns.cells import Cells, NumpyCells
from naively.columns.schema import Schema
from naively.columns.values import days, to_level, to_number
from naively.compute.threads import spans
from naively.errors import CellError

CHUNK_CELLS = 1 << 18


class Table(ABC):
    """`columns` arguments are ascending positions in the schema."""

    __slots__ = ("first_row", "n_rows", "schema")

    schema: Schema
    n_rows: int
    first_row: int  # the number that messages give to row 0

    @abstractmethod
    def take(self, rows: slice | Ints) -> "Table":
        """Return some of the rows."""

    @abstractmethod
    def cells(self, position: int) -> Cells:
        """Return one column as it was given."""

    @abstractmethod
    def numbers(self, columns: Ints) -> Floats:
        """Return a C-ordered float64 or float32 block, with NaN in missing cells."""

    def numbers_or_integers(self, columns: Ints) -> Array:
        """Do as `numbers`, but leave int64 as it is if that saves a copy."""
        return self.numbers(columns)

    @property
    def chunk_rows(self) -> int:
        """How many rows to convert at a time, so that they stay in the cache."""
        return max(16, CHUNK_CELLS // self.schema.width)

    @property
    def nbytes(self) -> int:
        return 8 * self.n_rows * self.schema.width

    @property
    def is_native(self) -> bool:
        """Whether kernels read the rows where they are, so that skipping one costs nothing."""
        return False

    @property
    def is_divisible(self) -> bool:
        """Whether taking some of the rows costs only those rows."""
        return True

    def chunks(self, start: int, stop: int, longest: int) -> Iterator[tuple[slice, "Table"]]:
        for first, last in spans(start, stop, longest):
            rows = slice(first, last)
            yield rows, self if last - first == self.n_rows else self.take(rows)

    def levels(self, position: int) -> tuple[Ints, list[str | None]]:
        """Return each cell's code, and each code's category (None if it means missing)."""
        codes, values = self.cells(position).distinct()
        column_type = self.schema.type(position)
        levels = [to_level(value, column_type) for value in values]
        if markers := self.schema.missing.get(position):
            levels = [None if level in markers else level for level in levels]
        return codes, levels

    def texts(self, position: int) -> list[bytes]:
        """Return a column as UTF-8, with nothing in a missing cell."""
        items = self.cells(position).items()
        if markers := self.schema.missing.get(position):
            items = [None if to_level(item, "string") in markers else item for item in items]
        return [
            item.encode("utf-8", "replace") if type(item) is str else _as_bytes(item)
            for item in items
        ]

    def text_length(self, position: int) -> int:
        """Estimate the bytes in an average cell of a text column."""
        column = FrameTable(self.schema, {position: self.cells(position)}, self.n_rows)
        texts = column.take(np.arange(0, self.n_rows, self.n_rows // 128 + 1)).texts(position)
        return sum(map(len, texts)) // max(1, len(texts)) + 8

    def refuse(self, position: int, row: int, value: Any, reason: str) -> NoReturn:
        name, row = self.schema.name(position), self.first_row + int(row)
        message = f"Column {name!r} holds {value!r:.80} in row {row}. {reason}"
        raise CellError(message, name, value, reason)

    def _first_row_of(self, rows: slice | Ints) -> int:
        return self.first_row + (rows.start if isinstance(rows, slice) else 0)

    def _blank_markers(self, block: Floats, columns: Ints) -> Floats:
        markers = self.schema.missing_numbers
        for j, position in enumerate(columns.tolist()):
            for marker in markers.get(position, ()):
                block[block[:, j] == marker, j] = np.nan
        return block


class ArrayTable(Table):
    """A two-dimensional array of numbers."""

    __slots__ = ("array",)

    def __init__(self, schema: Schema, array: Array, first_row: int = 0) -> None:
        self.schema, self.array, self.first_row = schema, array, first_row
        self.n_rows = len(array)

    def take(self, rows: slice | Ints) -> Table:
        return ArrayTable(self.schema, self.array[rows], self._first_row_of(rows))

    def cells(self, position: int) -> Cells:
        return NumpyCells(self.array[:, position])

    def numbers(self, columns: Ints) -> Floats:
        block = self.array
        if len(columns) < self.schema.width:
            block = block[:, columns]
        if block.dtype not in NATIVE or not block.flags.c_contiguous:
            block = row_major(block)
        return self._blank_markers(block.copy(), columns) if self.schema.missing else block

    def numbers_or_integers(self, columns: Ints) -> Array:
        whole = len(columns) == self.schema.width and not self.schema.missing
        if whole and self.array.dtype == np.int64 and self.array.flags.c_contiguous:
            return self.array
        return self.numbers(columns)

    @property
    def nbytes(self) -> int:
        return self.array.nbytes

    @property
    def is_native(self) -> bool:
        return self.array.dtype in NATIVE and self.array.flags.c_contiguous


class FrameTable(Table):
    """Columns that each have their own storage. Those that a model does not use may be absent."""

    __slots__ = ("columns",)

    def __init__(
        self, schema: Schema, columns: dict[int, Cells], n_rows: int, first_row: int = 0
    ) -> None:
        self.schema, self.columns, self.n_rows, self.first_row = schema, columns, n_rows, first_row

    def take(self, rows: slice | Ints) -> Table:
        columns = {position: cells.take(rows) for position, cells in self.columns.items()}
        n_rows = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        return type(self)(self.schema, columns, n_rows, self._first_row_of(rows))

    def cells(self, position: int) -> Cells:
        return self.columns[position]

    @property
    def chunk_rows(self) -> int:
        # Each column of each chunk costs a few calls from Python, so these chunks are longer.
        return min(1 << 16, max(1 << 10, 4 * CHUNK_CELLS // self.schema.width))

    def numbers(self, columns: Ints) -> Floats:
        return side_by_side(list(map(self._numbers_of, columns.tolist())), self.n_rows)

    def _numbers_of(self, position: int) -> Array:
        values = self.columns[position].numeric()
        if values is None:
            values = self._parse(position)
        elif values.dtype.kind in "mM":
            values = days(values)
        for marker in self.schema.missing_numbers.get(position, ()):
            values = np.where(values == marker, np.nan, values)  # in the column's own precision
        return values

    def _parse(self, position: int) -> Floats:
        codes, values = self.columns[position].distinct()
        column_type, markers = self.schema.type(position), self.schema.missing.get(position, ())
        numbers = []
        for code, value in enumerate(values):
            try:
                numbers.append(to_number(value, column_type))
            except (TypeError, ValueError, OverflowError):
                if to_level(value, "string") not in markers:
                    wanted = "date" if column_type == "date" else "number"
                    reason = f"That is not a {wanted}: fix it, or declare it a missing value."
                    self.refuse(position, int(np.argmax(codes == code)), value, reason)
                numbers.append(math.nan)
        return np.array(numbers)[codes]


class BareTexts(FrameTable):
    """A plain list of strings, which are texts however short they are."""

    __slots__ = ()


def locate(error: CellError, tables: Iterable[Table]) -> NoReturn:
    """Raise an error about a cell of a sample again, with the cell's row in the whole input."""
    for table in tables:
        position = table.schema.position(error.column)
        for row in np.flatnonzero(table.numbers(np.array([position])) == error.value)[:1]:
            table.refuse(position, row, error.value, error.reason)
    raise error


class Encoded(bytes):
    """Text that is already as the tokeniser takes it. Other bytes are decoded first."""


def _as_bytes(item: Any) -> bytes:
    if type(item) is Encoded:
        return item
    return (to_level(item, "string") or "").encode("utf-8", "replace")
