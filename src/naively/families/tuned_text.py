"""The tuned model's text: which words and word pairs occur, read through weighted views.

A token's evidence blends two estimates, the multinomial and the complement. Each is taken
plain, times the token's rarity (IDF), and times how far the token keeps to one class.
"""

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.table import Table
from naively.compute.jit import inline, kernel
from naively.compute.logarithm import log
from naively.compute.threads import parallel_map, spans
from naively.evidence.tokens import Damping, TokenEvidence
from naively.families.text import Text
from naively.statistics.tokens import TokenCounts, TokenRows
from naively.terms.context import Context, TermWeights
from naively.text.hashing import N_KINDS
from naively.text.tokeniser import Style

_ESTIMATES, _GATES = 2, 3
N_VIEWS = N_KINDS * _ESTIMATES * _GATES
TEXT_CONSTANTS = {  # searched on the benchmark's sets
    "smoothing": 0.3,  # texts
    "damping": 0.55,  # a text's words are far from independent: evidence grows about as their root
    "balance": 0.5,  # 1 would scale every class's counts to those of a class of the mean size
    "novelty": 0.5,  # what an unknown token adds to their number
}


class TunedText(Text):
    """The weights have a row for each view, for what any token of a kind adds, and a constant.

    The last rows say how much of what any token adds is only for the text's length.
    """

    kind = "tuned text"
    style = Style(marks=True, distinct=True, pairs=True, opening=6)

    def token_evidence(
        self, rows: TokenRows, counts: TokenCounts, context: Context
    ) -> TokenEvidence:
        if context.weights is None:
            return super().token_evidence(rows, counts, context)
        if context.weights not in context.memo:
            values = context.weights.values
            by_view = values[:N_VIEWS, 0].reshape(N_KINDS, _ESTIMATES, _GATES).copy()
            context.memo[context.weights] = by_view, context.by_class(values[N_VIEWS:]).copy()
        (by_view, by_class), constants = context.memo[context.weights], context.weights.constants
        texts = context.class_counts.sum() + 1 / context.scale
        _weigh(
            *rows,
            counts.totals,
            context.scale,
            texts,
            constants["smoothing"],
            constants["balance"],
            by_view,
        )
        evidence = TokenEvidence(rows, by_class[:N_KINDS], _damping(constants))
        if (for_length := by_class[N_KINDS + 1 :]).any():
            # The constant makes a text of the usual length say nothing by its length.
            evidence.for_length, evidence.bias = for_length, by_class[N_KINDS]
        else:
            evidence.offset = by_class[N_KINDS]
        return evidence

    def left_out_views(
        self, table: Table, labels: Ints, own_weight: Floats, counts: TokenCounts, context: Context
    ) -> tuple[Floats, Floats]:
        """Score counted texts as if each were forgotten. `own_weight` is in sample weights.

        Return the views as (views, classes, rows), and the known tokens as (kinds, rows).
        """
        bounds, tokens = self.locate(table, counts)
        views = np.empty((N_VIEWS, table.n_rows, len(counts.totals)), np.float32)
        damping, shape = _damping(TEXT_CONSTANTS), (len(counts.totals), N_KINDS, _ESTIMATES, _GATES)
        known = np.zeros((table.n_rows, N_KINDS))
        texts = context.class_counts.sum() + 1 / context.scale
        smoothing, power = TEXT_CONSTANTS["smoothing"], TEXT_CONSTANTS["balance"]

        def fill(span: tuple[int, int]) -> None:
            rows, own = slice(*span), bounds[span[0] : span[1] + 1]
            entries = counts.rows(tokens[own[0] : own[-1]])
            sums = np.zeros((len(own) - 1, *shape), np.float32)
            by_row = own - own[0], labels[rows], own_weight[rows], sums, known[rows]
            _leave_out(*entries, counts.totals, context.scale, texts, smoothing, power, *by_row)
            found = known[rows].sum(axis=1)
            factors = damping.of(found, np.diff(own) - found)[:, None]
            known[rows] *= factors
            by_view = sums.reshape(len(sums), -1, N_VIEWS).transpose(2, 0, 1)
            np.multiply(by_view, factors.astype(np.float32), out=views[:, rows])

        parallel_map(fill, spans(0, table.n_rows, 128), context.n_jobs)
        return views.transpose(0, 2, 1), known.T

    def weight_sizes(self, weights: TermWeights) -> Floats:
        return np.abs(weights.values[:N_VIEWS, 0]).sum(keepdims=True) / self.token_style.n_kinds

    def weights_are_sound(self, weights: TermWeights, tuned_classes: int) -> bool:
        fits = weights.values.shape == (N_VIEWS + 2 * N_KINDS + 1, 1 + tuned_classes)
        return fits and set(weights.constants) == set(TEXT_CONSTANTS)


