"""Evidence of the form intercept + slope * cell, for dense and sparse blocks."""

from functools import cached_property

import numpy as np

from naively.arrays import Floats, Index, Ints
from naively.columns.sparse import Entries
from naively.compute.jit import inline, kernel
from naively.compute.lanes import (
    HAS_WIDE_REGISTERS,
    LANES,
    Lanes,
    aligned,
    class_last,
    if_present,
    load,
    padded,
    prefetch,
    splat,
    store,
    store_first,
    total,
)
from naively.evidence.base import Evidence, Parts
from naively.evidence.tiles import FARTHEST, HAS_GAPS, INVALID, TILE, load_tile
from naively.statistics.sums import above, line_is_sound

_NO_INTERCEPTS: Floats = np.empty((0, 0))
_NO_CLASSES: Ints = np.empty(0, np.intp)
# Adding up a vector's lanes costs about this many products, and such loops run a little slower.
_FOLDING_COST, _MOST_WORK = 4, 0.7
_AHEAD = 24  # how many sparse entries early a row of slopes is fetched


class LinearEvidence(Evidence):
    """A missing cell adds neither its intercept nor its slope."""

    def __init__(
        self, n_classes: int, width: int, rules: tuple[Floats, float, float], has_intercepts: bool
    ) -> None:
        """`rules` are the thresholds, if any, and the lowest and highest valid cell."""
        self.slopes, self.rules = aligned((width, padded(n_classes))), rules
        self.intercepts = np.zeros((n_classes, width)) if has_intercepts else _NO_INTERCEPTS

    def put(
        self, first: int, slopes: Floats, intercepts: Floats | None, weights: Floats, base: int
    ) -> None:
        """Fill in the columns from `first`. Slopes are relative to the class `base`, if any."""
        _transpose(slopes, weights, base, self.slopes, first)
        if intercepts is not None:
            weighted = intercepts * weights if len(weights) else intercepts
            self.intercepts[:, first : first + slopes.shape[1]] = weighted

    def add(self, block: Floats | Entries, scores: Floats) -> bool:
        rest = (*self.rules, self.slopes, self.intercepts, scores)
        if not isinstance(block, Entries):
            return _add_dense(block, *rest, *self._by_class)
        return (_add_columns if block.by_column else _add_rows)(
            block.starts, block.indices, block.values, *rest
        )

    @cached_property
    def _by_class(self) -> tuple[Ints, Floats]:
        """List the classes that have slopes, and those slopes, if they would leave lanes idle."""
        (width, classes), listed = self.slopes.shape, _NO_CLASSES
        if classes == LANES:
            listed = np.flatnonzero(self.slopes.any(axis=0))
        if len(listed) * (padded(width) / LANES + _FOLDING_COST) > width * _MOST_WORK:
            listed = _NO_CLASSES
        return listed, class_last(self.slopes[:, listed])

    def explain(self, block: Floats | Entries, places: Ints, out: Floats) -> bool:
        if isinstance(block, Entries):
            return self.explain_whole(block, places, out)
        intercepts = class_last(self.intercepts) if len(self.intercepts) else 0 * self.slopes
        return _explain_dense(block, *self.rules, self.slopes, intercepts, places, out)

    def parts(self, block: Floats | Entries, n_classes: int) -> Parts | None:
        if not isinstance(block, Entries):
            return None
        entries, thresholds = slice(block.starts[0], block.starts[-1]), self.rules[0]
        rows = np.arange(len(block.starts) - 1).repeat(np.diff(block.starts))
        ids, values = block.indices[entries], block.values[entries] * 1.0
        rows, ids = (ids, rows) if block.by_column else (rows, ids)
        amounts = (
            values > thresholds[np.minimum(ids, len(thresholds) - 1)].astype(values.dtype)
            if len(thresholds)
            else np.nan_to_num(values)
        )
        return Parts(rows, ids, self.slopes[ids, :n_classes] * amounts[:, None])


@kernel
def _transpose(slopes: Floats, weights: Floats, base: int, table: Floats, first: int) -> None:
    for j in range(slopes.shape[1]):
        weight = weights[j] if len(weights) else 1.0
        shared = slopes[base, j] if base >= 0 else 0.0
        for c in range(len(slopes)):
            table[np.uintp(first + j), c] = (slopes[c, j] - shared) * weight


@inline
def _withdraw(intercepts: Floats, j: Index, scores: Floats, row: Index) -> None:
    """The bias holds every column's intercept, so a missing cell takes its own back."""
    for k in range(len(intercepts)):
        scores[row, k] -= intercepts[k, j]


@inline
def _add_column(
    sums: tuple[Lanes, ...], tile: Floats, slopes: Floats, j: int, k: int
) -> tuple[Lanes, ...]:
    width, classes = slopes.shape
    slope = load(slopes, j * classes + k)
    return (
        sums[0] + slope * splat(tile[np.uintp(j)]),
        sums[1] + slope * splat(tile[np.uintp(j + width)]),
        sums[2] + slope * splat(tile[np.uintp(j + 2 * width)]),
        sums[3] + slope * splat(tile[np.uintp(j + 3 * width)]),
    )


@inline
def _add_class(
    tile: Floats, width: int, by_class: Floats, place: int, scores: Floats, k: int
) -> None:
    """Here the lanes run along a row. Past its end they meet slopes of 0."""
    a = b = c = d = splat(0.0)
    for j in range(0, width, LANES):
        slope = load(by_class, place * by_class.shape[1] + j)
        a = a + slope * load(tile, j)
        b = b + slope * load(tile, j + width)
        c = c + slope * load(tile, j + 2 * width)
        d = d + slope * load(tile, j + 3 * width)
    for row, products in enumerate((total(a), total(b), total(c), total(d))):
        scores[row, np.uintp(k)] += products


