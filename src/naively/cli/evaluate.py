"""`naively evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from naively.cli.options import (
    ExactLabels,
    Files,
    Json,
    Reading,
    Target,
    Training,
    command,
    find_target,
    names_of,
)
from naively.errors import InputError


@command
def evaluate(
    files: Files,
    reading: Reading,
    training: Training,
    target: Target = None,
    folds: Annotated[int, Option(metavar="K", help="The number of folds.")] = 5,
    test_size: Annotated[
        float | None, Option(metavar="SHARE", help="Hold out this share of the rows, once.")
    ] = None,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Score a saved model.")
    ] = None,
    exact_labels: ExactLabels = False,
    as_json: Json = False,
) -> None:
    """Measure accuracy on rows that the model has not seen."""
    from naively.evaluation.scores import Evaluation
    from naively.evaluation.splits import Split
    from naively.files.model_file import load_model
    from naively.jobs.evaluate import cross_validation, trial_of_model

    saved = load_model(model).model if model else None
    recipe, split = training.recipe(reading.jobs), Split(folds, test_size, training.seed)
    expected = ([target] if target else []) + (names_of(saved) if saved else [])
    with reading.open(files, expected, "Evaluating", exact_labels=exact_labels) as dataset:
        target = find_target(dataset, target, saved)
        if saved is None:
            trial = cross_validation(dataset, target, recipe, split)
        else:
            training.refuse_with("--model")
            if split != Split():
                raise InputError("--model scores every row, so it takes no --folds or --test-size.")
            trial = trial_of_model(dataset, target, saved, recipe)
        evaluation = Evaluation(trial.classes, split.describe() if trial.split else "a saved model")
        for _ in trial.run(evaluation, []):
            pass
    evaluation.finished()
    print(json.dumps(evaluation.to_dict()) if as_json else evaluation)
