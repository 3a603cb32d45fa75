"""The steps of a query that lead from a table's cells to each term's evidence."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sqlglot import exp

from naively.arrays import Floats
from naively.columns.schema import Schema
from naively.errors import InputError
from naively.export.program import cycle_of, keys_of
from naively.export.sql_parts import (
    Sql,
    as_number,
    as_string,
    case,
    column,
    double,
    element,
    is_null,
    number,
    whole,
)  # fmt: skip
from naively.statistics.cells import FIRST, MISSING, UNSEEN
from naively.terms.formulas import (
    BinCode,
    CategoryCode,
    Code,
    Curve,
    Formula,
    Group,
    PairCode,
    RuleCode,
)
from naively.terms.times import Part

_MOST_IN_A_CASE = 64  # categories; more are joined from a table of values
_MOST_IN_AN_ARRAY = 4096  # SQLite copies the whole of a constant for each look-up
_BOOLEANS = dict.fromkeys(("yes", "y", "true", "t"), "true")
_BOOLEANS |= dict.fromkeys(("no", "n", "false", "f"), "false")
_FARTHEST = 1e140  # deviations, so that a square stays finite


class EvidenceSteps:
    """Each step names its values, and hands on those of the steps before that are still needed."""

    def __init__(self, schema: Schema, dialect: str) -> None:
        self.schema, self.dialect = schema, dialect
        self.steps: dict[str, dict[str, Sql]] = {
            "cells": {},
            "codes": {},
            "groups": {},
            "joined": {},
        }
        self.joins: list[tuple[str, Sql, Sql]] = []  # a table's name, its rows, and the key
        self._names: dict[Any, str] = {}

    def evidence(self, formula: Formula) -> list[Sql]:
        """Return a term's evidence for each class but the first, less that for the first."""
        if isinstance(formula, Curve):
            return self._curve(formula)
        table = formula.table[:, 1:] - formula.table[:, :1]
        code = formula.code
        if isinstance(code, CategoryCode) and len(table) > _MOST_IN_AN_ARRAY:
            return [
                self._named("codes", (code, k), partial(self._category, code, own))
                for k, own in enumerate(table.T)
            ]
        return [element(own, self._code(code), self.dialect) for own in table.T]

    def _named(self, step: str, key: Any, make: Callable[[], Sql]) -> Sql:
        if key not in self._names:
            value = make()
            self._names[key] = name = f"{step.rstrip('s')}_{len(self.steps[step]) + 1}"
            self.steps[step][name] = value
        return column(self._names[key])

    def _cell(self, position: int) -> Sql:
        def make() -> Sql:
            cell = exp.column(self.schema.title(position), "source", quoted=True)
            if (column_type := self.schema.type(position)) == "string":
                return as_string(cell, self.dialect)
            value = as_number(cell, column_type, self.dialect)
            for marker in self.schema.missing_numbers.get(position, ()):
                value = exp.Nullif(this=value, expression=number(marker))
            return value

        return self._named("cells", position, make)

    def _code(self, code: Code) -> Sql:
        if isinstance(code, BinCode):
            return self._named("codes", code, lambda: self._bin(code))
        if isinstance(code, CategoryCode):
            return self._named("codes", code, lambda: self._category(code))
        if isinstance(code, PairCode):
            return self._group(code.down) * code.width + self._group(code.across) + FIRST
        return self._named("joined", code, lambda: self._leaf(code, 0, _sizes(code)))

    def _group(self, group: Group) -> Sql:
        groups = group.groups.astype(np.intp)

        def make() -> Sql:
            code, last = self._code(group.of), whole(len(groups) - 1)
            capped = case([(code.copy() > last, last.copy())], code)
            return element(groups, capped, self.dialect)

        return self._named("groups", (group.of, groups.tobytes()), make)

    def _bin(self, code: BinCode) -> Sql:
        cell = self._cell(code.position)
        special = [(is_null(cell.copy()), whole(MISSING))]
        if code.part > Part.TREND:
            cycle = cycle_of(cell, code.part, lambda value: exp.Floor(this=value))
            return case(special, exp.Cast(this=cycle, to=exp.DataType.build("int")) + FIRST)
        if np.isfinite(code.limits).all():
            low, high = map(number, code.limits)
            special.append((exp.or_(cell < low, cell > high), whole(UNSEEN)))

        def search(edges: Floats, first: int) -> Sql:
            if len(edges) <= 4:
                branches = [
                    (cell <= number(edge), whole(first + i)) for i, edge in enumerate(edges)
                ]
                return case(branches, whole(first + len(edges)))
            half = len(edges) // 2
            below = search(edges[:half], first)
            return case(
                [(cell <= number(edges[half]), below)], search(edges[half + 1 :], first + half + 1)
            )

        return case(special, search(code.edges, FIRST))

    def _category(self, code: CategoryCode, evidence: Floats | None = None) -> Sql:
        """Return a category's code, or else its `evidence`, which is by code."""
        cell, keys = self._cell(code.position), keys_of(code, self.schema)
        if any("\0" in key for key in keys if isinstance(key, str)):
            name = self.schema.name(code.position)
            raise InputError(f"A category of {name!r} holds a NUL, which SQL cannot. Remove it.")
        keys = _as_booleans(keys) | keys

        def result(own: int) -> Sql:
            return whole(own) if evidence is None else number(evidence[own])

        rows = [
            (exp.Literal.string(key) if isinstance(key, str) else number(key), result(own))
            for key, own in keys.items()
        ]
        if len(rows) <= _MOST_IN_A_CASE:
            found = case(rows, result(code.other), cell.copy())
        else:
            name = f"categories_{len(self.joins) + 1}"
            values = exp.Values(expressions=[exp.Tuple(expressions=list(row)) for row in rows])
            self.joins.append((name, values, cell.copy()))
            found = exp.Coalesce(this=column("found", name), expressions=[result(code.other)])
        if self.schema.type(code.position) != "string":
            found = case([(is_null(cell), result(MISSING))], found)
        return found if evidence is None else double(found)

    def _leaf(self, rule: RuleCode, node: int, sizes: list[int]) -> Sql:
        """Nest only the smaller side of each split, so that no engine finds it too deep."""
        branches = []
        while node >= 0:
            children, asked = rule.children[node].tolist(), rule.asked[node]
            side = int(sizes[children[1]] < sizes[children[0]])
            groups = [
                g
                for g in np.unique(asked.groups).tolist()
                if int(rule.masks[node]) >> g & 1 == side
            ]
            branches.append(
                (self._is_among(asked, groups), self._leaf(rule, children[side], sizes))
            )
            node = children[1 - side]
        return case(branches, whole(FIRST + ~node))

    def _is_among(self, asked: Group, groups: list[int]) -> Sql:
        real = [group for group in groups if group >= FIRST]
        if len(real) < 3 or real[-1] - real[0] >= len(real):
            return exp.In(this=self._group(asked), expressions=list(map(whole, groups or [-1])))
        run = exp.Between(this=self._group(asked), low=whole(real[0]), high=whole(real[-1]))
        others = groups[: -len(real)]
        return exp.Or(this=run, expression=self._is_among(asked, others)) if others else run

    def _curve(self, curve: Curve) -> list[Sql]:
        x = cell = self._cell(curve.position)
        if curve.reading == "log":
            x = exp.Ln(this=cell)
        elif curve.reading == "above":
            x = case([(cell > number(curve.threshold), number(1))], number(0))

        def square(k: int) -> Sql:
            z = exp.Abs(this=(x - number(curve.centre[k])) * number(curve.scale[k]))
            capped = exp.Least(this=z, expressions=[number(_FARTHEST)], ignore_nulls=True)
            return exp.Pow(this=capped + number(1e-150), expression=whole(2))  # never underflows

        values = []
        for k in range(1, len(curve.height)):
            value = number(curve.height[k] - curve.height[0])
            value = (
                value + x * number(curve.slope[k] - curve.slope[0]) if curve.slope.any() else value
            )
            value = value + (square(0) - square(k)) if curve.scale.any() else value
            values.append(case([(is_null(cell.copy()), number(0))], value))
        return values


def _as_booleans(keys: dict[Any, int]) -> dict[Any, int]:
    """Engines load a column of Yes and No as booleans, which they then spell in their own way."""
    words = {str(key).lower(): code for key, code in keys.items() if code >= FIRST}
    if not words.keys() <= _BOOLEANS.keys():
        return {}
    return {_BOOLEANS[word]: code for word, code in words.items()}


def _sizes(rule: RuleCode) -> list[int]:
    """Return the leaves under each split. Leaves, which are negative, index the ones at the end."""
    sizes = [1] * (2 * len(rule.children) + 1)
    for node, (first, second) in reversed(list(enumerate(rule.children.tolist()))):
        sizes[node] = sizes[first] + sizes[second]
    return sizes
