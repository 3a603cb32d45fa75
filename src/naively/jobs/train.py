"""Train on files: a layout from a sample of the whole input, then a count of every row."""

from typing import NamedTuple

import numpy as np
import polars as pl

from naively.arrays import Array, Floats, Ints
from naively.columns.labels import SKIP, UNWEIGHTED
from naively.columns.sampling import Reservoir
from naively.columns.table import locate
from naively.errors import CellError, InputError
from naively.files.dataset import Dataset
from naively.files.targets import LabelBook
from naively.jobs.feed import Feed, feed_for_model, feed_for_training
from naively.model.model import Model, Settings
from naively.training import Recipe

_SAMPLE_BYTES = 1 << 25
_ENOUGH = 10  # rows of a class in the sample that tuning starts from


class Trained(NamedTuple):
    model: Model  # of the rows in the files alone
    recipe: Recipe
    unlabelled: int


def train_new(dataset: Dataset, target: str, recipe: Recipe) -> Trained:
    book = label_book(dataset, target, recipe)
    feed, recipe = feed_for_training(dataset, target, recipe)

    def trained_from(
        values: pl.DataFrame, codes: Ints, weights: Floats
    ) -> tuple[Model, Model, int]:
        try:
            layout = recipe.layout(feed.table(values, len(codes)), book.ranked(codes), weights)
        except CellError as error:
            locate(error, (table for _, table in feed.tables()))
        return layout, *_count(feed, target, book, layout, recipe)

    with feed.naming_the_file():
        codes, complete = book.codes(dataset.sample[target]), False
        if codes.max() != SKIP or not recipe.tune:
            layout, model, unlabelled = trained_from(dataset.sample_values, codes, UNWEIGHTED)
            sampled = np.bincount(codes + 1, minlength=len(book) + 1)[1:]
            complete = not recipe.tune or bool(
                np.all(sampled >= np.minimum(model.counts.class_counts, _ENOUGH))
            )
        if not complete:  # the quick sample slighted a rare class, so draw one row by row
            reservoir = frame_reservoir(dataset, recipe.seed())
            for batch, _ in feed.tables():
                reservoir.add(book.codes(batch.stored[target]), batch.values)
            check_labelled(reservoir.seen, dataset, target)
            layout, model, unlabelled = trained_from(
                reservoir.rows, reservoir.codes, reservoir.weights()
            )
    named = book.named(model, layout)
    named.settings.decision.check(named.classes)
    return Trained(named, recipe, unlabelled)


def frame_reservoir(dataset: Dataset, seed: int) -> Reservoir:
    size = max(
        1000, _SAMPLE_BYTES * dataset.sample.height // int(dataset.sample.estimated_size() + 1)
    )
    return Reservoir(size, seed, lambda frames: pl.concat(frames, how="vertical_relaxed"))


def check_labelled(class_counts: Array, dataset: Dataset, target: str) -> None:
    if not class_counts.any():
        raise InputError(f"No row of {dataset.name} has a label in {target!r}.")


def train_like(dataset: Dataset, target: str, model: Model, recipe: Recipe) -> Trained:
    """Count the files under another model's layout."""
    feed = feed_for_model(dataset, model)
    with feed.naming_the_file():
        book = label_book(dataset, target, recipe, model)
        counted, unlabelled = _count(feed, target, book, model, recipe)
    return Trained(book.named(counted, model), recipe, unlabelled)


def label_book(
    dataset: Dataset, target: str, recipe: Recipe, model: Model | None = None
) -> LabelBook:
    declared = recipe.missing_values if isinstance(recipe.missing_values, dict) else {}
    markers = [
        m for name, listed in declared.items() if dataset.match(str(name)) == target for m in listed
    ]
    book = LabelBook(dataset.options, markers, None if model is None else model.classes)
    book.preview(dataset.sample[target])
    return book


def _count(
    feed: Feed, target: str, book: LabelBook, layout: Model, recipe: Recipe
) -> tuple[Model, int]:
    """Return a model whose classes are the book's numbers, and how many rows had no label."""
    model = Model(layout.schema, np.empty(0, np.intp), layout.counts.blank(0), Settings())
    unlabelled = 0
    for batch, table in feed.tables():
        codes = book.codes(batch.stored[target])
        unlabelled += int(np.count_nonzero(codes == SKIP))
        if len(book):
            model = model.learn(table, book.labels(codes), n_jobs=recipe.n_jobs)
    check_labelled(model.counts.class_counts, feed.dataset, target)
    return model, unlabelled
