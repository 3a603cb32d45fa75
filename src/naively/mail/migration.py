"""The text that 0.1.0 read from a message, which the filters that it saved have counted.

This only recognises such a message, so that its counts can be taken out. It must never change.
"""

import codecs
import re
from contextlib import suppress
from typing import cast

from naively.mail.parser import MAX_BODY_BYTES, Parts, normalised, well_formed_parts
from naively.mail.reader import Fingerprinted, HtmlLimit, fingerprinted, text_of

# As browsers define it, with no gaps; Python's own codec has five.
_WINDOWS_1252 = codecs.charmap_build(
    "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
)


def read_as_0_1_0(raw: bytes) -> Fingerprinted:
    """It kept wrappers, read less HTML, and took text for UTF-8 wherever it could be."""
    raw = normalised(raw)
    parts = well_formed_parts(raw) if raw.count(b"\n--") <= 256 else None
    if parts is None:
        parts = _malformed_parts(raw)
    else:
        plain, html = [*map(_as_utf8, parts.plain)], [*map(_as_utf8, parts.html)]
        parts = parts._replace(plain=plain, html=html)
    if not (parts.plain or parts.html or parts.attachments):
        parts = parts._replace(html=[raw.partition(b"\n\n")[2].decode(errors="replace")])
    return fingerprinted(text_of(parts, [HtmlLimit(30_000, 1200)]), raw)


def _as_utf8(text: str) -> str:
    try:
        return codecs.charmap_encode(text, "strict", _WINDOWS_1252)[0].decode()
    except UnicodeError:
        return text


def _through_padding(base64: str) -> str | None:
    """Python stopped decoding at the first full padding. Newer releases of it go on."""
    digits = ""
    for run in re.findall("=[^A-Za-z0-9+/]*|[A-Za-z0-9+/]+", base64):
        if run[0] != "=":
            digits += run
        elif len(digits) % 4 >= 2 and run.count("=") >= (needed := -len(digits) % 4):
            return digits + "=" * needed
    return None


def _malformed_parts(raw: bytes) -> Parts:
    from email.errors import HeaderParseError
    from email.header import decode_header, make_header
    from email.message import Message
    from email.parser import Parser

    class Clipped(Message):
        def set_raw(self, name: str, value: str) -> None:
            super().set_raw(name, value[:1000])  # splitting parameters takes quadratic time

    end = min(max(raw.find(b"\n\n"), 0), 1 << 16) + MAX_BODY_BYTES // 8
    text, parts = raw[:end].decode("ascii", "surrogateescape"), Parts({}, [], [], [])
    for name, value in Parser(Clipped).parsestr(text, headersonly=True).raw_items():
        value = value.encode(errors="surrogateescape").decode(errors="replace")
        with suppress(HeaderParseError, LookupError, ValueError):
            value = str(make_header(decode_header(value)))
        parts.headers[name] = [value]
    with suppress(RecursionError, ValueError, LookupError, TypeError):
        for part in Parser(Clipped).parsestr(text).walk():
            kind = part.get_content_type()
            if kind in ("text/plain", "text/html"):
                if str(part.get("content-transfer-encoding", "")).lower() == "base64" and (
                    opening := _through_padding(str(part.get_payload()))
                ):
                    part.set_payload(opening)
                content = cast(bytes, part.get_payload(decode=True) or b"")
                try:
                    decoded = content.decode(part.get_content_charset("utf-8"), "replace")
                except (LookupError, ValueError):
                    decoded = content.decode("cp1252", "replace")
                (parts.html if kind == "text/html" else parts.plain).append(decoded)
            elif not part.is_multipart():
                parts.attachments.append(f"{kind} {part.get_filename('')}")
    return parts
