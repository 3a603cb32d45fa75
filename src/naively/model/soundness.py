"""Check a model that was read from a file. Kernels trust its shapes and indices."""

from typing import get_args

import numpy as np

from naively.arrays import Array
from naively.columns.schema import MAX_COLUMNS, Schema
from naively.columns.values import ColumnType
from naively.likelihoods.base import Likelihood
from naively.likelihoods.context import Smoothing
from naively.model.model import Model
from naively.model.priors import checked_priors


def check_sound(model: Model) -> None:
    """Raise ValueError, or whatever a value of the wrong type raises."""
    n_classes, totals = len(model.classes), model.counts.totals
    _require(_schema_is_sound(model.schema), "the columns")
    _require(model.classes.ndim == 1 and len(set(model.classes)) == n_classes > 0, "the classes")
    _require(_are_finite(totals) and totals.shape == (n_classes, 2), "the class counts")
    _require(totals.min() >= 0, "the class counts")
    for likelihood in model.counts.likelihoods:
        _require(_likelihood_is_sound(likelihood, model), f"the {likelihood.kind} statistics")
    _require(_smoothing_is_sound(model.settings.smoothing, model.schema.width), "the smoothing")
    checked_priors(model.settings.priors, must_sum_to_one=False)
    if (tuning := model.tuning) is not None:
        _require(
            _are_finite(tuning.offsets) and tuning.offsets.shape == tuning.classes.shape,
            "the offsets",
        )
        _require(
            tuning.classes.ndim == 1 and len(tuning.classes) > 0 and 0 < tuning.scale < np.inf,
            "the offsets",
        )
        for part in model.counts.likelihoods:
            fits = part.weights.shape == part.weights_shape(len(tuning.classes))
            _require(
                fits and np.all(np.abs(part.weights) < 1e30) and _are_finite(part.weights),
                "the weights",
            )


def _require(sound: object, part: str) -> None:
    if not sound:
        raise ValueError(f"{part} are not consistent")


def _are_finite(values: Array) -> bool:
    return values.dtype == np.float64 and bool(np.isfinite(values.sum()))


def _schema_is_sound(schema: Schema) -> bool:
    return (
        isinstance(schema.width, int)
        and 0 < schema.width <= MAX_COLUMNS
        and all(
            listed is None or len(listed) == schema.width for listed in (schema.names, schema.types)
        )
        and all(isinstance(name, str) for name in (schema.owner, *(schema.names or ())))
        and set(schema.types or ()) <= set(get_args(ColumnType))
        and all(0 <= position < schema.width for position in schema.missing_numbers)
    )


def _likelihood_is_sound(likelihood: Likelihood, model: Model) -> bool:
    columns = likelihood.columns
    return (
        columns.dtype.kind == "i"
        and columns.ndim == 1
        and bool(np.all(np.diff(columns, prepend=-1, append=model.schema.width) > 0))
        and len(columns) > 0
        and len(likelihood.stats) == len(model.classes)
        and _are_finite(likelihood.stats)
        and likelihood.is_sound()
    )


def _smoothing_is_sound(smoothing: Smoothing, width: int) -> bool:
    amounts = (smoothing.alpha, smoothing.var_smoothing or 0.0, smoothing.min_categories)
    return np.asarray(smoothing.min_categories).dtype.kind == "i" and all(
        np.shape(amount) in ((), (width,)) and 0 <= np.min(amount) <= np.max(amount) < np.inf
        for amount in amounts
    )
