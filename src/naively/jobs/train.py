"""Train on files: a layout from a sample of the whole input, then a count of every row."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from naively.arrays import Array, Floats, Ints
from naively.columns.labels import SKIP, UNWEIGHTED
from naively.columns.sampling import chances
from naively.columns.table import locate
from naively.errors import CellError, InputError
from naively.files.dataset import Dataset
from naively.files.targets import LabelBook, Spellings
from naively.jobs.feed import Feed, feed_for_model, feed_for_training
from naively.jobs.runners import Runner
from naively.jobs.spellings import note_respellings
from naively.model.model import Model, Settings
from naively.training import Recipe

_SAMPLE_BYTES = 1 << 25
_ENOUGH = 10  # rows of a class in the sample that tuning starts from


class Trained(NamedTuple):
    model: Model  # of the rows in the files alone
    recipe: Recipe
    unlabelled: int


class _Tally(NamedTuple):
    """What one part of the input holds. The model's classes are the keys of the labels."""

    model: Model
    spellings: Spellings
    unlabelled: int

    def plus(self, other: "_Tally") -> "_Tally":
        return _Tally(
            self.model.plus(other.model),
            self.spellings + other.spellings,
            self.unlabelled + other.unlabelled,
        )


def train_new(dataset: Dataset, target: str, recipe: Recipe, runner: Runner) -> Trained:
    book = label_book(dataset, target, recipe)
    feed, recipe = feed_for_training(dataset, target, recipe)

    def layout_from(values: pl.DataFrame, codes: Ints, weights: Floats) -> Model:
        chosen = recipe if codes.max() != SKIP else replace(recipe, tune=False)
        try:
            return chosen.layout(feed.table(values, len(codes)), book.ranked(codes), weights)
        except CellError as error:
            locate(error, (table for _, table in feed.tables()))

    with feed.naming_the_file():
        codes = book.codes(dataset.sample[target])
        layout = layout_from(dataset.sample_values, codes, UNWEIGHTED)
        model, unlabelled = _count(feed, target, book, layout, recipe, runner)
        seen = model.counts.class_counts[model.class_codes(np.arange(len(book)))]
        sampled = np.bincount(codes + 1, minlength=len(book) + 1)[1:]
        if recipe.tune and np.any(sampled < np.minimum(seen, _ENOUGH)):
            # The quick sample slighted a rare class, so draw one row by row.
            chance = chances(seen, sample_rows(dataset))
            work = partial(_draw, target, book, chance, recipe.seed())
            values = runner.total(
                feed, work, lambda a, b: pl.concat([a, b], how="vertical_relaxed")
            )
            codes = values[target].to_numpy()
            layout = layout_from(values, codes, chance.min() / chance[codes])
            model, unlabelled = _count(feed, target, book, layout, recipe, runner)
    named = book.named(model, layout)
    named.settings.decision.check(named.classes, named.counts.class_counts)
    note_respellings(named, None, dataset.options)
    return Trained(named, recipe, unlabelled)


def train_like(
    dataset: Dataset, target: str, model: Model, recipe: Recipe, runner: Runner
) -> Trained:
    """Count the files under another model's layout."""
    feed, book = feed_for_model(dataset, model, target), label_book(dataset, target, recipe, model)
    with feed.naming_the_file():
        counted, unlabelled = _count(feed, target, book, model, recipe, runner)
    return Trained(book.named(counted, model), recipe, unlabelled)


def label_book(
    dataset: Dataset, target: str, recipe: Recipe, model: Model | None = None
) -> LabelBook:
    declared = recipe.missing_values if isinstance(recipe.missing_values, dict) else {}
    markers = [
        m for name, listed in declared.items() if dataset.find(name) == target for m in listed
    ]
    book = LabelBook(dataset.options, markers, None if model is None else model.classes)
    book.preview(dataset.sample[target])
    return book


def sample_rows(dataset: Dataset) -> int:
    """Return how many rows a sample that is held in memory may have."""
    fitting = _SAMPLE_BYTES * dataset.sample.height // int(dataset.sample.estimated_size() + 1)
    return max(1000, dataset.sample.height if dataset.is_whole else fitting)


def check_labelled(class_counts: Array, dataset: Dataset, target: str) -> None:
    if not class_counts.any():
        raise InputError(f"No row of {dataset.name} has a label in {target!r}.")


def _count(
    feed: Feed, target: str, book: LabelBook, layout: Model, recipe: Recipe, runner: Runner
) -> tuple[Model, int]:
    """Return a model whose classes are the book's numbers, and how many rows had no label."""
    empty = Model(layout.schema, np.empty(0, np.intp), layout.counts.blank(0), Settings())
    tally = runner.total(
        feed, partial(_count_part, target, book, empty, recipe.n_jobs), _Tally.plus
    )
    check_labelled(tally.model.counts.class_counts, feed.dataset, target)
    return replace(
        tally.model, classes=book.absorb(tally.spellings, tally.model.classes)
    ), tally.unlabelled


def _count_part(
    target: str, book: LabelBook, model: Model, n_jobs: int | None, feed: Feed
) -> _Tally:
    book, unlabelled = book.unvoted(), 0
    for batch, table in feed.tables():
        codes = book.codes(batch.stored[target])
        unlabelled += int(np.count_nonzero(codes == SKIP))
        if len(book):
            model = model.learn(table, book.labels(codes), n_jobs=n_jobs)
    return _Tally(
        replace(model, classes=book.class_keys()[model.classes]), book.spellings(), unlabelled
    )


def _draw(target: str, book: LabelBook, chance: Floats, seed: int, feed: Feed) -> pl.DataFrame:
    """Return sampled rows, with their class numbers in the target's column."""
    book, drawn, random = book.unvoted(), [], np.random.default_rng(seed)
    for batch, _ in feed.tables():
        codes = book.codes(batch.stored[target])
        kept = random.random(len(codes)) < np.append(chance, 0.0)[codes]
        drawn.append(pl.DataFrame([*batch.values, pl.Series(target, codes)]).filter(kept))
    return pl.concat(drawn, how="vertical_relaxed")
