"""The tuned model's bins, categories and pairs: counts, read through weighted views."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.schema import Schema
from naively.columns.table import Table
from naively.compute.jit import kernel
from naively.likelihoods import grid
from naively.likelihoods.base import Likelihood, Status, log_shares
from naively.likelihoods.categorical import Categorical, Named
from naively.likelihoods.context import Context, Smoothing
from naively.likelihoods.evidence import Evidence
from naively.likelihoods.tallies import FIRST, Lookup
from naively.likelihoods.views import VIEWS, Axis, Pick, column_views, pair_views, pick_all

CATEGORICAL, SMOOTHED = "categorical", "kde"
_MOST_CHECKED = 2000  # counts of a term that its importance is corrected from
KINDS = (CATEGORICAL, SMOOTHED, "binned", "bernoulli")


@dataclass(eq=False)
class Tuned(Categorical):
    """The terms are the columns and then the pairs. `weights` is (terms, VIEWS, 1 + classes)."""

    kind = "tuned"

    kinds: list[str]
    common: Ints  # per column: its first categories, which have their own place in a pair's grid
    edges: Floats  # this and the next three have a row for each number column
    tails: Floats
    trends: Floats
    outer: Floats  # the share of the tuning sample in the two outer bins
    pairs: Ints  # (pairs, 2): indices into `columns`
    side: int  # the most groups along one side of a pair's grid

    @cached_property
    def named(self) -> Ints:
        return np.flatnonzero(np.array(self.kinds) == CATEGORICAL)

    @cached_property
    def binned(self) -> Ints:
        return np.flatnonzero(np.array(self.kinds) != CATEGORICAL)

    @cached_property
    def axes(self) -> list[Axis]:
        axes = [Axis(cells, is_number=False) for cells in self.common.tolist()]
        for j, bins, trend in zip(
            self.binned, grid.bin_counts(self.edges), self.trends, strict=True
        ):
            smoothed = self.kinds[j] == SMOOTHED and bins > 2  # two bins are just two categories
            axes[j] = Axis(int(bins), True, trend[: FIRST + bins] if smoothed else None)
        return axes

    @cached_property
    def _pair_grids(self) -> tuple[Ints, Ints]:
        """For each pair and side: the group of each code, and the number of groups."""
        groups = [self.axes[j].groups(self.side) for j in self.pairs.ravel()]
        longest = max(map(len, groups), default=1)
        table = np.zeros((len(groups), longest), np.int32)
        for row, own in zip(table, groups, strict=True):
            row[: len(own)], row[len(own) :] = own, own[-1]
        return table.reshape(-1, 2, longest), table[:, -1].reshape(-1, 2) + 1

    @property
    def sizes(self) -> Sequence[int]:
        axes = zip(self.axes, self.levels, strict=True)
        singles = [axis.cells if axis.is_number else len(levels) for axis, levels in axes]
        return singles + self._pair_grids[1].prod(axis=1).tolist()

    def kept_levels(self, term: int) -> int:
        return int(self.common[term])

    def kind_of(self, index: int) -> str:
        return self.kinds[index]

    def terms(self, table: Table | None = None) -> list[tuple[int, ...]]:
        return super().terms() + [tuple(pair) for pair in self.columns[self.pairs].tolist()]

    def read(self, table: Table) -> tuple[Ints, Named]:
        codes, named = super().read(table)
        if len(self.binned):
            block = table.numbers(self.columns[self.binned])
            if not grid.find_bins(block, self.edges, self.binned, codes):
                self.refuse(table, self.columns[self.binned])
        return codes, named

    def encode(self, block: tuple[Ints, Named]) -> Ints:
        codes = super().encode(block)
        if len(self.pairs):
            _join_pairs(codes, self.pairs, *self._pair_grids)
        return codes

    def evidence(self, context: Context) -> Evidence:
        if context.tuning is None:
            return super().evidence(context)
        table, live = np.zeros(self.stats.shape), context.class_counts > 0
        for term, slots, counts, weights in self._weighted_terms(context):
            table[live, slots] = self._viewed(
                term, counts, weights, np.arange(len(counts)), pick_all
            )
        for pair in range(len(self.pairs)):
            self._hand_over_main_effects(table, pair)
        return Lookup(table, self.starts)

    def importances(self, evidence: Lookup, context: Context) -> Floats:
        """Discount what a row says about itself, which makes rare values look strong."""
        gains, class_counts = super().importances(evidence, context), context.class_counts
        shares = class_counts[class_counts > 0] / class_counts.sum()
        for term, _, counts, weights in self._weighted_terms(context):
            held = np.argwhere(counts)
            slots, labels = held[:: len(held) // _MOST_CHECKED + 1].T
            own = np.eye(len(shares))[labels].T * np.minimum(counts[slots, labels], 1.0)

            def without_own(counts: Floats, slots: Ints, own: Floats = own) -> Floats:
                return np.maximum(pick_all(counts, slots) - own, 0.0)

            flattery = self._viewed(term, counts, weights, slots, pick_all)
            flattery -= self._viewed(term, counts, weights, slots, without_own, own)
            by_row = flattery[labels, np.arange(len(labels))] - shares @ flattery
            gains[term] -= np.average(by_row, weights=counts[slots, labels])
        return gains

    def _weighted_terms(self, context: Context) -> Iterator[tuple[int, slice, Floats, Floats]]:
        """Yield each term, its slots, and the counts and weights of the classes with rows."""
        assert context.tuning is not None
        live = context.class_counts > 0
        counts = np.ascontiguousarray(self.stats[live].T) * context.tuning.scale
        weights = context.tuning.by_class(self.weights)[..., live]
        for term in np.flatnonzero(weights.any(axis=(1, 2))).tolist():
            slots = slice(
                self.starts[term] + FIRST * (term >= len(self.columns)), self.starts[term + 1]
            )
            yield term, slots, counts[slots], weights[term]

    def _viewed(
        self,
        term: int,
        counts: Floats,
        weights: Floats,
        slots: Ints,
        pick: Pick,
        left_out: Floats | float = 0.0,
    ) -> Floats:
        if (pair := term - len(self.columns)) < 0:
            views = column_views(self.axes[term], counts, slots, pick, left_out)
        else:
            (i, j), grid_counts = self.pairs[pair], counts.reshape(*self._pair_grids[1][pair], -1)
            views = pair_views((self.axes[i], self.axes[j]), grid_counts, slots, pick)
        return np.einsum("vk,vkr->kr", weights[: len(views)], views)

    def _hand_over_main_effects(self, table: Floats, pair: int) -> None:
        """Move what each column says alone into its own term. The pair keeps the interaction.

        That changes no sum, except that an unseen value is left with no evidence at all.
        """
        term = len(self.columns) + pair
        groups, (height, width) = self._pair_grids[0][pair], self._pair_grids[1][pair]
        first, last = self.starts[term] + FIRST, self.starts[term + 1]
        mass = self.stats[:, first:last].sum(axis=0).reshape(height, width)
        cells = table[:, first:last].reshape(-1, height, width)
        by_row, by_column = (
            mass / np.maximum(mass.sum(axis, keepdims=True), 1e-300) for axis in (1, 0)
        )
        row_means, column_means = (cells * by_row).sum(axis=2), (cells * by_column).sum(axis=1)
        down, across = row_means / 2, column_means / 2
        for _ in range(6):  # least squares, in half steps so that neither column is favoured
            down, across = (
                (down + row_means - across @ by_row.T) / 2,
                (across + column_means - down @ by_column) / 2,
            )
        seen = np.outer(mass.any(axis=1), mass.any(axis=0))
        table[:, first:last] = ((cells - down[:, :, None] - across[:, None]) * seen).reshape(
            len(table), -1
        )
        for term, group, effect in zip(self.pairs[pair], groups, (down, across), strict=True):
            first, last = self.starts[term : term + 2]
            table[:, first:last] += effect[
                :, group[np.minimum(np.arange(last - first), len(group) - 1)]
            ]

    def term_weights(self) -> Floats:
        by_class = self.weights[..., :1] + self.weights[..., 1:]
        return np.abs(by_class).mean(axis=2).sum(axis=1)

    def log_probabilities(self, term: int, smoothing: Smoothing) -> tuple[Floats, Floats | None]:
        """Return a column's plain distribution in each class. Pairs have no part in the density."""
        if term >= len(self.columns):
            return np.zeros_like(self.counts(term)), None
        axis = self.axes[term]
        if not axis.is_number:
            return super().log_probabilities(term, smoothing)
        if self.kinds[term] != SMOOTHED:
            return log_shares(self.counts(term) + smoothing.alpha)
        # Near each bin, the rows over the room that they take: wide where rows are few.
        counts, row = (
            self.stats[:, self.starts[term] : self.starts[term + 1]].T,
            np.searchsorted(self.binned, term),
        )
        room = np.append(np.zeros(FIRST), grid.bin_widths(self.edges[row], self.tails[row]))[
            :, None
        ]
        width = 0.6 * max(counts.sum() / len(self.stats), 1.0) ** -0.5 if axis.cells > 20 else 1e-3
        masses = (room * axis.smooth(counts, width))[FIRST:] / axis.smooth(room, width)[FIRST:]
        return log_shares(masses.T + smoothing.alpha / axis.cells)

    def log_base(self, table: Table, context: Context) -> Floats | float:
        own = np.flatnonzero(np.array(self.kinds)[self.binned] != "bernoulli")
        if context.tuning is not None or len(own) == 0:
            return 0.0
        block = table.numbers(self.columns[self.binned[own]])
        return grid.log_bin_shapes(block, self.edges[own], self.tails[own])

    def describe(self, index: int, schema: Schema, context: Context) -> dict[str, Any]:
        if self.kinds[index] == CATEGORICAL:
            return super().describe(index, schema, context)
        edges = self.edges[np.searchsorted(self.binned, index)]
        return grid.describe_bins(self, index, edges, schema, context)

    def status(self, table: Table) -> Ints:
        status = super().status(table)
        if len(self.binned):
            block = table.numbers(self.columns[self.binned])
            status[:, self.binned] = grid.range_status(block, self.edges, self.tails)
        return status

    def usual_shares(self, class_counts: Floats, single: float) -> Floats:
        shares = super().usual_shares(class_counts, single)
        shares[Status.UNSEEN, self.binned] = 0.0
        # Later rows may have left the range of the tuning sample; they swell the outer bins.
        swell = grid.outer_shares(self, self.binned, class_counts) - self.outer
        shares[Status.OUT_OF_RANGE, self.binned] = np.maximum(swell, 0.0)
        return shares

    def same_layout(self, other: Likelihood) -> bool:
        return (
            isinstance(other, Tuned)
            and super().same_layout(other)
            and all(
                list(islice(mine, kept)) == list(islice(theirs, kept))
                for mine, theirs, kept in zip(self.levels, other.levels, self.common, strict=True)
            )
        )

    def weights_shape(self, tuned_classes: int) -> tuple[int, ...]:
        return len(self.columns) + len(self.pairs), VIEWS, 1 + tuned_classes

    def is_sound(self) -> bool:
        width, numbers = len(self.columns), len(self.binned)
        return bool(
            len(self.kinds) == len(self.common) == width
            and set(self.kinds) <= set(KINDS)
            and self.pairs.dtype.kind == self.common.dtype.kind == "i"
            and self.pairs.shape[1:] == (2,)
            and np.all((self.pairs >= 0) & (self.pairs < width))
            and np.all((self.common >= 0) & (self.common <= list(map(len, self.levels))))
            and not any(self.levels[j] for j in self.binned)
            and isinstance(self.side, int)
            and 1 <= self.side <= 1024
            and grid.grid_is_sound(self.edges, self.tails, numbers)
            and self.trends.shape == (numbers, FIRST + self.edges.shape[1])
            and self.outer.shape == (numbers,)
            and np.all(np.abs(self.trends) < 1e3)
            and super().is_sound()
        )


@kernel
def _join_pairs(codes: Ints, pairs: Ints, groups: Ints, shapes: Ints) -> None:
    """Fill the last columns of `codes` with the cells of the pairs."""
    first, last = codes.shape[1] - len(pairs), np.uintp(groups.shape[2] - 1)
    for i in range(len(codes)):
        for p in range(len(pairs)):
            down = groups[p, 0, min(np.uintp(codes[i, np.uintp(pairs[p, 0])]), last)]
            across = groups[p, 1, min(np.uintp(codes[i, np.uintp(pairs[p, 1])]), last)]
            codes[i, np.uintp(first + p)] = FIRST + down * shapes[p, 1] + across
