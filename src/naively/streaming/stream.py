"""A model that keeps tuning itself, at a constant cost for each row on average.

It is tuned again whenever the held rows have grown by a quarter. While they outnumber the rows
that the layout came from, the layout is planned anew; after that, only the weights are refitted.
"""

import copy
from contextlib import suppress
from dataclasses import replace

import numpy as np

from naively.arrays import Floats
from naively.columns.inputs import Input
from naively.columns.labels import Labels
from naively.columns.table import Table
from naively.errors import CellError, NothingToLearnError
from naively.model.drift import outgrown
from naively.model.fading import age_weights, faded, without_faded
from naively.model.history import History
from naively.model.model import Model
from naively.sources.base import Batch, MemorySource
from naively.streaming.carry import carried
from naively.streaming.held import HeldRows
from naively.streaming.matching import (
    first_table,
    has_new_keys,
    in_order,
    is_blank,
    matched,
    with_forms,
)
from naively.training.trainer import Trainer

MOST_ROWS = 50_000  # that are held, unless one batch has more
_MOST_BYTES = 32 << 20
_GROWTH = 1.25
_HALF_LIVES_HELD = 6
_FEWEST_TO_REFIT = 200  # rows; fewer would add only noise to the weights of a grown model
_ENOUGH_TO_MEND = 2000  # rows, on which a layout that no longer fits is planned anew
_LEAST_FADING = 0.99  # counts are scaled once they would shrink this far, and new rows until then


