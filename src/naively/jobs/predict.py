"""Predict for files: one output row for each input row, in order."""

from collections.abc import Iterator, Sequence

import polars as pl

from naively.arrays import Floats, Ints
from naively.display.text import plain
from naively.errors import InputError
from naively.files.dataset import Dataset
from naively.jobs.feed import feed_for_model
from naively.model.model import Model


def predictions(
    dataset: Dataset, model: Model, keep: Sequence[str], n_jobs: int | None
) -> Iterator[pl.DataFrame]:
    feed, kept = feed_for_model(dataset, model), kept_columns(dataset, keep)
    with feed.naming_the_file():
        for batch, table in feed.tables(as_written=kept):
            probabilities = model.probabilities(table, n_jobs)
            answers = answer_columns(model, probabilities, model.decide(probabilities))
            yield side_by_side([batch.stored[name] for name in kept], answers)


def kept_columns(dataset: Dataset, keep: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(dataset.find, keep)))


def class_names(model: Model) -> pl.Series:
    labels = plain(model.classes)
    mixed = len(set(map(type, labels))) > 1 or isinstance(labels[0], list)
    return pl.Series(list(map(str, model.classes)) if mixed else labels)


def answer_columns(model: Model, probabilities: Floats, predicted: Ints) -> list[pl.Series]:
    names = class_names(model)
    columns = [pl.Series(f"p_{name}", p) for name, p in zip(names, probabilities.T, strict=True)]
    return [names.gather(predicted).alias("prediction"), *columns]


def side_by_side(kept: list[pl.Series], answers: list[pl.Series]) -> pl.DataFrame:
    for name in {column.name for column in kept} & {column.name for column in answers}:
        raise InputError(f"The column {name!r} cannot be kept: the output has one of that name.")
    return pl.DataFrame([*kept, *answers])
