"""Which messages a filter was taught, and so what a lesson must add to or take from its counts."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from naively.arrays import Array
from naively.errors import InputError
from naively.families.mail import SPAM
from naively.mail.mailboxes import Message
from naively.mail.migration import read_as_0_1_0
from naively.mail.reader import DIGEST_BYTES, read_with_digest

_ROW_BYTES = DIGEST_BYTES + 1  # a digest and its class
_NO_ROWS = np.empty((0, _ROW_BYTES), np.uint8)


class Move(NamedTuple):
    """A message leaves one class and joins another. None is outside the filter."""

    text: bytes
    digest: bytes
    before: int | None
    after: int | None


class Change(NamedTuple):
    outcome: str  # "new", "changed" or "unchanged"
    digest: bytes
    moves: list[Move]


class Record:
    """The class of each message's digest."""

    def __init__(self, rows: Array = _NO_ROWS) -> None:
        self._saved = rows

    @staticmethod
    def is_sound(rows: Array) -> bool:
        is_shaped = isinstance(rows, np.ndarray) and rows.shape[1:] == (_ROW_BYTES,)
        return is_shaped and rows.dtype == np.uint8 and rows[:, -1].max(initial=0) <= SPAM

    @cached_property
    def _labels(self) -> dict[bytes, int]:
        rows = self._saved.tobytes()
        starts = range(0, len(rows), _ROW_BYTES)
        return {rows[at : at + DIGEST_BYTES]: rows[at + DIGEST_BYTES] for at in starts}

    def copy(self) -> "Record":
        twin = Record(self._saved)
        twin._labels = self._labels.copy()
        return twin

    def to_array(self) -> Array:
        rows = b"".join(digest + bytes([label]) for digest, label in self._labels.items())
        return np.frombuffer(rows, np.uint8).reshape(-1, _ROW_BYTES)

    def change(self, raw: bytes, label: int | None) -> Change:
        """Work out what it takes to give a message a class, or None to forget it."""
        text, digest = read_with_digest(raw)
        before = self._labels.get(digest)
        moves = [] if before == label else [Move(text, digest, before, label)]
        if len(self._saved):  # only a saved filter can come from 0.1.0
            old = read_as_0_1_0(raw)
            if old.digest != digest and old.digest in self._labels:
                before = self._labels[old.digest]
                moves.append(Move(old.text, old.digest, before, None))
        outcome = "unchanged" if before == label else "new" if before is None else "changed"
        return Change(outcome, digest, moves)

    def apply(self, moves: Iterable[Move]) -> None:
        for move in moves:
            if move.after is None:
                self._labels.pop(move.digest, None)
            else:
                self._labels[move.digest] = move.after


def changes_of_run(
    record: Record, lessons: Iterable[tuple[Message, int | None]]
) -> Iterator[Change]:
    """Enter lessons in a record, and yield their changes. A run gives a message only one label."""
    taught: dict[bytes, tuple[str, int]] = {}
    for message, label in lessons:
        if not message.raw.strip():
            continue
        change = record.change(message.raw, label)
        if label is None:
            taught.pop(change.digest, None)
        else:
            source, first_label = taught.setdefault(change.digest, (message.source, label))
            if first_label != label:
                raise _both_labels(source, message.source)
        record.apply(change.moves)
        yield change


def _both_labels(first: str, second: str) -> InputError:
    copy = "" if first == second else f" (its copy is {second})"
    return InputError(
        f"The message {first} is given as both spam and ham{copy}. Nothing was changed. "
        "Remove the wrong copy, or name folders that do not overlap."
    )
