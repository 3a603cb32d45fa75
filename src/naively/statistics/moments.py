"""Weighted means and variances.

A mean is kept as its distance from the first value seen, so that a large offset, such as a
timestamp's, costs no precision.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from naively.arrays import Bools, Floats, Ints
from naively.columns.quantiles import coarse
from naively.compute.jit import inline, kernel
from naively.compute.lanes import (
    LANES,
    READ_AHEAD,
    Lanes,
    if_positive,
    if_present,
    larger,
    largest,
    load_first,
    prefetch,
    splat,
    store_first,
)
from naively.errors import InputError
from naively.statistics.base import (
    COUNTABLE,
    NEVER_LEARNED,
    Statistics,
    are_counts,
    are_finite,
    select_classes,
    subtract,
)

# SQUARES is the sum of squared deviations; BLUR bounds the rounding that subtraction left in it.
WEIGHT, ORIGIN, MEAN, SQUARES, BLUR = range(5)
PLANES = 5
FLOOR = 1e-9  # the least variance, as a share of the column's own; scikit-learn's default
_ROUNDING = 2.0**-46  # 64 units in the last place, for the additions behind one sum
_DIGITS_KEPT = 1e6  # a variance that is not this many times its rounding is in doubt


@dataclass(eq=False)
class Moments(Statistics):
    values: Floats  # (classes, PLANES, columns)

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def add(self, block: Floats, labels: Ints, sample_weight: Floats) -> bool:
        return _count(block, labels, sample_weight, self.values)

    def plus(self, other: Self) -> Self:
        """Chan's formula for the moments of two sets together."""
        a, b = self.values, other.values
        both = a + b
        share = _ratio(b[:, WEIGHT], both[:, WEIGHT])
        both[:, ORIGIN] = np.where(a[:, WEIGHT] > 0, a[:, ORIGIN], b[:, ORIGIN])
        gap = (b[:, ORIGIN] - both[:, ORIGIN]) + b[:, MEAN] - a[:, MEAN]
        both[:, MEAN] = a[:, MEAN] + gap * share
        both[:, SQUARES] += gap * gap * share * a[:, WEIGHT]
        return type(self)(both)

    def minus(self, other: Self) -> Self:
        """Also refuse if rounding would swamp a variance that is left."""
        whole, part = self.values, other.values
        rest = whole.copy()
        rest[:, WEIGHT] = weight = subtract(whole[:, WEIGHT], part[:, WEIGHT])
        changed = (part[:, WEIGHT] > 0) & (weight > 0)
        gap = (part[:, ORIGIN] - whole[:, ORIGIN]) + part[:, MEAN] - whole[:, MEAN]
        shift = gap * _ratio(part[:, WEIGHT], weight)
        rest[:, MEAN] -= shift
        rest[:, SQUARES] -= part[:, SQUARES] + gap * shift * whole[:, WEIGHT]
        offsets = whole[:, MEAN] ** 2 * part[:, WEIGHT]
        # In full, the bound would give away the values that were removed.
        rest[:, BLUR] += coarse(changed * _ROUNDING * (whole[:, SQUARES] + offsets))
        rest *= (weight > 0)[:, None]
        squares, blur = rest[:, SQUARES], rest[:, BLUR]
        if np.any(squares < -1e3 * blur):
            raise InputError(NEVER_LEARNED.replace("count", "variance"))
        doubtful = changed & (squares < _DIGITS_KEPT * blur)
        squares[changed & (squares <= blur)] = 0.0
        constant = _level_constant_columns(rest, doubtful)
        if np.any(doubtful & ~constant & (blur > weight * FLOOR * overall(rest)[1])):
            raise InputError(
                "These rows lie so far from the others that taking them out would leave a variance "
                "of rounding noise. Fit again without them."
            )
        return type(self)(rest)

    def scaled(self, factor: float) -> Self:
        values = self.values.copy()
        values[:, [WEIGHT, SQUARES, BLUR]] *= factor
        return type(self)(values)

    def selected(self, classes: Ints) -> Self:
        return type(self)(select_classes(self.values, classes))

    def compacted(self) -> Self:
        return type(self)(recentred(self.values))

    def is_sound(self, empty: Self) -> bool:
        return (
            self.values.shape == empty.values.shape
            and are_finite(self.values)
            and are_counts(self.values[:, [WEIGHT, SQUARES, BLUR]])
            and bool(np.all(np.abs(self.values[:, [ORIGIN, MEAN]]) <= 2 * COUNTABLE))
        )


