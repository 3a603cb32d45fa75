"""A model as one SELECT."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from naively.display.text import labels_of_one_type
from naively.errors import InputError, needs_extra, suggestion
from naively.explain.scorecard import Scale, positive_class
from naively.export.program import NEVER, Program, program_of
from naively.model.model import Model

with needs_extra("sql"):
    from sqlglot import Generator, exp

from naively.export.sql_evidence import EvidenceSteps
from naively.export.sql_parts import (
    DIALECTS,
    Sql,
    case,
    column,
    double,
    greatest,
    number,
    total,
    whole,
)

_LEAST_EXPONENT = -600.0  # PostgreSQL raises if a result underflows
_MOST_REASONS = 10


def to_sql(
    model: Model, table: str, dialect: str, keep: Sequence[str], points: Scale | None, reasons: int
) -> str:
    if dialect not in DIALECTS:
        hint = suggestion(dialect, DIALECTS) or f" The dialects are {', '.join(DIALECTS)}."
        raise InputError(f"There is no dialect {dialect!r}.{hint}")
    if not (isinstance(reasons, Integral) and 0 <= reasons <= _MOST_REASONS):
        raise InputError(f"A query gives 0 to {_MOST_REASONS} reasons, not {reasons!r}.")
    program, query = program_of(model), _Query(dialect)
    outputs = {name: column(f"kept_{n}") for n, name in enumerate(keep, 1)}
    evidence = EvidenceSteps(model.schema, dialect)
    by_term = [evidence.evidence(formula) for formula in program.formulas]
    kept = {f"kept_{n}": exp.column(name, "source", quoted=True) for n, name in enumerate(keep, 1)}
    evidence.steps["cells"] |= kept
    for name, values in evidence.steps.items():
        query.add(name, values, evidence.joins if name == "codes" else ())
    if reasons:
        by_term = _named_evidence(query, program, by_term)
    _add_probabilities(query, model, program, by_term)
    answers = _answers(model, points) | _reasons(query, model, program, reasons)
    for name in set(outputs) & set(answers):
        raise InputError(f"The column {name!r} cannot be kept: the output has one of that name.")
    return query.written(table, outputs | answers)


class _Query:
    """A chain of common table expressions, each of which selects from the one before."""

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        self._steps: list[tuple[str, dict[str, Sql], Sequence[tuple[str, Sql, Sql]]]] = []

    def add(
        self, name: str, values: dict[str, Sql], joins: Sequence[tuple[str, Sql, Sql]] = ()
    ) -> None:
        if values or not self._steps:
            self._steps.append((name, values, joins))

    def written(self, table: str, outputs: dict[str, Sql]) -> str:
        if not 1 <= len(parts := table.split(".")) <= 3 or not all(parts):
            raise InputError(f"A table is named as 'table' or 'schema.table', not {table!r}.")
        names = [exp.to_identifier(part, quoted=True) for part in reversed(parts)]
        source = exp.Table(
            **dict(zip(("this", "db", "catalog"), names, strict=False)),
            alias=exp.TableAlias(this=exp.to_identifier("source", quoted=True)),
        )
        tables = [source, *(exp.table_(f"nb_{name}") for name, *_ in self._steps)]
        final = self._select(
            {exp.to_identifier(n, quoted=True): v for n, v in outputs.items()}, tables[-1]
        )
        needed, ctes = _used(outputs), list[Sql]()
        for (name, values, joins), before in zip(self._steps[::-1], tables[-2::-1], strict=True):
            passed = {own: column(own) for own in sorted(needed - set(values))}
            own = {key: value for key, value in values.items() if key in needed} | passed
            needed = _used(own) | _used({join: key for join, _, key in joins})
            select = self._select(own or {"one": whole(1)}, before)
            # These two would otherwise compute a value again wherever a later step uses it.
            is_kept = self.dialect in ("postgres", "sqlite") or None
            ctes.append(exp.CTE(this=select, alias=_alias(f"nb_{name}"), materialized=is_kept))
            for join, rows, key in joins:
                on = exp.EQ(this=column("category", join), expression=key)
                select.append("joins", exp.Join(this=exp.table_(join), side="LEFT", on=on))
                ctes.append(self._table_of(join, rows))
        final.set("with_", exp.With(expressions=ctes[::-1]))
        return final.sql(self.dialect, copy=False, pretty=True, max_text_width=10**9, pad=2)

    def _select(self, values: dict[Any, Sql], source: Sql) -> Sql:
        """Give each value one line: laid out in full, a rule would take thousands."""
        lines = []
        for name, value in values.items():
            for call in value.find_all(exp.Greatest, exp.Least):  # none is NULL, so any form does
                call.set("ignore_nulls", self.dialect in ("duckdb", "postgres", "spark"))
            named = (
                value
                if value == exp.column(name)
                else exp.Alias(this=value, alias=exp.to_identifier(name))
            )
            line = named.sql(self.dialect).replace("\n", Generator.SENTINEL_LINE_BREAK)
            lines.append(exp.Var(this=line))
        return exp.Select(expressions=lines).from_(source, copy=False)

    def _table_of(self, name: str, rows: Sql) -> Sql:
        if self.dialect == "sqlite":
            # Ungrouped, over 32,767 values are taken for a few, and scanned for each row.
            grouped = exp.select("column1", "MAX(column2)").from_(
                exp.Subquery(this=rows), copy=False
            )
            listed = grouped.group_by("column1", copy=False)
            return exp.CTE(this=listed, alias=_alias(name, "category", "found"), materialized=True)
        rows.set("alias", _alias("listed", "category", "found"))
        return exp.CTE(
            this=exp.Select(expressions=[exp.Star()]).from_(rows, copy=False), alias=_alias(name)
        )


def _alias(name: str, *columns: str) -> Sql:
    return exp.TableAlias(
        this=exp.to_identifier(name), columns=list(map(exp.to_identifier, columns))
    )


def _used(values: dict[str, Sql]) -> set[str]:
    return {
        own.name for value in values.values() for own in value.find_all(exp.Column) if not own.table
    }


def _add_probabilities(
    query: _Query, model: Model, program: Program, by_term: list[list[Sql]]
) -> None:
    classes = range(len(model.classes))
    scores = {
        f"score_{k}": total(
            [double(number(program.bias[k])), *(term[k - 1] for term in by_term if k)]
        )
        for k in classes
    }
    query.add("scores", scores)
    query.add("best", {"best": greatest(list(map(column, scores)))})
    gaps = [column(name) - column("best") for name in scores]
    odds = {
        f"odds_{k}": case([(gap < number(_LEAST_EXPONENT), number(0))], exp.Exp(this=gap.copy()))
        for k, gap in enumerate(gaps)
    }
    query.add("odds", odds)
    query.add("total", {"total": total(list(map(column, odds)))})
    shares = {
        f"share_{k}": exp.Div(this=column(f"odds_{k}"), expression=column("total"), typed=True)
        for k in classes
    }
    query.add("shares", shares)
    decision, merits = model.settings.decision, list(map(column, shares))
    if (costs := decision.cost_matrix(model.classes)) is not None:
        merits = [
            total([p * number(-cost) for p, cost in zip(merits, own, strict=True)])
            for own in costs.T
        ]
    elif decision.threshold is not None:
        positive = decision.positive_class(model.classes)
        merits[positive] = case(
            [(merits[positive] >= number(decision.threshold), number(2))], number(-1)
        )
    query.add("merits", {f"merit_{k}": merit for k, merit in enumerate(merits)})
    query.add("choice", {"chosen": _first_greatest([column(f"merit_{k}") for k in classes])})


def _first_greatest(values: list[Sql]) -> Sql:
    branches = [(value.copy(), whole(place)) for place, value in enumerate(values)]
    return case(branches, whole(0), greatest(values))


def _by_class(subject: str, values: Sequence[Sql]) -> Sql:
    return case([(whole(k), value) for k, value in enumerate(values)], exp.Null(), column(subject))


def _answers(model: Model, points: Scale | None) -> dict[str, Sql]:
    labels, decision = labels_of_one_type(model.classes), model.settings.decision
    shares = {f"p_{label}": column(f"share_{k}") for k, label in enumerate(labels)}
    prediction = _by_class("chosen", list(map(exp.convert, labels)))
    if decision.abstain is not None:
        sureness = _by_class("chosen", [share.copy() for share in shares.values()])
        prediction = case([(sureness < number(decision.abstain), exp.Null())], prediction)
    answers = {"prediction": prediction} | shares
    if points is not None:
        positive = positive_class(model)
        log_odds = column(f"score_{1 - positive}") - column(f"score_{positive}")
        answers["points"] = log_odds * number(points.pdo / math.log(2)) + number(
            points.at_even_odds
        )
    return answers


def _named_evidence(query: _Query, program: Program, by_term: list[list[Sql]]) -> list[list[Sql]]:
    """Give each term's evidence a name, with one term for each name that explanations have."""
    values: dict[str, Sql] = {}
    named = []
    for t, term in enumerate(dict.fromkeys(program.names)):
        own = [found for name, found in zip(program.names, by_term, strict=True) if name == term]
        sums = {
            f"evidence_{t}_{k}": total(parts) for k, parts in enumerate(zip(*own, strict=True), 1)
        }
        values |= sums
        named.append(list(map(column, sums)))
    query.add("evidence", values)
    return named


