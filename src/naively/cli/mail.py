"""`naively mail`."""

import sys
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from naively.cli.command import check_output, command
from naively.cli.messages import explain_failure, say
from naively.display.text import printable
from naively.errors import InputError
from naively.mail.marks import Mark
from naively.mail.verdicts import NOT_CHECKED, Cutoffs

if TYPE_CHECKING:
    from naively.mail.mailboxes import Message
    from naively.mail.spam_filter import SpamFilter, Verdicts

FilterFile = Annotated[Path, Option("--model", "-m", metavar="MODEL", help="The filter's file.")]
Spam = Annotated[list[str] | None, Option(metavar="PATH", help="Unwanted mail. May repeat.")]
Ham = Annotated[list[str] | None, Option(metavar="PATH", help="Good mail. May repeat.")]
_PATHS = Argument(
    metavar="PATH...", help="Messages, folders of them, Maildirs, mboxes, or - for stdin."
)
HamCutoff = Annotated[float, Option(metavar="P", help="Ham is a p_spam of at most this.")]
SpamCutoff = Annotated[float, Option(metavar="P", help="Spam is a p_spam of at least this.")]
_HAM_CUTOFF, _SPAM_CUTOFF = 0.2, 0.99  # losing good mail is the worse error
_TOKENS_SHOWN = 8
_FILES_NAMED = 10
_SKIPPED = (Mark.DELETED, Mark.NOT_MAIL)


class _Lesson(NamedTuple):
    path: str
    label: int | None
    skip: Collection[Mark]


@command
def train(model: FilterFile, spam: Spam = None, ham: Ham = None) -> None:
    """Create a filter or add to it. A message taught again with the other label moves."""
    from naively.families.mail import HAM, SPAM

    lessons = [_Lesson(path, SPAM, (*_SKIPPED, Mark.HAM)) for path in spam or ()]
    lessons += [_Lesson(path, HAM, (*_SKIPPED, Mark.SPAM)) for path in ham or ()]
    _teach(model, lessons, {"new": "learned", "changed": "moved", "unchanged": "already known"})


@command
def forget(
    model: FilterFile,
    paths: Annotated[list[str] | None, _PATHS] = None,
    spam: Spam = None,
    ham: Ham = None,
) -> None:
    """Remove messages from a filter, whichever label they were taught with."""
    # A file that is not mail is looked up too: an older filter may have learned it.
    named = chain(paths or (), spam or (), ham or ())
    lessons = [_Lesson(path, None, (Mark.DELETED,)) for path in named]
    _teach(model, lessons, {"changed": "forgotten", "unchanged": "never taught"})


@command
def classify(
    model: FilterFile,
    paths: Annotated[list[str], _PATHS],
    explain: Annotated[bool, Option("--explain", help="Add the tokens that decided.")] = False,
    ham_cutoff: HamCutoff = _HAM_CUTOFF,
    spam_cutoff: SpamCutoff = _SPAM_CUTOFF,
) -> None:
    """Write each message's source, verdict and p_spam as CSV."""
    import polars as pl

    from naively.files.output import write_frames
    from naively.mail.mailboxes import check_paths
    from naively.mail.spam_filter import SpamFilter

    cutoffs = Cutoffs(ham_cutoff, spam_cutoff)
    check_paths(paths)
    spam_filter = SpamFilter(model)
    if not spam_filter.is_ready:
        say("Every message is unsure until the filter has been taught both ham and spam.")
    schema = {"source": pl.String, "verdict": pl.String, "p_spam": pl.Float64} | (
        {"tokens": pl.String} if explain else {}
    )
    skipped: Counter[Mark] = Counter()
    messages = chain.from_iterable(_messages(path, _SKIPPED, skipped) for path in paths)

    def frames() -> Iterator[pl.DataFrame]:
        yield pl.DataFrame(schema=schema)
        for scored in spam_filter.score(messages):
            verdicts = list(map(cutoffs.verdict, scored.p_spam.tolist()))
            columns: list[Any] = [list(map(printable, scored.sources)), verdicts, scored.p_spam]
            yield pl.DataFrame(
                [*columns, _tokens(spam_filter, scored)] if explain else columns,
                schema,
                orient="col",
            )

    write_frames(frames(), None)
    if skipped:
        say(f"Messages: {', '.join(_described(skipped))}.")


