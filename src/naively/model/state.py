"""A model as plain values and arrays, which is what model files and pickles hold."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from naively.columns.schema import Schema
from naively.families import FAMILIES
from naively.model.counts import Counts
from naively.model.decision import Decision
from naively.model.history import History
from naively.model.migration import from_format_1, with_weights_for_length
from naively.model.model import Model, Settings
from naively.model.soundness import check_layout, check_model
from naively.model.weights import Weights
from naively.terms.bins import Bins
from naively.terms.categories import Categories
from naively.terms.context import Smoothing, TermWeights
from naively.terms.joins import Pairs
from naively.terms.rules import Rules

FORMAT = 2
_NESTED = {
    "bins": Bins,
    "categories": Categories,
    "decision": Decision,
    "pairs": Pairs,
    "rules": Rules,
    "smoothing": Smoothing,
}


def to_state(model: Model) -> dict[str, Any]:
    weights = model.weights and _fields(model.weights)
    if weights:
        weights["of_terms"] = list(map(_fields, weights["of_terms"]))
    return {
        "format": FORMAT,
        "schema": _fields(model.schema),
        "terms": [(part.kind, _fields(part)) for part in model.terms],
        "classes": model.classes,
        "class_totals": model.counts.totals,
        "statistics": [part.compacted().to_state() for part in model.counts.statistics],
        "weights": weights,
        "settings": _fields(model.settings),
        "history": _fields(model.history),
    }


def from_state(state: dict[str, Any]) -> Model:
    """Raise ValueError, or whatever a value of the wrong type raises, if it is not sound."""
    state = with_weights_for_length(from_format_1(state) if state["format"] == 1 else state)
    schema = Schema(**state["schema"])
    terms = [FAMILIES[kind](**_restored(stored)) for kind, stored in state["terms"]]
    check_layout(schema, terms)
    empty = Counts.empty(terms, np.empty(0))
    stored = zip(empty.statistics, state["statistics"], strict=True)
    statistics = [type(like).from_state(own) for like, own in stored]
    counts = Counts(state["classes"], state["class_totals"], statistics)
    weights = state["weights"]
    if weights is not None:
        weights = Weights(**weights | {"of_terms": [TermWeights(**w) for w in weights["of_terms"]]})
    model = Model(
        schema,
        terms,
        counts,
        Settings(**_restored(state["settings"])),
        weights,
        History(**state["history"]),
    )
    check_model(model)
    return model


def _fields(instance: Any) -> dict[str, Any]:
    values = {item.name: getattr(instance, item.name) for item in fields(instance)}
    return {name: _fields(v) if is_dataclass(v) else v for name, v in values.items()}


def _restored(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: _NESTED[name](**v) if name in _NESTED else v for name, v in stored.items()}