def _reasons(query: _Query, model: Model, program: Program, count: int) -> dict[str, Sql]:
    """Find the terms that most favour the chosen class over its nearest rival, one at a time."""
    names, classes = list(dict.fromkeys(program.names)), range(len(model.classes))
    if not count or not names:
        return {}
    others = [
        case([(column("chosen").eq(k), number(2 * NEVER))], column(f"score_{k}")) for k in classes
    ]
    query.add("rival", {"rival": _first_greatest(others)})

    def evidence(term: int, side: str) -> Sql:
        return _by_class(
            side, [column(f"evidence_{term}_{k}") if k else number(0) for k in classes]
        )

    leads = {f"lead_1_{t}": evidence(t, "chosen") - evidence(t, "rival") for t in range(len(names))}
    answers: dict[str, Sql] = {}
    for n in range(1, count + 1):
        query.add(f"leads_{n}", leads)
        place, lead = f"reason_{n}", f"strength_{n}"
        query.add(
            place,
            {
                place: _first_greatest(list(map(column, leads))),
                lead: greatest(list(map(column, leads))),
            },
        )
        capped = exp.Least(this=column(lead), expressions=[number(700)], ignore_nulls=True)
        found = {
            "column": _by_class(place, list(map(exp.Literal.string, names))),
            "strength": exp.Exp(this=capped),
        }
        answers |= {
            f"{place}_{key}": case([(column(lead) > number(1e-9), value)], exp.Null())
            for key, value in found.items()
        }
        leads = {
            f"lead_{n + 1}_{t}": case([(column(place).eq(t), number(0))], column(name))
            for t, name in enumerate(leads)
        }
    return answers
