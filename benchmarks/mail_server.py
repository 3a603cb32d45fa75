"""`mail serve` on a filter of 50,000 messages, against bogofilter's processes and `mail train`."""

import os
import socket
import subprocess
import time
from contextlib import chdir, contextmanager
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.mail import copy_of, corpus
from benchmarks.measure import NAIVELY, at_most, faster, process, report, seconds
from naively.mail.mailboxes import Message
from naively.mail.spam_filter import editing

TAUGHT, LESSONS = 50_000, 200
BOGOFILTER = ["bogofilter", "-C", "-d", "words"]
SPAMC = ["spamc", "-x", "-U", "socket"]


def teach_both(paths, is_spam):
    """Both filters get the same copies of these messages."""
    originals = [
        (path.read_bytes(), int(label)) for path, label in zip(paths, is_spam, strict=True)
    ]
    lessons = [
        (Message(str(number), copy_of(raw, number)), label)
        for number, (raw, label) in enumerate(islice(cycle(originals), TAUGHT))
    ]
    with editing("m", create=True) as spam_filter:
        spam_filter.teach(lessons)
    Path("taught").mkdir()
    for flag, wanted in (("-n", 0), ("-s", 1)):
        chosen = [message for message, label in lessons if label == wanted]
        for message in chosen:
            Path("taught", message.source).write_bytes(message.raw)
        names = "".join(f"taught/{message.source}\n" for message in chosen)
        subprocess.run([*BOGOFILTER, flag, "-b"], input=names, text=True, check=True)
    os.sync()


@contextmanager
def serving():
    words = [*NAIVELY, "mail", "serve", "-m", "m", "--socket", "socket"]
    with subprocess.Popen(words, stderr=subprocess.PIPE) as server:
        try:
            next(line for line in server.stderr if line.startswith(b"Listening"))
            yield server
        finally:
            server.terminate()


def run_on(path, words):
    with path.open("rb") as message:
        done = subprocess.run(words, stdin=message, stdout=subprocess.PIPE, check=True)
    assert done.stdout


def over_socket(path):
    raw = path.read_bytes()
    with socket.socket(socket.AF_UNIX) as client, client.makefile("rb") as reply:
        client.connect("socket")
        client.sendall(b"PROCESS SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(raw), raw))
        assert b"p_spam=" in reply.read()


def each(paths, call):
    return seconds(lambda: [call(path) for path in paths], 2) / len(paths)


def run():
    with TemporaryDirectory() as folder, chdir(folder):
        paths, is_spam, folds, _ = corpus(Path("corpus"))
        teach_both(paths[folds > 0], is_spam[folds > 0])
        report("the filter's file", os.path.getsize("m") / 1e6, "MB")
        new, lessons = paths[folds == 0][::4], paths[folds == 0][1::4][:LESSONS]
        peer = each(new, lambda path: run_on(path, [*BOGOFILTER, "-p", "-e"]))
        command = process([*NAIVELY, "mail", "filter", "-m", "m"], 3, stdin=new[0])[0]
        at_most("a message by `mail filter`, against bogofilter", command, peer, None)
        train = [*NAIVELY, "mail", "train", "-m", "m", "--spam"]
        by_command = min(process([*train, path])[0] for path in new[-3:])
        with serving() as server:
            through = each(new, lambda path: run_on(path, SPAMC))
            at_most("a message through spamc, against bogofilter", through, peer, 1.25)
            at_most("a message over the socket, against it", each(new, over_socket), peer, 0.5)
            started = time.perf_counter()
            for path in lessons:
                run_on(path, [*SPAMC, "-L", "spam"])
            answered = time.perf_counter() - started
            server.terminate()
            server.wait()
            saved = time.perf_counter() - started
        faster("a lesson through spamc, against `mail train`", answered / LESSONS, by_command, 40)
        faster(f"the same, with the save after {LESSONS}", saved / LESSONS, by_command, 40)