@kernel
def recentred(values: Floats) -> Floats:
    """Move each origin to its mean. Left as they are, the origins spell out a training row."""
    moved = values.copy()
    for c in range(len(values)):
        for j in range(values.shape[2]):
            moved[c, ORIGIN, j] += values[c, MEAN, j]
            moved[c, MEAN, j] += values[c, ORIGIN, j] - moved[c, ORIGIN, j]
    return moved


@kernel
def overall(values: Floats) -> Floats:
    """Return each column's mean and variance over all classes, and its variance within them."""
    out = np.zeros((3, values.shape[2]))
    for j in range(values.shape[2]):
        total, heaviest = 0.0, 0
        for c in range(len(values)):
            total += values[c, WEIGHT, j]
            heaviest = c if values[c, WEIGHT, j] > values[heaviest, WEIGHT, j] else heaviest
        if total == 0:
            continue
        origin, mean, within, between = values[heaviest, ORIGIN, j], 0.0, 0.0, 0.0
        for c in range(len(values)):
            offset = (values[c, ORIGIN, j] - origin) + values[c, MEAN, j]
            mean += values[c, WEIGHT, j] / total * offset
        for c in range(len(values)):
            gap = (values[c, ORIGIN, j] - origin) + values[c, MEAN, j] - mean
            between += values[c, WEIGHT, j] / total * gap * gap
            within += values[c, SQUARES, j] / total
        out[0, j], out[1, j], out[2, j] = origin + mean, within + between, within
    return out


@inline
def _update(cell: Lanes, weight: Lanes, values: Floats, at: int, width: int, count: int) -> None:
    """Welford's update of `count` columns. A missing cell changes nothing."""
    zero = splat(0.0)
    before = load_first(values, at + WEIGHT * width, count)
    origin = if_positive(
        before, load_first(values, at + ORIGIN * width, count), if_present(cell, cell, zero)
    )
    mean = load_first(values, at + MEAN * width, count)
    gap = if_present(cell, cell - origin - mean, zero)
    step = gap * (weight / (before + weight))
    squares = load_first(values, at + SQUARES * width, count) + gap * step * before
    store_first(values, at + WEIGHT * width, if_present(cell, before + weight, before), count)
    store_first(values, at + ORIGIN * width, origin, count)
    store_first(values, at + MEAN * width, mean + step, count)
    store_first(values, at + SQUARES * width, squares, count)


@kernel
def _count(block: Floats, labels: Ints, sample_weight: Floats, values: Floats) -> bool:
    width, farthest = block.shape[1], splat(0.0)
    whole = width - width % LANES
    for i in range(len(block)):
        if labels[i] < 0:
            continue
        weight, first = (
            splat(sample_weight[i] if len(sample_weight) else 1.0),
            labels[i] * PLANES * width,
        )
        for j in range(0, width, LANES):
            prefetch(block, i * width + j + READ_AHEAD)
            if j < whole:  # with a constant count, the loads and stores need no mask
                cell = load_first(block, i * width + j, LANES)
                _update(cell, weight, values, first + j, width, LANES)
            else:
                cell = load_first(block, i * width + j, width - j)
                _update(cell, weight, values, first + j, width, width - j)
            farthest = larger(cell * cell, farthest)
    return largest(farthest) <= COUNTABLE * COUNTABLE


def _level_constant_columns(rest: Floats, doubtful: Bools) -> Bools:
    """Find the columns that a subtraction left with one value, and make that exact."""
    constant = np.zeros(rest.shape[2], np.bool_)
    for j in np.flatnonzero(doubtful.any(axis=0) & ~rest[:, SQUARES].any(axis=0)):
        seen = rest[:, WEIGHT, j] > 0
        weight, origin, mean, _, blur = rest[seen, :, j].T
        surest = np.argmin(blur)
        noise = np.sqrt(_ROUNDING * blur / weight)
        value = origin[surest] + (mean[surest] if abs(mean[surest]) > noise[surest] else 0.0)
        # One mean alone proves nothing, unless it is a value that was seen or is of one row.
        confirmed = len(weight) > 1 or value == origin[0] or weight[0] == 1
        if confirmed and np.all(np.abs((origin - value) + mean) <= noise + noise[surest]):
            constant[j] = True
            rest[seen, ORIGIN, j], rest[seen, MEAN, j], rest[seen, BLUR, j] = value, 0.0, 0.0
    return constant


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.inf)
