"""Check a model that was read from a file. Kernels trust its shapes and indices.

The checks raise ValueError, or whatever a value of the wrong type raises.
"""

from numbers import Integral, Real
from typing import Any, get_args

import numpy as np

from naively.arrays import Array
from naively.columns.labels import MAX_CLASSES
from naively.columns.schema import MAX_COLUMNS, Schema
from naively.columns.values import ColumnType
from naively.families.coded import MAX_CODE, Coded
from naively.families.mail import Mail
from naively.model.history import History
from naively.model.model import Model
from naively.model.priors import checked_priors
from naively.model.weights import Weights
from naively.statistics.base import are_counts, are_finite
from naively.statistics.cells import CellCounts
from naively.statistics.tokens import TokenCounts
from naively.terms.base import Terms
from naively.terms.linear import LinearTerms

_LARGEST_WEIGHT = 1e30  # times any evidence, it stays finite
_LARGEST_COUNT = 1e150  # the product of two stays finite


def check_layout(schema: Schema, terms: list[Terms]) -> None:
    _require(_schema_is_sound(schema), "the columns")
    _require(terms, "the terms")
    for part in terms:
        _require(part.is_sound() and len(part.columns), f"the {part.kind} terms")
        steps = np.diff(part.columns, prepend=-1, append=schema.width)
        _require(np.all(steps > 0), f"the {part.kind} terms")


def check_model(model: Model) -> None:
    n_classes, totals = len(model.classes), model.counts.totals
    _require(_are_classes(model.classes), "the classes")
    _require(are_counts(totals) and totals.shape == (n_classes, 2), "the class counts")
    for part, statistics in zip(model.terms, model.counts.statistics, strict=True):
        _require(statistics.is_sound(part.empty(n_classes)), f"the {part.kind} statistics")
        _require(n_classes == 2 or not isinstance(part, Mail), "the classes of mail")
    _require(_smoothing_is_sound(model), "the smoothing settings")
    _require(_history_is_sound(model.history), "the numbers of rows")
    _require(_are(bool | np.bool_, [model.settings.uses_priors]), "the priors")
    _require(not isinstance(model.settings.decision.positive, np.ndarray), "the decision settings")
    checked_priors(model.settings.priors, must_sum_to_one=False)
    _require(model.weights is None or _weights_are_sound(model.weights, model.terms), "the weights")
    scale = max(1.0, model.weights.scale if model.weights else 1.0)
    counted = [model.counts.class_counts]
    counted += [own.counts for own in model.counts.statistics if isinstance(own, CellCounts)]
    counted += [own.totals for own in model.counts.statistics if isinstance(own, TokenCounts)]
    _require(all(own.max() < _LARGEST_COUNT / scale for own in counted), "the counts")
    _require(model.counts.n_rows < _LARGEST_COUNT, "the numbers of rows")


def _require(sound: object, part: str) -> None:
    if not sound:
        raise ValueError(f"{part} are not consistent")


def _are(kind: Any, values: Any) -> bool:
    return isinstance(values, list | tuple) and all(isinstance(value, kind) for value in values)


def _are_amounts(*values: Any) -> bool:
    return _are(Real, values) and all(0 <= float(value) < np.inf for value in values)


def _are_classes(classes: Array) -> bool:
    return classes.ndim == 1 and 0 < len(classes) == len(set(classes.tolist())) <= MAX_CLASSES


def _schema_is_sound(schema: Schema) -> bool:
    positions = [*schema.missing.keys(), *schema.written.keys(), *schema.optional]
    target, place = ("", 0) if schema.target is None else schema.target
    return (
        type(schema.width) is int
        and 0 < schema.width <= MAX_COLUMNS
        and all(
            listed is None or (_are(str, listed) and len(listed) == schema.width)
            for listed in (schema.names, schema.types)
        )
        and all(
            _are(str, own)
            for own in ([schema.owner, target], schema.forms, *schema.missing.values())
        )
        and set(schema.types or ()) <= set(get_args(ColumnType))
        and _are(Integral, schema.optional)
        and _are(Integral, [place, *positions])
        and 0 <= place <= schema.width
        and all(0 <= position < schema.width for position in positions)
        and all(
            schema.type(p) == "date" or (schema.type(p) == "number" and form in (".", ","))
            for p, form in schema.written.items()
        )
        # Polars takes no lone surrogate.
        and all(
            f == f.encode(errors="ignore").decode()
            for f in (*schema.written.values(), *schema.forms)
        )
    )


def _weights_are_sound(weights: Weights, terms: list[Terms]) -> bool:
    return bool(
        are_finite(weights.offsets)
        and np.all(np.abs(weights.offsets) < _LARGEST_WEIGHT)
        and _are_classes(weights.classes)
        and weights.offsets.shape == weights.classes.shape
        and isinstance(weights.scale, float)
        and 1 / _LARGEST_COUNT < weights.scale < np.inf
        and all(
            part.weights_are_sound(own, len(weights.classes))
            and are_finite(own.values)
            and np.all(np.abs(own.values) < _LARGEST_WEIGHT)
            and _are_amounts(*own.constants.values())
            and all(
                1e-6 * (k not in ("novelty", "least_turn")) <= value <= 1e6
                for k, value in own.constants.items()
            )
            for part, own in zip(terms, weights.of_terms, strict=True)
        )
    )


def _history_is_sound(history: History) -> bool:
    flags = history.is_exact, history.has_faded
    return _are_amounts(history.planned, history.tuned) and _are(bool | np.bool_, flags)


def _smoothing_is_sound(model: Model) -> bool:
    smoothing, variance = model.settings.smoothing, model.settings.smoothing.var_smoothing
    return (
        _is_for_columns(smoothing.alpha, "f", LinearTerms, model)
        and _is_for_columns(smoothing.min_categories, "i", Coded, model)
        and np.max(smoothing.min_categories) <= MAX_CODE
        and (variance is None or _are_amounts(variance))
        and _are(bool | np.bool_, [smoothing.norm])
    )


def _is_for_columns(amount: Any, kind: str, family: type, model: Model) -> bool:
    """Tell whether this is one amount, or one for each column of a family that can take that."""
    if not isinstance(amount, np.ndarray):
        return _are_amounts(amount) and np.asarray(amount).dtype.kind in (kind, "i")
    return (
        amount.dtype.kind == kind
        and _are_amounts(amount.min(), amount.max())
        and all(
            own.columns.shape == amount.shape and isinstance(own, family) for own in model.terms
        )
    )
