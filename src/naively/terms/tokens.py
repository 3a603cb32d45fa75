"""A term that reads one column as free text."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.schema import Schema
from naively.columns.table import Table
from naively.errors import InputError
from naively.evidence.base import Parts
from naively.evidence.tokens import LENGTH, TokenEvidence
from naively.statistics.tokens import TokenCounts, TokenRows
from naively.terms.base import Effect, Fitted, Options, Status, Terms, are_columns
from naively.terms.context import Context
from naively.text.tokeniser import WORD, Style, Tokens, tokenise

_BLOCK_BYTES = 1 << 18  # a block's scratch arrays stay in the processor's cache
_FEW_TEXTS = 16  # these are one block, however long
_CALL_COST = 300  # deriving any evidence at all takes about as long as this many tokens
_LISTED_TOKENS = 1000
_TELLING_WORDS = 20


@dataclass(frozen=True, eq=False)
class TokenTerms(Terms):
    holds_text = True
    reads_numbers = False
    style: ClassVar[Style]

    columns: Ints  # only one
    characters: bool = False  # the tokens are character n-grams, and not words

    @cached_property
    def token_style(self) -> Style:
        return self.style._replace(marks=True, pieces=True) if self.characters else self.style

    @abstractmethod
    def token_evidence(
        self, rows: TokenRows, counts: TokenCounts, context: Context
    ) -> TokenEvidence:
        """Turn a copy of some tokens' counts into their evidence, in place."""

    @classmethod
    def plan(cls, columns: Ints, options: Options, table: Table, sample_weight: Floats) -> Self:
        chosen = options.get(int(columns[0]), ("words",))
        if chosen not in (("words",), ("characters",)):
            raise InputError(f"A text is read as 'words' or as 'characters', not {chosen!r}.")
        return cls(columns, chosen == ("characters",))

    def is_sound(self) -> bool:
        return (
            are_columns(self.columns) and len(self.columns) == 1 and type(self.characters) is bool
        )

    def empty(self, n_classes: int) -> TokenCounts:
        return TokenCounts(n_classes)

    def chunk_rows(self, table: Table) -> int:
        if table.n_rows <= _FEW_TEXTS:
            return _FEW_TEXTS
        return max(1, (_BLOCK_BYTES >> 2 * self.characters) // table.text_length(self.columns[0]))

    def read(self, table: Table) -> Tokens:
        return tokenise(table.texts(int(self.columns[0])), self.token_style)

    def count(
        self, statistics: TokenCounts, block: Tokens, labels: Ints, sample_weight: Floats
    ) -> bool:
        if len(labels) and labels.min() < 0:  # a row that is not counted brings no words
            kept = labels >= 0
            block, labels = block.of_texts(kept), labels[kept]
            sample_weight = sample_weight[kept[: len(sample_weight)]]
        statistics.add(block, labels, sample_weight)
        return True

    def locate(self, table: Table, statistics: TokenCounts) -> tuple[Ints, Ints]:
        """Return the bounds of each text's tokens, and the tokens' numbers."""
        tokens = self.read(table)
        return tokens.bounds, statistics.vocabulary.find(tokens.hashes)

    def evidence(self, statistics: TokenCounts, context: Context) -> TokenEvidence:
        return self.token_evidence(statistics.rows(), statistics, context)

    def touched(
        self, table: Table, statistics: TokenCounts, context: Context, spent: int
    ) -> tuple[TokenEvidence, tuple[Ints, Ints], int] | None:
        if table.n_rows > _FEW_TEXTS or spent > len(statistics.vocabulary):
            return None
        bounds, tokens = self.locate(table, statistics)
        evidence = self.token_evidence(statistics.rows(tokens), statistics, context)
        return evidence, (bounds, np.arange(len(tokens), dtype=np.int32)), len(tokens) + _CALL_COST

    def kind_of(self, position: int) -> str:
        return "text"

    def breakdown(
        self, table: Table, used: Fitted, schema: Schema
    ) -> tuple[Parts, list[str]] | None:
        """Pieces are shown as the words that they came from. A text's length is a part too."""
        tokens, n_classes = self.read(table), len(used.context.class_counts)
        block = tokens.bounds, used.statistics.vocabulary.find(tokens.hashes)
        evidence = used.evidence.of_words_alone()
        if self.characters:
            firsts, names = tokens.words_of_pieces()
            parts = evidence.of_runs(block, firsts)
        else:
            parts = evidence.parts(block, n_classes)
            distinct, ids = np.unique(parts.ids, return_inverse=True)
            parts, names = (
                parts._replace(ids=ids),
                self.part_names(distinct, used.statistics, schema),
            )
        if used.evidence.for_length is None:
            return parts, names
        rows = np.flatnonzero(np.diff(tokens.bounds))
        length = used.evidence.of_length(block)[rows]
        own = Parts(rows, np.full(len(rows), len(names)), length)
        return Parts(*map(np.concatenate, zip(parts, own, strict=True))), [*names, LENGTH]

    def part_names(self, ids: Ints, statistics: TokenCounts, schema: Schema) -> list[str]:
        return [statistics.vocabulary.word(token) for token in ids]

    def effect(self, term: int, used: Fitted, schema: Schema) -> Effect | None:
        """List the commonest tokens, with their evidence before a text's length damps it."""
        counts = used.statistics
        tokens = np.argsort(-counts.frequencies(), kind="stable")[:_LISTED_TOKENS].astype(np.int32)
        rows, by_class = counts.rows(tokens), np.zeros((len(tokens), len(counts.totals)))
        by_class[rows.tokens(), rows.classes] = rows.counts
        evidence = used.evidence.of_words_alone().undamped(np.arange(len(tokens) + 1), tokens)
        title = schema.title(self.columns[0]) + "'s pieces" * self.characters
        return Effect(title, self.part_names(tokens, counts, schema), by_class, evidence)

    def describe(
        self, position: int, plain: Fitted, used: Fitted, schema: Schema
    ) -> dict[str, Any]:
        """A word is telling if it is much commoner in a class than elsewhere, and not rare."""
        counts: TokenCounts = plain.statistics
        rows, totals = counts.rows(), counts.totals
        held = rows.counts > 0
        tokens, classes, own = rows.tokens()[held], rows.classes[held], rows.counts[held]
        elsewhere = counts.frequencies()[tokens] - own
        odds = ((totals.sum() - totals + 1) / (totals + 1))[classes]
        merit = np.log(own / (elsewhere + 1) * odds) * np.sqrt(own)
        order = np.lexsort((-merit, classes))
        order = order[merit[order] > 0]
        words = []
        for best in np.split(tokens[order], np.searchsorted(classes[order], range(1, len(totals)))):
            spelled = map(counts.vocabulary.word, best[: 8 * _TELLING_WORDS])
            words.append(list(dict.fromkeys(filter(_is_wordy, spelled)))[:_TELLING_WORDS])
        return {"tokens": len(counts.vocabulary), "pruned": counts.pruned, "words": words}

    def movement(self, used: Fitted) -> Floats:
        """Take how far an average text favours its own class."""
        class_counts, evidence = used.context.class_counts, used.evidence
        rows, shares = used.statistics.rows(), class_counts / class_counts.sum()
        tokens, values = rows.tokens(), evidence.entries.counts
        average = np.bincount(tokens, values * shares[rows.classes], len(rows.kinds))
        base = evidence.base - (evidence.base @ shares)[:, None]
        lead = values - average[tokens] + base[rows.kinds[tokens], rows.classes]
        sizes = evidence.sizes[tokens] if len(evidence.sizes) else 1.0
        damping = evidence.damping.of((rows.counts * sizes).sum() / class_counts.sum())
        return np.array([max(rows.counts @ lead, 0.0) / class_counts.sum() * damping])

    def status(self, table: Table, statistics: TokenCounts, class_counts: Floats) -> Ints:
        bounds, tokens = self.locate(table, statistics)
        known = np.diff(np.append(0, np.cumsum(tokens >= 0))[bounds])
        # One familiar full stop does not make a text in another language known.
        unseen = known <= np.diff(bounds) // 10
        status = np.where(np.diff(bounds) == 0, Status.MISSING, unseen * Status.UNSEEN)
        return status.astype(np.int8)[:, None]

    def missing(self, statistics: TokenCounts, class_counts: Floats) -> Floats:
        return statistics.missing[:, None]

    def usual_shares(self, statistics: TokenCounts, class_counts: Floats, single: float) -> Floats:
        totals = statistics.frequencies()
        new = totals[totals < single].sum() / max(totals.sum(), 1e-300)
        # A text of one word is unseen as often as a word is new; a longer one, at most as two are.
        words = totals[statistics.vocabulary.kinds == WORD].sum() / class_counts.sum()
        return np.array([[new ** (2 if self.characters or words >= 4 else 1)], [0.0]])


def _is_wordy(token: str) -> bool:
    return all(any(map(str.isalnum, part)) for part in token.split())
