"""Whatever a user passes as X, before and as it is matched to a schema."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from naively.arrays import Array, Ints
from naively.columns.cells import Cells, NumpyCells, as_cells, library_of
from naively.columns.schema import Schema
from naively.columns.sparse import SparseTable
from naively.columns.table import ArrayTable, BareTexts, FrameTable, Table
from naively.errors import InputError, suggestion

_NUMERIC = "fiub"
_FEW_CELLS = 1 << 16  # copying these costs less than fetching each column


@dataclass(slots=True)
class Input:
    """The shape of X, and either its one matrix of numbers or a way to fetch each column."""

    n_rows: int
    width: int
    names: tuple[str, ...] | None
    matrix: Any = None
    column: Callable[[int], Any] | None = None
    bare: bool = False  # a plain list of texts
    are_records: bool = False  # each row is a dict
    optional: tuple[int, ...] = ()  # the keys that some of them lack

    def cells(self, position: int) -> Cells:
        return as_cells(self.column(position) if self.column else self.matrix[:, position])

    def table(self, schema: Schema, used: Ints, lenient: bool = False) -> Table:
        """Match the columns that a model uses: by name if both sides have names.

        If `lenient`, dicts may lack any key.
        """
        if self.bare and len(used) == 1 and schema.type(used[0]) == "string":
            return FrameTable(schema, {int(used[0]): self.cells(0)}, self.n_rows)
        names = schema.names or self._numbered_names(schema)
        if self.names is not None and names and self.names != names:
            optional = used.tolist() if lenient else schema.optional
            found = self._find(names, used.tolist(), optional if self.are_records else ())
            absent = NumpyCells(np.full(self.n_rows, None)) if len(found) < len(used) else None
            columns: Any = {
                p: self.cells(found[p]) if p in found else absent for p in used.tolist()
            }
            return self._frame(schema, columns)
        if self.width != schema.width:
            raise InputError(
                f"X has {self.width} features, but {schema.owner} is expecting "
                f"{schema.width} features as input."
            )
        if self.column:
            return self._frame(schema, {p: self.cells(p) for p in used.tolist()})
        if isinstance(self.matrix, np.ndarray):
            return ArrayTable(schema, self.matrix)
        return SparseTable.of(schema, self.matrix)

    def _numbered_names(self, schema: Schema) -> tuple[str, ...] | None:
        """Columns called 0, 1, ... or x0, x1, ... are those positions, in whatever order."""
        for prefix in ("", "x") if self.names and self.width >= schema.width else ():
            names = tuple(f"{prefix}{position}" for position in range(schema.width))
            if set(names) <= set(self.names or ()):
                return names
        return None

    def places(self, schema: Schema) -> dict[int, int]:
        """Return the position here of each of a schema's columns that is present."""
        names, every = schema.names or self._numbered_names(schema), list(range(schema.width))
        if self.bare and schema.width > 1:
            return {p: 0 for p in every if schema.type(p) == "string"}
        if self.names is None or not names or self.bare:
            return dict(zip(every, every, strict=True))
        return self._find(names, every, every)

    def _frame(self, schema: Schema, columns: dict[int, Cells]) -> Table:
        for position in schema.written:
            if position in columns and columns[position].numeric() is None:
                from naively.columns.written.frames import converted  # it loads Polars

                columns[position] = converted(columns[position], schema, position)
        return FrameTable(schema, columns, self.n_rows)

    def _find(
        self, known: Sequence[str], used: list[int], optional: Sequence[int]
    ) -> dict[int, int]:
        """Return the position here of each used column, unless it may be absent and is."""
        names, wanted = self.names or (), [known[position] for position in used]
        positions = {name: position for position, name in enumerate(names)}
        if len(positions) < len(names):
            refuse_repeats([name for name in names if name in wanted])
        found = {p: positions[known[p]] for p in used if known[p] in positions}
        for position in sorted(set(used).difference(found, optional)):
            hint = suggestion(known[position], set(names).difference(wanted))
            raise InputError(f"The model uses column {known[position]!r}, which is absent.{hint}")
        return found


