"""What each command of the protocol does with the filter."""

import math
import re
from collections.abc import Callable
from threading import BoundedSemaphore, Lock

from naively.errors import InputError
from naively.mail.server.protocol import PONG, RefusalError, Request, Status, reply
from naively.mail.server.resident import ResidentFilter
from naively.mail.stamp import stamped
from naively.mail.verdicts import CLASSES, NOT_CHECKED, Cutoffs

MAX_WAITING_LESSONS = 32  # half of the connections, so that verdicts always have room
_SUREST = 1e-15  # keeps the log odds finite
_THROUGH_BLANK_LINE = re.compile(rb".*?(?:\r\n\r\n|\n\n|\Z)", re.DOTALL)  # spamc keeps the rest


class Service:
    def __init__(
        self, resident: ResidentFilter, cutoffs: Cutoffs, complain: Callable[[Exception], None]
    ) -> None:
        self._resident, self._cutoffs, self._complain = resident, cutoffs, complain
        self._complaining = Lock()
        self._room_for_lessons = BoundedSemaphore(MAX_WAITING_LESSONS)

    def complain(self, error: Exception) -> None:
        """A log that nobody reads holds up one client at most; later complaints are dropped."""
        if self._complaining.acquire(blocking=False):
            try:
                self._complain(error)
            finally:
                self._complaining.release()

    def answer(self, request: Request, may_teach: bool) -> bytes:
        if request.command == "PING":
            return PONG
        if request.command == "SKIP":
            return b""
        if request.command != "TELL":
            return self._judge(request)
        if not may_teach:
            raise RefusalError(Status.EX_NOPERM, "lessons are taken on the Unix socket only")
        return self._learn(request)

    def _judge(self, request: Request) -> bytes:
        try:
            p_spam = self._resident.score(request.message)
            verdict, value = self._cutoffs.verdict(p_spam), self._cutoffs.header(p_spam)
        except Exception as error:  # Whatever went wrong, the message must be delivered.
            self.complain(error)
            p_spam, verdict, value = 0.5, "unsure", NOT_CHECKED
        score, threshold = _log_odds(p_spam), _log_odds(self._cutoffs.spam)
        if verdict != "spam":  # Exim compares the two numbers, so rounding must not make them meet
            score = min(score, threshold - 0.1)
        headers = {"Spam": f"{verdict == 'spam'} ; {score:.1f} / {threshold:.1f}"}
        if request.command == "CHECK":
            return reply(headers)
        body = _body(request, verdict, value)
        # Exim asks for a report in version 1.2, and cannot read one that has a length.
        if request.version >= (1, 3) or request.command in ("PROCESS", "HEADERS"):
            headers = {"Content-length": str(len(body)), **headers}
        return reply(headers, body)

    def _learn(self, request: Request) -> bytes:
        label = _label(request)
        if not self._room_for_lessons.acquire(blocking=False):
            raise RefusalError(Status.EX_TEMPFAIL, "too many lessons are waiting")
        try:
            is_news = self._resident.learn(request.message, label)
        except TimeoutError:
            raise RefusalError(
                Status.EX_TEMPFAIL, "another program is editing the filter"
            ) from None
        except (OSError, InputError) as error:
            self.complain(error)
            raise RefusalError(Status.EX_IOERR, "the lesson could not be saved") from None
        finally:
            self._room_for_lessons.release()
        return reply({"DidRemove" if label is None else "DidSet": "local"} if is_news else {})


def _body(request: Request, verdict: str, value: str) -> bytes:
    match request.command:
        case "PROCESS":
            return stamped(request.message, value)
        case "HEADERS":
            return stamped(_THROUGH_BLANK_LINE.match(request.message)[0], value)  # type: ignore[index]
        case "SYMBOLS":
            return f"NAIVELY_{verdict.upper()}".encode()
        case "REPORT_IFSPAM" if verdict != "spam":
            return b""
    return f"naively: {value}\n".encode()


def _label(request: Request) -> int | None:
    """Return the class that a lesson gives, or None if it is to forget."""
    sets, removes = (b"local" in request.headers.get(name, b"") for name in (b"set", b"remove"))
    name = request.headers.get(b"message-class", b"").decode("latin-1")
    if sets == removes or (sets and name not in CLASSES):
        raise RefusalError(
            Status.EX_PROTOCOL, "a lesson is either Set: local with a class, or Remove: local"
        )
    if not request.message.strip():
        raise RefusalError(Status.EX_DATAERR, "the message is empty")
    return CLASSES.index(name) if sets else None


def _log_odds(p: float) -> float:
    p = min(max(p, _SUREST), 1 - _SUREST)
    return round(math.log(p / (1 - p)), 1)
