"""Whatever a client sends gets a reply or a refusal, in bounded memory."""

import io
import tracemalloc
import zlib
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from naively.mail.server import protocol
from naively.mail.server.protocol import RefusalError, read_request
from naively.mail.server.service import Service
from naively.mail.verdicts import Cutoffs

CHECK, TELL = b"CHECK SPAMC/1.5\r\n", b"TELL SPAMC/1.5\r\n"
PIECES = [
    *(b"Content-length: %d\r\n" % size for size in (-1, 0, 3, 10**9, 10**30)),
    *(b"Set: local\r\n", b"Remove: local\r\n", b"Message-class: spam\r\n", b"Compress: zlib\r\n"),
    *(b"\r\n", b"\n", b"a:b", zlib.compress(b"abc")),
]


def answer(sent, p_spam=0.5, cutoff=0.99):
    resident = SimpleNamespace(score=lambda raw: p_spam, learn=lambda raw, label: True)
    service = Service(resident, Cutoffs(0, cutoff), pytest.fail)
    try:
        return service.answer(read_request(io.BytesIO(sent)), may_teach=True)
    except RefusalError as refusal:
        return refusal.reply


@settings(max_examples=400)
@given(
    st.sampled_from([CHECK, TELL, b"HEADERS SPAMC/1.4\n", b"PING SPAMC/1.2\r\n", b""]),
    st.lists(st.sampled_from(PIECES) | st.binary(max_size=9), max_size=8),
)
def test_any_bytes_get_a_reply(first, pieces):
    assert answer(first + b"".join(pieces)).startswith(
        (b"SPAMD/1.1 0 ", b"SPAMD/1.5 0 ", b"SPAMD/1.0 ")
    )


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (b"x" * 9000, "not a spamd command"),
        (CHECK + b"a: b\r\n" * 2000, "headers exceed"),
        (CHECK + b"a:" + b"b" * 9000, "headers exceed"),
        (CHECK + b"a: b\r\n", "blank line"),
        (CHECK + b"Content-length: -1\r\n\r\n", "not a number"),
        (CHECK + b"Content-length: 5\r\n\r\nabc", "shorter"),
        (CHECK + b"Content-length: 100001\r\n\r\n", "message exceeds"),
        (CHECK + b"\r\n" + bytes(100_001), "message exceeds"),
        (CHECK + b"Compress: zlib\r\n\r\n" + zlib.compress(bytes(20_000_000)), "message exceeds"),
        (CHECK + b"Compress: zlib\r\n\r\n" + zlib.compress(b"abc")[:-2], "cut short"),
        (CHECK + b"Compress: zlib\r\n\r\nabc", "not compressed"),
        (TELL + b"Set: local\r\nMessage-class: ham\r\n\r\nabc", "needs a Content-length"),
        (TELL + b"Set: local\r\nContent-length: 3\r\n\r\nabc", "with a class"),
        (TELL + b"Remove: local\r\nContent-length: 0\r\n\r\n", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(sent, cause, monkeypatch):
    monkeypatch.setattr(protocol, "MAX_MESSAGE_BYTES", 100_000)
    tracemalloc.start()
    reply, (_, peak) = answer(sent), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (cause.encode() in reply, reply.count(b"\n"), peak < 1e6) == (True, 1, True)


@pytest.mark.parametrize("cutoff", [0.0, 0.5, 0.99, 1.0])
@pytest.mark.parametrize("p_spam", [0.0, 0.4999, 0.5, 0.98999, 0.99, 1.0])
def test_the_score_reaches_the_threshold_only_for_spam(p_spam, cutoff):
    *_, is_spam, _, score, _, threshold = answer(CHECK + b"\r\n", p_spam, cutoff).split()
    assert (is_spam == b"True") == (float(score) >= float(threshold)) == (p_spam >= cutoff)
