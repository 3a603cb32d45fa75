"""The lessons beside a filter's file, after any kind of interruption."""

import os
import shutil
from pathlib import Path

import pytest
from mail.samples import counts, message

from naively.families.mail import HAM, SPAM
from naively.mail.server.resident import ResidentFilter
from naively.mail.spam_filter import SpamFilter

JOURNAL = Path("m.journal")


def resident():
    return ResidentFilter(Path("m"), pytest.fail)


def spam_held():
    return SpamFilter("m").model.counts.class_counts[SPAM]


@pytest.fixture
def journal(taught):
    server = resident()
    for number in (100, 101):
        server.learn(message("spam", number), SPAM)
    return JOURNAL.read_bytes()


def test_a_journal_cut_anywhere_keeps_its_whole_lessons_and_takes_more(journal):
    for size in [*range(0, len(journal), 97), len(journal) - 1]:
        JOURNAL.write_bytes(journal[:size])
        whole = max(journal[:size].count(b"\n") - 1, 0)
        assert spam_held() == 40 + whole
        resident().learn(message("spam", 102), SPAM)
        assert spam_held() == 41 + whole


def test_only_the_last_line_may_have_a_hole(journal, cli):
    JOURNAL.write_bytes(journal[:-50] + bytes(20) + journal[-30:])
    assert spam_held() == 41
    JOURNAL.write_bytes(journal[:150] + bytes(20) + journal[170:])
    refusal = cli("mail", "train", "-m", "m", "--ham", "new-ham", fails=True).err
    assert "m.journal is damaged" in refusal


def test_a_journal_that_was_saved_already_is_not_counted_again(journal, cli):
    Path("100").write_bytes(message("spam", 100))
    cli("mail", "train", "-m", "m", "--ham", "100")
    assert not JOURNAL.exists()
    saved = counts("m")
    JOURNAL.write_bytes(journal)
    assert counts("m") == saved
    resident().learn(message("spam", 102), SPAM)
    assert SpamFilter("m").model.counts.class_counts.tolist() == [41, 42]


def test_a_lesson_that_cannot_be_written_is_not_kept(taught, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    server, raw = resident(), message("spam", 99)
    before = server.score(raw)
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr("naively.mail.journal.Journal.append", full_disk)
        server.learn(raw, HAM)
    assert server.score(raw) == before
    assert server.learn(raw, HAM)


def test_a_filter_of_0_1_0_takes_lessons(cli):
    shutil.copyfile(Path(__file__).parents[1] / "models/mail/1.nb", "m")
    before = spam_held()
    with resident() as server:
        server.learn(message("spam", 500), SPAM)
        assert spam_held() == before + 1
    assert (spam_held(), JOURNAL.exists()) == (before + 1, False)


def test_two_servers_follow_a_link_that_is_moved(taught):
    shutil.copyfile("m", "old")
    (link := Path("link")).symlink_to("old")
    first = ResidentFilter(link, pytest.fail)
    link.unlink()
    link.symlink_to("m")
    for number, server in enumerate([first, ResidentFilter(link, pytest.fail), first], 100):
        server.learn(message("spam", number), SPAM)
    assert spam_held() == 43


def test_the_journal_follows_the_mode_of_the_filter(journal):
    server = resident()
    for number, mode in enumerate((0o644, 0o600), 102):
        Path("m").chmod(mode)
        server.learn(message("spam", number), SPAM)
        assert JOURNAL.stat().st_mode & 0o777 == mode


@pytest.mark.skipif(os.getuid() != 0, reason="needs to give a file to another group")
def test_a_group_that_cannot_be_kept_gets_no_access(taught, monkeypatch):
    os.chown("m", -1, 1234)
    Path("m").chmod(0o640)
    monkeypatch.setattr(os, "fchown", lambda *_: None)
    with resident() as server:
        server.learn(message("spam", 100), SPAM)
        assert JOURNAL.stat().st_mode & 0o777 == 0o600
    assert Path("m").stat().st_mode & 0o777 == 0o600


def test_a_new_filter_does_not_destroy_the_journal_of_one_that_moved(journal, cli):
    Path("m").rename("elsewhere")
    assert "no longer there" in cli("mail", "train", "-m", "m", "--ham", "ham", fails=True).err
    assert JOURNAL.read_bytes() == journal
