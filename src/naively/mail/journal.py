"""Lessons that are safe on disk but not yet in the filter's file. docs/format.md has the format."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from naively.arrays import Array
from naively.errors import ModelFileError
from naively.families.mail import HAM, SPAM
from naively.files.atomic import OWNER_ONLY, hand_over, sync_folder_of
from naively.files.scratch import naming_a_full_disk
from naively.mail.reader import DIGEST_BYTES
from naively.mail.record import Move


def journal_path(model: str | os.PathLike[str]) -> Path:
    return Path(f"{os.path.realpath(model)}.journal")


class Journal:
    """Anyone may read it at any time. To write, it must be one's turn to edit the filter."""

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self._model, self._path = model, journal_path(model)
        self._heading = b""
        self._content = b""
        self.size = 0  # of its whole lines, if they follow on from the filter's file
        with suppress(FileNotFoundError):
            self._content = self._path.read_bytes()

    @classmethod
    def started_afresh(cls, model: str | os.PathLike[str], record: Array) -> Self:
        """Remove a journal whose lessons have been saved with this record."""
        if (path := journal_path(model)).exists():
            sync_folder_of(model)
            path.unlink()
        journal = cls(model)
        journal.moves_since(record)
        return journal

    def moves_since(self, record: Array) -> list[Move]:
        """Return what has happened since this record of messages was saved.

        A journal of any other record was left by an editor that was killed just after saving.
        """
        self._heading = _line(
            {"format": 1, "follows": hashlib.sha256(record.tobytes()).hexdigest()}
        )
        content, self._content = self._content, b""
        if not content.startswith(self._heading):
            return []
        self.size = len(self._heading)
        moves: list[Move] = []
        for line in content[self.size :].split(b"\n")[:-1]:
            if b"\0" in line and self.size + len(line) + 1 == len(content):
                break  # a power cut can leave a hole in a last line, which was never acknowledged
            try:
                moves += [_move(*fields) for fields in json.loads(line)]
            except (ValueError, TypeError, AttributeError, RecursionError) as error:
                raise ModelFileError(
                    f"{self._path} is damaged ({error}). Remove it to go on without the lessons "
                    "that it holds."
                ) from error
            self.size += len(line) + 1
        return moves

    def append(self, moves: Sequence[Move]) -> None:
        """Return only when the moves are on disk."""
        entry = _line(
            [(m.text.decode("latin-1"), m.digest.hex(), m.before, m.after) for m in moves]
        )
        flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0)
        with (
            naming_a_full_disk(self._path),
            open(os.open(self._path, flags, OWNER_ONLY), "wb") as file,
        ):
            if self.size == 0:
                like = os.stat(self._model)
                hand_over(file.fileno(), like, like.st_mode | OWNER_ONLY)
                sync_folder_of(self._path)
                entry = self._heading + entry
            file.truncate(self.size)  # a kill may have left half a line
            file.seek(self.size)
            file.write(entry)
            file.flush()
            os.fsync(file.fileno())
        self.size += len(entry)


def _line(value: Any) -> bytes:
    return json.dumps(value).encode() + b"\n"


def _move(text: str, digest: str, before: int | None, after: int | None) -> Move:
    move = Move(text.encode("latin-1"), bytes.fromhex(digest), before, after)
    if len(move.digest) != DIGEST_BYTES or not {before, after} <= {HAM, SPAM, None}:
        raise ValueError("a line is not a lesson")
    return move
