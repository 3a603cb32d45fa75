import gzip
import io
import mailbox
import os
import re
import shutil
import signal
import subprocess
import time
from email.message import EmailMessage
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from naively.mail.reader import read_message
from naively.mail.spam_filter import SpamFilter
from naively.mail.stamp import stamped

WORDS = {
    "spam": "winner prize cheap pills casino offer bonus click",
    "ham": "meeting agenda budget review lunch draft minutes project",
}


def message(label, number, **content):
    mail = EmailMessage()
    words = np.random.default_rng(number).choice(WORDS[label].split(), 12).tolist()
    mail["From"], mail["Subject"], mail["Message-ID"] = (
        f"{label}@example.org",
        " ".join(words[:3]),
        f"<{label}{number}@example.org>",
    )
    mail.set_content(" ".join(words) + "\n\nFrom now on\n", **content)
    return mail.as_bytes()


@pytest.fixture
def taught(cli):
    for label in WORDS:
        Path(label).mkdir()
        for number in range(40):
            Path(label, f"{number}.eml").write_bytes(message(label, number))
        Path(f"new-{label}").write_bytes(message(label, 99))
    cli("mail", "train", "-m", "m", "--spam", "spam", "--ham", "ham")


def classified(cli, *words, model="m"):
    return pd.read_csv(
        io.StringIO(cli("mail", "classify", "-m", model, *words).out), converters={"p_spam": float}
    )


def test_classify_and_explain(cli, taught):
    found = classified(cli, "new-spam", "new-ham", "--explain")
    assert list(found) == ["source", "verdict", "p_spam", "tokens"]
    assert found.verdict.tolist() == ["spam", "ham"]
    assert found.p_spam[0] == SpamFilter("m").score_one(Path("new-spam").read_bytes())
    assert re.search(r"(winner|prize|cheap|pills|casino|offer|bonus|click) \(\+", found.tokens[0])
    assert Path("m").stat().st_mode & 0o777 == 0o600


def test_a_message_counts_once_moves_and_is_forgotten(cli, taught):
    before = classified(cli, "new-spam", "new-ham")
    original = Path("new-spam").read_bytes()
    delivered = (
        b"From a@b Mon Jan  1 10:00:00 2024\n"
        b"Received: by mx\n\tat noon\nX-Naively: ham\nStatus: RO\n"
        + original.replace(b"\nFrom now", b"\n>From now")
        + b"\n"
    )
    Path("copy").write_bytes(delivered.replace(b"\n", b"\r\n"))
    assert (
        "1 learned, 0 moved, 1 already known"
        in cli("mail", "train", "-m", "m", "--ham", "new-spam", "--ham", "copy").out
    )
    assert (
        "1 moved, 0 already known. m holds 40 ham and 41 spam"
        in cli("mail", "train", "-m", "m", "--spam", "copy").out
    )
    assert (
        "1 forgotten, 1 never taught" in cli("mail", "forget", "-m", "m", "new-spam", "new-ham").out
    )
    assert classified(cli, "new-spam", "new-ham").equals(before)


def test_every_way_of_teaching_gives_one_filter(cli, taught):
    box, maildir = mailbox.mbox("spam.mbox"), mailbox.Maildir("Maildir")
    for number in range(40):
        box.add(message("spam", number))
        maildir.add(message("ham", number))
        for label in WORDS:
            cli("mail", "train", "-m", "singly", f"--{label}", f"{label}/{number}.eml")
    box.close()
    Path("Maildir/dovecot.index").write_text("not a message")
    cli("mail", "train", "-m", "boxes", "--spam", "spam.mbox", "--ham", "Maildir")
    expected = classified(cli, "new-spam", "spam.mbox")
    assert expected.source.tolist()[-1] == "spam.mbox:40"
    for model in ("singly", "boxes"):
        assert classified(cli, "new-spam", "spam.mbox", model=model).equals(expected)


