"""Give the strings of a frame the meaning that they would have in a file."""

import warnings
from collections.abc import Mapping
from typing import Any

import polars as pl

from naively.columns.cells import ArrowCells, Cells, PolarsCells, as_cells
from naively.columns.sampling import some_rows
from naively.columns.schema import Schema
from naively.columns.values import is_missing
from naively.columns.written.readings import Hints, Reading, infer_readings
from naively.compute.forks import check_polars_runs
from naively.errors import InputError

_SAMPLED = 20_000
_GLANCED = 1000


class _NoOptions:
    """A frame comes with no word on its forms, and its columns are not reported on."""

    decimal: str | None = None
    date_format: str | None = None

    def note(self, message: str) -> None:
        pass


def frame_readings(
    columns: Mapping[str, Cells], markers: Mapping[str, list[str]]
) -> dict[str, Reading]:
    """Return how to read the columns that hold numbers or dates."""
    check_polars_runs()
    sample = [_sample(cells).alias(name) for name, cells in columns.items()]
    try:
        readings = infer_readings(sample, columns, _NoOptions(), Hints(markers=markers))
    except InputError as error:
        if len(columns) > 1:
            apart = (frame_readings({name: cells}, markers) for name, cells in columns.items())
            return {name: reading for own in apart for name, reading in own.items()}
        doubt = str(error).partition(". Give")[0]
        warnings.warn(f"{doubt}. They are read as words: convert them first.", stacklevel=2)
        return {}
    return {name: own for name, own in readings.items() if own.type in ("number", "date")}


def converted(cells: Cells, schema: Schema, position: int) -> Cells:
    form, markers = schema.written[position], schema.missing.get(position, ())
    codes, values = cells.take(slice(0, _GLANCED)).distinct()
    if not all(isinstance(value, str) or is_missing(value) for value in values):
        return cells  # such as date objects, which need no reading
    check_polars_runs()
    reading = Reading(schema.type(position), form, missing=markers)
    if isinstance(cells, ArrowCells | PolarsCells) and len(values) > _GLANCED / 2:
        # So few repeat that listing the distinct ones would cost more than it saves.
        return as_cells(reading.convert(pl.Series("cell", cells.values).cast(pl.String)))
    if len(cells) == 1:
        return as_cells(reading.convert(_series(values)))
    if len(cells) > _GLANCED:
        codes, values = cells.distinct()
    return as_cells(reading.convert(_series(values)).gather(codes))


def _sample(cells: Cells) -> pl.Series:
    codes, values = cells.take(some_rows(len(cells), _SAMPLED)).distinct()
    return _series(values).gather(codes)


def _series(values: list[Any]) -> pl.Series:
    strings = [v if type(v) is str else None if is_missing(v) else str(v) for v in values]
    return pl.Series("cell", strings, pl.String)
