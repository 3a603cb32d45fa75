"""Put the views of the tuned family's columns and pairs into the fit, and read them back."""

from dataclasses import replace
from itertools import islice

import numpy as np

from naively.arrays import Floats, Ints
from naively.likelihoods.categorical import numbered
from naively.likelihoods.tallies import FIRST
from naively.likelihoods.tuned import Tuned
from naively.likelihoods.views import VIEWS, column_views, pair_views
from naively.tuning.rows import Rows
from naively.tuning.weights import Penalty, WeightFit

_PENALTY = 5.0


class CellTerms:
    """`strengths` says how far each column stands out from noise."""

    def __init__(self, family: Tuned, counted: Rows, fit: WeightFit, strengths: Floats) -> None:
        self.family, self.counted, self.fit = family, counted, fit
        self._n_classes, width = len(fit.log_prior), max(len(strengths), 1)
        self._places: dict[tuple[int, ...], slice] = {}
        # Penalties rise where chance could pass for signal: with few rows, or weak columns.
        signal = np.sqrt(max((strengths * np.abs(strengths)).sum() / width, 0.0))
        self._pair_penalty = _PENALTY * (1 + 5 * width / fit.rows.weights.sum())
        self._penalty = self._pair_penalty * (1 + 3 / (signal + 0.1))

    def add_columns(self, columns: list[int]) -> None:
        """Add each column's views, and plain naive Bayes: the sum of their smoothest ones.

        Many weak columns can earn that one weight together when none could earn its own.
        """
        scored, penalty = self.fit.rows, Penalty(self._penalty, self._penalty)
        left_out = ((np.arange(self._n_classes)[:, None] == scored.labels) * scored.own).astype(
            np.float32
        )
        together = np.zeros_like(left_out)
        # A Gaussian barely moves when a row is left out, so it may cancel correlated columns.
        penalties = [penalty, penalty, penalty._replace(lowest=-np.inf)]
        for j in columns:
            axis = self.family.axes[j]
            counts = self.counted.count(self.counted.cells[j], FIRST + axis.cells, self._n_classes)
            views = column_views(axis, counts, scored.cells[j], scored.left_out, left_out)
            self._places[j,] = self.fit.add(views, penalties[: len(views)])
            together += views[-1]
        self._places[()] = self.fit.add(
            [together], [penalty._replace(centre=1 / max(len(columns), 1))]
        )

    def add_pair(self, i: int, j: int) -> None:
        axes, scored = (self.family.axes[i], self.family.axes[j]), self.fit.rows
        down, across = (axis.groups(self.family.side) for axis in axes)
        shape = down[-1] + 1, across[-1] + 1

        def cells(rows: Rows) -> Ints:
            return (down * shape[1])[rows.cells[i]] + across[rows.cells[j]]

        counts = self.counted.count(cells(self.counted), shape[0] * shape[1], self._n_classes)
        views = pair_views(axes, counts.reshape(*shape, -1), cells(scored), scored.left_out)
        self._places[i, j] = self.fit.add(
            views, [Penalty(self._pair_penalty, self._pair_penalty)] * len(views)
        )

    def finished(self) -> Tuned:
        """Return the family with its weights, and the pairs that earned one."""
        family, parameters = self.family, self.fit.parameters
        pairs = [
            term for term, rows in self._places.items() if len(term) == 2 and parameters[rows].any()
        ]
        terms = [(j,) for j in range(len(family.columns))] + pairs
        weights: Floats = np.zeros((len(terms), VIEWS, parameters.shape[1]))
        for own, term in zip(weights, terms, strict=True):
            fitted = parameters[self._places.get(term, slice(0))]
            own[: len(fitted)] = fitted
            if len(term) == 1 and len(fitted):
                own[len(fitted) - 1] += parameters[self._places[()]][0]
        paired = np.isin(np.arange(len(family.columns)), pairs)
        common = np.minimum(family.common, family.side - 1) * paired
        levels = [
            numbered(islice(names, n)) for names, n in zip(family.levels, common, strict=True)
        ]
        joined = np.array(pairs, np.intp).reshape(-1, 2)
        return replace(family, levels=levels, common=common, pairs=joined, weights=weights)


def varied_columns(cells: Ints) -> Ints:
    """List the columns that vary. Copies are left out: a shared weight would dodge its penalty."""
    first: dict[bytes, int] = {}
    for j, column in enumerate(cells):
        if column.min() < column.max():
            first.setdefault(column.tobytes(), j)
    return np.fromiter(first.values(), np.intp)
