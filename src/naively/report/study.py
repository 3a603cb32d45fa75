"""Gather what the report shows."""

import os
from collections import deque
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from naively.columns.labels import Labels
from naively.evaluation.crossval import Part
from naively.evaluation.cutoffs import Goal
from naively.evaluation.scores import Evaluation
from naively.explain.explanation import Explanation
from naively.files.dataset import Dataset
from naively.jobs.evaluate import Protocol, Trial, cross_validation
from naively.model.model import Model
from naively.report.checks import Finding, check_data
from naively.training import Recipe

_MISTAKES = 6


class Study(NamedTuple):
    source: str
    target: str
    model: Model  # of all the rows
    sample: Part
    evaluation: Evaluation
    textbook: Evaluation | None  # None if the model is the textbook one
    mistakes: list[dict[str, Any]]
    findings: list[Finding]
    notes: list[str]


def study(
    dataset: Dataset, target: str, recipe: Recipe, protocol: Protocol, goal: Goal | None
) -> Study:
    trial = cross_validation(dataset, target, recipe, protocol)
    recipe, evaluation, contenders = trial.recipe, trial.evaluation(goal), [trial.models]
    mistakes, textbook = _run_and_find_mistakes(trial, evaluation), None
    if recipe.tune:
        trial.models = trial.fit(replace(recipe, tune=False))
        deque(trial.run(textbook := trial.evaluation(None)), maxlen=0)
        contenders.append(trial.models)
    sample, classes = trial.sample, trial.classes
    model = reduce(
        lambda model, part: model.learn(
            part.table, Labels(classes, part.codes), n_jobs=recipe.n_jobs
        ),
        (part for _, part in trial.parts()),
        recipe.layout(sample.table, Labels(classes, sample.codes), sample.weights),
    )
    findings = check_data(model, sample, contenders, set(recipe.kinds or ()))
    notes = list(dataset.options.said.values())
    return Study(
        os.path.basename(dataset.name.rstrip("/")),
        target,
        model,
        sample,
        evaluation.finished(),
        textbook,
        mistakes,
        findings,
        notes,
    )


def _run_and_find_mistakes(trial: Trial, evaluation: Evaluation) -> list[dict[str, Any]]:
    """Explain each of the surest wrong predictions with the model that made it."""
    worst: list[dict[str, Any]] = []
    before = 0
    for _, part, (rows, probabilities, predicted) in trial.run(evaluation):
        sureness = probabilities[np.arange(len(rows)), predicted] * (predicted != part.codes[rows])
        least = worst[-1]["sureness"] if len(worst) == _MISTAKES else 0.0
        for index in np.argsort(-sureness, kind="stable")[:_MISTAKES]:
            if sureness[index] > least:
                row = int(rows[index])
                explanation = Explanation(
                    trial.models[part.folds[row]], part.table.take(slice(row, row + 1))
                )
                facts = {
                    "row": before + row + 1,
                    "truth": trial.classes[part.codes[row]],
                    "sureness": sureness[index],
                }
                worst.append(explanation.to_dicts()[0] | facts)
        worst = sorted(worst, key=lambda mistake: -mistake["sureness"])[:_MISTAKES]
        before += len(part.codes)
    return worst
