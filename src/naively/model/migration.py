"""Bring the state of an older model up to date. The result is checked like any other."""

from dataclasses import asdict
from typing import Any

import numpy as np

from naively.arrays import Ints
from naively.statistics.cells import FIRST, slot_starts
from naively.terms.base import are_columns
from naively.terms.bins import NO_BINS, Bins
from naively.terms.categories import Categories
from naively.terms.joins import Axis, Grids, Pairs

_CONSTANTS = {  # format 1 did not store them
    "tuned": {
        "sharp_width": 0.005,
        "sharp_shrinkage": 4.0,
        "smooth_width": 0.08,
        "smooth_shrinkage": 1.0,
        "light_category_shrinkage": 1.0,
        "heavy_category_shrinkage": 20.0,
        "cell_shrinkage": 2.0,
        "interaction_width": 0.05,
        "interaction_shrinkage": 3.0,
        "least_turn": 0.0,
    },
    "tuned text": {"smoothing": 0.3, "damping": 0.5, "balance": 1.0, "novelty": 0.0},
}


def from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    terms, statistics, weights = [], [], []
    for kind, old in state["likelihoods"]:
        old = dict(old)
        stats, values = old.pop("stats"), old.pop("weights")
        if "vocabulary" in old:
            counted = _tokens(stats, old.pop("vocabulary"), old.pop("pruned"))
            if kind == "tuned text":  # it had four kinds of token, each with 6 views and a base
                values = np.insert(values, [24] * 6 + [28], 0.0, axis=0)
        elif {"levels", "edges", "room"} & set(old):
            old, counted, order = _cells(kind, old, stats)
            if kind == "tuned":  # it had three views
                values = np.pad(values[order], ((0, 0), (0, 1), (0, 0)))
        else:
            counted = {"values": stats}
        terms.append((kind, old))
        statistics.append(counted)
        weights.append({"values": values, "constants": _CONSTANTS.get(kind, {})})
    tuning = state["tuning"] and state["tuning"] | {"of_terms": weights}
    history = dict.fromkeys(("planned", "tuned"), float(state["class_totals"][:, 1].sum()))
    return state | {"terms": terms, "statistics": statistics, "weights": tuning, "history": history}


def with_weights_for_length(state: dict[str, Any]) -> dict[str, Any]:
    """A tuned text's weights may lack their last five rows, which only explanations read."""
    if state["weights"] is None:
        return state
    of_terms = [
        own | {"values": np.pad(own["values"], ((0, 5), (0, 0)))}
        if kind == "tuned text" and len(own["values"]) == 36
        else own
        for (kind, _), own in zip(state["terms"], state["weights"]["of_terms"], strict=True)
    ]
    return state | {"weights": state["weights"] | {"of_terms": of_terms}}


def _tokens(stats: Any, vocabulary: Any, pruned: bool) -> dict[str, Any]:
    tokens, classes = np.nonzero(stats[:, 1:].T)
    entries = {"tokens": tokens, "classes": classes, "counts": stats[classes, tokens + 1]}
    return entries | {"vocabulary": vocabulary, "missing": stats[:, 0].copy(), "pruned": pruned}


def _cells(kind: str, old: dict[str, Any], stats: Any) -> tuple[Any, Any, Ints]:
    """Return the terms, their counts, and which term each was: binned columns now come first."""
    if not are_columns(columns := old["columns"]):
        raise ValueError("the columns are not consistent")
    kinds = np.array(old.get("kinds", [kind] * len(columns)))
    is_named = np.isin(kinds, ["categorical", "coded"])
    binned, named = np.flatnonzero(~is_named), np.flatnonzero(is_named)
    names = [list(old["levels"][j]) if "levels" in old else [] for j in named]
    n_common = old["common"][named] if "common" in old else np.zeros_like(named)
    categories = Categories.of(
        columns[named], [own[:n] for own, n in zip(names, n_common, strict=True)]
    )
    bins = (
        Bins(columns[binned], old["edges"], old["tails"], 0 * binned) if "edges" in old else NO_BINS
    )
    order = np.concatenate([binned, named])
    pairs = Pairs(
        np.argsort(order)[old.get("pairs", np.empty((0, 2), np.intp))], old.get("side", 1)
    )
    if not (bins.is_sound() and pairs.is_sound(len(order))):
        raise ValueError("the bins or pairs are not consistent")
    axes = [Axis(n, True) for n in bins.sizes] + [Axis(n, False) for n in categories.n_common]
    joined = Grids(pairs, axes).sizes
    sizes = np.concatenate([bins.sizes, old.get("room", list(map(len, names))), joined]).astype(
        np.intp
    )
    order = np.append(order, len(order) + np.arange(len(pairs)))
    ends = slot_starts(sizes[np.argsort(order)])
    by_term = np.split(stats.T, ends[1:-1])
    levels = {
        axis: {name: code for code, name in enumerate(own, FIRST) if by_term[j][code].any()}
        for axis, (j, own) in enumerate(zip(named, names, strict=True), len(binned))
    }
    counts = {
        "counts": np.ascontiguousarray(np.concatenate([by_term[term] for term in order])),
        "starts": slot_starts(sizes),
        "sizes": sizes,
        "fixed": np.concatenate([bins.sizes, categories.n_common, joined]),
        "levels": {} if kind == "coded" else levels,
    }
    terms: dict[str, Any] = {
        "bins": asdict(bins),
        "categories": asdict(categories),
        "pairs": asdict(pairs),
    }
    if kind == "tuned":
        terms |= {"kinds": kinds[binned].tolist(), "trends": old["trends"], "outer": old["outer"]}
        terms["directions"] = 0 * binned
    return terms, counts, order
