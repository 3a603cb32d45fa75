"""Polars' threads do not survive a fork, and a child that needs them waits for ever."""

import os
import sys
from threading import Event, Thread

_PATIENCE = 5.0  # seconds, for what otherwise takes a millisecond
_has_answered = Event()  # in this process; until there is a fork, there is no doubt
_has_answered.set()


def check_polars_runs() -> None:
    """Raise an error where the next call to Polars would hang."""
    if _has_answered.is_set():
        return
    Thread(target=_ask_polars, daemon=True).start()
    if not _has_answered.wait(_PATIENCE):
        raise RuntimeError(
            "Files, and dates or amounts that are written as text, are read with Polars, which "
            "cannot run in a process that was forked after its first use. Start processes with "
            "multiprocessing's 'spawn' or 'forkserver' method, or fork before reading anything."
        )


def _ask_polars() -> None:
    polars = sys.modules["polars"]
    polars.LazyFrame({"cell": [2, 1]}).sort("cell").collect()
    _has_answered.set()


def _doubt_polars() -> None:
    if "polars" in sys.modules:
        _has_answered.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_doubt_polars)
