"""The evidence of normal densities, exact even far from their means."""

import numpy as np

from naively.arrays import Floats, Ints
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
from naively.likelihoods.base import FINITE
from naively.likelihoods.context import Context
from naively.likelihoods.evidence import Evidence
from naively.likelihoods.strips import INVALID, STRIP, load_strip

_FAR = 1e5  # past this log density, rounding would hide small differences between classes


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
