import gzip
import io
import mailbox
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from mail.samples import WORDS, classified, counts, message

from naively.mail.mailboxes import Message
from naively.mail.spam_filter import SpamFilter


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
        ("train -m m --spam - --ham -", "only once"),
        ("train -m m --spam new-spam --ham new-spam", "new-spam is given as both spam and ham"),
        ("train -m m --ham spam --spam .", "given as both spam and ham"),
        ("train -m m", "Name some messages"),
    ],
)
def test_mistakes(cli, taught, words, message):
    before = Path("m").read_bytes(), Path("new-ham").read_bytes()
    assert message in cli("mail", *words.split(), fails=True).err
    assert (Path("m").read_bytes(), Path("new-ham").read_bytes()) == before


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


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_dash_is_standard_input(cli, taught, monkeypatch, pack):
    def run(*words):
        piped = io.BufferedReader(io.BytesIO(pack(message("spam", 99))))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
        return cli("mail", *words, "-m", "m").out

    assert "\n-,spam," in run("classify", "-")
    assert "1 learned" in run("train", "--spam", "-")
    assert "1 forgotten" in run("forget", "-")


def test_an_interrupted_lesson_changes_nothing():
    lessons = [(Message("", message("spam", number)), number % 2) for number in range(600)]

    def interrupted():
        yield from lessons
        raise KeyboardInterrupt

    spam_filter = SpamFilter()
    spam_filter.teach(lessons[:10])
    before = spam_filter.score_one(message("spam", 999))
    with pytest.raises(KeyboardInterrupt):
        spam_filter.teach(interrupted())
    assert spam_filter.model.counts.class_counts.tolist() == [5, 5]
    assert spam_filter.score_one(message("spam", 999)) == before
    assert spam_filter.teach(lessons) == {"new": 590, "unchanged": 10}
    assert spam_filter.model.counts.class_counts.tolist() == [300, 300]


def test_moving_in_several_batches_equals_teaching_afresh(cli, taught, monkeypatch):
    monkeypatch.setattr("naively.mail.spam_filter._BATCH", 7)
    for model in ("m", "fresh"):
        cli("mail", "train", "-m", model, "--spam", "ham", "--ham", "spam")
    assert counts("m") == counts("fresh")


@pytest.mark.parametrize("library", ["fast_mail_parser", "selectolax"])
def test_a_missing_library_names_its_extra_and_loses_no_mail(taught, library):
    code = f"import sys; sys.modules[{library!r}] = None; from naively.cli.app import main; main()"
    raw = message("spam", 0)

    def run(*words):
        command = [sys.executable, "-c", code, "mail", *words, "-m", "m"]
        done = subprocess.run(command, input=raw, capture_output=True)
        assert b"[mail]" in done.stderr
        assert b"Traceback" not in done.stderr
        return done.returncode, done.stdout

    assert run("filter") == (0, b"X-Naively: unsure, not checked\n" + raw)
    assert run("train", "--spam", "spam") == (1, b"")
    assert run("classify", "spam") == (1, b"")
