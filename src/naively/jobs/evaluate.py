"""Evaluate on files. Only a bounded sample and one batch are in memory at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from naively.arrays import Array, Ints
from naively.columns.cells import as_cells
from naively.columns.labels import SKIP, UNWEIGHTED
from naively.columns.table import locate
from naively.errors import CellError
from naively.evaluation.crossval import Part, Scored, fold_models, score_part
from naively.evaluation.scores import Evaluation
from naively.evaluation.splits import Split
from naively.files.dataset import Batch, Dataset
from naively.files.targets import LabelBook
from naively.jobs.feed import Feed, feed_for_model, feed_for_training
from naively.jobs.train import check_labelled, frame_reservoir, label_book
from naively.model.model import Model
from naively.training import Recipe


@dataclass
class Trial:
    """The models of the folds, and the rows to test them on."""

    feed: Feed
    target: str
    book: LabelBook
    split: Split | None  # None scores one saved model on every row
    n_jobs: int | None
    group: str | None = None
    time: str | None = None

    def __post_init__(self) -> None:
        self.models: dict[int, Model] = {}
        self.classes: Array = np.empty(0)
        self._rank: Ints | None = None  # from the book's class numbers to sorted ones

    def parts(self, as_written: list[str] | None = None) -> Iterator[tuple[Batch, Part]]:
        for batch, table in self.feed.tables(as_written or ()):
            codes = self.book.codes(batch.stored[self.target])
            ranked = codes if self._rank is None else self._rank[codes]
            yield batch, Part(table, ranked, UNWEIGHTED, self._folds(batch, codes))

    def survey(self) -> Part:
        """Read every row once, to learn the classes and draw a sample that knows its folds."""
        reservoir = frame_reservoir(self.feed.dataset, 0)
        for batch, part in self.parts():
            folds = pl.Series(self.target, part.folds)  # no feature has the target's name
            reservoir.add(part.codes, pl.DataFrame([*batch.values, folds]))
        check_labelled(reservoir.seen, self.feed.dataset, self.target)
        self.classes, order = self.book.classes()
        self._rank = np.append(np.argsort(order), SKIP).astype(np.int32)
        table = self.feed.table(reservoir.rows, len(reservoir.codes))
        folds = reservoir.rows[self.target].to_numpy()
        return Part(table, self._rank[reservoir.codes], reservoir.weights(), folds)

    def run(
        self, evaluation: Evaluation, as_written: list[str]
    ) -> Iterator[tuple[Batch, Part, Scored]]:
        with self.feed.naming_the_file():
            for batch, part in self.parts(as_written):
                scored = score_part(self.models, part, self.n_jobs)
                evaluation.add(part, scored)
                yield batch, part, scored

    def _folds(self, batch: Batch, codes: Ints) -> Ints:
        if self.split is None:
            return np.zeros(len(codes), np.intp)
        groups = as_cells(batch.stored[self.group]) if self.group else None
        if groups is not None and not (
            self.feed.dataset.is_whole and len(self.feed.dataset.formats) == 1
        ):
            return self.split.by_group(groups)
        return self.split.by_class(codes, groups)


def cross_validation(dataset: Dataset, target: str, recipe: Recipe, split: Split) -> Trial:
    book = label_book(dataset, target, recipe)
    feed, recipe = feed_for_training(dataset, target, recipe)
    trial = Trial(feed, target, book, split, recipe.n_jobs)
    with feed.naming_the_file():
        sample = trial.survey()
        try:
            parts = (part for _, part in trial.parts())
            trial.models = fold_models(recipe, split, trial.classes, sample, parts)
        except CellError as error:
            locate(error, (table for _, table in feed.tables()))
    return trial


def trial_of_model(dataset: Dataset, target: str, model: Model, recipe: Recipe) -> Trial:
    book = label_book(dataset, target, recipe, model)
    trial = Trial(feed_for_model(dataset, model), target, book, None, recipe.n_jobs)
    trial.survey()
    if unknown := [label for label in trial.classes.tolist() if not model.has_classes([label])]:
        dataset.options.note(f"The model has no class {unknown[0]!r}, so such rows count as wrong.")
        priors = model.settings.priors
        if priors is not None:
            given = dict(zip(model.classes.tolist(), model.priors().tolist(), strict=True))
            priors = given | dict.fromkeys(unknown, 0.0)
        model = replace(model, settings=replace(model.settings, priors=priors))
    trial.models = {0: model.with_classes(trial.classes)}
    return trial
