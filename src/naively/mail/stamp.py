"""Put the verdict in a message's header, and change no other byte."""

import re

_FORGED = re.compile(rb"^x-naively[ \t]*:.*\n?(?:[ \t].*\n?)*", re.IGNORECASE | re.MULTILINE)
# Our header goes first, but below an mbox's From line and any line that would continue it.
_START = re.compile(rb"(?:From .*\n)?(?:[ \t].*\n)*")


def stamped(raw: bytes, value: str) -> bytes:
    start = _START.match(raw).end()  # type: ignore[union-attr]
    newline = b"\r\n" if raw[start : raw.find(b"\n", start) + 1].endswith(b"\r\n") else b"\n"
    # Where lines end in a bare line feed, delivery agents do not take "\r\n" for a blank line.
    blank = re.compile(rb"^\r?\n" if newline == b"\r\n" else rb"^\n", re.MULTILINE).search(
        raw, start
    )
    end = blank.start() if blank else len(raw)
    header = b"X-Naively: " + value.encode() + newline
    return b"".join([raw[:start], header, _FORGED.sub(b"", raw[start:end]), raw[end:]])
