"""The `naively` command."""

import gc
import os
import shutil
import signal
import sys
from typing import Annotated

import typer

from naively import __version__
from naively.cli import mail
from naively.cli.evaluate import evaluate, report
from naively.cli.explain import explain, show
from naively.cli.export import export
from naively.cli.messages import explain_failure, say
from naively.cli.predict import predict
from naively.cli.review import drift, scorecard
from naively.cli.train import merge, train
from naively.errors import InputError, MissingExtraError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (train, predict, evaluate, explain, show, report, scorecard, drift, export, merge):
    app.command(no_args_is_help=True)(command)

mail_app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Train and run a spam filter."
)
for command in (mail.train, mail.forget, mail.classify, mail.serve):
    mail_app.command(no_args_is_help=True)(command)
mail_app.command("filter")(mail.filter_message)
app.add_typer(mail_app, name="mail")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"naively {__version__}")
        raise typer.Exit


@app.callback()
def naively(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Naive Bayes for tables, text and mail."""


def run(words: list[str]) -> int:
    """Run a command and return its exit status. A user's mistake becomes one message."""
    try:
        try:
            app(words, prog_name="naively")
        finally:
            sys.stdout.flush()
    except SystemExit as stop:
        if stop.code == 2 and words[:2] == ["mail", "filter"] and not sys.stdin.isatty():
            # A mistyped option loses no mail.
            shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)
            sys.stdout.flush()
        return int(stop.code or 0)
    except (InputError, MissingExtraError, OSError, MemoryError) as error:
        if not isinstance(error, BrokenPipeError):
            say(f"Error: {explain_failure(error)}")
    return 1


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Leaving by an exception lets temporary files be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Importing numba makes many objects and little garbage, so collecting only slows the start.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()
    # All is written or has failed, so Python need not try a full disk or a closed pipe again.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
