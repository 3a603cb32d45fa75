"""Requests and replies as SpamAssassin's spamc and spamd write them."""

import re
import zlib
from enum import IntEnum
from typing import IO, NamedTuple

from naively.errors import InputError

MAX_HEAD_BYTES = 8192
MAX_MESSAGE_BYTES = 50_000_000
PONG = b"SPAMD/1.5 0 PONG\r\n"

_FIRST_LINE = re.compile(rb"([A-Z_]{1,20}) SPAMC/(\d{1,3})\.(\d{1,3})\s*")
_WITHOUT_MESSAGE = ("PING", "SKIP")
_WITH_MESSAGE = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "TELL")


class Status(IntEnum):
    """The protocol borrows these from sysexits.h."""

    EX_DATAERR = 65
    EX_IOERR = 74
    EX_TEMPFAIL = 75
    EX_PROTOCOL = 76
    EX_NOPERM = 77


class RefusalError(InputError):
    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(f"A request was refused: {reason}.")
        # No blank line follows, or spamc would report a refused lesson as "already learned".
        self.reply = f"SPAMD/1.0 {status.value} {status.name}: {reason}\r\n".encode()


class Request(NamedTuple):
    command: str
    version: tuple[int, int]
    headers: dict[bytes, bytes]  # names and values are in lower case
    message: bytes


def read_request(stream: IO[bytes]) -> Request:
    line = stream.readline(MAX_HEAD_BYTES)
    first = _FIRST_LINE.fullmatch(line)
    if not first or (command := first[1].decode()) not in _WITH_MESSAGE + _WITHOUT_MESSAGE:
        raise RefusalError(Status.EX_PROTOCOL, "the first line is not a spamd command")
    version = int(first[2]), int(first[3])
    if command in _WITHOUT_MESSAGE and version < (1, 5):  # these clients send no blank line
        return Request(command, version, {}, b"")
    headers = _read_headers(stream, MAX_HEAD_BYTES - len(line))
    if command == "TELL" and b"content-length" not in headers:  # half a message must not be learned
        raise RefusalError(Status.EX_PROTOCOL, "a lesson needs a Content-length")
    message = b"" if command in _WITHOUT_MESSAGE else _read_message(stream, headers)
    return Request(command, version, headers, message)


def reply(headers: dict[str, str], body: bytes = b"") -> bytes:
    lines = ["SPAMD/1.1 0 EX_OK", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode() + body


def _read_headers(stream: IO[bytes], room: int) -> dict[bytes, bytes]:
    headers = {}
    while (line := stream.readline(room)) not in (b"\r\n", b"\n"):
        room -= len(line)
        if room == 0:
            raise RefusalError(Status.EX_PROTOCOL, f"the headers exceed {MAX_HEAD_BYTES:,} bytes")
        name, colon, value = line.lower().partition(b":")
        if not colon:
            raise RefusalError(Status.EX_PROTOCOL, "the headers do not end in a blank line")
        headers[name.strip()] = value.strip()
    return headers


def _read_message(stream: IO[bytes], headers: dict[bytes, bytes]) -> bytes:
    if (length := headers.get(b"content-length")) is None:
        message = stream.read(MAX_MESSAGE_BYTES + 1)
    elif not re.fullmatch(rb"\d{1,18}", length):
        raise RefusalError(Status.EX_PROTOCOL, "the Content-length is not a number")
    elif len(message := stream.read(_within_limit(int(length)))) < int(length):
        raise RefusalError(Status.EX_PROTOCOL, "the message is shorter than its Content-length")
    _within_limit(len(message))
    if b"compress" not in headers:
        return message
    inflater = zlib.decompressobj()
    try:
        message = inflater.decompress(message, MAX_MESSAGE_BYTES + 1)
    except zlib.error:
        raise RefusalError(Status.EX_DATAERR, "the message is not compressed with zlib") from None
    _within_limit(len(message))
    if not inflater.eof:
        raise RefusalError(Status.EX_DATAERR, "the compressed message is cut short")
    return message


def _within_limit(size: int) -> int:
    if size > MAX_MESSAGE_BYTES:
        raise RefusalError(Status.EX_DATAERR, f"the message exceeds {MAX_MESSAGE_BYTES:,} bytes")
    return size