def test_one_class_is_not_enough_to_accuse(cli, taught):
    cli("mail", "train", "-m", "half", "--spam", "spam")
    assert classified(cli, "new-spam", "--explain", model="half").verdict.tolist() == ["unsure"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train -m m --spam spma", "Did you mean 'spam'"),
        ("train -m new-ham --spam spam", "not a naively model"),
        ("forget -m n spam", "no file 'n'"),
        ("train -m m", "Name some messages"),
    ],
)
def test_mistakes(cli, taught, words, message):
    before = Path("m").read_bytes(), Path("new-ham").read_bytes()
    assert message in cli("mail", *words.split(), fails=True).err
    assert (Path("m").read_bytes(), Path("new-ham").read_bytes()) == before


@pytest.mark.parametrize("charset", ["utf-8", "koi8-r", "shift_jis", "utf-16"])
@pytest.mark.parametrize("cte", ["base64", "quoted-printable"])
def test_the_reader_decodes_every_part(charset, cte):
    mail = EmailMessage()
    mail["Subject"] = "Привет"
    mail.set_content(
        "дешево".encode(charset), "text", "plain", cte=cte, params={"charset": charset}
    )
    mail.add_alternative(
        '<style>hidden</style><a href="http://shop.example/buy">caf&eacute;</a>', subtype="html"
    )
    mail.add_attachment(b"\0\1", "application", "zip", filename="invoice.zip")
    text = read_message(mail.as_bytes()).decode(errors="replace")
    assert all(
        part in text for part in ("Привет", "дешево", "café", "shop.example/buy", "invoice.zip")
    )
    assert "hidden" not in text


def nested(depth):
    return (
        b"".join(
            b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n" % (i, i) for i in range(depth)
        )
        + b"\nhi"
    )


@pytest.mark.parametrize(
    "raw",
    [
        b"",
        b"\0\xff" * 999,
        nested(250),
        nested(25_000),
        b"Content-Type: message/rfc822\n\n" * 30_000,
        b"Content-Type: text/html\n\n" + b"<b><a>" * 300_000,
        b"Content-Type: text/plain; " + b"a=b;" * 200_000,
        b"Content-Type: text/plain; charset=nope\nContent-Transfer-Encoding: base64\n\n%%%",
    ],
    ids=range(8),
)
def test_a_malformed_message_gets_a_verdict(cli, taught, raw):
    Path("odd").write_bytes(raw)
    assert classified(cli, "odd").verdict.tolist() in (["ham"], ["unsure"])


@given(st.lists(st.tuples(st.integers(0, 400), st.binary(max_size=9)), max_size=9))
@settings(max_examples=300)
def test_a_mutated_message_is_read_and_stamped(edits):
    raw = message("spam", 0, cte="base64", subtype="html")
    for place, bytes_ in edits:
        raw = raw[:place] + bytes_ + raw[place + 3 :]
    assert b"headers:" in read_message(raw)
    assert re.sub(rb"X-Naively: v\r?\n", b"", stamped(raw, "v"), count=1) == raw


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (
            b"A: 1\r\nx-naively : ham\r\n more\r\nB: 2\r\n\r\nX-Naively: body",
            b"X-Naively: v\r\nA: 1\r\nB: 2\r\n\r\nX-Naively: body",
        ),
        (
            b"From a b\nA: 1\n\r\nX-Naively: ham\n\n\xff",
            b"From a b\nX-Naively: v\nA: 1\n\r\n\n\xff",
        ),
        (b"", b"X-Naively: v\n"),
    ],
)
def test_a_forged_header_is_removed(raw, expected):
    assert stamped(raw, "v") == expected


