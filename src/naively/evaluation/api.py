"""`naively.evaluate`."""

from typing import Any

from naively.columns.labels import read_labels, read_weights
from naively.evaluation.crossval import Part, fold_models, score_part
from naively.evaluation.scores import Evaluation
from naively.evaluation.splits import Split
from naively.training import Recipe


def evaluate(
    X: Any,
    y: Any,
    *,
    folds: int = 5,
    test_size: float | None = None,
    sample_weight: Any = None,
    **parameters: Any,
) -> Evaluation:
    """Cross-validate `NaiveBayes(**parameters)` in stratified folds, or on one split.

    >>> X, y = [[1], [2], [3], [4], [11], [12], [13], [14]], list("aaaabbbb")
    >>> evaluate(X, y, folds=4, tune=False).accuracy
    1.0
    """
    recipe = Recipe(**parameters)
    table = recipe.first_table(X)
    classes, codes = read_labels(y, table.n_rows)
    split = Split(folds, test_size, recipe.seed())
    part = Part(table, codes, read_weights(sample_weight, table.n_rows), split.by_class(codes))
    models = fold_models(recipe, split, classes, part, [part])
    evaluation = Evaluation(classes, split.describe())
    evaluation.add(part, score_part(models, part, recipe.n_jobs))
    return evaluation.finished()
