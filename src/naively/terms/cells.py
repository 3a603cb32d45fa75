"""Terms that put each row in a cell: a bin, a category, or a cell of several columns together.

`CellTerms.locate` is the one place where cells are computed, for tuning, counting and scoring.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar, NamedTuple

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.distinct import recode
from naively.columns.schema import Schema
from naively.columns.table import Table
from naively.evidence.cells import CellEvidence
from naively.statistics.cells import FIRST, MISSING, UNSEEN, CellCounts, used_slots
from naively.terms.base import (
    Effect,
    Fitted,
    Shift,
    Status,
    Term,
    Terms,
    are_columns,
    class_variance,
)
from naively.terms.bins import NO_BINS, Bins
from naively.terms.categories import NO_CATEGORIES, Categories
from naively.terms.context import Context
from naively.terms.effects import CellNames
from naively.terms.formulas import (
    BinCode,
    CategoryCode,
    Code,
    Formula,
    Group,
    Lookup,
    PairCode,
    RuleCode,
)
from naively.terms.joins import NO_PAIRS, Axis, Grids, Pairs
from naively.terms.rules import NO_RULES, SIDE, Rules, rule_groups
from naively.terms.shares import cell_shares, probabilities
from naively.terms.stability import cell_shift
from naively.terms.times import Part
from naively.terms.wording import OTHER, bin_names

_SLIGHT = 0.01  # evidence that varies less is not worth a flag
_CALL_COST = 200  # deriving any evidence at all takes about as long as this many slots


class Unnumbered(NamedTuple):
    """Rows whose bins are known, and whose categories are still numbered as their table does."""

    codes: Ints
    categories: list[tuple[Ints, list[str | None]]]


@dataclass(frozen=True, eq=False)
class CellTerms(Terms):
    """The terms are the axes (the binned columns, then the named ones), the pairs and the rules.

    A category that no counted row holds is unseen: it adds no evidence and takes no share.
    """

    shown_bins: ClassVar[int | None] = None  # a finer grid is described in so many ranges

    bins: Bins = NO_BINS
    categories: Categories = NO_CATEGORIES
    pairs: Pairs = NO_PAIRS
    rules: Rules = NO_RULES
    # The columns with both bins and categories that the categories describe.
    as_codes: Ints = field(default_factory=lambda: np.empty(0, np.intp))

    @cached_property
    def axis_columns(self) -> Ints:
        return np.concatenate([self.bins.columns, self.categories.columns])

    @cached_property
    def columns(self) -> Ints:  # type: ignore[override]
        return np.unique(self.axis_columns)

    @cached_property
    def axes(self) -> list[Axis]:
        ordered = [Axis(size, True) for size in self.bins.sizes.tolist()]
        return ordered + [Axis(size, False) for size in self.categories.n_common.tolist()]

    @cached_property
    def grids(self) -> Grids:
        return Grids(self.pairs, self.axes)

    @cached_property
    def named(self) -> range:
        """The axes whose cells are categories."""
        return range(len(self.bins), len(self.bins) + len(self.categories))

    @cached_property
    def fixed_sizes(self) -> Ints:
        return np.concatenate(
            [
                self.bins.sizes,
                self.categories.n_common + self.categories.are_grouped,
                self.grids.sizes,
                self.rules.sizes,
            ]
        )

    @cached_property
    def first_axes(self) -> Ints:
        """The axis that describes each column."""
        firsts = np.unique(self.axis_columns, return_index=True)[1]
        coded = np.flatnonzero(np.isin(self.categories.columns, self.as_codes))
        firsts[np.searchsorted(self.columns, self.categories.columns[coded])] = (
            len(self.bins) + coded
        )
        return firsts

    @cached_property
    def first_rule(self) -> int:
        return len(self.axes) + len(self.pairs)

    @cached_property
    def _rule_groups(self) -> Ints:
        return rule_groups(self.axes)

    def axes_of(self, term: int) -> list[int]:
        if term >= self.first_rule:
            return np.unique(self.rules.tree(term - self.first_rule)[0]).tolist()
        return [term] if term < len(self.axes) else self.pairs.axes[term - len(self.axes)].tolist()

    def is_sound(self) -> bool:
        return (
            self.bins.is_sound()
            and self.categories.is_sound()
            and self.pairs.is_sound(len(self.axis_columns))
            and self.rules.is_sound(len(self.axis_columns))
            and are_columns(self.as_codes)
        )

    def empty(self, n_classes: int) -> CellCounts:
        return CellCounts.zeros(n_classes, self.fixed_sizes, self.named)

    def read(self, table: Table) -> Any:
        codes = np.empty((table.n_rows, len(self.fixed_sizes)), np.int32)
        self.bins.locate(table, codes)
        return Unnumbered(codes, list(map(table.levels, self.categories.columns.tolist())))

    def count(
        self, statistics: CellCounts, block: Any, labels: Ints, sample_weight: Floats
    ) -> bool:
        skips_rows = len(block.categories) and len(labels) and labels.min() < 0
        arrivals = {}
        for axis, (local, names) in zip(self.named, block.categories, strict=True):
            if skips_rows:  # a row that is not counted brings no category
                names = compress(names, np.bincount(local[labels >= 0]).tolist())
            levels = statistics.levels[axis]
            if new := [name for name in names if name not in levels and name is not None]:
                arrivals[axis] = self.categories.codes_of(axis - self.named.start, new)
        if arrivals:
            statistics.admit(arrivals)
        statistics.add(self.numbered(block, statistics), labels, sample_weight)
        return True

    def locate(self, table: Table, statistics: CellCounts) -> Ints:
        return self.numbered(self.read(table), statistics)

    def locate_axes(self, table: Table, statistics: CellCounts) -> Ints:
        """Return the codes of the axes alone, which costs less."""
        if len(self.fixed_sizes) == len(self.axes):
            return self.locate(table, statistics)
        return self._numbered_axes(self.read(table), statistics)[:, : len(self.axes)]

    def numbered(self, block: Unnumbered, statistics: CellCounts) -> Ints:
        self.join(self._numbered_axes(block, statistics), block.codes, self.named.stop)
        return block.codes

    def _numbered_axes(self, block: Unnumbered, statistics: CellCounts) -> Ints:
        for axis, (local, names) in zip(self.named, block.categories, strict=True):
            levels = statistics.levels[axis]
            other = self.categories.code_of_others(axis - self.named.start)
            known = [MISSING if name is None else levels.get(name, other) for name in names]
            recode(local, np.array(known, np.int32), block.codes, axis)
        return block.codes

    def join(self, codes: Ints, cells: Ints, first: int) -> None:
        """Fill `cells` with those of the pairs and rules, from column `first` on."""
        self.grids.locate(codes, cells, first)
        if len(self.rules):
            self.rules.locate(codes, self._rule_groups, cells, first + len(self.pairs))

    def cell_sizes(self, statistics: CellCounts, context: Context) -> tuple[Ints, Ints]:
        """Return how many real cells each term has in the likelihood, and how many take a share."""
        sizes = statistics.sizes.copy()
        n_cells = sizes.copy()
        n_cells[self.named.start : self.named.stop] = list(map(len, statistics.levels.values()))
        if len(sizes) > len(self.first_axes):  # each column is counted once
            others = np.delete(np.arange(len(sizes)), self.first_axes)
            sizes[others] = n_cells[others] = 0
        return sizes, n_cells

    def evidence(self, statistics: CellCounts, context: Context) -> CellEvidence:
        alpha, sizes = float(context.smoothing.alpha), self.cell_sizes(statistics, context)
        return cell_shares(statistics, context.class_counts, alpha, *sizes)

    def touched(
        self, table: Table, statistics: CellCounts, context: Context, spent: int
    ) -> tuple[CellEvidence, Ints, int] | None:
        cost = (table.n_rows + 1) * len(statistics.sizes) + _CALL_COST
        smooths_across_cells = type(self).evidence is not CellTerms.evidence
        if spent + cost > len(statistics.counts) or smooths_across_cells or not table.n_rows:
            return None
        codes, sizes = self.locate(table, statistics), self.cell_sizes(statistics, context)
        alpha = float(context.smoothing.alpha)
        evidence = cell_shares(statistics, context.class_counts, alpha, *sizes, codes)
        rows = np.empty_like(codes)
        rows.T[:] = np.arange(len(codes))
        return evidence, rows, cost

    def log_base(self, table: Table, context: Context) -> Floats | float:
        return self.bins.log_shapes(table, np.arange(len(self.bins))) if len(self.bins) else 0.0

    def shown_terms(self, table: Table | None = None) -> list[Term]:
        terms = [Term((position,)) for position in self.axis_columns.tolist()]
        terms += [Term(tuple(sorted(set(p)))) for p in self.axis_columns[self.pairs.axes].tolist()]
        return terms + self._shown_rules

    @cached_property
    def _shown_rules(self) -> list[Term]:
        terms = []
        for rule in range(len(self.rules)):
            shares = np.bincount(self.axis_columns, self.rules.usage(rule, len(self.axes)))
            columns = np.flatnonzero(shares)
            title = f"rule {rule + 1}"
            terms.append(Term(tuple(columns.tolist()), title, tuple(shares[columns].tolist())))
        return terms

    def conditions(self, term: int, table: Table, used: Fitted, schema: Schema) -> list[str]:
        leaves = (self.locate(table, used.statistics)[:, term] - FIRST).tolist()
        names = CellNames(self, used.statistics, schema)
        worded = {leaf: names.leaf(term, leaf) for leaf in set(leaves)}
        return [worded[leaf] for leaf in leaves]

    def effect(self, term: int, used: Fitted, schema: Schema) -> Effect | None:
        return CellNames(self, used.statistics, schema).effect(term, used)

    def formulas(self, used: Fitted) -> list[Formula] | None:
        axes = self.axis_codes(used.statistics)
        codes: list[Code] = [*axes]
        for pair, shape in zip(self.pairs.axes.tolist(), self.grids.shapes.tolist(), strict=True):
            down, across = (Group(axes[a], self.axes[a].groups(self.pairs.side)) for a in pair)
            codes.append(PairCode(down, across, shape[1]))
        groups = [
            Group(code, axis.groups(SIDE)) for code, axis in zip(axes, self.axes, strict=True)
        ]
        for asked, masks, children in map(self.rules.tree, range(len(self.rules))):
            codes.append(RuleCode([groups[axis] for axis in asked], masks, children))
        return [Lookup(code, used.evidence.of_term(term)) for term, code in enumerate(codes)]

    def axis_codes(self, statistics: CellCounts) -> list[BinCode | CategoryCode]:
        codes: list[BinCode | CategoryCode] = []
        for axis, (position, part) in enumerate(
            zip(self.bins.columns, self.bins.parts, strict=True)
        ):
            low, high = self.bins.ranges[axis] if part == Part.TREND else (-np.inf, np.inf)
            codes.append(BinCode(int(position), int(part), self.bins.cuts(axis), (low, high)))
        for number, position in enumerate(self.categories.columns.tolist()):
            levels, other = (
                statistics.levels[self.named[number]],
                self.categories.code_of_others(number),
            )
            codes.append(CategoryCode(position, levels, other))
        return codes

    def tally(self, table: Table, statistics: CellCounts) -> Floats:
        slots = (
            self.locate_axes(table, statistics)[:, self.first_axes]
            + statistics.starts[self.first_axes]
        )
        return np.bincount(slots.ravel(), minlength=len(statistics.counts))

    def shifts(self, tally: Floats, statistics: CellCounts, rows: float) -> list[Shift]:
        found = []
        for axis in self.first_axes.tolist():
            counted = statistics.of_term(axis).sum(axis=1)
            new = tally[statistics.starts[axis] :][: len(counted)]
            found.append(cell_shift(counted, new, axis < len(self.bins), rows))
        return found

    def describe(
        self, position: int, plain: Fitted, used: Fitted, schema: Schema
    ) -> dict[str, Any]:
        axis = int(self.first_axes[np.searchsorted(self.columns, position)])
        logs, zeros = plain.evidence.of_term(axis), plain.evidence.zero_counts
        counts = np.zeros_like(logs)
        counts[: FIRST + plain.statistics.sizes[axis]] = plain.statistics.of_term(axis)
        tables = {
            "counts": counts,
            "probabilities": probabilities(logs, zeros and zeros.of_term(axis)),
        }
        flags: dict[str, Any] = {}
        if used.context.weights is not None:
            tables["evidence"] = used.evidence.of_term(axis)
            flags["evidence_if_missing"] = tables["evidence"][MISSING]
            flags["against_shares"] = _runs_against(counts, tables["evidence"])
        if axis < len(self.bins):
            return flags | self._describe_bins(
                axis, {k: v[FIRST:].T for k, v in tables.items()}, schema
            )
        names = self.cell_names(axis, plain.statistics, len(counts))
        return (
            flags
            | {"values": list(names)}
            | {k: v[list(names.values())].T for k, v in tables.items()}
        )

    def cell_names(self, axis: int, statistics: CellCounts, n_codes: int) -> dict[str, int]:
        """Return the categories to describe, with their codes: the commonest first."""
        totals = statistics.of_term(axis).sum(axis=1).tolist()
        levels = statistics.levels[axis].items()
        names = dict(sorted(levels, key=lambda level: (-totals[level[1]], level[0])))
        other = self.categories.code_of_others(axis - self.named.start)
        return names if other == UNSEEN else names | {OTHER: other}

    def _describe_bins(
        self, axis: int, tables: dict[str, Floats], schema: Schema
    ) -> dict[str, Any]:
        edges, position = self.bins.cuts(axis), self.bins.columns[axis]
        most = self.shown_bins if self.is_smoothed(axis) else None
        if most and len(edges) >= most:  # join bins into ranges of about equal weight
            mass = tables["counts"].sum(axis=0) + 1e-300
            cuts = np.searchsorted(mass.cumsum(), np.arange(1, most) / most * mass.sum())
            cuts = np.unique(np.minimum(cuts, len(edges) - 1))
            firsts, edges = np.append(0, cuts + 1), edges[cuts]
            if "evidence" in tables:  # as an average row of the range gets it
                in_range = np.add.reduceat(mass, firsts).repeat(np.diff(firsts, append=len(mass)))
                tables["evidence"] = tables["evidence"] * mass / in_range
            tables = {name: np.add.reduceat(v, firsts, axis=1) for name, v in tables.items()}
        facts = {"edges": edges, "values": bin_names(edges, schema.type(position))}
        return facts | tables | ({"smoothed": True} if most else {})

    def is_smoothed(self, axis: int) -> bool:
        """Tell whether a binned axis stands for a continuous density."""
        return self.shown_bins is not None

    def movement(self, used: Fitted) -> Floats:
        counts, class_counts = used.statistics, used.context.class_counts
        sizes = np.minimum(counts.sizes, np.diff(used.evidence.starts) - FIRST)
        firsts = np.append(0, (sizes + FIRST).cumsum()[:-1])
        shares = counts.counts[used_slots(counts.starts, sizes)].sum(axis=1) / class_counts.sum()
        table = used.evidence.table[used_slots(used.evidence.starts, sizes), : len(class_counts)]
        means = np.add.reduceat(shares[:, None] * table, firsts)
        spread = class_variance(table - means.repeat(sizes + FIRST, axis=0), class_counts)
        return np.sqrt(np.add.reduceat(shares * spread, firsts))

    def status(self, table: Table, statistics: CellCounts, class_counts: Floats) -> Ints:
        codes = self.locate_axes(table, statistics)
        status = np.where(codes == UNSEEN, Status.UNSEEN, codes == MISSING).astype(np.int8)
        if len(self.bins):
            status[:, : len(self.bins)] = self.bins.status(table)
        return status[:, self.first_axes]

    def was_constant(self, statistics: CellCounts, table: Table) -> bool:
        single = [a for a in self.first_axes if statistics.of_term(a).any(axis=1).sum() == 1]
        return any(len(table.cells(self.axis_columns[axis]).distinct()[1]) > 1 for axis in single)

    def missing(self, statistics: CellCounts, class_counts: Floats) -> Floats:
        return statistics.counts[statistics.starts[self.first_axes] + MISSING].T

    def usual_shares(self, statistics: CellCounts, class_counts: Floats, single: float) -> Floats:
        shares = np.zeros((2, len(self.axis_columns)))
        for axis in range(len(self.bins), len(self.axis_columns)):
            # Good and Turing: new categories come as often as single ones did.
            totals = statistics.of_term(axis)[FIRST:].sum(axis=1)
            shares[0, axis] = totals[totals < single].sum() / class_counts.sum()
        shares[1, : len(self.bins)] = self.outer_shares(statistics, class_counts)
        return shares[:, self.first_axes]

    def outer_shares(self, statistics: CellCounts, class_counts: Floats) -> Floats:
        """Return the share of rows that may lie beyond the range of each binned axis."""
        first = statistics.starts[: len(self.bins)] + FIRST
        outer = statistics.counts[first] + statistics.counts[first + self.bins.sizes - 1]
        return outer.sum(axis=1) / class_counts.sum()


def _runs_against(counts: Floats, evidence: Floats) -> bool:
    """Tell whether evidence mostly favours a class in the cells where it is rarer than usual."""
    rows, shares = counts.sum(axis=1, keepdims=True), counts.sum(axis=0) / counts.sum()
    lead = evidence - (evidence @ shares)[:, None]
    lead -= (rows * lead).sum(axis=0) / rows.sum()
    size = np.sqrt((rows * lead**2).sum(axis=0) @ shares)
    # In standard deviations, the rows themselves must clearly point the other way.
    return bool(size > _SLIGHT * np.sqrt(rows.sum()) and (counts * lead).sum() < -2 * size)
