"""A model of ham and spam, with a record of the messages that it was taught."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple, TypeVar, cast

import numpy as np

from naively.arrays import Floats
from naively.columns.cells import NumpyCells
from naively.columns.labels import Labels
from naively.columns.schema import Schema
from naively.columns.table import Encoded, FrameTable, Table
from naively.compute.threads import one_ahead
from naively.errors import InputError, ModelFileError
from naively.families.mail import SPAM, Mail
from naively.files.atomic import taking_turns
from naively.files.model_file import Saved, load_model, save_model
from naively.mail.journal import Journal, journal_path, read_journal, remove_journal
from naively.mail.mailboxes import Message
from naively.mail.reader import texts_to_score
from naively.mail.record import Move, Record, changes_of_run
from naively.mail.verdicts import CLASSES
from naively.model.counts import Counts
from naively.model.model import Model, Settings
from naively.statistics.tokens import TokenCounts

Item = TypeVar("Item")
_SCHEMA = Schema(1, ("message",), ("string",), owner="mail filter")
_BATCH = 500


class Verdicts(NamedTuple):
    sources: list[str]
    table: Table
    p_spam: Floats


class SpamFilter:
    journal: Journal  # once it has a file

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        """Open the filter at `path`, with the lessons in its journal, or start an empty one."""
        if path is None:
            layout = Model.empty(_SCHEMA, [Mail(np.zeros(1, np.intp))], Settings(uses_priors=False))
            self.model, self.record = layout.with_classes(np.array(CLASSES)), Record()
            return
        # The journal is read first: if an editor then empties it into the file, nothing is missed.
        pending = read_journal(path)
        self.model, _, rows = load_model(path)
        if rows is None or not _is_filter(self.model):
            raise ModelFileError(f"{path} is a model of a table, not a mail filter.")
        if not Record.is_sound(rows):
            raise ModelFileError(f"{path} is a damaged model file (its record of messages).")
        self.record, self.journal = Record(rows), Journal(path, rows)
        if moves := self.journal.resume(pending):
            self.apply(moves)

    @property
    def is_ready(self) -> bool:
        """Whether it has seen both ham and spam. Until then, every message is unsure."""
        return bool(self.model.counts.class_counts.all())

    def teach(self, lessons: Iterable[tuple[Message, int | None]]) -> Counter[str]:
        """Give messages the class `HAM` or `SPAM`, or None to forget them. Count the outcomes.

        A call that fails changes nothing.
        """
        model, record = self.model.copy(), self.record.copy()
        outcomes: Counter[str] = Counter()
        for batch in one_ahead(_batches(changes_of_run(record, lessons))):
            outcomes.update(change.outcome for change in batch)
            model = _counted(model, [move for change in batch for move in change.moves])
        self.model, self.record = model, record
        return outcomes

    def apply(self, moves: Sequence[Move]) -> None:
        """Count in place, at a cost that follows the messages and not the filter."""
        self.model = _counted(self.model, moves)
        self.record.apply(moves)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write every lesson to the file, and so empty its journal. It must be this one's turn."""
        rows = self.record.to_array()
        save_model(Saved(self.model, {}, rows), path)
        remove_journal(path)
        self.journal = Journal(path, rows)

    def score(self, messages: Iterable[Message]) -> Iterator[Verdicts]:
        read = ((message.source, self._text_to_score(message.raw)) for message in messages)
        for batch in one_ahead(_batches(read)):
            table = _table([text for _, text in batch])
            yield Verdicts([source for source, _ in batch], table, self._p_spam(table))

    def score_one(self, raw: bytes) -> float:
        return self.score_worst(texts_to_score(raw))

    def score_worst(self, texts: Sequence[bytes]) -> float:
        return float(self._p_spam(_table(texts)).max())

    def _text_to_score(self, raw: bytes) -> bytes:
        texts = texts_to_score(raw)
        return texts[0] if len(texts) == 1 else texts[self._p_spam(_table(texts)).argmax()]

    def _p_spam(self, table: Table) -> Floats:
        if not self.is_ready:
            return np.full(table.n_rows, 0.5)
        return self.model.probabilities(table, n_jobs=1)[:, SPAM]


@contextmanager
def editing(path: str | os.PathLike[str], create: bool) -> Iterator[SpamFilter]:
    """Open a filter, and save it afterwards. Other editors wait their turn; readers need not."""
    if not create:
        os.stat(path)
    with taking_turns(path):
        if not os.path.exists(path) and (orphan := journal_path(path)).exists():
            raise InputError(
                f"{orphan} holds lessons for a filter that is no longer there. If you moved the "
                "filter, move this file with it. Otherwise remove it."
            )
        spam_filter = SpamFilter(path if os.path.exists(path) else None)
        yield spam_filter
        spam_filter.save(path)


def _is_filter(model: Model) -> bool:
    families = [type(part) for part in model.terms]
    return model.schema == _SCHEMA and families == [Mail] and len(model.classes) == len(CLASSES)


def _counted(model: Model, moves: Sequence[Move]) -> Model:
    """Return the model after these moves. The one that was given is used up."""
    if added := [(move.text, move.after) for move in moves if move.after is not None]:
        model = model.learn(*_rows(model, added), n_jobs=1)
    if taken_back := [(move.text, move.before) for move in moves if move.before is not None]:
        # `Model.forget` would copy every token.
        counts, removed = model.counts, model.counted(*_rows(model, taken_back), n_jobs=1).counts
        tokens, removed_tokens = (cast(TokenCounts, c.statistics[0]) for c in (counts, removed))
        tokens.take_away(removed_tokens)
        model = model.with_counts(Counts(model.classes, counts.totals - removed.totals, [tokens]))
    return model


def _rows(model: Model, labelled: Sequence[tuple[bytes, int]]) -> tuple[Table, Labels]:
    texts, labels = zip(*labelled, strict=True)
    return _table(texts), Labels(model.classes, np.array(labels, np.int32))


def _table(texts: Sequence[bytes]) -> Table:
    return FrameTable(
        _SCHEMA, {0: NumpyCells(np.fromiter(map(Encoded, texts), object, len(texts)))}, len(texts)
    )


def _batches(items: Iterator[Item]) -> Iterator[list[Item]]:
    return iter(lambda: list(islice(items, _BATCH)), [])
