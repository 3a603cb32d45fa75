"""Normally distributed numbers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.schema import Schema
from naively.columns.table import Table
from naively.compute.jit import inline, kernel
from naively.compute.lanes import (
    LANES,
    Lanes,
    class_last,
    if_present,
    larger,
    largest,
    load,
    splat,
    store,
    store_first,
)
from naively.likelihoods import moments
from naively.likelihoods.base import FINITE, Likelihood, Status, separation
from naively.likelihoods.context import Context, Smoothing
from naively.likelihoods.evidence import Evidence
from naively.likelihoods.strips import INVALID, STRIP, load_strip

_USUAL_REACH = 4.0  # standard deviations
_FAR = 1e5  # past this log density, rounding would hide small differences between classes


@dataclass(eq=False)
class Gaussian(Likelihood):
    """Each class's mean and variance in each column."""

    kind = "gaussian"

    @property
    def shape(self) -> tuple[int, ...]:
        return moments.PLANES, len(self.columns)

    def count(self, block: Floats, labels: Ints, weights: Floats) -> bool:
        return moments.count(block, labels, weights, self.stats)

    def missing(self, class_counts: Floats) -> Floats:
        return np.maximum(class_counts[:, None] - self.stats[:, moments.WEIGHT], 0.0)

    def plus(self, other: Self) -> Self:
        return self.holding(moments.combine(self.stats, other.stats))

    def minus(self, other: Self) -> Self:
        return self.holding(moments.remove(self.stats, other.stats))

    def is_sound(self) -> bool:
        return self.stats.shape[1:] == self.shape and moments.are_sound(self.stats)

    def epsilon(self, var_smoothing: float) -> float:
        """Return what scikit-learn adds to every variance."""
        return var_smoothing * float(moments.overall(moments.recentred(self.stats))[1].max())

    def parameters(self, smoothing: Smoothing) -> tuple[Floats, Floats]:
        """Return the means and the smoothed variances, as (classes, columns)."""
        stats = moments.recentred(self.stats)  # as saved, so that loading changes no digit
        seen = stats[:, moments.WEIGHT] > 0
        column_mean, column_variance = moments.overall(stats)
        mean, variance = moments.by_class(stats)
        mean = np.where(seen, mean, column_mean)
        variance = np.where(seen, variance, column_variance)
        if smoothing.var_smoothing is None:
            variance = np.where(variance > 0, variance, moments.pooled_variance(stats))
            variance = np.maximum(variance, moments.FLOOR * column_variance)
        else:
            variance += smoothing.var_smoothing * column_variance.max()
            variance = np.where(variance > 0, variance, moments.FLOOR * column_variance.max())
        # Zero is left only in a constant column, where any shared variance gives no evidence.
        return mean, np.where(variance > 0, variance, 1.0)

    def evidence(self, context: Context) -> Evidence:
        mean, variance = self.parameters(context.smoothing)
        peak = -0.5 * np.log(2 * np.pi * variance)
        scale = np.sqrt(0.5) / np.sqrt(variance)
        if (weights := self.column_weights(context)) is not None:
            scale, peak = scale * np.sqrt(weights), peak * weights
        return Bells(mean, scale, peak, context)

    def compacted(self) -> Self:
        return self.holding(moments.recentred(self.stats))

    def importances(self, evidence: "Bells", context: Context) -> Floats:
        class_counts = context.class_counts
        mean, scale, peak = evidence.table[..., : len(class_counts)].transpose(1, 2, 0)
        own_mean, own_variance = moments.by_class(self.stats)
        weight, centre = self.stats[:, moments.WEIGHT], moments.overall(self.stats)[0]
        x, mean, sharpness = own_mean - centre, mean - centre, np.minimum(scale, 1e100) ** 2
        # The evidence is a quadratic in the cell, so two moments give its average.
        return (
            separation(weight, peak - sharpness * mean**2, class_counts)
            + separation(weight * x, 2 * sharpness * mean, class_counts)
            - separation(weight * (x**2 + own_variance), sharpness, class_counts)
        )

    def describe(self, index: int, schema: Schema, context: Context) -> dict[str, Any]:
        mean, variance = (values[:, index] for values in self.parameters(context.smoothing))
        return {"mean": mean, "deviation": np.sqrt(variance)}

    def status(self, table: Table) -> Ints:
        block, (low, high) = self.read(table), self._usual_range
        outside = (block < low) | (block > high)
        return np.where(outside, Status.OUT_OF_RANGE, np.isnan(block)).astype(np.int8)

    def usual_shares(self, class_counts: Floats) -> Floats:
        shares = super().usual_shares(class_counts)
        shares[Status.OUT_OF_RANGE] = _USUAL_REACH**-2  # Chebyshev's bound, for any distribution
        return shares

    @property
    def _usual_range(self) -> tuple[Floats, Floats]:
        mean, variance = moments.overall(self.stats)
        return mean - _USUAL_REACH * np.sqrt(variance), mean + _USUAL_REACH * np.sqrt(variance)