class Stream:
    """The state between batches. A method that raises leaves it and the model as they were."""

    def __init__(self) -> None:
        self._held = HeldRows()
        self._past: Model | None = None  # of the rows before the held ones
        self._next_tuning = 0.0  # held rows
        self._is_planning = False  # the layout came from the held rows
        self._to_skip = 0  # rows, before a grown model needs any again
        self._unfaded = self._unswept = 0  # rows since the counts were scaled, and cleared out

    def learn(
        self, model: Model | None, trainer: Trainer, rows: Input, labels: Labels, weights: Floats
    ) -> Model:
        """Return the model with these rows: the same one changed, or a new one."""
        retunes = trainer.retune and trainer.tune and (model is None or model.weights is not None)
        if model is None:
            return self._start(trainer, rows, labels, weights, retunes)
        table = matched(rows, model)
        if rows.n_rows == 0 or (len(weights) and not weights.any()):
            return model.with_classes(labels.classes)
        has_news = rows.are_records and has_new_keys(rows, model.schema)
        if not retunes or (self._to_skip >= rows.n_rows and not has_news):
            model = self._count(model, trainer, table, labels, weights)
            self._held, self._to_skip = HeldRows(), max(0, self._to_skip - rows.n_rows)
            return model
        rows, must_plan = in_order(rows, model.schema), False
        if 0 < self._held.n_rows <= self._next_tuning - rows.n_rows and not self._is_full(trainer):
            try:
                model = self._count(model, trainer, table, labels, weights)
            except CellError as error:  # a blank column takes its type from the first value
                if not is_blank(model, model.schema.position(error.column)):
                    raise
                must_plan = True
            else:
                self._held.add(rows, labels, weights)
                return model
        state = copy.copy(self)
        if self._held.n_rows == 0:
            model = state._past = state.settle(model, trainer).copy()
            state._is_planning = False
        state._held, state._is_planning = self._held.copy(), state._is_planning or must_plan
        state._held.add(rows, labels, weights)
        model = state._tuned(model, trainer, (table, labels, weights), has_news)
        vars(self).update(vars(state))
        return model

    def forget(self, model: Model, rows: Input, labels: Labels, weights: Floats) -> Model:
        """Held rows can be taken out exactly even where earlier ones cannot."""
        held, table = self._held.copy(), matched(rows, model)
        are_held = held.remove(in_order(rows, model.schema), labels, weights)
        history = replace(model.history, is_exact=model.history.is_exact or are_held)
        rest = replace(model, history=history).forget(table, labels, weights)
        self._held = held if are_held else HeldRows()
        return replace(rest, history=model.history)

    def settle(self, model: Model, trainer: Trainer) -> Model:
        """Return the model with its counts faded up to the latest row."""
        model, self._unfaded = faded(model, self._unfaded, trainer.half_life), 0
        return model

    @property
    def is_settled(self) -> bool:
        return self._unfaded == 0

    def _start(
        self, trainer: Trainer, rows: Input, labels: Labels, weights: Floats, retunes: bool
    ) -> Model:
        table = first_table(trainer, rows, None)
        source = MemorySource(table, labels, age_weights(weights, rows.n_rows, trainer.half_life))
        model = trainer.train(source, is_first_batch=True)
        if retunes and rows.n_rows < MOST_ROWS:
            self._held.add(rows, labels, weights)
            self._next_tuning, self._is_planning = _GROWTH * rows.n_rows, True
        return model

    def _count(
        self, model: Model, trainer: Trainer, table: Table, labels: Labels, weights: Floats
    ) -> Model:
        if (half_life := trainer.half_life) is None:
            return model.learn(table, labels, weights, trainer.n_jobs)
        unfaded, unswept = self._unfaded + table.n_rows, self._unswept + table.n_rows
        if 0.5 ** (unfaded / half_life) < _LEAST_FADING or not model.history.has_faded:
            model, unfaded = faded(model, unfaded, half_life), 0
        weights = age_weights(weights, table.n_rows, half_life) * 2 ** (unfaded / half_life)
        model = model.learn(table, labels, weights, trainer.n_jobs)
        if unswept >= half_life:
            model, unswept = without_faded(model, float(weights.mean())), 0
        self._unfaded, self._unswept = unfaded, unswept
        return model

    def _is_full(self, trainer: Trainer) -> bool:
        most = min(MOST_ROWS, _HALF_LIVES_HELD * (trainer.half_life or MOST_ROWS))
        return self._held.n_rows >= most or self._held.nbytes > _MOST_BYTES

    def _tuned(
        self, model: Model, trainer: Trainer, new: tuple[Table, Labels, Floats], has_news: bool
    ) -> Model:
        """Return the model with the `new` rows, which are the last of those held."""
        n_rows = self._held.n_rows
        past = self._past and faded(self._past, n_rows, trainer.half_life)
        history = History() if past is None else past.history
        size = float(age_weights(np.ones(n_rows), n_rows, trainer.half_life).sum())
        plans = self._is_planning or size >= _GROWTH * history.planned
        if not plans and (
            size >= min(history.planned / 4, _ENOUGH_TO_MEND) or self._is_full(trainer)
        ):
            rows = self._held.rows()[0]
            has_news = has_news or (rows.are_records and has_new_keys(rows, model.schema))
            plans = has_news or outgrown(past or model, matched(rows, model))
        counted = None
        # While no column shows a signal, the old layout will do.
        with suppress(NothingToLearnError):
            counted = self._planned(model, trainer, past, size) if plans else None
        if counted is None:
            counted = self.settle(self._count(model.copy(), trainer, *new), trainer)
            rows_now = history.tuned + size if trainer.half_life else counted.counts.n_rows
            is_stale = rows_now >= _GROWTH * counted.history.tuned or self._is_full(trainer)
            if past and not plans and is_stale and size >= min(history.tuned / 4, _FEWEST_TO_REFIT):
                counted = trainer.refitted(counted, self._batch(counted, trainer), past, size)
        # A fitted model has nothing to gain from its first few rows.
        self._next_tuning = max(
            _GROWTH * n_rows, min(history.planned / 4, _ENOUGH_TO_MEND) * (not plans)
        )
        if self._is_full(trainer):
            self._held, self._past = HeldRows(), None
            self._to_skip = 0 if trainer.half_life else int(counted.counts.n_rows * (_GROWTH - 1))
        return counted

    def _planned(self, model: Model, trainer: Trainer, past: Model | None, size: float) -> Model:
        rows, labels, weights = self._held.rows()
        labels = labels.among(labels.classes[np.unique(labels.codes[weights > 0])])
        table = first_table(trainer, rows, past)
        table.schema = with_forms(table.schema, model.schema)
        weights = age_weights(weights, rows.n_rows, trainer.half_life)
        share = (
            1.0
            if past is None
            else weights.sum() / (weights.sum() + past.counts.class_counts.sum())
        )
        plan = trainer.plan(Batch(table, table, labels, weights, share=share))
        counts = plan.layout.counted(table, labels, weights, trainer.n_jobs).counts
        if past is not None:
            counts = carried(past, plan.layout.terms, table).plus(counts)
        history = History(size, size, past is None, trainer.half_life is not None)
        counts = counts.with_classes(model.classes)  # some may only have been declared
        planned = replace(plan.finished(counts, model.settings), history=history)
        self._is_planning, self._unfaded = True, 0
        return without_faded(planned, float(weights.max())) if trainer.half_life else planned

    def _batch(self, model: Model, trainer: Trainer) -> Batch:
        rows, labels, weights = self._held.rows()
        table, weights = matched(rows, model), age_weights(weights, rows.n_rows, trainer.half_life)
        share = min(weights.sum() / model.counts.class_counts.sum(), 0.999)
        return Batch(table, table, labels.among(model.classes), weights, share=share)
