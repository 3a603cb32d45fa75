"""Kernels under threads, fork and a read-only install."""

import multiprocessing
import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from naively import NaiveBayes
from naively.compute import threads


def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.random(150_000), "c": random.choice(["a", "b", "c"], 150_000)})
    return X, (X.x + (X.c == "a") > 0.8).to_numpy()


def fit_and_score(_):
    X, y = table()
    return NaiveBayes().fit(X, y).score(X, y)


def test_many_threads_share_one_model():
    X, y = table()
    model = NaiveBayes().fit(X, y)
    attributes = dict(vars(model))
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(model.predict_proba, [X] * 16))
    for answer in answers:
        assert_array_equal(answer, answers[0])
    assert vars(model) == attributes


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_train():
    expected = fit_and_score(None)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(fit_and_score, range(2)).get(timeout=120) == [expected] * 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_after_reading_predicts_and_is_told_why_it_cannot_read(tmp_path):
    script = """
import os, signal, naively
from naively.compute import forks
forks._PATIENCE = 0.3
open("t.csv", "w").write("x,c,y\\n" + "1,a,no\\n2,b,yes\\n" * 5000)
table = naively.read_table("t.csv")
model = naively.NaiveBayes(tune=False).fit(table.drop("y"), table["y"])
if os.fork() == 0:
    signal.alarm(60)
    print(model.score(table, table["y"]), flush=True)
    try:
        print(len(naively.read_table("t.csv")), flush=True)
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=tmp_path)
    assert re.fullmatch(rb"1.0\n(10000|.*'spawn'.*)\n", done.stdout), done.stderr


@pytest.mark.parametrize("n_jobs", [1, 2, 3])
def test_reading_ahead_keeps_the_order_and_counts_its_caller_among_the_threads(n_jobs):
    def work(item):
        time.sleep(0.001)
        return 1 / (30 - item), threading.get_ident()

    results, used = zip(*threads.read_ahead(work, range(30), n_jobs), strict=True)
    assert results == tuple(1 / (30 - item) for item in range(30))
    assert len({*used, threading.get_ident()}) <= n_jobs
    with pytest.raises(ZeroDivisionError):
        list(threads.read_ahead(work, range(40), n_jobs))


def test_threads_keep_to_the_limit_that_joblib_finds(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    monkeypatch.setattr(threads, "_cores", threads._cores.__wrapped__)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [threads.thread_count(n_jobs) for n_jobs in (None, -1, -2, 5)] == [3, 3, 2, 5]


def test_no_writable_cache_folder():
    script = """
import tempfile
def refuse(*_, **__): raise PermissionError
tempfile.TemporaryFile = refuse  # how numba probes a folder; root could write to any
from naively.terms.numbers import within
import numpy
print(within(numpy.ones(3), 0.0, 2.0), within.stats.cache_path)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "True None\n", done.stderr