def as_table(X: Any, schema: Schema, used: Ints) -> Table:
    """Match X to a model's schema. `used` lists the columns that it must have."""
    if type(X) is np.ndarray and X.shape[1:] == (schema.width,) and X.dtype.kind in _NUMERIC:
        return ArrayTable(schema, X)  # the commonest input skips the checks below
    if (
        schema.names
        and getattr(X, "ndim", 0) == 1
        and library_of(X) == "pandas"
        and schema.names[used[0] if len(used) else 0] in X.index
    ):
        X = X.to_dict()  # one row of a frame
    elif len(used) == 1 and schema.type(used[0]) == "string" and is_flat(X):
        cells = NumpyCells(np.fromiter(X, object, len(X))) if type(X) is list else as_cells(X)
        return FrameTable(schema, {int(used[0]): cells}, len(cells))
    return as_input(X).table(schema, used)


def is_flat(X: Any) -> bool:
    """Recognise a list of texts, even if all of them are missing."""
    if type(X) is list:
        return not X or isinstance(X[0], str | float | None)
    return getattr(X, "ndim", 0) == 1 and not getattr(X.dtype, "names", None)


def refuse_repeats(names: Sequence[str]) -> None:
    for name, times in Counter(names).items():
        if times > 1:
            raise InputError(f"{times} columns are named {name!r}. Give each its own name.")


def table_input(table: Table) -> Input:
    """Return a table's rows as they were given. A column that was not read is missing."""
    schema = table.schema
    rows = Input(table.n_rows, schema.width, schema.names, bare=isinstance(table, BareTexts))
    if isinstance(table, FrameTable):
        absent = np.full(table.n_rows, None)
        rows.column = lambda position: table.columns.get(position, absent)
    else:
        rows.matrix = table.array if isinstance(table, ArrayTable) else table.scipy()  # type: ignore[attr-defined]
    return rows


def as_input(X: Any) -> Input:
    if isinstance(X, Input):
        return X
    if isinstance(X, np.ndarray):
        return _from_array(X)
    if isinstance(X, str):
        raise InputError("X is one string. Put a text in a list, or read a file with read_table.")
    if isinstance(X, list | tuple) and X and isinstance(X[0], str):
        return _from_texts(np.fromiter(X, object, len(X)))
    if (sparse := sys.modules.get("scipy.sparse")) and isinstance(
        X, sparse.spmatrix | sparse.sparray
    ):
        return _from_sparse(X)
    if isinstance(X, Mapping):
        return _from_mapping(X)
    if isinstance(X, list | tuple):
        return _from_records(X) if X and isinstance(X[0], Mapping) else _from_array(as_array(X))
    if hasattr(type(X), "__dask_graph__"):
        raise InputError(
            "Only fit and the predict methods take a Dask collection. Compute it first."
        )
    library = library_of(X)
    if library == "pyarrow" and hasattr(X, "read_all"):
        X = X.read_all()
    if library == "pandas" and X.ndim == 2:
        return _from_pandas(X)
    if (
        library
        and len(getattr(X, "shape", [0])) == 1
        and not hasattr(X, "collect")
        and as_cells(X).numeric() is None
    ):
        return _from_texts(X)
    if library == "polars" and hasattr(X, "collect"):
        X = X.collect()
    if library == "polars" and hasattr(X, "columns"):
        return _from_polars(X)
    if library == "pyarrow" and hasattr(X, "column_names"):
        return Input(X.num_rows, X.num_columns, tuple(X.column_names), column=X.column)
    if not library and hasattr(X, "__arrow_c_stream__"):
        import polars

        return as_input(polars.DataFrame(X))
    return _from_array(np.asarray(X))


def as_array(values: Any) -> Array:
    """Make an array of a list, in which numbers beside strings stay numbers."""
    objects = np.array(values, dtype=object)
    if objects.size and isinstance(objects.flat[0], str):
        return objects
    if objects.ndim == 1 and any(isinstance(row, list | np.ndarray) for row in objects):
        raise InputError("The rows differ in length.")
    if any(isinstance(value, str | bytes | tuple) for value in objects.flat):
        return objects
    return np.array(values)