def _damping(constants: dict[str, float]) -> Damping:
    return Damping(power=constants["damping"], novelty=constants["novelty"])


@inline
def _balance(totals: Floats, scale: float, power: float, balance: Floats) -> int:
    """Find the factor on each class's counts that evens out their sizes. Count the classes."""
    largest, total, live = 0.0, 0.0, 0
    for own in totals:
        largest, total = max(largest, own), total + own
    for own in totals:
        live += own > 1e-9 * largest
    for c, own in enumerate(totals):
        balance[c] = scale * (total / live / own) ** power if own > 1e-9 * largest else 0.0
    return max(live, 1)


@inline
def _gates(
    counts: Floats,
    classes: Ints,
    start: int,
    stop: int,
    balance: Floats,
    live: int,
    texts: float,
    smoothing: float,
) -> tuple[float, tuple[float, float, float]]:
    """Balance a token's counts in place. Return their sum, and 1, rarity and concentration."""
    frequency = mass = squares = 0.0
    for at in range(np.uintp(start), np.uintp(stop)):
        frequency += counts[at]
        counts[at] *= balance[np.uintp(classes[at])]
        mass += counts[at]
        squares += counts[at] * counts[at]
    rarity = log(texts / frequency) / 5  # so that it is about 1, like the others
    spread = max(squares - mass * mass / live, 0.0)
    return mass, (1.0, rarity, np.sqrt(spread) / (mass + smoothing))


@inline
def _estimates(count: float, mass: float, smoothing: float) -> tuple[float, float]:
    """Return multinomial and complement evidence, shifted so that a count of 0 gives 0."""
    return log(1 + count / smoothing), log(1 + count / (max(mass - count, 0.0) + smoothing))


@kernel
def _weigh(
    starts: Ints,
    classes: Ints,
    counts: Floats,
    kinds: Ints,
    totals: Floats,
    scale: float,
    texts: float,
    smoothing: float,
    power: float,
    weights: Floats,
) -> None:
    balance = np.empty(len(totals))
    live = _balance(totals, scale, power, balance)
    for token, kind in enumerate(kinds):
        start, stop = starts[token], starts[token + 1]
        mass, gates = _gates(counts, classes, start, stop, balance, live, texts, smoothing)
        multinomial_weight = complement_weight = 0.0
        for g in range(_GATES if mass > 0 else 0):
            multinomial_weight += weights[kind, 0, g] * gates[g]
            complement_weight += weights[kind, 1, g] * gates[g]
        for at in range(np.uintp(start), np.uintp(stop)):
            multinomial, complement = _estimates(counts[at], mass, smoothing)
            counts[at] = multinomial_weight * multinomial + complement_weight * complement


@kernel
def _leave_out(
    starts: Ints,
    classes: Ints,
    counts: Floats,
    kinds: Ints,
    totals: Floats,
    scale: float,
    texts: float,
    smoothing: float,
    power: float,
    bounds: Ints,
    labels: Ints,
    own_weight: Floats,
    views: Floats,
    known: Floats,
) -> None:
    balance, others = np.empty(len(totals)), totals.copy()
    for i, label in enumerate(labels):
        own = own_weight[i]
        others[label] = max(totals[label] - own * (bounds[i + 1] - bounds[i]), 0.0)
        live = _balance(others, scale, power, balance)
        others[label] = totals[label]
        for token in range(bounds[i], bounds[i + 1]):
            start, stop, kind = starts[token], starts[token + 1], kinds[token]
            for at in range(np.uintp(start), np.uintp(stop)):
                if classes[at] == label:
                    counts[at] = counts[at] - own if counts[at] > own * (1 + 1e-9) else 0.0
            mass, gates = _gates(
                counts, classes, start, stop, balance, live, texts - own, smoothing
            )
            if mass <= 0:
                continue
            known[i, kind] += 1
            for at in range(np.uintp(start), np.uintp(stop)):
                if counts[at] > 0:
                    multinomial, complement = _estimates(counts[at], mass, smoothing)
                    for g in range(_GATES):
                        views[i, np.uintp(classes[at]), kind, 0, g] += multinomial * gates[g]
                        views[i, np.uintp(classes[at]), kind, 1, g] += complement * gates[g]
