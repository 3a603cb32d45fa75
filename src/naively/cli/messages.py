"""Everything that goes to standard error."""

import shlex
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from naively.display.text import printable
from naively.errors import CellError, no_such_file

_COMPILING = "Compiling for this machine. This takes a few seconds, once for each kind of work."
_PATIENCE = 1.0  # seconds of work before a progress bar appears


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def explain_failure(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this."
    if isinstance(error, FileNotFoundError) and error.filename:
        return str(no_such_file(str(error.filename)))
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, CellError) and isinstance(error.value, str):
        missing, kind = (
            shlex.quote(f"{error.column}={v}") for v in (error.value[:40], "categorical")
        )
        return f"{error} When training, use --missing {missing} or --kind {kind}."
    return str(error)


@contextmanager
def announcing_waits() -> Iterator[None]:
    """Say why a first run is slow, and show warnings as plain messages."""
    from numba.core import event

    class FirstCompile(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                say(_COMPILING)

        def on_end(self, _: Any) -> None:
            pass

    warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
    with event.install_listener("numba:compile", FirstCompile()):
        yield


@contextmanager
def progress(label: str, done: Callable[[], float]) -> Iterator[None]:
    """Show a bar on a terminal while long work lasts. `done` gives the share from 0 to 1."""
    finished = threading.Event()

    def draw() -> None:
        if finished.wait(_PATIENCE):
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=1.0)
            while not finished.wait(0.1):
                bar.update(task, completed=min(done(), 0.999))

    painter = threading.Thread(target=draw if sys.stderr.isatty() else None, daemon=True)
    painter.start()
    try:
        yield
    finally:
        finished.set()
        painter.join()
