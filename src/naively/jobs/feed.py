"""A dataset's batches as tables of one schema."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import polars as pl

from naively.columns.cells import as_cells
from naively.columns.schema import Schema
from naively.columns.table import FrameTable, Table
from naively.errors import CellError, InputError, suggestion
from naively.files.dataset import Batch, Dataset, match_names
from naively.files.readings import Hints
from naively.model.model import Model
from naively.training import Recipe


class Feed:
    """`columns` gives the dataset's column for each position in the schema that is read."""

    def __init__(self, dataset: Dataset, schema: Schema, columns: dict[int, str]) -> None:
        self.dataset, self.schema, self.columns = dataset, schema, columns

    def table(self, values: pl.DataFrame, n_rows: int, first_row: int = 1) -> Table:
        cells = {position: as_cells(values[name]) for position, name in self.columns.items()}
        return FrameTable(self.schema, cells, n_rows, first_row)

    def tables(self, as_written: Collection[str] = ()) -> Iterator[tuple[Batch, Table]]:
        for batch in self.dataset.batches(as_written):
            yield batch, self.table(batch.values, batch.stored.height, batch.first_row)

    @contextmanager
    def naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            error.args = (f"{self.dataset.current}: {error}",)
            raise


def feed_for_model(dataset: Dataset, model: Model, target: str | None = None) -> Feed:
    """Find the columns that a model uses."""
    schema, used = model.schema, model.used.tolist()
    if schema.names is None or not dataset.options.header:
        by_position = _by_position(dataset, schema, target)
        columns = {position: by_position[position] for position in used}
    else:
        found = match_names([schema.names[position] for position in used], dataset.columns)
        for name in (schema.names[position] for position in used):
            if name not in found:
                hint = suggestion(name, set(dataset.columns) - set(found.values()))
                hint = hint if found else " If the file has no header, add --no-header."
                raise InputError(
                    f"The model uses column {name!r}, which {dataset.name} lacks.{hint}"
                )
        columns = {position: found[schema.names[position]] for position in used}
    if target in columns.values():
        raise InputError(f"{target!r} cannot be the target: the model uses it as evidence.")
    known = {name: schema.type(position) for position, name in columns.items()}
    markers = {name: list(schema.missing.get(position, ())) for position, name in columns.items()}
    dataset.interpret(list(known), Hints(known, markers, forms=schema.forms))
    return Feed(dataset, schema, columns)


def feed_for_training(dataset: Dataset, target: str, recipe: Recipe) -> tuple[Feed, Recipe]:
    """Infer a schema from the sample. The recipe comes back with the dataset's spellings."""
    kinds = dataset.formats[0].kinds | _respelled(dataset, recipe.kinds)
    markers = _respelled(dataset, recipe.missing_values)
    if target in kinds:
        raise InputError(f"{target!r} is the target, so it has no kind and cannot be ignored.")
    left_out = dataset.unnamed - set(kinds) - {target}
    for name in sorted(left_out):
        if dataset.sample[name].count() and not dataset.formats[0].target:
            dataset.options.note(f"Left out {name}, which is a saved index or has no name.")
    for name in dataset.columns:
        if dataset.sample[name].dtype.is_nested() and name != target and name not in kinds:
            dataset.options.note(f"Left out {name!r}, which holds lists or objects.")
            kinds[name] = "ignore"
    listed = [name for name in dataset.columns if name not in left_out]
    features = [name for name in listed if name != target]
    if not features:
        raise InputError(f"{dataset.name} has no column besides {target!r}. Check the --separator.")
    as_given = [name for name in features if kinds.get(name) in ("ignore", "text")]
    named = [name for name in features if kinds.get(name) == "categorical"]
    dataset.interpret(features, Hints(dict.fromkeys(as_given, "string"), markers, named))
    types = {
        name: reading.type
        for name, reading in dataset.readings.items()
        if dataset.sample[name].dtype == pl.String
    }
    markers.pop(target, None)
    recipe = replace(recipe, kinds=kinds or None, missing_values=markers or None)
    schema = recipe.first_table(dataset.sample_values, types).schema
    forms = tuple(sorted({reading.form for reading in dataset.readings.values()} - {""}))
    schema = replace(schema, target=(target, listed.index(target)), forms=forms)
    return Feed(
        dataset,
        schema,
        {position: name for position, name in enumerate(features) if kinds.get(name) != "ignore"},
    ), recipe


def _respelled(dataset: Dataset, by_column: Mapping[str, Any] | None) -> dict[str, Any]:
    return {dataset.find(column): value for column, value in (by_column or {}).items()}


def _by_position(dataset: Dataset, schema: Schema, target: str | None) -> list[str]:
    columns = [name for name in dataset.columns if name != target]
    if schema.target and len(columns) == schema.width + 1:
        del columns[schema.target[1]]
    if len(columns) != schema.width:
        raise InputError(
            f"{dataset.name} has {len(columns)} columns and the model {schema.width}. "
            "Where one of them has no column names, they are matched by position."
        )
    return columns
