"""Turn a raw message into encoded text for the tokeniser. Nothing is fetched.

Saved filters know a message by a digest of this text. A change to it needs a step in `migration`.
"""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from naively.errors import needs_extra
from naively.mail.parser import Parts, normalised, parse
from naively.mail.wrappers import is_report, unwrapped
from naively.text.tokeniser import encode, field

with needs_extra("mail"):
    from selectolax.lexbor import LexborHTMLParser

DIGEST_BYTES = 16
MAX_ATTACHMENTS = 16
MAX_TEXT = 20_000  # these are characters, over all parts
MAX_LINKS = 1500
MAX_HEADER = 160
ENOUGH_WORDS = 100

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
_LINK = re.compile(r"""https?://[^\s"'<>]+""")
# Repairing unclosed tags takes the square of their number, so HTML is parsed a stretch at a time.
_STRETCH = re.compile(r"(?=.)[^<]*(?:<[^<]*){0,1200}", re.DOTALL)


class HtmlLimit(NamedTuple):
    characters: int
    tags: int


# The opening says enough, unless styles, comments, inline images or empty tags fill it.
HTML_LIMITS = (HtmlLimit(30_000, 1200), HtmlLimit(500_000, 6000))


class Fingerprinted(NamedTuple):
    text: bytes
    digest: bytes


def read_message(raw: bytes) -> bytes:
    """Return the headers, attachment names, text and links of any bytes at all."""
    return text_of(parse(normalised(unwrapped(raw))))


def texts_to_score(raw: bytes) -> list[bytes]:
    """A sender can forge a scanner's report around good mail, so the report is read as well."""
    return [read_message(raw), *([text_of(parse(normalised(raw)))] if is_report(raw) else [])]


def read_with_digest(raw: bytes) -> Fingerprinted:
    raw = normalised(unwrapped(raw))
    return fingerprinted(text_of(parse(raw)), raw)


def fingerprinted(text: bytes, raw: bytes) -> Fingerprinted:
    """Add a digest of what was read and of the body, which delivery leaves alone."""
    body = raw.partition(b"\n\n")[2]
    return Fingerprinted(text, hashlib.sha256(text + body).digest()[:DIGEST_BYTES])


def text_of(parts: Parts, html_limits: Sequence[HtmlLimit] = HTML_LIMITS) -> bytes:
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
        visible, links = _text_and_links(" ".join(parts.html), html_limits)
        pieces += _BODY, encode(visible), _BODY, encode(links)
    return b" ".join(pieces)


def _text_and_links(html: str, limits: Sequence[HtmlLimit]) -> tuple[str, str]:
    for limit in limits:
        opening = html[: limit.characters]
        visible = _shortened(_visible_text(opening, limit.tags))
        is_whole = len(html) <= limit.characters and html.count("<") <= limit.tags
        if is_whole or len(visible.split()) >= ENOUGH_WORDS:
            break
    return visible, " ".join(_LINK.findall(opening))[:MAX_LINKS]


def _shortened(text: str) -> str:
    """Blank padding must not push the words past the limit."""
    return text if len(text) <= MAX_TEXT else " ".join(text.split(None, MAX_TEXT // 2))[:MAX_TEXT]


def _visible_text(html: str, max_tags: int) -> str:
    """Markup is dropped: as tokens, it makes every newsletter look like spam."""
    if html.count("<") > max_tags:
        html = "<".join(html.split("<", max_tags)[:-1])
    texts = []
    for stretch in _STRETCH.findall(html):
        tree = LexborHTMLParser(stretch.encode(errors="replace"))
        tree.strip_tags(["style", "script"])
        texts.append(tree.text(separator=" "))
    return " ".join(texts)
