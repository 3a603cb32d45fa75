"""Lessons that are safe on disk but not yet in the filter's file. docs/format.md has the format."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from naively.arrays import Array
from naively.errors import ModelFileError
from naively.families.mail import HAM, SPAM
from naively.files.atomic import OWNER_ONLY, share_like, sync_folder_of
from naively.files.scratch import naming_a_full_disk
from naively.mail.reader import DIGEST_BYTES
from naively.mail.record import Move


def journal_path(model: str | os.PathLike[str]) -> Path:
    return Path(f"{os.path.realpath(model)}.journal")


def read_journal(model: str | os.PathLike[str]) -> bytes:
    """Anyone may do this at any time."""
    try:
        return journal_path(model).read_bytes()
    except FileNotFoundError:
        return b""


def remove_journal(model: str | os.PathLike[str]) -> None:
    """Call this once its lessons are in the filter's file."""
    if (path := journal_path(model)).exists():
        sync_folder_of(model)
        path.unlink()


class Journal:
    """What follows on from a saved record of messages. Only whoever has the turn may append."""

    def __init__(self, model: str | os.PathLike[str], record: Array) -> None:
        self._model, self._path = model, journal_path(model)
        follows = hashlib.sha256(record.tobytes()).hexdigest()
        self._heading = _line({"format": 1, "follows": follows})
        self.size = 0  # of its whole lines

    def resume(self, content: bytes) -> list[Move]:
        """Go on from the end of what was read, and return the moves in it.

        A journal of any other record was left by an editor that was killed just after saving.
        """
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
        flags = os.O_WRONLY | getattr(os, "O_NOFOLLOW", 0)
        if self.size == 0:  # whatever is there is outdated, and may even be another user's
            self._path.unlink(missing_ok=True)
            entry, flags = self._heading + entry, flags | os.O_CREAT | os.O_EXCL
        with (
            naming_a_full_disk(self._path),
            open(os.open(self._path, flags, OWNER_ONLY), "wb") as file,
        ):
            with suppress(PermissionError):  # another editor of the filter began it
                share_like(file.fileno(), self._model)
            if self.size == 0:
                sync_folder_of(self._path)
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
