"""Put the views of a text column into the fit, and read their weights back."""

import zlib
from typing import Any

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.labels import Labels
from naively.families.tuned_text import N_VIEWS, TEXT_CONSTANTS, TunedText
from naively.model.counting import count_rows
from naively.statistics.tokens import TokenCounts
from naively.terms.context import Context, TermWeights
from naively.text.hashing import N_KINDS
from naively.tuning.copies import Key, key_of_numbers
from naively.tuning.fit import NEVER, Penalty, WeightFit
from naively.tuning.rows import Rows
from naively.tuning.sample import Sample

# Weights are drawn towards these, so that a handful of texts is enough: a product of one for the
# kind of token and one for the view. They were searched on sets with 1 to 20 labels a class.
_USUAL_OF_WORDS, _USUAL_OF_PIECES = [1.0, 0.15, 0.3, 0.1], [0.1, 0.3, 0.5, 0.5, 0.5]
_USUAL_OF_VIEWS = [0.0, 0.4, 0.8, 0.3, 0.5, 0.0]
# Texts a class. With fewer, leaving one out is itself a clue: tuning is held back, and with very
# few it only scales the usual weights, to no less than this share.
_FEW_TEXTS, _VERY_FEW_TEXTS, _LEAST_SCALE = 200.0, 60.0, 0.3
# The few weights of a text settle on this many rows, bytes, or rows x classes.
_MOST_TEXTS = 5000
_MOST_BYTES = 1 << 21
_MOST_SCORES = 200_000
_SCALE_PENALTY = 4.0
_PROSE = 40  # bytes; two texts so long are not the same by chance
_GROUP_FOLDS = 5


class TextViews:
    def __init__(self, terms: TunedText, sample: Sample) -> None:
        self.terms, self._table, self._share = terms, sample.table, sample.share
        self._length = sample.table.text_length(terms.columns[0])
        self._kinds = terms.token_style.n_kinds
        self._views = self._kinds * N_VIEWS // N_KINDS
        self.view_count = self._views + self._kinds + 1
        of_kinds = _USUAL_OF_PIECES if terms.characters else _USUAL_OF_WORDS
        self._usual_weights = np.outer(of_kinds, _USUAL_OF_VIEWS).ravel()

    def most_rows(self, n_classes: int, is_alone: bool) -> int:
        """The weights of other columns need more rows than those of a text."""
        by_classes = min(_MOST_TEXTS, _MOST_SCORES // n_classes) * (1 if is_alone else 5)
        return min(by_classes, _MOST_BYTES // self._length)

    def key(self) -> Key:
        texts = self._table.texts(self.terms.columns[0])
        hashes = np.array([zlib.crc32(text) | len(text) << 32 for text in texts])
        return key_of_numbers(hashes, hashes >> 32 >= _PROSE)

    def add_to(self, fit: WeightFit, counted: Rows, context: Context) -> None:
        self._fit, n_classes = fit, len(fit.log_prior)
        if counted.by_group:
            views, known = self._without_each_fold(counted, fit.rows, context)
        else:
            views, known = self._left_out(self._counts(counted, context), fit.rows, context)
        views = self._less_background(views, known, fit.rows.labels)
        each = counted.weights.sum() / n_classes / self._share
        strength = 1 + _FEW_TEXTS / each + (_VERY_FEW_TEXTS / each) ** 3
        sizes = strength * (np.einsum("vkr,vkr->v", views, views) / views[0].size + 0.1)
        penalties = [
            Penalty(size, NEVER, -np.inf, usual)
            for size, usual in zip(sizes, self._usual_weights, strict=True)
        ]
        scaling = Penalty(_SCALE_PENALTY, NEVER, _LEAST_SCALE - 1)
        self._place = fit.add(self._with_usual_sum(views), [*penalties, scaling])
        sizes = strength * (np.mean(known**2, axis=1) + 0.1)
        penalties = [Penalty(NEVER, size, -np.inf) for size in sizes]
        self._drift = fit.add(self._centred(known), penalties)

    def recount(self, statistics: TokenCounts, rows: Rows, context: Context) -> None:
        views, known = self._left_out(statistics, rows, context)
        views = self._less_background(views, known, rows.labels)
        self._fit.design.replace(self._place, self._with_usual_sum(views))
        self._fit.design.replace(self._drift, self._centred(known))

    def spread(self) -> float:
        return self._fit.spread([self._place])

    def weights(self) -> TermWeights:
        drift = self._fit.parameters[self._drift]
        values = np.zeros((N_VIEWS + 2 * N_KINDS + 1, drift.shape[1]))
        *own, scaling = self._fit.parameters[self._place, 0]
        values[: self._views, 0] = shared = own + scaling * self._usual_weights
        background = (shared[:, None] * self._background).reshape(self._kinds, -1, len(drift.T) - 1)
        values[N_VIEWS : N_VIEWS + self._kinds] = drift
        values[N_VIEWS : N_VIEWS + self._kinds, 1:] -= background.sum(axis=1)
        values[N_VIEWS + N_KINDS] = -(self._usual * drift).sum(axis=0)
        values[-N_KINDS:][: self._kinds] = drift
        return TermWeights(values, dict(TEXT_CONSTANTS))

    def _with_usual_sum(self, views: Floats) -> list[Floats]:
        return [*views, np.einsum("v,vkr->kr", self._usual_weights.astype(np.float32), views)]

    def _less_background(self, views: Floats, known: Floats, labels: Ints) -> Floats:
        """Take away what a token of another class's text gives a class on average.

        A class with long texts knows more tokens, and would otherwise draw every text.
        """
        is_other = (labels[:, None] != np.arange(views.shape[1])).astype(np.float32)
        known = known.astype(np.float32).repeat(self._views // self._kinds, axis=0)
        self._background = np.empty(views.shape[:2])
        for view, tokens, background in zip(views, known, self._background, strict=True):
            by_row = view.T
            background[:] = np.einsum("rk,rk->k", by_row, is_other) / (tokens @ is_other + 1)
            by_row -= np.outer(tokens, background.astype(np.float32))
            by_row -= by_row.mean(axis=1, keepdims=True)
        return views

    def _centred(self, known: Floats) -> list[Floats]:
        """Centred, the number of known tokens does not compete with the class offsets."""
        self._usual = known.mean(axis=1, keepdims=True)
        return list((known - self._usual)[:, None])

    def _counts(self, rows: Rows, context: Context) -> Any:
        labels = Labels(np.arange(len(context.class_counts)), rows.labels)
        table, weights = self._table.take(rows.source), rows.weights / context.scale
        return count_rows([self.terms], table, labels, weights, context.n_jobs).statistics[0]

    def _left_out(self, counts: TokenCounts, rows: Rows, context: Context) -> tuple[Floats, Floats]:
        own_weight = rows.own_weight / context.scale * (not rows.by_group)
        table = self._table.take(rows.source)
        views, known = self.terms.left_out_views(table, rows.labels, own_weight, counts, context)
        return views[: self._views], known[: self._kinds]

    def _without_each_fold(
        self, counted: Rows, scored: Rows, context: Context
    ) -> tuple[Floats, Floats]:
        views = np.zeros((self._views, len(context.class_counts), len(scored)))
        known = np.zeros((self._kinds, len(scored)))
        for fold in range(_GROUP_FOLDS):
            if len(own := np.flatnonzero(scored.folds % _GROUP_FOLDS == fold)):
                others = counted[np.flatnonzero(counted.folds % _GROUP_FOLDS != fold)]
                counts = self._counts(others, context)
                views[..., own], known[:, own] = self._left_out(counts, scored[own], context)
        return views, known
