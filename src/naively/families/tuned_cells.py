"""The tuned model's bins, categories, pairs and rules: counts, read through weighted views."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import compress
from typing import Self

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.table import Table
from naively.evidence.cells import CellEvidence
from naively.families.bernoulli import Bernoulli
from naively.families.binned import Binned
from naively.families.categorical import Categorical
from naively.families.kde import KernelDensity
from naively.statistics.cells import FIRST, UNSEEN, CellCounts, slot_starts
from naively.terms.base import Options
from naively.terms.bins import Bins
from naively.terms.categories import Categories
from naively.terms.cells import CellTerms
from naively.terms.context import Context, TermWeights
from naively.terms.joins import Pairs
from naively.terms.rules import Rules
from naively.terms.shapes import rising, without_slight_turns
from naively.terms.times import Part
from naively.terms.views import VIEWS, Cases, ViewConstants, column_views, pair_views, smooth

BIN_KINDS = (KernelDensity.kind, Binned.kind, Bernoulli.kind)
_HALF_STEPS = 6  # of least squares; later ones move a main effect by under a percent


@dataclass(frozen=True, eq=False)
class TunedCells(CellTerms):
    """The weights are (terms, VIEWS, 1 + classes). These fields have a row for each binned axis."""

    kind = "tuned"
    shown_bins = KernelDensity.shown_bins

    kinds: Sequence[str] = ()
    trends: Floats = field(default_factory=lambda: np.empty((0, 0)))  # each slot's position
    outer: Floats = field(default_factory=lambda: np.empty(0))  # the sample's share in outer bins
    # +1 or -1 if the second tuned class may only become likelier or less likely, and else 0.
    directions: Ints = field(default_factory=lambda: np.empty(0, np.intp))

    @classmethod
    def plan(cls, columns: Ints, options: Options, table: Table, sample_weight: Floats) -> Self:
        raise NotImplementedError("Only tuning plans these terms, since it needs the labels.")

    def is_sound(self) -> bool:
        return bool(
            super().is_sound()
            and len(self.kinds) == len(self.bins)
            and set(self.kinds) <= set(BIN_KINDS)
            and self.trends.shape == (len(self.bins), FIRST + self.bins.edges.shape[1])
            and self.outer.shape == self.directions.shape == (len(self.bins),)
            and self.trends.dtype == self.outer.dtype == float
            and np.all(np.abs(self.trends) < 1e3)
            and np.all(np.isfinite(self.outer))
            and set(self.directions.tolist()) <= {-1, 0, 1}
        )

    @property
    def plain_axes(self) -> Ints:
        """Those that a rule may ask about: no trend, and no codes beside a column's bins."""
        are_codes = np.isin(self.categories.columns, self.bins.columns)
        return np.flatnonzero(~np.concatenate([self.bins.parts == Part.TREND, are_codes]))

    def only(self, terms: list[int]) -> Self:
        """Keep these terms, which include every axis that a joined one asks about."""
        kept, n_axes = np.isin(np.arange(len(self.fixed_sizes)), terms), len(self.axes)
        number = np.cumsum(kept[:n_axes], dtype=np.intp) - 1
        pairs = Pairs(number[self.pairs.axes[kept[n_axes : self.first_rule]]], self.pairs.side)
        trees = map(self.rules.tree, np.flatnonzero(kept[self.first_rule :]).tolist())
        rules = Rules.of([(number[axes], masks, children) for axes, masks, children in trees])
        # Unless they are grouped, only a joined term needs to know the common categories.
        asked = np.isin(self.named, [a for t in terms if t >= n_axes for a in self.axes_of(t)])
        named, own, binned = self.categories, kept[self.named], kept[: len(self.bins)]
        asked |= own & named.are_grouped
        common = (named.n_common * asked)[own], named.checksums[asked.repeat(named.n_common)]
        return replace(
            self,
            bins=Bins(*(getattr(self.bins, item.name)[binned] for item in fields(Bins))),
            categories=Categories(named.columns[own], *common, named.are_grouped),
            pairs=pairs,
            rules=rules,
            kinds=list(compress(self.kinds, binned)),
            trends=self.trends[binned],
            outer=self.outer[binned],
            directions=self.directions[binned],
        )

    def kind_of(self, position: int) -> str:
        axis = self.first_axes[np.searchsorted(self.columns, position)]
        return self.kinds[axis] if axis < len(self.bins) else Categorical.kind

    def is_smoothed(self, axis: int) -> bool:
        return axis < len(self.bins) and self.kinds[axis] == KernelDensity.kind

    def views(
        self, term: int, counts: Floats, cases: Cases, constants: ViewConstants
    ) -> list[Floats]:
        """`counts` are a term's, by code."""
        if (pair := term - len(self.axes)) < 0 or pair >= len(self.pairs):
            return column_views(counts, self._trend(term), cases, constants)
        down, across = map(self.has_gaussians, self.pairs.axes[pair])
        grid = counts[FIRST:].reshape(*self.grids.shapes[pair], -1)
        return pair_views(
            grid, (down, across), cases._replace(slots=cases.slots - FIRST), constants
        )

    def has_gaussians(self, axis: int) -> bool:
        return self.is_smoothed(axis) and self.axes[axis].cells > 2  # two bins are two categories

    def _trend(self, axis: int) -> Floats | None:
        return (
            self.trends[axis, : FIRST + self.axes[axis].cells] if self.has_gaussians(axis) else None
        )

    def evidence(self, statistics: CellCounts, context: Context) -> CellEvidence:
        if context.weights is None:
            return self._densities(statistics, context)
        evidence = CellEvidence(len(context.class_counts), slot_starts(statistics.sizes))
        live, constants = context.class_counts > 0, ViewConstants(**context.weights.constants)
        weights = context.by_class(context.weights.values)[..., live]
        nobody = np.zeros((np.count_nonzero(live), 1))
        for term in np.flatnonzero(weights.any(axis=(1, 2))).tolist():
            counts = statistics.of_term(term)[:, live] * context.scale
            first = FIRST * (term >= len(self.axes))
            views = self.views(
                term, counts, Cases(np.arange(first, len(counts)), nobody), constants
            )
            blend = np.einsum("vk,vkc->ck", weights[term, : len(views)], views)
            evidence.of_term(term)[first:, live] = blend
        for pair in range(len(self.pairs)):
            self._hand_over_main_effects(statistics, evidence, pair)
        evidence.table[evidence.starts[:-1] + UNSEEN] = (
            0.0  # times beyond a trend are counted there
        )
        if len(context.weights.values.T) == 3 and {0, 1} <= set(context.tuned_classes.tolist()):
            self._straighten(statistics, evidence, context, constants.least_turn)
        return evidence

    def _straighten(
        self, counts: CellCounts, evidence: CellEvidence, context: Context, least_turn: float
    ) -> None:
        """Reshape the log odds of two classes along each number."""
        first, second = (context.tuned_classes.tolist().index(place) for place in range(2))
        shares = context.class_counts[[first, second]] / context.class_counts.sum()
        for axis, direction in enumerate(self.directions.tolist()):
            if not (direction or (least_turn and self.has_gaussians(axis))):
                continue
            own, rows = evidence.of_term(axis)[FIRST:], counts.of_term(axis)[FIRST:] * context.scale
            log_odds = own[:, second] - own[:, first]
            a, b = rows[:, first] + shares[0], rows[:, second] + shares[1]
            if direction:
                shaped = direction * rising(direction * log_odds, a * b / (a + b))
            else:
                shaped = without_slight_turns(log_odds, a * b / (a + b), least_turn)
            own[:, first], own[:, second] = -shaped / 2, shaped / 2

    def _hand_over_main_effects(
        self, counts: CellCounts, evidence: CellEvidence, pair: int
    ) -> None:
        """Move what each column says alone into its own term. The pair keeps the interaction.

        That changes no sum, except that an unseen value is left with no evidence at all.
        """
        term, shape = len(self.axes) + pair, self.grids.shapes[pair]
        mass = counts.of_term(term)[FIRST:].sum(axis=1).reshape(shape)
        mass[UNSEEN] = mass[:, UNSEEN] = 0.0
        cells = evidence.of_term(term)[FIRST:].T.reshape(-1, *shape)
        by_row = mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-300)
        by_column = mass / np.maximum(mass.sum(axis=0, keepdims=True), 1e-300)
        row_means, column_means = (cells * by_row).sum(axis=2), (cells * by_column).sum(axis=1)
        down, across = row_means / 2, column_means / 2
        for _ in range(_HALF_STEPS):  # so that neither column is favoured
            down, across = (
                (down + row_means - across @ by_row.T) / 2,
                (across + column_means - down @ by_column) / 2,
            )
        seen = np.outer(mass.any(axis=1), mass.any(axis=0))
        interaction = (cells - down[:, :, None] - across[:, None]) * seen
        evidence.of_term(term)[FIRST:] = interaction.reshape(len(cells), -1).T
        sides = zip(self.pairs.axes[pair], self.grids.groups[pair], (down, across), strict=True)
        for axis, groups, effect in sides:
            own = evidence.of_term(axis)
            own += effect.T[groups[np.minimum(np.arange(len(own)), len(groups) - 1)]]

    def _densities(self, statistics: CellCounts, context: Context) -> CellEvidence:
        """Return each column's plain distribution in each class."""
        evidence = super().evidence(statistics, context)
        for axis in filter(self.is_smoothed, self.first_axes.tolist()):
            # Near each bin, the rows over the room that they take: wide where rows are few.
            counts, cells = statistics.of_term(axis), self.axes[axis].cells
            room = np.append(np.zeros(FIRST), self.bins.widths(axis))[:, None]
            rows = max(counts.sum() / counts.shape[1], 1.0)
            width = 0.6 / np.sqrt(rows) if cells > 20 else 1e-3 * (cells > 2)
            masses = (room * smooth(counts, width))[FIRST:] / smooth(room, width)[FIRST:]
            masses += max(float(context.smoothing.alpha), 1e-300) / cells
            evidence.of_term(axis)[FIRST:] = np.log(masses) - np.log(masses.sum(axis=0))
            if isinstance(evidence.zero_counts, CellEvidence):
                evidence.zero_counts.of_term(axis)[:] = 0.0
        return evidence

    def log_base(self, table: Table, context: Context) -> Floats | float:
        axes = np.flatnonzero([kind != Bernoulli.kind for kind in self.kinds])
        axes = np.intersect1d(axes, self.first_axes)
        return self.bins.log_shapes(table, axes) if context.weights is None and len(axes) else 0.0

    def outer_shares(self, statistics: CellCounts, class_counts: Floats) -> Floats:
        """Later rows may have left the range of the tuning sample; they swell the outer bins."""
        return np.maximum(super().outer_shares(statistics, class_counts) - self.outer, 0.0)

    def weight_sizes(self, weights: TermWeights) -> Floats:
        by_class = weights.values[..., :1] + weights.values[..., 1:]
        return np.abs(by_class).mean(axis=2).sum(axis=1)

    def weights_are_sound(self, weights: TermWeights, tuned_classes: int) -> bool:
        fits = weights.values.shape == (len(self.fixed_sizes), VIEWS, 1 + tuned_classes)
        return fits and set(weights.constants) == set(ViewConstants._fields)
