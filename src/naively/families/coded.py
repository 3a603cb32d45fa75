"""Categories that come as the whole numbers 0, 1, 2 and so on, as scikit-learn takes them."""

import warnings
from functools import cached_property
from typing import NoReturn, Self

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.table import Table
from naively.compute.jit import kernel
from naively.statistics.cells import FIRST, MISSING, CellCounts
from naively.terms.base import Options, Status, refuse_outside
from naively.terms.categories import Categories
from naively.terms.cells import CellTerms
from naively.terms.context import Context
from naively.terms.formulas import BinCode, CategoryCode

MAX_CODE = 10_000_000
_WHOLE, _FRACTIONAL, _INVALID = range(3)


class Coded(CellTerms):
    """Every code up to the highest one counted is a category, whether it occurred or not."""

    kind = "coded"

    @classmethod
    def plan(cls, columns: Ints, options: Options, table: Table, sample_weight: Floats) -> Self:
        return cls.of(columns)

    @classmethod
    def of(cls, columns: Ints) -> Self:
        return cls(categories=Categories(columns, np.zeros_like(columns), np.empty(0, np.int64)))

    @cached_property
    def columns(self) -> Ints:  # type: ignore[override]
        return self.categories.columns

    def is_sound(self) -> bool:
        others = len(self.bins) + len(self.pairs) + len(self.rules)
        return super().is_sound() and not (others or self.categories.n_common.any())

    def empty(self, n_classes: int) -> CellCounts:
        return CellCounts.zeros(n_classes, self.categories.n_common, range(0))

    def read(self, table: Table) -> tuple[Ints, Ints]:
        """Return the codes, and the highest in each column."""
        block = table.numbers_or_integers(self.columns)
        codes, highest = np.empty(block.shape, np.int32), np.zeros(block.shape[1], np.int32)
        state = _encode(block, codes, highest)
        if state == _INVALID:
            self.refuse(table)
        if state == _FRACTIONAL:
            warnings.warn("Category codes with fractions were cut to whole numbers.", stacklevel=2)
        return codes, highest

    def locate(self, table: Table, statistics: CellCounts) -> Ints:
        return self.read(table)[0]

    def axis_codes(self, statistics: CellCounts) -> list[BinCode | CategoryCode]:
        """A code is the bin from one whole number up to just below the next."""
        codes: list[BinCode | CategoryCode] = []
        for position, size in zip(self.columns.tolist(), statistics.sizes.tolist(), strict=True):
            tops = np.nextafter(np.arange(1.0, size + 2), 0)
            codes.append(BinCode(position, 0, tops[: size - 1], (0.0, tops[max(size - 1, 0)])))
        return codes

    def accepts(self, block: tuple[Ints, Ints]) -> bool:
        return max(block[1].tolist()) <= MAX_CODE + FIRST

    def refuse(self, table: Table) -> NoReturn:
        refuse_outside(table, self.columns, 0, MAX_CODE, self.kind)

    def count(
        self, statistics: CellCounts, block: tuple[Ints, Ints], labels: Ints, sample_weight: Floats
    ) -> bool:
        codes, highest = block
        if not _fits(highest, statistics.sizes):
            if labels.min() < 0:  # a row that is not counted needs no room
                highest = codes[labels >= 0].max(axis=0, initial=0)
            if highest.max() > MAX_CODE + FIRST:
                return False
            statistics.grow(highest + 1 - FIRST)
        statistics.add(codes, labels, sample_weight)
        return True

    def cell_sizes(self, statistics: CellCounts, context: Context) -> tuple[Ints, Ints]:
        sizes = np.maximum(statistics.sizes, context.smoothing.min_categories)
        return sizes, sizes

    def cell_names(self, axis: int, statistics: CellCounts, n_codes: int) -> dict[str, int]:
        return {str(code - FIRST): code for code in range(FIRST, n_codes)}

    def status(self, table: Table, statistics: CellCounts, class_counts: Floats) -> Ints:
        codes = self.locate(table, statistics)
        slots = statistics.starts[:-1] + np.where(codes < FIRST + statistics.sizes, codes, 0)
        unseen = statistics.counts[slots].sum(axis=2) == 0
        return np.where(codes == MISSING, Status.MISSING, unseen * Status.UNSEEN).astype(np.int8)


@kernel
def _encode(block: Floats, codes: Ints, highest: Ints) -> int:
    invalid = fractional = False
    for i in range(len(block)):
        for j in range(block.shape[1]):
            cell = np.float64(block[i, j])
            invalid |= (cell < 0) | (cell == np.inf)
            fractional |= cell > np.floor(cell)
            capped = MAX_CODE + 1.0 if cell > MAX_CODE else cell
            codes[i, j] = np.int32(capped + FIRST if cell >= 0 else MISSING)
            highest[j] = max(highest[j], codes[i, j])
    return _INVALID if invalid else _FRACTIONAL if fractional else _WHOLE


@kernel
def _fits(highest: Ints, sizes: Ints) -> bool:
    fits = True
    for j in range(len(highest)):
        fits &= highest[j] < FIRST + sizes[j]
    return fits
