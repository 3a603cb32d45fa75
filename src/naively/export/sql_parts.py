"""Pieces of SQL that every supported engine computes alike."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeAlias

import sqlglot
from sqlglot import exp

from naively.arrays import Floats

Sql: TypeAlias = Any  # a sqlglot expression
DIALECTS = ("duckdb", "postgres", "sqlite", "bigquery", "snowflake", "spark", "mysql")
_WIDEST = 40  # arguments or terms in one call or sum; engines limit both
_DIGITS = 24  # the longest that a double is written
_PADDING = " \t\n\r\u00a0"
_SECONDS = {  # since 1970, of the column x
    "duckdb": "EPOCH(x)",
    "postgres": "EXTRACT(EPOCH FROM x)",
    "sqlite": "ROUND((JULIANDAY(x) - 2440587.5) * 86400, 3)",
    "bigquery": "UNIX_MICROS(CAST(x AS TIMESTAMP)) / 1e6",
    "snowflake": "DATE_PART(EPOCH_MICROSECOND, CAST(x AS TIMESTAMP)) / 1e6",
    "spark": "UNIX_MICROS(CAST(x AS TIMESTAMP)) / 1e6",
    "mysql": "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', x) / 1e6",
}


def number(value: float) -> Sql:
    """With an exponent, a literal is a double and not a decimal."""
    digits = repr(abs(float(value)))
    literal = exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)
    return exp.Paren(this=exp.Neg(this=literal)) if value < 0 else literal


def whole(value: int) -> Sql:
    return exp.Literal.number(int(value))


def column(name: str, table: str | None = None) -> Sql:
    return exp.column(name, table)


def double(value: Sql) -> Sql:
    return exp.Cast(this=value, to=exp.DataType.build("double"))


def case(branches: Sequence[tuple[Sql, Sql]], default: Sql, subject: Sql = None) -> Sql:
    ifs = [exp.If(this=condition, true=result) for condition, result in branches]
    return exp.Case(this=subject, ifs=ifs, default=default) if ifs else default


def is_null(value: Sql) -> Sql:
    return exp.Is(this=value, expression=exp.Null())


def total(values: Sequence[Sql]) -> Sql:
    return _in_groups(
        values,
        lambda some: exp.Paren(this=reduce(lambda a, b: exp.Add(this=a, expression=b), some)),
    )


def greatest(values: Sequence[Sql]) -> Sql:
    return _in_groups(
        values, lambda some: exp.Greatest(this=some[0], expressions=some[1:], ignore_nulls=True)
    )


def _in_groups(values: Sequence[Sql], join: Callable[[list[Sql]], Sql]) -> Sql:
    while len(values) > 1:
        groups = [list(values[start : start + _WIDEST]) for start in range(0, len(values), _WIDEST)]
        values = [join(group) if group[1:] else group[0] for group in groups]
    return values[0]


def as_number(cell: Sql, column_type: str, dialect: str) -> Sql:
    """Return a double, with NULL in place of NaN. A date counts days since 1970."""
    if column_type == "date":
        seconds = sqlglot.parse_one(_SECONDS[dialect], dialect)
        for place in list(seconds.find_all(exp.Column)):
            if place.name == "x":
                place.replace(cell.copy())
        return double(seconds) / number(86400)
    if column_type == "boolean":
        return double(exp.Cast(this=cell, to=exp.DataType.build("int")))
    if dialect == "bigquery":
        return case([(exp.IsNan(this=double(cell.copy())), exp.Null())], double(cell))
    if dialect in ("sqlite", "mysql"):  # they have no NaN
        return double(cell)
    return exp.Nullif(this=double(cell), expression=double(exp.Literal.string("NaN")))


def as_string(cell: Sql, dialect: str) -> Sql:
    text = exp.Cast(this=cell, to=exp.DataType.build("text"))
    # MySQL would take the padding for one string, and not for a set of characters.
    padding = None if dialect == "mysql" else exp.Literal.string(_PADDING)
    return exp.Coalesce(
        this=exp.Trim(this=text, expression=padding), expressions=[exp.Literal.string("")]
    )


def element(values: Floats, index: Sql, dialect: str) -> Sql:
    """Look up a constant by an index from 0, in constant time."""
    is_whole = values.dtype.kind == "i"
    kind = "int" if is_whole else "double"
    if dialect == "sqlite":  # it has no arrays, but takes a slice of bytes at once
        width = len(str(values.max())) if is_whole else _DIGITS
        text = exp.Literal.string("".join(repr(v).rjust(width) for v in values.tolist()))
        packed = exp.Cast(this=text, to=exp.DataType.build("blob"))
        piece = exp.Anonymous(this="SUBSTR", expressions=[packed, index * width + 1, whole(width)])
        return exp.Cast(this=piece, to=exp.DataType.build(kind))
    items = [(whole if is_whole else number)(value) for value in values.tolist()]
    if dialect == "mysql":
        found: Sql = exp.Anonymous(this="ELT", expressions=[index + 1, *items])
        return exp.Cast(this=found, to=exp.DataType.build(kind))
    array: Sql = exp.Array(expressions=items)
    if dialect == "postgres":
        array = exp.Paren(this=exp.Cast(this=array, to=exp.DataType.build(f"array<{kind}>")))
    offset = int(dialect in ("duckdb", "postgres"))
    found = exp.Bracket(this=array, expressions=[index + 1 if offset else index], offset=offset)
    return exp.Cast(this=found, to=exp.DataType.build(kind)) if dialect == "snowflake" else found