@kernel
def _add_dense(
    block: Floats,
    thresholds: Floats,
    low: float,
    high: float,
    slopes: Floats,
    intercepts: Floats,
    scores: Floats,
    listed: Ints,
    by_class: Floats,
) -> bool:
    width, classes = slopes.shape
    tile = np.zeros(TILE * width + LANES)
    for top in range(0, len(block), TILE):
        state = load_tile(block, top, low, high, tile)
        if state == INVALID:
            return False
        if state == HAS_GAPS:
            for row in range(min(TILE, len(block) - top)):
                for j in range(width):
                    if np.isnan(tile[row * width + j]):
                        tile[row * width + j] = -np.inf if len(thresholds) else 0.0
                        _withdraw(intercepts, j, scores, top + row)
        for row in range(TILE if len(thresholds) else 0):
            for j in range(width):
                cell = np.uintp(row * width) + np.uintp(j)
                tile[cell] = above(tile[cell], thresholds, j, block)
        for place, k in enumerate(listed):
            _add_class(tile, width, by_class, place, scores[top:], k)
        for k in range(0, 0 if len(listed) else classes, LANES):
            zero = splat(0.0)
            even = odd = (zero, zero, zero, zero)
            # Two sets of sums, if they fit, so that no addition waits for another.
            paired = width - width % 2 if HAS_WIDE_REGISTERS else 0
            for j in range(0, paired, 2):
                even = _add_column(even, tile, slopes, j, k)
                odd = _add_column(odd, tile, slopes, j + 1, k)
            for j in range(paired, width):
                even = _add_column(even, tile, slopes, j, k)
            for row in range(TILE):
                at = (top + row) * classes + k
                store(scores, at, load(scores, at) + even[row] + odd[row])
    return True


@inline
def _amount(cell: float, j: Index, thresholds: Floats, like: Floats) -> Lanes:
    return splat(above(cell, thresholds, j, like) if len(thresholds) else min(cell, FARTHEST))


@kernel
def _add_rows(
    starts: Ints,
    indices: Ints,
    values: Floats,
    thresholds: Floats,
    low: float,
    high: float,
    slopes: Floats,
    intercepts: Floats,
    scores: Floats,
) -> bool:
    width, classes = slopes.shape
    last = np.uintp(max(len(values) - 1, 0))
    for i in range(len(starts) - 1):
        if not line_is_sound(starts, i, len(values)):
            return False
        # Up to three vectors of classes in a pass, so that their cache lines are fetched together.
        for k in range(0, classes, 3 * LANES):
            has_second, has_third = k + LANES < classes, k + 2 * LANES < classes
            first = second = third = splat(0.0)
            for entry in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
                j, cell = np.uintp(indices[entry]), np.float64(values[entry])
                if j >= np.uintp(width):
                    return False
                at = np.intp(j) * classes + k
                coming = indices[min(entry + np.uintp(_AHEAD), last)] * classes + k
                prefetch(slopes, coming)
                if low <= cell <= high:
                    amount = _amount(cell, j, thresholds, values)
                    first = first + load(slopes, at) * amount
                    if has_second:
                        prefetch(slopes, coming + LANES)
                        second = second + load(slopes, at + LANES) * amount
                    if has_third:
                        prefetch(slopes, coming + 2 * LANES)
                        third = third + load(slopes, at + 2 * LANES) * amount
                elif not np.isnan(cell):
                    return False
                elif k == 0:
                    _withdraw(intercepts, j, scores, i)
            at = i * classes + k
            store(scores, at, load(scores, at) + first)
            if has_second:
                store(scores, at + LANES, load(scores, at + LANES) + second)
            if has_third:
                store(scores, at + 2 * LANES, load(scores, at + 2 * LANES) + third)
    return True


@kernel
def _add_columns(
    starts: Ints,
    indices: Ints,
    values: Floats,
    thresholds: Floats,
    low: float,
    high: float,
    slopes: Floats,
    intercepts: Floats,
    scores: Floats,
) -> bool:
    width, classes = slopes.shape
    last = np.uintp(max(len(values) - 1, 0))
    for k in range(0, classes, LANES):  # one vector at a time keeps more rows in the cache
        for j in range(width):
            if not line_is_sound(starts, j, len(values)):
                return False
            slope = load(slopes, j * classes + k)
            for entry in range(np.uintp(starts[j]), np.uintp(starts[j + 1])):
                i, cell = np.intp(indices[entry]), np.float64(values[entry])
                prefetch(scores, indices[min(entry + np.uintp(2 * _AHEAD), last)] * classes + k)
                if not 0 <= i < len(scores) or cell < low or cell > high:
                    return False
                if not np.isnan(cell):
                    at = i * classes + k
                    store(
                        scores, at, load(scores, at) + slope * _amount(cell, j, thresholds, values)
                    )
                elif k == 0:
                    _withdraw(intercepts, j, scores, i)
    return True


@kernel
def _explain_dense(
    block: Floats,
    thresholds: Floats,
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
            amount = _amount(cell, j, thresholds, block)
            for k in range(0, classes, LANES):
                term = load(intercepts, j * classes + k) + load(slopes, j * classes + k) * amount
                term = if_present(splat(cell), term, splat(0.0))
                store_first(out, (i * n_terms + places[j]) * n_classes + k, term, n_classes - k)
    return True
