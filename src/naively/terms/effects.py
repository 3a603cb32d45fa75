"""Each cell of a term, by name, with its counts and the evidence that the scorer gives it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from naively.arrays import Bools, Floats
from naively.columns.schema import Schema
from naively.statistics.cells import FIRST, MISSING, CellCounts
from naively.terms.base import Effect, Fitted
from naively.terms.rules import SIDE
from naively.terms.times import CYCLES, Part
from naively.terms.wording import OTHER, bin_names, range_name, set_name

if TYPE_CHECKING:
    from naively.terms.cells import CellTerms


class CellNames(NamedTuple):
    terms: "CellTerms"
    counts: CellCounts
    schema: Schema

    def effect(self, term: int, used: Fitted) -> Effect:
        terms, edges, sides = self.terms, None, None
        if term < len(terms.axes):
            title, codes = self.axis_title(term), self._axis_cells(term)
            if term < len(terms.bins) and not self._cycle(term):
                edges = terms.bins.cuts(term)
            names, slots = [name for name, _ in codes], [code for _, code in codes]
        elif term < terms.first_rule:
            axes = terms.axes_of(term)
            title = " & ".join(map(self.axis_title, axes))
            down, across = (self._groups(axis, terms.pairs.side) for axis in axes)
            width = terms.grids.shapes[term - len(terms.axes), 1]
            names = [f"{down[i]} & {across[j]}" for i in down for j in across]
            slots = [FIRST + i * width + j for i in down for j in across]
            sides = list(down.values()), list(across.values())
        else:
            title, leaves = f"rule {term - terms.first_rule + 1}", range(terms.fixed_sizes[term])
            names, slots = [self.leaf(term, leaf) for leaf in leaves], [FIRST + n for n in leaves]
        counts: Floats = self.counts.of_term(term)[slots]
        return Effect(title, names, counts, used.evidence.of_term(term)[slots], edges, sides)

    def leaf(self, term: int, leaf: int) -> str:
        conditions = self.terms.rules.conditions(term - self.terms.first_rule, leaf)
        return "; ".join(
            f"{self.axis_title(axis)} {self._set(axis, groups[self.terms.axes[axis].groups(SIDE)])}"
            for axis, groups in conditions.items()
        )

    def axis_title(self, axis: int) -> str:
        position, cycle = self.terms.axis_columns[axis], self._cycle(axis)
        title = self.schema.title(position)
        if axis >= len(self.terms.bins) and position in self.terms.bins.columns:
            return f"{title} as a code"
        return f"{title}'s {cycle.name.lower()}" if cycle else title

    def _axis_cells(self, axis: int) -> list[tuple[str, int]]:
        if cycle := self._cycle(axis):
            names = CYCLES[cycle]
        elif axis < len(self.terms.bins):
            names = bin_names(
                self.terms.bins.cuts(axis), self.schema.type(self.terms.bins.columns[axis])
            )
        else:
            named = self.terms.cell_names(axis, self.counts, len(self.counts.of_term(axis)))
            return [*named.items(), ("(missing)", MISSING)]
        return [*((name, code) for code, name in enumerate(names, FIRST)), ("(missing)", MISSING)]

    def _groups(self, axis: int, side: int) -> dict[int, str]:
        """Name the groups of a pair's axis that hold any rows."""
        groups, rows = self.terms.axes[axis].groups(side), self.counts.of_term(axis).sum(axis=1)
        held = np.unique(groups.take(np.flatnonzero(rows), mode="clip")).tolist()
        names = {group: self._set(axis, groups == group) for group in held if group >= FIRST}
        if axis >= len(self.terms.bins) and names.get(groups[-1], "").startswith("not "):
            names[groups[-1]] = OTHER
        return names | ({MISSING: "(missing)"} if MISSING in held else {})

    def _set(self, axis: int, codes: Bools) -> str:
        """Name a run of bins or a set of categories. The last code stands for all later ones."""
        bins = self.terms.bins
        if not codes[FIRST:].any():
            return "missing" if codes[MISSING] else "unseen"
        if cycle := self._cycle(axis):
            name = " to ".join(
                dict.fromkeys(np.array(CYCLES[cycle])[codes[FIRST:]][[0, -1]].tolist())
            )
        elif axis < len(bins):
            name = range_name(bins.cuts(axis), codes[FIRST:], self.schema.type(bins.columns[axis]))
        else:
            levels = self.counts.levels[axis].items()
            common = sorted((code, level) for level, code in levels if code < len(codes) - 1)
            inside, outside = ([n for c, n in common if codes[c] == side] for side in (True, False))
            has_others = len(common) < len(levels) or self.terms.categories.are_grouped
            name = set_name(
                inside, outside, bool(codes[-1]) and (has_others or len(outside) < len(inside))
            )
        has_missing = codes[MISSING] and self.counts.of_term(axis)[MISSING].any()
        return f"{name}, or missing" if has_missing else name

    def _cycle(self, axis: int) -> Part | None:
        bins = self.terms.bins
        return Part(bins.parts[axis]) if axis < len(bins) and bins.parts[axis] in CYCLES else None
