"""Train on files: a layout from a sample of the whole input, then a count of every row."""

from typing import NamedTuple, NoReturn

import numpy as np

from naively.columns.labels import SKIP, UNWEIGHTED
from naively.errors import CellError, InputError
from naively.files.dataset import Dataset
from naively.files.targets import LabelBook
from naively.jobs.feed import Feed, feed_for_model, feed_for_training
from naively.model.model import Model, Settings
from naively.training import Recipe

SAMPLE_CELLS = 1 << 22


class Trained(NamedTuple):
    model: Model  # of the rows in the files alone
    recipe: Recipe
    unlabelled: int


def train_new(dataset: Dataset, target: str, recipe: Recipe) -> Trained:
    book = label_book(dataset, target, recipe)
    feed, recipe = feed_for_training(dataset, target, recipe)
    codes = book.codes(dataset.sample[target], counted=False)
    table = feed.table(dataset.sample_values, len(codes))
    with feed.naming_the_file():
        try:
            layout = recipe.layout(table, book.labels(codes), UNWEIGHTED)
        except CellError as error:
            locate(error, feed)
        return _count(feed, target, book, layout, recipe)


def train_like(dataset: Dataset, target: str, model: Model, recipe: Recipe) -> Trained:
    """Count the files under another model's layout."""
    feed = feed_for_model(dataset, model)
    with feed.naming_the_file():
        return _count(feed, target, label_book(dataset, target, recipe, model), model, recipe)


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


def locate(error: CellError, feed: Feed) -> NoReturn:
    """Raise an error about a cell of the sample again, with the cell's row in the file."""
    position = feed.schema.position(error.column)
    for _, table in feed.tables():
        table.numbers(np.array([position]))
        codes, values = table.cells(position).distinct()
        if error.value in values:
            row = int(np.argmax(codes == values.index(error.value)))
            table.refuse(position, row, error.value, error.reason)
    raise error


def _count(feed: Feed, target: str, book: LabelBook, layout: Model, recipe: Recipe) -> Trained:
    model = Model(layout.schema, np.empty(0, np.intp), layout.counts.blank(0), Settings())
    unlabelled = 0
    for batch, table in feed.tables():
        codes = book.codes(batch.stored[target])
        unlabelled += int(np.count_nonzero(codes == SKIP))
        if len(book):
            model = model.learn(table, book.labels(codes), n_jobs=recipe.n_jobs)
    if not model.counts.class_counts.any():
        raise InputError(f"No row of {feed.dataset.name} has a label in {target!r}.")
    return Trained(book.named(model, layout), recipe, unlabelled)