def filter_message(
    model: FilterFile, ham_cutoff: HamCutoff = _HAM_CUTOFF, spam_cutoff: SpamCutoff = _SPAM_CUTOFF
) -> None:
    """Copy a message from standard input to standard output, adding an X-Naively header."""
    from naively.mail.stamp import stamped

    raw = sys.stdin.buffer.read()
    try:
        from naively.mail.spam_filter import SpamFilter

        value = Cutoffs(ham_cutoff, spam_cutoff).header(SpamFilter(model).score_one(raw))
    except Exception as error:  # Whatever went wrong, the message must be delivered.
        say(f"Error: {explain_failure(error)} The message passes as unsure.")
        value = NOT_CHECKED
    sys.stdout.buffer.write(stamped(raw, value))


@command
def serve(
    model: FilterFile,
    socket: Annotated[
        Path | None, Option(metavar="PATH", help="Listen on this Unix socket.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="NAME", help="Let this group use the socket too.")
    ] = None,
    port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help="Listen on 127.0.0.1, and take no lessons."),
    ] = None,
    ham_cutoff: HamCutoff = _HAM_CUTOFF,
    spam_cutoff: SpamCutoff = _SPAM_CUTOFF,
) -> None:
    """Keep a filter loaded, and answer spamc and mail servers as spamd does."""
    from naively.mail.server.connections import serve_forever
    from naively.mail.server.listeners import listening
    from naively.mail.server.resident import ResidentFilter
    from naively.mail.server.service import Service

    def complain(error: Exception) -> None:
        with suppress(OSError):  # verdicts go on without a log
            say(f"Error: {explain_failure(error)}")

    if socket is None and port is None:
        raise InputError("Say where to listen, with --socket PATH or --port N.")
    if socket is None and group is not None:
        raise InputError("--group applies to a --socket. Every local user can reach a --port.")
    cutoffs = Cutoffs(ham_cutoff, spam_cutoff)
    with (
        ResidentFilter(model, complain) as resident,
        listening(socket, group, port) as listeners,
        suppress(KeyboardInterrupt, SystemExit),  # a signal is how a server is meant to end
    ):
        say(f"Listening on {' and '.join(listener.name for listener in listeners)}.")
        serve_forever(listeners, Service(resident, cutoffs, complain))


def _teach(model: Path, lessons: list[_Lesson], words: dict[str, str]) -> None:
    from naively.mail.mailboxes import check_paths
    from naively.mail.spam_filter import editing

    if not lessons:
        raise InputError("Name some messages, as in --spam PATH or --ham PATH.")
    check_paths([lesson.path for lesson in lessons])
    check_output(model, [])
    skipped: Counter[Mark] = Counter()
    with editing(model, create="new" in words) as spam_filter:
        outcomes = spam_filter.teach(
            (message, lesson.label)
            for lesson in lessons
            for message in _messages(lesson.path, lesson.skip, skipped)
        )
    if not outcomes:
        say("Found no messages there. Hidden files and a Maildir's sub-folders are skipped.")
    ham, spam = spam_filter.model.counts.class_counts
    counted = [f"{outcomes[outcome]:,} {word}" for outcome, word in words.items()]
    done = ", ".join(counted + _described(skipped))
    print(f"Messages: {done}. {printable(model)} holds {ham:,.0f} ham and {spam:,.0f} spam.")


def _messages(path: str, skip: Collection[Mark], skipped: Counter[Mark]) -> Iterator["Message"]:
    """Yield the messages at a path, and count in `skipped` those with a mark in `skip`."""
    from naively.mail.mailboxes import messages_at

    for message in messages_at(path):
        if message.mark is None or message.mark not in skip:
            yield message
            continue
        skipped[message.mark] += 1
        if message.mark is Mark.NOT_MAIL and skipped[Mark.NOT_MAIL] <= _FILES_NAMED:
            say(f"Skipped {message.source}, which is not mail.")


def _described(skipped: Counter[Mark]) -> list[str]:
    return [f"{skipped[mark]:,} skipped as {mark.value}" for mark in Mark if skipped[mark]]


def _tokens(spam_filter: "SpamFilter", scored: "Verdicts") -> list[str]:
    """List each message's strongest tokens, with what each adds to the log odds of spam."""
    import numpy as np

    from naively.explain.explanation import Explanation

    if not spam_filter.is_ready:
        return [""] * len(scored.sources)
    ((_, parts, names),) = Explanation(spam_filter.model, scored.table).breakdowns()
    votes, listed = parts.evidence[:, 1] - parts.evidence[:, 0], []
    for own in np.split(
        np.arange(len(votes)), np.searchsorted(parts.rows, range(1, len(scored.sources)))
    ):
        best = own[np.argsort(-np.abs(votes[own]), kind="stable")[:_TOKENS_SHOWN]]
        pairs = zip(names[parts.ids[best]], votes[best], strict=True)
        listed.append("; ".join(f"{printable(name)} ({vote:+.2f})" for name, vote in pairs if vote))
    return listed
