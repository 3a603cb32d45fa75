"""The tuned model's text: which words and word pairs occur, read through weighted views.

A token's evidence blends two estimates, the multinomial and the complement. Each is taken
plain, times the token's rarity (IDF), and times how far the token keeps to one class.
"""

from dataclasses import dataclass

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.table import Table
from naively.compute.jit import inline, kernel
from naively.compute.threads import spans, spread
from naively.likelihoods.context import Context
from naively.likelihoods.evidence import Evidence
from naively.likelihoods.text import Text
from naively.likelihoods.words import Scale, Words
from naively.text.tokeniser import N_KINDS, Style

_ESTIMATES, _GATES = 2, 3
N_VIEWS = N_KINDS * _ESTIMATES * _GATES
_SMOOTHING = 0.3
# The words of one text are far from independent, so its evidence grows as their root.
_DAMPING = Scale(power=0.5)


@dataclass(eq=False)
class TunedText(Text):
    """`weights` has a row for each view, for what any token of a kind adds, and for a constant."""

    kind = "tuned text"
    style = Style(marks=True, distinct=True, pairs=True, opening=6)

    def evidence(self, context: Context) -> Evidence:
        if context.tuning is None:
            return super().evidence(context)
        n_classes, scale = len(self.stats), context.tuning.scale
        weights = np.ascontiguousarray(self.weights[:N_VIEWS, 0]).reshape(
            N_KINDS, _ESTIMATES, _GATES
        )
        by_class = context.tuning.by_class(self.weights[N_VIEWS:])
        evidence = Words(self.stats.shape[1], n_classes, _DAMPING)
        balance = _balance(self.counts.sum(axis=1)) * scale
        texts = context.class_counts.sum() + 1 / scale
        _fill(
            self._room,
            self.vocabulary.kinds,
            balance,
            texts,
            weights,
            by_class[:-1].copy(),
            evidence.table,
        )
        evidence.offset = by_class[-1]
        return evidence

    def left_out(
        self, table: Table, labels: Ints, own: Floats, class_counts: Floats, n_jobs: int | None
    ) -> tuple[Floats, Floats]:
        """Return (views, classes, rows) and known tokens as (kinds, rows), for counted texts."""
        bounds, tokens = self.query(table)
        views = np.zeros((table.n_rows, len(self.stats), N_KINDS, _ESTIMATES, _GATES))
        known = np.zeros((table.n_rows, N_KINDS))
        totals = (
            self.counts.sum(axis=1)
            - np.eye(len(self.stats))[labels] * (own * np.diff(bounds))[:, None]
        )
        balances, texts = _balance(np.maximum(totals, 0.0)), class_counts.sum() - own + 1
        is_used = np.bincount(tokens + 1) > 0
        used, places = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[tokens + 1]
        counts = np.ascontiguousarray(self.stats.take(used, axis=1).T) * (used > 0)[:, None]
        kinds = np.append(np.uint8(0), self.vocabulary.kinds)[used]

        def fill(span: tuple[int, int]) -> None:
            rows = slice(*span)
            by_row = labels[rows], own[rows], balances[rows], texts[rows], views[rows], known[rows]
            _leave_out(bounds[rows.start :], places, counts, kinds, *by_row)

        spread(fill, spans(0, table.n_rows, 256), n_jobs)
        damping = _DAMPING.of(known.sum(axis=1))
        return views.reshape(table.n_rows, -1, N_VIEWS).T * damping, known.T * damping

    def term_weights(self) -> Floats:
        return np.abs(self.weights[:N_VIEWS, 0]).sum(keepdims=True) / N_KINDS

    def weights_shape(self, tuned_classes: int) -> tuple[int, ...]:
        return N_VIEWS + N_KINDS + 1, 1 + tuned_classes


def _balance(totals: Floats) -> Floats:
    """Return what makes each class's counts those of a class of the mean size."""
    live = totals > 1e-9 * totals.max(axis=-1, keepdims=True)
    mean = totals.sum(axis=-1, keepdims=True) / np.maximum(live.sum(axis=-1, keepdims=True), 1)
    return mean / np.where(live, totals, np.inf)


@inline
def _gates(
    row: Floats, balance: Floats, classes: int, texts: float
) -> tuple[float, tuple[float, float, float]]:
    """Balance a token's counts in place. Return their sum, and 1, rarity and concentration."""
    frequency = mass = squares = 0.0
    for c in range(len(row)):
        frequency += row[c]
        row[c] *= balance[c]
        mass += row[c]
        squares += row[c] * row[c]
    rarity = np.log(texts / frequency) / 5  # so that it is about 1, like the others
    spread = max(squares - mass * mass / classes, 0.0)
    return mass, (1.0, rarity, np.sqrt(spread) / (mass + _SMOOTHING))


@inline
def _estimates(count: float, mass: float) -> tuple[float, float]:
    """Return multinomial and complement evidence, shifted so that a count of 0 gives 0."""
    return np.log(1 + count / _SMOOTHING), np.log(1 + count / (max(mass - count, 0.0) + _SMOOTHING))


@kernel
def _fill(
    stats: Floats,
    kinds: Ints,
    balance: Floats,
    texts: float,
    weights: Floats,
    drift: Floats,
    table: Floats,
) -> None:
    n_classes, row = len(balance), np.empty(len(balance))
    live = max(1, int(np.count_nonzero(balance)))
    for token in range(len(kinds)):
        for c in range(n_classes):
            row[c] = stats[c, token + 1]
        mass, gates = _gates(row, balance, live, texts)
        if mass <= 0:
            continue
        kind = kinds[token]
        multinomial_weight = complement_weight = 0.0
        for g in range(_GATES):
            multinomial_weight += weights[kind, 0, g] * gates[g]
            complement_weight += weights[kind, 1, g] * gates[g]
        for c in range(n_classes):
            value = drift[kind, c]
            if row[c] > 0:
                multinomial, complement = _estimates(row[c], mass)
                value += multinomial_weight * multinomial + complement_weight * complement
            table[token + 1, c] = value
        table[token + 1, n_classes] = 1.0


@kernel
def _leave_out(
    bounds: Ints,
    tokens: Ints,
    counts: Floats,
    kinds: Ints,
    labels: Ints,
    own: Floats,
    balances: Floats,
    texts: Floats,
    views: Floats,
    known: Floats,
) -> None:
    n_classes, row = counts.shape[1], np.empty(counts.shape[1])
    for i in range(len(labels)):
        balance = balances[i]
        for t in range(bounds[i], bounds[i + 1]):
            for c in range(n_classes):
                row[c] = counts[tokens[t], c]
            others = row[labels[i]] - own[i]
            row[labels[i]] = others if others > 1e-9 * own[i] else 0.0
            mass, gates = _gates(row, balance, n_classes, texts[i])
            if mass <= 0:
                continue
            kind = kinds[tokens[t]]
            known[i, kind] += 1
            for c in range(n_classes):
                if row[c] > 0:
                    multinomial, complement = _estimates(row[c], mass)
                    for g in range(_GATES):
                        views[i, c, kind, 0, g] += multinomial * gates[g]
                        views[i, c, kind, 1, g] += complement * gates[g]
