"""Match the rows of a stream, whose columns may come and go, to a model's columns."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from naively.columns.inputs import Input
from naively.columns.schema import Schema
from naively.columns.table import Table
from naively.model.model import Model
from naively.training.trainer import Trainer


def matched(rows: Input, model: Model) -> Table:
    """In a stream, a dict may lack any key."""
    return rows.table(model.schema, model.used, lenient=True)


def has_new_keys(rows: Input, schema: Schema) -> bool:
    return schema.names is not None and not set(rows.names or ()) <= set(schema.names)


def in_order(rows: Input, schema: Schema) -> Input:
    """Put the schema's columns first, under its names. Of any others, only dicts' keys are kept."""
    if rows.names == schema.names:
        return rows
    places = rows.places(schema)
    names = schema.names and (
        *schema.names,
        *(n for n in rows.names or () if rows.are_records and n not in schema.names),
    )
    if rows.matrix is not None and list(places.items()) == [(p, p) for p in range(rows.width)]:
        return replace(rows, names=names)
    for position, name in enumerate((names or ())[schema.width :], schema.width):
        places[position] = (rows.names or ()).index(name)
    absent = np.full(rows.n_rows, None)
    return replace(
        rows,
        width=len(names) if names else schema.width,
        names=names,
        matrix=None,
        column=lambda position: rows.cells(places[position]) if position in places else absent,
        bare=rows.bare and schema.width == 1,
    )


def first_table(trainer: Trainer, rows: Input, past: Model | None) -> Table:
    """Columns keep the type that they had, unless they were blank."""
    known = {}
    if past is not None and rows.column:
        typed = [p for p in past.used.tolist() if not is_blank(past, p)]
        kept = [
            p for p in typed if p not in past.schema.written or rows.cells(p).numeric() is not None
        ]
        known = {str(past.schema.name(p)): past.schema.type(p) for p in kept}
    if not rows.are_records:
        return trainer.first_table(rows, known)
    by_name = {name: getattr(trainer, name) for name in ("kinds", "missing_values", "monotone")}
    present = {  # the others are for keys that have yet to come
        name: {
            key: v
            for key, v in given.items()
            if not isinstance(key, str) or key in (rows.names or ())
        }
        for name, given in by_name.items()
        if isinstance(given, Mapping)
    }
    rows = replace(rows, optional=tuple(range(rows.width)))
    return replace(trainer, **present).first_table(rows, known)  # type: ignore[arg-type]


def with_forms(schema: Schema, old: Schema) -> Schema:
    """Keep what was known of the file that the model came from."""
    written = {p: form for p, form in old.written.items() if schema.type(p) == old.type(p)}
    return replace(schema, target=old.target, forms=old.forms, written=written | schema.written)


def is_blank(model: Model, position: int) -> bool:
    return bool(np.allclose(model.missing_cells()[:, position], model.counts.class_counts))
