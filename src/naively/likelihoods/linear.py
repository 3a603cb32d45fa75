"""Evidence of the form intercept + slope * cell, for dense and sparse blocks."""

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.sparse import Csr
from naively.compute.jit import inline, kernel
from naively.compute.lanes import (
    LANES,
    class_last,
    if_present,
    load,
    prefetch,
    splat,
    store,
    store_first,
)
from naively.likelihoods.base import COUNTABLE, FINITE
from naively.likelihoods.context import Context
from naively.likelihoods.evidence import Evidence, Parts
from naively.likelihoods.strips import FARTHEST, HAS_GAPS, INVALID, STRIP, load_strip
from naively.likelihoods.sums import Sums, above

_NO_INTERCEPTS: Floats = np.empty((0, 0))
_AHEAD = 24  # how many sparse entries early a row of slopes is fetched


class Linear(Evidence):
    """`slopes` and `intercepts` are (classes, columns). A missing cell adds neither."""

    def __init__(
        self, family: Sums, context: Context, slopes: Floats, intercepts: Floats = _NO_INTERCEPTS
    ) -> None:
        if (weights := family.column_weights(context)) is not None:
            slopes, intercepts = slopes * weights, intercepts * weights[: intercepts.shape[1]]
        self.slopes = class_last(slopes)
        self.intercepts = np.ascontiguousarray(intercepts)
        self.bias = intercepts.sum(axis=1) if len(intercepts) else 0.0
        low, high = family.bounds
        self._rules = (family.cuts, low, FINITE if high >= COUNTABLE else high)

    def add(self, block: Floats | Csr, scores: Floats) -> bool:
        if isinstance(block, Csr):
            return _add_sparse(*block, *self._rules, self.slopes, self.intercepts, scores)
        return _add_dense(block, *self._rules, self.slopes, self.intercepts, scores)

    def explain(self, block: Floats | Csr, places: Ints, out: Floats) -> bool:
        if isinstance(block, Csr):
            return super().explain(block, places, out)
        intercepts = (
            class_last(self.intercepts) if len(self.intercepts) else np.zeros_like(self.slopes)
        )
        return _explain_dense(block, *self._rules, self.slopes, intercepts, places, out)

    def parts(self, block: Floats | Csr, n_classes: int) -> Parts | None:
        if not isinstance(block, Csr):
            return None
        entries, cuts = slice(block.starts[0], block.starts[-1]), self._rules[0]
        rows = np.arange(len(block.starts) - 1).repeat(np.diff(block.starts))
        ids, values = block.indices[entries], block.values[entries]
        amounts = values > cuts[ids].astype(values.dtype) if len(cuts) else np.nan_to_num(values)
        return Parts(rows, ids, self.slopes[ids, :n_classes] * amounts[:, None])


def relative(slopes: Floats, context: Context) -> Floats:
    """Take out what all classes share, so that a huge count cannot drown the other cells."""
    return slopes if context.absolute else slopes - slopes[np.argmax(context.class_counts)]


@inline
def _withdraw(intercepts: Floats, j: int, scores: Floats, row: int) -> None:
    """The bias holds every column's intercept, so a missing cell takes its own back."""
    for k in range(len(intercepts)):
        scores[row, k] -= intercepts[k, j]


@kernel
def _add_dense(
    block: Floats,
    cuts: Floats,
    low: float,
    high: float,
    slopes: Floats,
    intercepts: Floats,
    scores: Floats,
) -> bool:
    width, classes = slopes.shape
    strip = np.zeros(STRIP * width)
    for top in range(0, len(block), STRIP):
        state = load_strip(block, top, low, high, strip)
        if state == INVALID:
            return False
        if state == HAS_GAPS:
            for row in range(min(STRIP, len(block) - top)):
                for j in range(width):
                    if np.isnan(strip[row * width + j]):
                        strip[row * width + j] = -np.inf if len(cuts) else 0.0
                        _withdraw(intercepts, j, scores, top + row)
        for row in range(STRIP if len(cuts) else 0):
            for j in range(width):
                cell = np.uintp(row * width) + np.uintp(j)
                strip[cell] = above(strip[cell], cuts[j], block)
        for k in range(0, classes, LANES):
            at = top * classes + k
            a, b = load(scores, at), load(scores, at + classes)
            c, d = load(scores, at + 2 * classes), load(scores, at + 3 * classes)
            for j in range(width):
                slope = load(slopes, j * classes + k)
                a = a + slope * splat(strip[j])
                b = b + slope * splat(strip[np.uintp(j + width)])
                c = c + slope * splat(strip[np.uintp(j + 2 * width)])
                d = d + slope * splat(strip[np.uintp(j + 3 * width)])
            store(scores, at, a)
            store(scores, at + classes, b)
            store(scores, at + 2 * classes, c)
            store(scores, at + 3 * classes, d)
    return True


@kernel
def _add_sparse(
    starts: Ints,
    indices: Ints,
    values: Floats,
    cuts: Floats,
    low: float,
    high: float,
    slopes: Floats,
    intercepts: Floats,
    scores: Floats,
) -> bool:
    width, classes = slopes.shape
    last = np.uintp(max(len(values) - 1, 0))
    for i in range(len(starts) - 1):
        if not 0 <= starts[i] <= starts[i + 1] <= len(values):
            return False
        for k in range(0, classes, LANES):
            total = splat(0.0)
            for entry in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
                j, cell = np.uintp(indices[entry]), np.float64(values[entry])
                if j >= np.uintp(width):
                    return False
                prefetch(slopes, indices[min(entry + np.uintp(_AHEAD), last)] * classes + k)
                if low <= cell <= high:
                    amount = above(cell, cuts[j], values) if len(cuts) else min(cell, FARTHEST)
                    total = total + load(slopes, np.intp(j) * classes + k) * splat(amount)
                elif not np.isnan(cell):
                    return False
                elif k == 0:
                    _withdraw(intercepts, j, scores, i)
            store(scores, i * classes + k, load(scores, i * classes + k) + total)
    return True


@kernel
def _explain_dense(
    block: Floats,
    cuts: Floats,
    low: float,
    high: float,
    slopes: Floats,
    intercepts: Floats,
    places: Ints,
    out: Floats,
) -> bool:
    (width, classes), (_, n_terms, n_classes) = slopes.shape, out.shape
    for i in range(len(block)):
        for j in range(width):
            cell = np.float64(block[i, j])
            if cell < low or cell > high:
                return False
            amount = splat(above(cell, cuts[j], block) if len(cuts) else min(cell, FARTHEST))
            for k in range(0, classes, LANES):
                term = load(intercepts, j * classes + k) + load(slopes, j * classes + k) * amount
                term = if_present(splat(cell), term, splat(0.0))
                store_first(out, (i * n_terms + places[j]) * n_classes + k, term, n_classes - k)
    return True