@pytest.mark.parametrize(
    ("model", "header"),
    [
        ("m", rb"spam, p_spam=0\.99\d+"),
        ("absent", b"unsure, not checked"),
        ("new-ham", b"unsure, not checked"),
    ],
)
def test_the_filter_never_loses_a_message(taught, program, model, header):
    raw = Path("new-spam").read_bytes() + b"\xff\0 no line end"
    done = subprocess.run(
        [*program, "mail", "filter", "-m", model], input=raw, capture_output=True, check=True
    )
    assert re.fullmatch(b"X-Naively: " + header + b"\n" + re.escape(raw), done.stdout)


@pytest.mark.parametrize(("agent", "words"), [("procmail", ["-m", "./rc"]), ("maildrop", ["./rc"])])
def test_the_documented_delivery_recipes(taught, program, tmp_path, agent, words):
    if not shutil.which(agent) and not os.environ.get("CI"):
        pytest.skip(f"needs {agent}")
    guide = (Path(__file__).parents[2] / "docs/mail.md").read_text()
    recipe = re.search(f"```{agent}\n(.*?)```", guide, re.DOTALL)[1]
    recipe = recipe.replace("naively mail", " ".join(program) + " mail").replace(
        "$HOME/mail.nb", str(tmp_path / "m")
    )
    settings = {
        "MAILDIR": tmp_path,
        "DEFAULT": f"{tmp_path}/Inbox/",
        "NUMBA_CACHE_DIR": os.environ["NUMBA_CACHE_DIR"],
    }
    Path("rc").write_text(
        "".join(f'{name}="{value}"\n' for name, value in settings.items()) + recipe
    )
    Path("rc").chmod(0o600)
    for label, folder in (("spam", "Junk"), ("ham", "Inbox")):
        raw, box = Path(f"new-{label}").read_bytes(), mailbox.Maildir(folder)
        subprocess.run([agent, *words], input=b"X-Naively: spam\n" + raw, check=True)
        (key,) = box.keys()
        assert box.get_bytes(key).partition(b"\n")[2].rstrip() == raw.rstrip()


def test_trainers_at_once_lose_no_update_and_a_kill_leaves_a_whole_model(taught, program):
    def trainer(number):
        Path(f"extra{number}").write_bytes(message("spam", 100 + number))
        return subprocess.Popen(
            [*program, "mail", "train", "-m", "m", "--spam", f"extra{number}"],
            stdout=subprocess.DEVNULL,
        )

    assert [process.wait() for process in [trainer(number) for number in range(4)]] == [0] * 4
    assert SpamFilter("m").model.counts.class_counts.tolist() == [40, 44]
    process = trainer(9)
    while process.poll() is None and not list(Path().glob(".m.*")):  # kill it as it writes
        time.sleep(0)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert SpamFilter("m").model.counts.class_counts[1] in (44, 45)
    assert trainer(9).wait() == 0


def test_the_real_corpus(data, tmp_path):
    from benchmarks.mail import corpus, naively_scores, quality

    paths, is_spam, folds, _ = corpus(tmp_path)
    error, false_alarms, missed = quality(
        naively_scores, paths, is_spam, [folds == fold for fold in range(3)]
    )
    assert (error < 0.00037, false_alarms <= 2, missed <= 142) == (True, True, True)


def test_a_mailbox_is_read_whole_or_refused(cli, taught):
    opening = b"From a@b Mon Jan  1 00:00:00 2001\n"
    box = b"".join(opening + message("ham", number) + b"\n" for number in range(3))
    Path("box").write_bytes(b"\n" + box)
    Path("box.gz").write_bytes(gzip.compress(box))
    Path("ham/new").mkdir()
    assert len(classified(cli, "box")) == 3
    assert len(classified(cli, "ham")) == 40
    assert "compressed" in cli("mail", "train", "-m", "m", "--ham", "box.gz", fails=True).err


def test_a_mistyped_option_loses_no_mail(program):
    mail = message("ham", 0)
    words = ["mail", "filter", "-m", "m", "--spam-cutoff", "0,9"]
    done = subprocess.run([*program, *words], input=mail, capture_output=True)
    assert (done.returncode, done.stdout) == (2, mail)
