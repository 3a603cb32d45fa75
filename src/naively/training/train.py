"""The one way to train: plan a layout from a sample, then count every row."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from naively.columns.labels import SKIP, check_weights_remain
from naively.model.counting import add_rows, count_rows
from naively.model.counts import Counts
from naively.model.model import Model, Settings
from naively.model.weights import Weights
from naively.sources.base import Batch, Source
from naively.terms.base import Terms

_ENOUGH = 10  # rows of a class in the sample, to tune its weights on


class Plan(NamedTuple):
    layout: Model  # with no classes yet
    weights_for: Callable[[Counts], Weights] | None = None

    def finished(self, counts: Counts, settings: Settings | None = None) -> Model:
        """Return the model of these counts, with weights that suit them."""
        weights = self.weights_for and self.weights_for(counts)
        return replace(
            self.layout, counts=counts, weights=weights, settings=settings or self.layout.settings
        )


def train(
    source: Source, plan: Callable[[Batch], Plan], seed: int, n_jobs: int | None, tunes: bool
) -> Model:
    """Tuning needs a sample from all over the rows, and is done again if it slights a class."""
    with source.locating_errors():
        glance = None if tunes and source.is_lumpy else source.glance()
        is_usable = glance is not None and glance.labels.codes.max(initial=SKIP) != SKIP
        sample = glance if glance and is_usable else source.draw(seed)
        planned = plan(_with_names(source, sample))
        counts = _count(source, planned.layout.terms, n_jobs)
        if tunes and sample is glance and not source.is_one_batch and _slights(sample, counts):
            planned = plan(_with_names(source, source.draw(seed)))
            counts = _count(source, planned.layout.terms, n_jobs)
        model = planned.finished(counts)
    named = _named(source, counts)
    if model.weights is not None and named is not counts:
        keys = source.sorted_keys(counts.classes).tolist()
        places = {key: place for place, key in enumerate(keys)}
        tuned = named.classes[[places[key] for key in model.weights.classes.tolist()]]
        return replace(model, counts=named, weights=replace(model.weights, classes=tuned))
    return model.with_counts(named)


def count_like(source: Source, model: Model, n_jobs: int | None) -> Model:
    """Return a model of these rows alone, with another's terms and weights."""
    with source.locating_errors():
        counts = _named(source, _count(source, model.terms, n_jobs))
    return replace(model, counts=counts, history=model.history.afresh())


def _count(source: Source, terms: list[Terms], n_jobs: int | None) -> Counts:
    counts = source.total(partial(_count_batches, terms, n_jobs), Counts.plus)
    if len(counts.classes) == 0 or not (source.is_one_batch or counts.totals.any()):
        check_weights_remain(counts.class_counts)
        raise source.no_rows()
    return counts


def _count_batches(terms: list[Terms], n_jobs: int | None, batches: Iterable[Batch]) -> Counts:
    counts = None
    for batch in batches:
        if len(batch.labels.classes) == 0:
            continue
        if counts is None:
            counts = count_rows(terms, batch.table, batch.labels, batch.sample_weight, n_jobs)
        else:
            counts = counts.with_classes(batch.labels.classes)
            codes = batch.labels.among(counts.classes).codes
            add_rows(terms, counts, batch.table, codes, batch.sample_weight, n_jobs)
    return counts or Counts.empty(terms, np.empty(0))


def _with_names(source: Source, sample: Batch) -> Batch:
    return sample._replace(class_names=source.named(source.sorted_keys(sample.labels.classes)))


def _named(source: Source, counts: Counts) -> Counts:
    keys = source.sorted_keys(counts.classes)
    if keys is counts.classes:
        return counts
    if not counts.totals.any():
        raise source.no_rows()
    return counts.of_classes(source.named(keys), counts.class_codes(keys))


def _slights(sample: Batch, counts: Counts) -> bool:
    codes = sample.labels.among(counts.classes).codes
    sampled = np.bincount(codes + 1, minlength=len(counts.classes) + 1)[1:]
    return bool(np.any(sampled < np.minimum(counts.totals[:, 1], _ENOUGH)))
