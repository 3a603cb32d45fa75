"""Each row's strongest reasons, as fields that a spreadsheet can filter."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from naively.arrays import Ints
from naively.errors import InputError
from naively.explain.explanation import Explanation, gap

MAX_REASONS = 100
_WHOLE = -1  # in place of a part's number


def strongest_reasons(
    explanation: Explanation, top: int, towards: Any, columns: Sequence[Any] | None
) -> pl.DataFrame:
    """A pair is a reason if both of its columns are allowed. A text gives its words."""
    if not 1 <= top <= MAX_REASONS:
        raise InputError(f"The number of reasons must be from 1 to {MAX_REASONS}, not {top}.")
    everyone, (chosen, rival) = np.arange(len(explanation)), explanation.contest(towards)
    log_odds = gap(
        explanation.evidence[everyone, :, chosen], explanation.evidence[everyone, :, rival]
    )
    allowed = np.ones(len(explanation.terms), np.bool_)
    if columns is not None:
        listed = [columns] if isinstance(columns, str | int) else columns
        positions = set(map(explanation.schema.position, listed))
        allowed[:] = [positions.issuperset(explanation.columns_of(t)) for t in range(len(allowed))]
    log_odds[:, ~allowed] = 0.0
    places = np.broadcast_to(np.arange(len(allowed)), log_odds.shape)
    parts_of, namers = np.full(log_odds.shape, _WHOLE), {}
    for place, parts, names in explanation.breakdowns():
        log_odds[:, place], namers[place] = 0.0, names
        own = np.arange(len(parts.rows))
        merits = gap(
            parts.evidence[own, chosen[parts.rows]], parts.evidence[own, rival[parts.rows]]
        )
        order = np.lexsort((-merits, parts.rows))
        rank = own - np.searchsorted(parts.rows[order], parts.rows[order])
        order, rank = order[rank < top], rank[rank < top]
        best, ids = np.zeros((len(everyone), top)), np.zeros((len(everyone), top), np.intp)
        best[parts.rows[order], rank], ids[parts.rows[order], rank] = (
            merits[order] * allowed[place],
            parts.ids[order],
        )
        log_odds, parts_of = np.hstack([log_odds, best]), np.hstack([parts_of, ids])
        places = np.hstack([places, np.full(best.shape, place)])
    log_odds = np.pad(log_odds, ((0, 0), (0, 1)))
    fields = []
    for number in range(1, top + 1):
        pick = log_odds.argmax(axis=1)
        rows = np.flatnonzero(log_odds[everyone, pick] > 1e-9)
        pick = pick[rows]
        strength = np.full(len(everyone), np.nan)
        strength[rows] = np.exp(np.minimum(log_odds[rows, pick], 700.0))
        log_odds[rows, pick] = 0.0
        columns, values = _named(
            explanation, rows, places[rows, pick], parts_of[rows, pick], namers
        )
        fields += [
            pl.Series(f"reason_{number}_column", columns, pl.String),
            pl.Series(f"reason_{number}_value", values, pl.String),
            pl.Series(f"reason_{number}_strength", strength, nan_to_null=True),
        ]
    return pl.DataFrame(fields)


def _named(
    explanation: Explanation, rows: Ints, places: Ints, parts: Ints, namers: dict[int, Any]
) -> tuple[list[Any], list[Any]]:
    names, values = np.full((2, len(explanation)), None)
    for place in np.unique(places).tolist():
        here = places == place
        names[rows[here]] = explanation.terms[place]
        if place in namers:
            values[rows[here]] = namers[place][parts[here]]
        else:
            values[rows[here]] = [
                cell or "missing" for cell in explanation.values(place, rows[here])
            ]
    return names.tolist(), values.tolist()
