"""Learn from files as a stream."""

from dataclasses import replace
from typing import Any

import numpy as np

from naively.columns.inputs import table_input
from naively.columns.labels import SKIP, UNWEIGHTED, Labels
from naively.errors import InputError
from naively.files.dataset import Dataset
from naively.jobs.columns import source_for_model, source_for_training
from naively.jobs.train import Trained, train_like
from naively.model.model import Model
from naively.sources.files import FileSource
from naively.sources.runners import Runner
from naively.streaming.matching import with_forms
from naively.streaming.stream import Stream
from naively.training.train import count_like
from naively.training.trainer import Trainer


def update_model(
    dataset: Dataset,
    target: str,
    model: Model,
    parameters: dict[str, Any],
    n_jobs: int | None,
    runner: Runner,
) -> tuple[Trained, Model]:
    """Return what the files hold, and the model with that added. `parameters` are the model's."""
    known = {
        name: value for name, value in parameters.items() if name in Trainer.__dataclass_fields__
    }
    is_ours = model.schema.owner == "NaiveBayes"
    trainer = Trainer(**known) if is_ours else Trainer(half_life=known.get("half_life"))
    trainer = replace(trainer, n_jobs=n_jobs)
    is_here = type(runner) is Runner
    if trainer.half_life is None and not (model.weights and trainer.retune and is_here):
        trained = train_like(dataset, target, model, trainer, runner)
        return trained, model.plus(trained.model)
    if not is_here or not is_ours:
        raise InputError("A half-life is for NaiveBayes models, and takes no --scheduler.")
    source = source_for_model(dataset, target, trainer, model, every_column=True)
    alone = count_like(source, model, n_jobs)  # this also settles the labels, and checks each cell
    return Trained(alone, trainer, source.unlabelled), _streamed(source, trainer, model)


def train_fading(dataset: Dataset, target: str, trainer: Trainer) -> Trained:
    source, trainer = source_for_training(dataset, target, trainer)
    source.draw(0)  # the labels are settled once all have been read
    model = _streamed(source, trainer, None)
    model.settings.decision.check(model.classes, model.counts.class_counts)
    model.schema = with_forms(model.schema, source.feed.schema)
    return Trained(model, trainer, source.unlabelled)


def _streamed(source: FileSource, trainer: Trainer, model: Model | None) -> Model:
    stream, keys = Stream(), source.sorted_keys(np.empty(0))
    classes = source.named(keys)
    with source.locating_errors():
        for batch in source.batches():
            codes = batch.labels.among(keys).codes
            if len(rows := np.flatnonzero(codes != SKIP)):
                given, labels = table_input(batch.table.take(rows)), Labels(classes, codes[rows])
                model = stream.learn(model, trainer, given, labels, UNWEIGHTED)
    assert model is not None
    return stream.settle(model, trainer)
