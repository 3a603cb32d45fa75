"""Find the pairs of columns in whose cells the model's errors point the same way."""

import numpy as np

from naively.arrays import Floats, Ints
from naively.compute.jit import summing_kernel
from naively.likelihoods.tallies import FIRST
from naively.likelihoods.views import Axis
from naively.tuning.rows import Rows

SEARCH_SIDE = 8
_SEARCH_COLUMNS = 64  # the search is quadratic, so only the strongest columns enter
_SLOTS = FIRST + SEARCH_SIDE


class PairSearch:
    def __init__(self, axes: list[Axis], useful: Ints, rows: Rows, prior: Floats) -> None:
        self._rows, self._coarse = rows, np.zeros(rows.cells.shape, np.uint8)
        for j in useful:
            self._coarse[j] = axes[j].groups(SEARCH_SIDE)[rows.cells[j]]
        # A column paired with itself is that column alone.
        self.strengths = self._score(
            np.column_stack([useful, useful]), prior.repeat(len(rows), axis=1)
        )
        self.ranking = useful[np.argsort(-self.strengths, kind="stable")]
        entrants = np.sort(self.ranking[:_SEARCH_COLUMNS])
        self._candidates = entrants[np.column_stack(np.triu_indices(len(entrants), 1))]

    def best(self, limit: int, probabilities: Floats) -> list[tuple[int, int]]:
        """Return the best pairs, given the probabilities (classes, rows) so far."""
        scores = self._score(self._candidates, probabilities)
        best = np.argsort(-scores, kind="stable")[:limit]
        # The best of many candidates looks about this good by chance.
        best = best[scores[best] > np.sqrt(2 * np.log(len(scores)))]
        return [(i, j) for i, j in self._candidates[best].tolist()]

    def _score(self, candidates: Ints, probabilities: Floats) -> Floats:
        rows = self._rows
        errors = -probabilities
        errors[rows.labels, np.arange(len(rows))] += 1
        # A merged row is weights / own observations, each with this error.
        squares = (errors**2).sum(axis=0) * rows.weights * rows.own
        stats = np.ascontiguousarray(np.vstack([errors * rows.weights, squares]).T, np.float32)
        out = np.empty(len(candidates))
        _agreement(np.ascontiguousarray(candidates), self._coarse, stats, out)
        return out


@summing_kernel
def _agreement(candidates: Ints, coarse: Ints, stats: Floats, out: Floats) -> None:
    """Measure how far errors agree within each candidate's cells, in deviations of chance."""
    last = stats.shape[1] - 1
    for c in range(len(candidates)):
        first, second = candidates[c, 0], candidates[c, 1]
        sums = np.zeros((_SLOTS * _SLOTS, last + 1), np.float32)
        for i in range(len(stats)):
            cell = np.uintp(coarse[first, i] * _SLOTS + coarse[second, i])
            for k in range(last + 1):
                sums[cell, k] += stats[i, k]
        gain = variance = 0.0
        for j in range(len(sums)):
            squares = sums[j, last]
            agreement = -squares  # a row agreeing with itself shows nothing
            for k in range(last):
                agreement += sums[j, k] ** 2
            gain += agreement / (squares + 1)
            variance += 2 * (squares / (squares + 1)) ** 2 / max(last - 1, 1)
        out[c] = gain / np.sqrt(variance + 1e-12)
