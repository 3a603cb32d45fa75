"""Turn a raw message into encoded text for the tokeniser. Nothing is fetched."""

import codecs
import hashlib
import re
from typing import TYPE_CHECKING, NamedTuple, cast

import fast_mail_parser
from selectolax.lexbor import LexborHTMLParser

from naively.text.tokeniser import encode, field

if TYPE_CHECKING:
    from email.message import Message

MAX_RAW_BYTES = 1 << 21
MAX_BODY_BYTES = 1 << 20  # counted from the body's start, so that added headers move no cut
DIGEST_BYTES = 16
MAX_BOUNDARIES = 256
MAX_ATTACHMENTS = 16
MAX_TAGS = 1200  # repairing unclosed tags takes the square of their number
MAX_HTML = 30_000  # these are characters, over all parts
MAX_TEXT = 20_000
MAX_LINKS = 1500
MAX_HEADER = 160

# Only what the sender wrote. Delivery and other filters then change no token, so forgetting a
# delivered copy undoes teaching the original. Mailing-list headers are left out too: they
# say one thing dozens of times, and so vouch for spam that was sent to the list.
_HEADERS = {
    name: field(f"{name}:")
    for name in [
        "subject",
        "from",
        "to",
        "cc",
        "reply-to",
        "date",
        "message-id",
        "in-reply-to",
        "references",
        "organization",
        "mime-version",
        "content-type",
        "content-transfer-encoding",
        "user-agent",
        "x-mailer",
        "x-mimeole",
        "importance",
        "x-priority",
        "x-msmail-priority",
    ]
}
_ORDER, _ATTACHMENT, _BODY = field("headers:"), field("attachment:"), field("")
_ESCAPED_FROM = re.compile(rb"\n>+From ")
_LINK = re.compile(r"""https?://[^\s"'<>]+""")
# As browsers define it, with no gaps; Python's own codec has five.
_WINDOWS_1252 = codecs.charmap_build(
    "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
)


class _Parts(NamedTuple):
    headers: dict[str, list[str]]
    plain: list[str]
    html: list[str]
    attachments: list[str]


def read_with_digest(raw: bytes) -> tuple[bytes, bytes]:
    """Also return a digest of what was read and of the body, which delivery leaves alone."""
    raw = _trimmed(raw)
    text = _read(raw)
    return text, hashlib.sha256(text + raw.partition(b"\n\n")[2]).digest()[:DIGEST_BYTES]


def read_message(raw: bytes) -> bytes:
    """Return the headers, attachment names, text and links of any bytes at all."""
    return _read(_trimmed(raw))


def _read(raw: bytes) -> bytes:
    parts = _parse(raw)
    pieces: list[bytes] = []
    names = []
    for name, values in parts.headers.items():
        if marker := _HEADERS.get(name := name.lower()):
            pieces += marker, encode(values[0][:MAX_HEADER])
            names.append(name)
    # Pairs of neighbouring names record the order of the headers, which betrays the program.
    pieces += _ORDER, " ".join(names).replace("-", "_").encode(), _ATTACHMENT
    pieces += [encode(name[:MAX_HEADER]) for name in parts.attachments[:MAX_ATTACHMENTS]]
    pieces += _BODY, encode(_shortened(" ".join(parts.plain)))
    if parts.html:
        html = " ".join(parts.html)[:MAX_HTML]
        links = " ".join(_LINK.findall(html))[:MAX_LINKS]
        pieces += _BODY, encode(_shortened(_visible_text(html))), _BODY, encode(links)
    return b" ".join(pieces)


def _trimmed(raw: bytes) -> bytes:
    """Make a message bounded, and the same whether it came from an mbox or over the wire."""
    raw = raw[:MAX_RAW_BYTES]
    if raw.startswith(b"From "):
        raw = raw.partition(b"\n")[2]
    if b"\r" in raw:
        raw = raw.replace(b"\r\n", b"\n")
    if b">From " in raw:
        raw = _ESCAPED_FROM.sub(b"\nFrom ", raw)
    if (end := raw.find(b"\n\n")) < 0 or len(raw) <= MAX_BODY_BYTES:
        return raw.rstrip(b"\n") + b"\n"
    return raw[: end + MAX_BODY_BYTES].rstrip(b"\n") + b"\n"


