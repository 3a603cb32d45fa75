"""Work out each column's type and kind from the first rows that a model sees."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from naively.arrays import Ints
from naively.columns.cells import Cells, NumpyCells
from naively.columns.inputs import Input, refuse_repeats
from naively.columns.sampling import some_rows
from naively.columns.schema import MAX_COLUMNS, Schema
from naively.columns.sparse import SparseTable
from naively.columns.table import BareTexts, Table
from naively.columns.values import (
    FEWEST_MEASUREMENTS,
    ColumnType,
    are_numbers,
    is_missing,
    to_level,
    to_number,
    type_of,
)
from naively.errors import InputError

_GLANCE = 2_000
_CLOSE_LOOK = 200_000
_FEWEST_IDENTIFIERS = 10
_SHORT_TEXT, _LONG_TEXT = 2.5, 5  # words
# Two characters of a script without spaces are about one word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[^\s\u0e00-\u0eff\u3040-\u9fff]+")
_WITH_DIGITS = re.compile(r"\D{0,24}\d.{0,40}")
_PLAIN = re.compile(r"\s*[-+]?(?!USD|EUR|GBP|CHF)\w*\.?\d*([eE][-+]?\d+)?\s*")
_TYPE_OF_DTYPE: dict[str, ColumnType] = {"b": "boolean", "M": "date"}


def infer_schema(
    source: Input,
    missing_values: Any,
    known: Mapping[str, ColumnType],
    as_written: Collection[int] = (),
) -> Schema:
    """`missing_values` maps columns to their markers, or gives markers for every column.

    `known` gives the types that a file reader has already settled. The strings of the columns
    `as_written` are not read as dates or amounts.
    """
    schema = bare_schema(source, "NaiveBayes")
    if missing_values is None:
        declared = {}
    elif isinstance(missing_values, Mapping):
        declared = {schema.position(name): _listed(v) for name, v in missing_values.items()}
    else:
        declared = dict.fromkeys(range(source.width), _listed(missing_values))
    if source.column:
        names = [str(schema.name(p)) for p in range(source.width)]
        unknown = {p: source.cells(p) for p, name in enumerate(names) if name not in known}
        readable = {p: cells for p, cells in unknown.items() if p not in as_written}
        written = {} if source.bare else _written(readable, names, declared)
        types = [
            written[p].type
            if p in written
            else known.get(name) or _column_type(unknown[p], declared.get(p, []))
            for p, name in enumerate(names)
        ]
        schema = replace(
            schema,
            types=None if set(types) == {"number"} else tuple(types),
            written={p: reading.form for p, reading in written.items()},
            optional=source.optional,
        )
    elif source.matrix.dtype.kind == "b" and isinstance(source.matrix, np.ndarray):
        schema = replace(schema, types=(_TYPE_OF_DTYPE["b"],) * source.width)
    missing = {
        position: tuple(filter(None, (to_level(m, schema.type(position)) for m in markers)))
        for position, markers in declared.items()
    }
    return replace(schema, missing=missing)


def bare_schema(source: Input, owner: str) -> Schema:
    """Return the schema in which every column is a number."""
    shape = (source.n_rows, source.width)
    if 0 in shape:
        empty = "sample" if source.n_rows == 0 else "feature"
        raise InputError(f"Found 0 {empty}(s) (shape={shape}) while a minimum of 1 is required.")
    if source.width > MAX_COLUMNS:
        raise InputError(f"X has {source.width:,} columns and the limit is {MAX_COLUMNS:,}.")
    refuse_repeats(source.names or ())
    return Schema(source.width, source.names, owner=owner)


def infer_kinds(table: Table, columns: Ints) -> dict[str, Ints]:
    """Return the textbook kinds, each with the positions of its columns."""
    if isinstance(table, SparseTable):
        return {"gaussian" if (table.stored.values < 0).any() else "multinomial": columns}
    if isinstance(table, BareTexts):
        return {"text": columns}
    if table.schema.types is None:
        return {"gaussian": columns}
    kinds = np.array([_column_kind(table, position) for position in columns.tolist()])
    return {kind: columns[kinds == kind] for kind in dict.fromkeys(kinds.tolist())}


def _are_measurements(spellings: list[str], counts: list[int]) -> bool:
    """Recognise numbers that a gap or a slip has left as strings. Whole numbers may be codes."""
    numbers: Counter[float] = Counter()
    words, only_whole = {}, True
    for spelling, count in zip(spellings, counts, strict=True):
        try:
            number = to_number(spelling, "number")
        except ValueError:
            words[spelling] = count
            continue
        only_whole &= number.is_integer()
        if not math.isnan(number):
            numbers[number] += count
    if only_whole or len(numbers) < FEWEST_MEASUREMENTS:
        return False
    return are_numbers(numbers.total(), len(numbers), words)


def _written(
    columns: Mapping[int, Cells], names: list[str], declared: Mapping[int, list[Any]]
) -> dict[int, Any]:
    """Return the `Reading` of each column of strings that are dates or formatted numbers."""
    likely = {names[p]: cells for p, cells in columns.items() if _may_be_written(cells)}
    if not likely:
        return {}
    from naively.columns.written.frames import frame_readings  # it loads Polars

    markers = {names[p]: list(map(str, own)) for p, own in declared.items()}
    readings = frame_readings(likely, markers)
    return {p: readings[names[p]] for p in columns if names[p] in readings}


def _may_be_written(cells: Cells) -> bool:
    """Plain numbers need no reader, and codes such as A17 are neither amounts nor dates."""
    if cells.categorical or cells.numeric() is not None:
        return False
    for rows in (some_rows(len(cells), 500), slice(0, len(cells))):
        if values := [v for v in cells.take(rows).distinct()[1] if not is_missing(v)]:
            break
    digits = [v for v in values if isinstance(v, str) and _WITH_DIGITS.fullmatch(v)]
    return 2 * len(digits) >= len(values) and not all(map(_PLAIN.fullmatch, digits))


def _listed(markers: Any) -> list[Any]:
    return list(markers) if isinstance(markers, list | tuple | set | np.ndarray) else [markers]


def _column_type(cells: Cells, markers: list[Any]) -> ColumnType:
    if cells.categorical:
        return "string"
    if (numeric := cells.numeric()) is not None:
        return _TYPE_OF_DTYPE.get(numeric.dtype.kind, "number")
    for rows in (some_rows(len(cells), _GLANCE), slice(0, len(cells))):
        codes, values = cells.take(rows).distinct()
        counts = np.bincount(codes, minlength=len(values)).tolist()
        present = {
            value: count
            for value, count in zip(values, counts, strict=True)
            if not is_missing(value) and value not in markers
        }
        if present:
            break
    types = set(map(type_of, present))
    if not types and isinstance(cells, NumpyCells):
        return "number"  # a later word is then refused, where a later number would be a category
    if len(types) == 1 and types != {"string"}:
        return types.pop()
    if types == {"number", "boolean"}:
        return "number"
    measured = _are_measurements([str(value) for value in present], list(present.values()))
    return "number" if measured else "string"


def _column_kind(table: Table, position: int) -> str:
    column_type = table.schema.type(position)
    if column_type != "string":
        return "categorical" if column_type == "boolean" else "gaussian"
    values, present = _distinct_strings(table, position, _GLANCE)
    if _are_texts(values, present):
        return "text"
    if present >= _FEWEST_IDENTIFIERS and len(values) > 0.9 * present:
        if table.n_rows > _GLANCE:  # in a glance, thousands of categories look like identifiers
            values, present = _distinct_strings(table, position, _CLOSE_LOOK)
        return "ignore" if len(values) > 0.9 * present else "categorical"
    return "categorical"


def _distinct_strings(table: Table, position: int, most_rows: int) -> tuple[list[str], int]:
    """Return the distinct values of some rows, and how many of those rows have one."""
    codes, values = table.cells(position).take(some_rows(table.n_rows, most_rows)).distinct()
    markers = ("", *table.schema.missing.get(position, ()))
    strings = [v.strip() if isinstance(v, str) else to_level(v, "string") or "" for v in values]
    named = np.array([string not in markers for string in strings])
    return list(compress(strings, named)), int(named[codes].sum())


def _are_texts(values: list[str], present: int) -> bool:
    """Tell sentences from names and addresses, and from categories, which repeat."""
    some = [_WORD.findall(value[:300]) for value in values[:: len(values) // 200 + 1]]
    words = [word for value in some for word in value]
    length = len(words) / max(1, len(some))
    varied = (
        len(values) > 30
        or 2 * len(values) > present
        or (length >= 1.5 * _LONG_TEXT and len(values) > 2)
    )
    titled = sum(
        all(w[0].isupper() or w[0].isdigit() for w in value[:1] + value[-1:]) for value in some
    )
    # A headline is longer than a name, and has fewer numbers than an address.
    if titled > 0.8 * len(some):
        return (
            varied
            and length >= _LONG_TEXT
            and sum(word[0].isdigit() for word in words) < 0.12 * len(words)
        )
    return (
        varied
        and length >= _SHORT_TEXT
        and sum(word[0].isalpha() for word in words) >= 0.4 * len(words)
    )
