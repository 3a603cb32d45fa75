"""The mail filter against bogofilter with its defaults, on the SpamAssassin corpus."""

import os
import shlex
import sys
import tarfile
from pathlib import Path
from subprocess import run as call
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.measure import DATA, NAIVELY, at_most, faster, process, report
from naively.mail.mailboxes import Message
from naively.mail.spam_filter import SpamFilter

SPAM_CUTOFF = 0.99  # the default of both
ONE_KERNEL = "import numba, numpy\nprint(numba.njit(cache=True)(lambda x: x.sum())(numpy.ones(3)))"


def corpus(folder):
    """Return the messages' paths, which are spam, their folds, and which were collected later."""
    with tarfile.open(DATA / "mail/spamassassin.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    paths = np.array(sorted(Path(folder).rglob("*.eml")))
    facts = [
        (
            p.parent.name == "spam",
            int(p.name.split(".")[1], 16) // 3 % 3,
            p.name.split("_")[0].endswith("-2"),
        )
        for p in paths
    ]
    return paths, *map(np.array, zip(*facts, strict=True))


def naively_scores(train, is_spam, test):
    spam_filter = SpamFilter()
    spam_filter.teach(
        (Message("", path.read_bytes()), int(label))
        for path, label in zip(train, is_spam, strict=True)
    )
    return np.concatenate(
        [
            scored.p_spam
            for scored in spam_filter.score(Message("", path.read_bytes()) for path in test)
        ]
    )


def bogofilter_scores(train, is_spam, test):
    with TemporaryDirectory() as words:
        for flag, paths in (("-s", train[is_spam]), ("-n", train[~is_spam]), ("-TT", test)):
            names = "".join(f"{path}\n" for path in paths)
            done = call(
                ["bogofilter", "-C", "-d", words, flag, "-b"],
                input=names,
                capture_output=True,
                text=True,
            )
    return np.array([float(line.split()[-1]) for line in done.stdout.splitlines()])


def quality(scores_of, paths, is_spam, tests):
    """Return the mean 1 - AUC, the ham called spam and the spam missed."""
    scores = [scores_of(paths[~test], is_spam[~test], paths[test]) for test in tests]
    error = np.mean(
        [1 - roc_auc_score(is_spam[test], p) for test, p in zip(tests, scores, strict=True)]
    )
    called, truth = (
        np.concatenate(scores) >= SPAM_CUTOFF,
        np.concatenate([is_spam[test] for test in tests]),
    )
    return error, np.sum(called & ~truth), np.sum(~called & truth)


def copy_of(raw, number):
    """Give a message a first line of its own, so that a filter takes it for a new one."""
    return raw.replace(b"\n\n", b"\n\ncopy %d\n" % number, 1)


def speed(folder, paths, is_spam):
    """Five copies of each message."""
    for label, chosen in (("spam", is_spam), ("ham", ~is_spam)):
        (folder / label).mkdir()
        for number, path in enumerate(np.tile(paths[chosen], 5)):
            (folder / label / f"{number}.eml").write_bytes(copy_of(path.read_bytes(), number))
    ours, theirs = [*NAIVELY, "mail"], f"bogofilter -C -d {folder}/words"
    warm = ["-m", folder / "warm", "--spam", paths[is_spam][0], "--ham", paths[0]]
    process([*ours, "train", *warm])
    commands = (
        f"rm -f m; {shlex.join(ours)} train -m m --spam spam --ham ham",
        f"rm -rf words; find spam -type f | {theirs} -s -b && find ham -type f | {theirs} -n -b",
    )
    train, peer = (process(["sh", "-c", command], 2, cwd=folder)[0] for command in commands)
    faster("train on 20,180 messages", train, peer, 1)
    peer = process(["sh", "-c", f"find spam ham -type f | {theirs} -TT -b; true"], 2, cwd=folder)[0]
    faster(
        "classify 20,180 messages",
        process([*ours, "classify", "-m", "m", "spam", "ham"], 2, cwd=folder)[0],
        peer,
        1.5,
    )
    (folder / "kernel.py").write_text(ONE_KERNEL)
    one = process([*ours, "filter", "-m", folder / "m"], 7, stdin=paths[0])[0]
    at_most(
        "filter one message, against one cached kernel",
        one,
        process([sys.executable, folder / "kernel.py"], 7)[0],
        1.5,
    )
    report("the filter's file", os.path.getsize(folder / "m") / 1e6, "MB")


def run():
    with TemporaryDirectory() as folder:
        paths, is_spam, folds, later = corpus(Path(folder, "corpus"))
        for name, tests, limit in (
            ("three folds", [folds == f for f in range(3)], 0.5),
            ("later groups", [later], 1),
        ):
            ours, theirs = (
                quality(peer, paths, is_spam, tests) for peer in (naively_scores, bogofilter_scores)
            )
            report(
                f"{name}: 1 - AUC",
                ours[0] / theirs[0],
                "x theirs",
                limit,
                f"{ours[0]:.3%} against {theirs[0]:.3%}",
                lower=True,
            )
            checked = len(tests) > 1
            report(
                f"{name}: spam missed",
                ours[2] / theirs[2],
                "x theirs",
                0.5 if checked else None,
                f"{ours[2]} against {theirs[2]}",
                lower=True,
            )
            report(
                f"{name}: ham called spam",
                100 * ours[1] / np.sum(~is_spam & np.any(tests, axis=0)),
                "%",
                0.1 if checked else None,
                f"{ours[1]} against {theirs[1]}",
                lower=True,
            )
        speed(Path(folder), paths, is_spam)