def _shortened(text: str) -> str:
    """Blank padding must not push the words past the limit."""
    return text if len(text) <= MAX_TEXT else " ".join(text.split(None, MAX_TEXT // 2))[:MAX_TEXT]


def _visible_text(html: str) -> str:
    """Markup is dropped: as tokens, it makes every newsletter look like spam."""
    if html.count("<") > MAX_TAGS:
        html = "<".join(html.split("<", MAX_TAGS)[:-1])
    tree = LexborHTMLParser(html.encode(errors="replace"))
    tree.strip_tags(["style", "script"])
    return tree.text(separator=" ")


def _parse(raw: bytes) -> _Parts:
    parts = _parse_quickly(raw) or _parse_leniently(raw)
    if parts.plain or parts.html or parts.attachments:
        return parts
    # A multipart whose boundary never comes has no parts, yet mail programs show its body.
    return parts._replace(html=[raw.partition(b"\n\n")[2].decode(errors="replace")])


def _parse_quickly(raw: bytes) -> _Parts | None:
    # fast-mail-parser 0.10 overflows the stack, killing the process, before its own depth check
    # runs. Each level of nesting needs a line that starts with two dashes.
    if raw.count(b"\n--") > MAX_BOUNDARIES:
        return None
    try:
        mail = fast_mail_parser.parse_email(raw, mode="lazy")  # attachments stay undecoded
    except fast_mail_parser.ParseError:
        return None
    attachments = [f"{part.mimetype} {part.filename}" for part in mail.attachments]
    plain, html = [*map(_repaired, mail.text_plain)], [*map(_repaired, mail.text_html)]
    return _Parts(mail.headers, plain, html, attachments)


def _repaired(text: str) -> str:
    """UTF-8 that did not declare itself was read as Windows-1252: read it again."""
    if text.isascii():
        return text
    try:
        return codecs.charmap_encode(text, "strict", _WINDOWS_1252)[0].decode()
    except UnicodeError:
        return text


def _parse_leniently(raw: bytes) -> _Parts:
    """The standard library is slower, but accepts broken headers and encodings."""
    from email.message import Message
    from email.parser import Parser

    class Clipped(Message):
        def set_raw(self, name: str, value: str) -> None:
            super().set_raw(name, value[:1000])  # splitting parameters takes quadratic time

    parser = Parser(Clipped)
    text = raw[: min(max(raw.find(b"\n\n"), 0), 1 << 16) + MAX_BODY_BYTES // 8].decode(
        "ascii", "surrogateescape"
    )
    head = parser.parsestr(text, headersonly=True)
    parts = _Parts({name: [_header_text(value)] for name, value in head.raw_items()}, [], [], [])
    try:
        for part in parser.parsestr(text).walk():
            kind = part.get_content_type()
            if kind in ("text/plain", "text/html"):
                (parts.html if kind == "text/html" else parts.plain).append(_part_text(part))
            elif not part.is_multipart():
                parts.attachments.append(f"{kind} {part.get_filename('')}")
    except (RecursionError, ValueError, LookupError, TypeError):
        pass  # nested too deeply, or a parameter beyond repair: what was read so far stands
    return parts


def _header_text(value: str) -> str:
    from email.errors import HeaderParseError
    from email.header import decode_header, make_header

    value = value.encode(errors="surrogateescape").decode(errors="replace")
    try:
        return str(make_header(decode_header(value)))
    except (HeaderParseError, LookupError, ValueError):
        return value


def _part_text(part: "Message") -> str:
    content = cast(bytes, part.get_payload(decode=True) or b"")
    try:
        return content.decode(part.get_content_charset("utf-8"), "replace")
    except (LookupError, ValueError):
        return content.decode("cp1252", "replace")