def row_values(values: Any, n_rows: int) -> Cells:
    if isinstance(values, str) or len(values) != n_rows or getattr(values, "ndim", 1) != 1:
        raise InputError(f"groups and times need one value for each of the {n_rows} rows.")
    return as_cells(
        values if library_of(values) or isinstance(values, np.ndarray) else as_array(values)
    )


def _from_array(array: Array) -> Input:
    if isinstance(array, np.ma.MaskedArray):
        filler = np.nan if array.dtype.kind in _NUMERIC else None
        array = np.where(np.ma.getmaskarray(array), filler, array.data)  # type: ignore[arg-type]
    array = np.asarray(array)
    if array.dtype.names and array.ndim == 1:
        return _from_mapping({name: array[name] for name in array.dtype.names})
    if (
        array.ndim == 1
        and array.dtype.kind in "OUST"
        and any(isinstance(v, str | bytes) for v in array)
    ):
        return _from_texts(array)
    _check_shape(array)
    if array.dtype.kind in _NUMERIC:
        return Input(len(array), array.shape[1], None, matrix=array)
    return Input(len(array), array.shape[1], None, column=lambda position: array[:, position])


def _from_texts(texts: Any) -> Input:
    name = getattr(texts, "name", None) or "text"
    return Input(len(texts), 1, (str(name),), column=lambda _: texts, bare=True)


def _from_sparse(matrix: Any) -> Input:
    _check_shape(matrix)
    is_large_csc = matrix.format == "csc" and len(matrix.data) > 1 << 16
    return Input(
        matrix.shape[0], matrix.shape[1], None, matrix=matrix if is_large_csc else matrix.tocsr()
    )


def _check_shape(matrix: Any) -> None:
    if matrix.dtype.kind == "c":
        raise InputError("Complex data not supported.")
    if matrix.ndim != 2:
        raise InputError(
            f"Expected 2D array, got {matrix.ndim}D array instead. Reshape your data: "
            "X.reshape(-1, 1) makes one column, and X.reshape(1, -1) one row."
        )


def _from_pandas(frame: Any) -> Input:
    labels = frame.columns.tolist()
    names = None if labels == list(range(len(labels))) else tuple(map(str, labels))
    dtypes = set(frame.dtypes.tolist())
    if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in _NUMERIC:
        return Input(len(frame), len(labels), names, matrix=frame.to_numpy())
    columns = [column for _, column in frame.items()]
    return Input(len(frame), len(labels), names, column=columns.__getitem__)


def _from_polars(frame: Any) -> Input:
    (n_rows, width), names = frame.shape, tuple(frame.columns)
    if n_rows * width <= _FEW_CELLS and set(frame.dtypes) == {sys.modules["polars"].Float64}:
        return Input(n_rows, width, names, matrix=frame.to_numpy())
    return Input(n_rows, width, names, column=frame.to_series)


def _from_mapping(columns: Mapping[Any, Any]) -> Input:
    """Read a dict of columns, or one row as a dict."""
    values = list(columns.values())
    if not all(isinstance(column, list | tuple) or np.ndim(column) for column in values):
        return _from_records([columns])
    lengths = {len(column) for column in values}
    if len(lengths) > 1:
        raise InputError("The columns differ in length.")
    values = [as_array(column) if isinstance(column, Sequence) else column for column in values]
    names = tuple(map(str, columns))
    return Input(max(lengths, default=0), len(values), names, column=values.__getitem__)


def _from_records(records: Sequence[Mapping[Any, Any]]) -> Input:
    tally = Counter(chain.from_iterable(records)) if records[1:] else dict.fromkeys(records[0], 1)
    keys = list(tally)

    def column(position: int) -> Array:
        return np.fromiter((record.get(keys[position]) for record in records), object, len(records))

    optional = tuple(p for p, times in enumerate(tally.values()) if times < len(records))
    names = tuple(map(str, keys))
    return Input(len(records), len(keys), names, None, column, False, True, optional)