class Bells(Evidence):
    """Evidence of the form peak - ((x - mean) * scale) ** 2."""

    def __init__(self, mean: Floats, scale: Floats, peak: Floats, context: Context) -> None:
        self.table = class_last(np.stack([mean, scale, peak], axis=-1))
        self.barred = class_last(np.where(context.possible, 0.0, -np.inf), -np.inf)
        self.far = np.inf if context.absolute else _FAR + 10.0 * mean.shape[1]

    def add(self, block: Floats, scores: Floats) -> bool:
        return _add(block, self.table, self.barred, self.far, scores)

    def explain(self, block: Floats, places: Ints, out: Floats) -> bool:
        return _explain(block, self.table, self.barred, self.far, places, out)


@inline
def _bell(table: Floats, j: int, k: int) -> tuple[Lanes, Lanes, Lanes]:
    classes = table.shape[2]
    at = 3 * j * classes + k
    return load(table, at), load(table, at + classes), load(table, at + 2 * classes)


@inline
def _log_density(cell: float, bell: tuple[Lanes, Lanes, Lanes]) -> Lanes:
    mean, scale, peak = bell
    z = (splat(cell) - mean) * scale
    return if_present(splat(cell), peak - z * z, splat(0.0))


@inline
def _bounded(values: Lanes) -> Lanes:
    zero, floor = splat(0.0), splat(-1e145)
    return zero - larger(zero - larger(values, floor), floor)


@inline
def _log_ratio(cell: float, table: Floats, j: int, k: int, rival: int) -> Lanes:
    """Return the log density less the class `rival`'s, with no large square to cancel."""
    mean, scale, peak = _bell(table, j, k)
    rival_mean, rival_scale = splat(table[j, 0, rival]), splat(table[j, 1, rival])
    distance = splat(cell) - rival_mean
    z_gap = _bounded(distance * (scale - rival_scale) + (rival_mean - mean) * scale)
    z_sum = z_gap + _bounded(distance * rival_scale * splat(2.0))
    return if_present(splat(cell), peak - splat(table[j, 2, rival]) - z_gap * z_sum, splat(0.0))


@inline
def _best(sums: Floats, row: int, barred: Floats) -> float:
    best = splat(-np.inf)
    for k in range(0, len(barred), LANES):
        best = larger(best, load(sums, row * len(barred) + k) + load(barred, k))
    return largest(best)


@inline
def _rescore(strip: Floats, row: int, table: Floats, barred: Floats, sums: Floats) -> int:
    """Score a far row again, relative to its likeliest class, and return that class."""
    width, _, classes = table.shape
    rival = -1
    for _ in range(2):  # the first rival is a guess, from sums that rounding has blurred
        rival = -1
        for k in range(classes):
            if barred[k] == 0 and (rival < 0 or sums[row, k] > sums[row, rival]):
                rival = k
        for k in range(0, classes, LANES):
            ratio = splat(0.0)
            for j in range(width):
                ratio = ratio + _log_ratio(strip[row * width + j], table, j, k, rival)
            store(sums, row * classes + k, ratio)
    return rival


@kernel
def _add(block: Floats, table: Floats, barred: Floats, far: float, scores: Floats) -> bool:
    width, _, classes = table.shape
    strip, sums = np.zeros(STRIP * width + LANES), np.empty((STRIP, classes))
    for top in range(0, len(block), STRIP):
        if load_strip(block, top, -FINITE, FINITE, strip) == INVALID:
            return False
        for k in range(0, classes, LANES):
            a = b = c = d = splat(0.0)
            for j in range(width):
                bell = _bell(table, j, k)
                a = a + _log_density(strip[j], bell)
                b = b + _log_density(strip[np.uintp(j + width)], bell)
                c = c + _log_density(strip[np.uintp(j + 2 * width)], bell)
                d = d + _log_density(strip[np.uintp(j + 3 * width)], bell)
            store(sums, k, a)
            store(sums, k + classes, b)
            store(sums, k + 2 * classes, c)
            store(sums, k + 3 * classes, d)
        for row in range(min(STRIP, len(block) - top)):
            if _best(sums, row, barred) < -far:
                _rescore(strip, row, table, barred, sums)
            for k in range(0, classes, LANES):
                at = (top + row) * classes + k
                store(scores, at, load(scores, at) + load(sums, row * classes + k))
    return True


@kernel
def _explain(
    block: Floats, table: Floats, barred: Floats, far: float, places: Ints, out: Floats
) -> bool:
    width, _, classes = table.shape
    _, n_terms, n_classes = out.shape
    strip, sums = np.zeros(STRIP * width + LANES), np.empty((STRIP, classes))
    for i in range(len(block)):
        row = i % STRIP
        if row == 0 and load_strip(block, i, -FINITE, FINITE, strip) == INVALID:
            return False
        for k in range(0, classes, LANES):
            total = splat(0.0)
            for j in range(width):
                term = _log_density(strip[row * width + j], _bell(table, j, k))
                store_first(out, (i * n_terms + places[j]) * n_classes + k, term, n_classes - k)
                total = total + term
            store(sums, row * classes + k, total)
        if _best(sums, row, barred) < -far:
            rival = _rescore(strip, row, table, barred, sums)
            for k in range(0, classes, LANES):
                for j in range(width):
                    term = _log_ratio(strip[row * width + j], table, j, k, rival)
                    store_first(out, (i * n_terms + places[j]) * n_classes + k, term, n_classes - k)
    return True
