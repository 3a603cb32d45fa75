"""A filter that stays in memory, shared by threads, and in step with its files."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Self

from naively.errors import InputError
from naively.families.mail import HAM, SPAM
from naively.files.atomic import taking_turns
from naively.mail.journal import journal_path
from naively.mail.parser import MAX_RAW_BYTES
from naively.mail.reader import texts_to_score
from naively.mail.spam_filter import SpamFilter

SAVE_SECONDS = 60.0  # between rewritings of the file, while lessons come
LESSON_PATIENCE = 60.0  # seconds that a lesson waits for its turn
_SAVE_PATIENCE = 1.0  # whoever else is editing the file will save the journal's lessons too

_FileState = tuple[int, int, int] | None
_UNKNOWN: tuple[_FileState, ...] = ()


class ResidentFilter:
    """As a context, it saves the journal's lessons to the file now and then, and at the end."""

    def __init__(self, path: Path, complain: Callable[[Exception], None]) -> None:
        self._path, self._complain = path, complain
        # The state of the files that memory agrees with, and the last that loading was tried on.
        self._loaded = self._tried = self._state_of_files()
        self._filter = SpamFilter(path)
        # They are taken in this order. Only the last holds up a verdict, and it is held briefly.
        self._queue = Lock()  # for the turn to edit
        self._disk = Lock()  # the files are being read or written
        self._memory = Lock()  # the counts are being read or changed
        self._stopping, self._saver = Event(), Thread(target=self._keep_saving, daemon=True)
        _load_kernels()

    def __enter__(self) -> Self:
        self._saver.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._saver.join()
        self.save()

    def score(self, raw: bytes) -> float:
        texts = texts_to_score(raw)
        self._follow_files()
        with self._memory:
            return self._filter.score_worst(texts)

    def learn(self, raw: bytes, label: int | None) -> bool:
        """Return whether the lesson was news. By then it is on disk."""
        with self._editing(LESSON_PATIENCE):
            change = self._filter.record.change(raw[:MAX_RAW_BYTES], label)
            if change.moves:
                # Memory comes first, so that a lesson that cannot be counted is never written.
                with self._memory:
                    self._filter.apply(change.moves)
                self._filter.journal.append(change.moves)
        return change.outcome != "unchanged"

    def save(self) -> None:
        """A failure loses nothing, since the lessons stay in the journal."""
        if not self._filter.journal.size:
            return
        try:
            with suppress(TimeoutError), self._editing(_SAVE_PATIENCE):
                if self._filter.journal.size:
                    self._filter.save(self._path)
        except (OSError, InputError, MemoryError) as error:
            self._complain(error)

    def _keep_saving(self) -> None:
        while not self._stopping.wait(SAVE_SECONDS):
            self.save()

    @contextmanager
    def _editing(self, patience: float) -> Iterator[None]:
        deadline = time.monotonic() + patience
        if not self._queue.acquire(timeout=patience):
            raise TimeoutError
        try:
            with taking_turns(self._path, patience=max(deadline - time.monotonic(), 0)), self._disk:
                self._reload_if_changed()
                self._loaded = self._tried = _UNKNOWN  # so a failed edit is undone by a reload
                yield
                self._loaded = self._tried = self._state_of_files()
        finally:
            self._queue.release()

    def _follow_files(self) -> None:
        """Take up what `mail train` has saved. A file that cannot be read is reported once."""
        if self._state_of_files() != self._tried and self._disk.acquire(blocking=False):
            try:
                self._reload_if_changed()
            except (OSError, InputError) as error:
                self._complain(error)
            finally:
                self._disk.release()

    def _reload_if_changed(self) -> None:
        self._tried = self._state_of_files()
        if self._tried != self._loaded:
            self._filter = SpamFilter(self._path)
            self._loaded = self._tried

    def _state_of_files(self) -> tuple[_FileState, ...]:
        return _state(self._path), _state(journal_path(self._path))  # a link may have moved


def _state(path: Path) -> _FileState:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def _load_kernels() -> None:
    """Do each kind of work once, so that no client waits for the compiler."""
    spare = SpamFilter()
    plain, accented = b"Subject: one\n\ntwo\n", b"Subject: =?utf-8?q?=C3=89?=\n\n<p>three\n"
    for raw, label in ((plain, SPAM), (plain, HAM), (accented, SPAM)):
        spare.apply(spare.record.change(raw, label).moves)
    spare.score_one(accented)
    spare.model.counts.compacted()
