"""The interface of a family of likelihood: count, add, subtract, give evidence."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, NoReturn, Self, TypeAlias

import numpy as np

from naively.arrays import Bools, Floats, Ints
from naively.columns.table import Table
from naively.compute.jit import kernel
from naively.errors import InputError

Block: TypeAlias = Any  # some rows of a family's columns, in the form that its kernels take
Options: TypeAlias = Mapping[int, tuple[Any, ...]]  # what follows a kind's name, by column

FINITE = sys.float_info.max
COUNTABLE = 1e100  # a weighted sum of squares of such numbers stays finite
NEVER_LEARNED = "Some of these rows were never learned: a count would go negative."


@dataclass(frozen=True)
class Smoothing:
    """How raw statistics become probabilities. It can change without counting again."""

    alpha: float | Floats = 1.0
    var_smoothing: float | None = None  # scikit-learn's rule for variances; None is the textbook's
    norm: bool = False
    min_categories: int | Ints = 0


@dataclass(frozen=True)
class Context:
    """What a family needs from its model to derive scoring tables."""

    class_counts: Floats
    possible: Bools  # the classes that can be predicted
    smoothing: Smoothing
    absolute: bool  # if False, evidence may be off by any amount that all classes share


class Evidence(ABC):
    """A family's scoring tables. They never change, so threads can share them."""

    bias: Floats | float = 0.0  # per class, the part that is the same in every row
    # With alpha=0, how many times each class is ruled out: the power of alpha in the likelihood.
    vetoes: "Evidence | None" = None

    @abstractmethod
    def add(self, block: Block, scores: Floats) -> bool:
        """Add log p(cells | class) to padded `scores`. Return False at an invalid cell."""


@dataclass(eq=False)
class Likelihood(ABC):
    """Raw statistics of some columns. The fields are what a model file stores.

    Methods other than `count` return a new object, so a refused change leaves nothing behind.
    """

    kind: ClassVar[str]
    grown: ClassVar[tuple[str, ...]] = ("stats",)  # all other fields are the fixed layout
    lowest: ClassVar[float] = -FINITE

    columns: Ints
    stats: Floats = field(default_factory=lambda: np.empty(0), kw_only=True)  # classes first

    @classmethod
    def plan(cls, columns: Ints, options: Options, table: Table, weights: Floats) -> Self:
        """Fix the layout from the first rows."""
        cls.refuse_options(options)
        return cls(columns)

    @classmethod
    def refuse_options(cls, options: Options) -> None:
        if any(options.values()):
            raise InputError(f"The kind {cls.kind!r} takes no options.")

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape of one class's statistics."""

    @abstractmethod
    def count(self, block: Block, labels: Ints, weights: Floats) -> bool:
        """Add rows in place. At an invalid cell, stop part of the way and return False."""

    @abstractmethod
    def evidence(self, context: Context) -> Evidence:
        """Derive the scoring tables."""

    @abstractmethod
    def missing(self, class_counts: Floats) -> Floats:
        """Return the weight of the missing cells, as (classes, columns)."""

    def read(self, table: Table) -> Block:
        """Fetch the block that `count` takes."""
        return table.numbers(self.columns)

    def query(self, table: Table) -> Block:
        """Fetch the block that the evidence takes."""
        return self.read(table)

    def log_base(self, table: Table) -> Floats | float:
        """Return the part of each row's log likelihood that all classes share."""
        return 0.0

    def kind_of(self, index: int) -> str:
        """Name the kind of the column `columns[index]`."""
        return self.kind

    @property
    def bounds(self) -> tuple[float, float]:
        """The range of cells that can be counted."""
        return max(self.lowest, -COUNTABLE), COUNTABLE

    def accepts(self, block: Block) -> bool:
        """Tell whether `count` would finish."""
        return within(block.reshape(-1), *self.bounds)

    def refuse(self, table: Table) -> NoReturn:
        """Name the cell that a kernel stopped at."""
        for _, rows in table.chunks(0, table.n_rows, max(1, (1 << 20) // len(self.columns))):
            block = rows.numbers(self.columns).astype(np.float64)
            invalid = np.argwhere((block < self.bounds[0]) | (block > self.bounds[1]))
            if len(invalid):
                row, j = invalid[0]
                value = float(block[row, j])
                rows.refuse(self.columns[j], row, value, self._objection(value, table.schema.owner))
        raise InputError("The input changed while it was being read, or is damaged.")

    def _objection(self, value: float, owner: str) -> str:
        if np.isinf(value):
            return "Input X contains infinity. Use NaN for a missing value."
        low, high = self.bounds
        if value < 0 <= low:
            return f"Negative values in data passed to {owner} (input X) are not allowed."
        return f"A {self.kind} column takes numbers from {low:g} to {high:g}."

    def blank(self, n_classes: int) -> Self:
        """Return the same layout with nothing counted."""
        return self.holding(np.zeros((n_classes, *self.shape)))

    def holding(self, stats: Floats) -> Self:
        return replace(self, stats=stats)

    def plus(self, other: Self) -> Self:
        mine, theirs = self._aligned(other)
        return mine.holding(mine.stats + theirs)

    def minus(self, other: Self) -> Self:
        mine, theirs = self._aligned(other)
        return mine.holding(reduced(mine.stats, theirs))

    def check_totals(self, class_counts: Floats) -> None:  # noqa: B027
        """After a subtraction, refuse if a count that the statistics only imply is negative."""

    def compacted(self) -> Self:
        """Drop what no counted row holds, such as a forgotten category."""
        return self

    def _aligned(self, other: Self) -> tuple[Self, Floats]:
        """Return this family and the other's statistics, grown to one shape."""
        return self, other.stats

    def same_layout(self, other: "Likelihood") -> bool:
        return type(self) is type(other) and all(
            np.array_equal(getattr(self, item.name), getattr(other, item.name))
            for item in fields(self)
            if item.name not in self.grown
        )

    def is_sound(self) -> bool:
        """Check a family read from a file, whose shapes and indices kernels will trust."""
        return self.stats.shape[1:] == self.shape and bool(np.all(self.stats >= 0))


def reduced(counts: Floats, removed: Floats) -> Floats:
    """Subtract counts. What only rounding leaves behind becomes zero."""
    left = counts - removed
    left[(np.abs(left) <= 1e-10 * counts) & (left != np.rint(left))] = 0.0
    if np.any(left < 0):
        raise InputError(NEVER_LEARNED)
    return left


def log_shares(smoothed: Floats, axis: int = -1) -> tuple[Floats, Floats | None]:
    """Return the log of each count's share along an axis, and which shares are zero.

    A zero stands for a vanishing alpha: its log share leaves out the factor alpha, which the
    second array counts. A class with only zeros is uniform, as it is for any alpha.
    """
    totals = smoothed.sum(axis=axis, keepdims=True)
    if smoothed.size == 0:
        return smoothed, None
    if smoothed.min() > 0:
        logs = np.log(smoothed)
        logs -= np.log(totals)
        return logs, None
    zero = smoothed == 0
    logs = np.log(np.where(zero, 1.0, smoothed))
    logs -= np.log(np.where(totals > 0, totals, smoothed.shape[axis]))
    return logs, (zero & (totals > 0)).astype(np.float64)


@kernel
def within(values: Floats, low: float, high: float) -> bool:
    """Tell whether every value is in a range or missing."""
    outside = False
    for i in range(len(values)):
        outside |= (values[i] < low) | (values[i] > high)
    return not outside
