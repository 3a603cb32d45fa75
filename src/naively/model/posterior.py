"""Kernels that turn padded scores into an answer. `bias` is -inf for classes that cannot win."""

import numpy as np

from naively.arrays import Floats, Ints
from naively.compute.jit import inline, kernel
from naively.compute.lanes import (
    LANES,
    exp,
    first_equal,
    larger,
    largest,
    load,
    splat,
    store,
    store_first,
    total,
)


@inline
def _highest(scores: Floats, bias: Floats, row: int) -> float:
    """Add the bias to a row in place, and return its highest score."""
    best = splat(-np.inf)
    for k in range(0, len(bias), LANES):
        score = load(scores, row + k) + load(bias, k)
        store(scores, row + k, score)
        best = larger(best, score)
    return largest(best)


@kernel
def probabilities(scores: Floats, bias: Floats, out: Floats) -> None:
    n_classes = out.shape[1]
    for i in range(len(out)):
        row = i * len(bias)
        best, sums = splat(_highest(scores, bias, row)), splat(0.0)
        for k in range(0, len(bias), LANES):
            odds = exp(load(scores, row + k) - best)
            store(scores, row + k, odds)
            sums = sums + odds
        scale = splat(1 / total(sums))
        for k in range(0, n_classes, LANES):
            store_first(out, i * n_classes + k, load(scores, row + k) * scale, n_classes - k)


@kernel
def log_probabilities(scores: Floats, bias: Floats, out: Floats) -> None:
    n_classes = out.shape[1]
    for i in range(len(out)):
        row = i * len(bias)
        best, sums = splat(_highest(scores, bias, row)), splat(0.0)
        for k in range(0, len(bias), LANES):
            sums = sums + exp(load(scores, row + k) - best)
        log_sum = splat(np.log(total(sums)))
        for k in range(0, n_classes, LANES):
            logs = load(scores, row + k) - best - log_sum
            store_first(out, i * n_classes + k, logs, n_classes - k)


@kernel
def likeliest(scores: Floats, bias: Floats, out: Ints) -> None:
    """Pick the first class with the highest score."""
    for i in range(len(out)):
        row = i * len(bias)
        best, winner = splat(_highest(scores, bias, row)), 0
        for k in range(len(bias) - LANES, -1, -LANES):
            lane = first_equal(load(scores, row + k), best)
            winner = k + lane if lane < LANES else winner
        out[i] = winner
