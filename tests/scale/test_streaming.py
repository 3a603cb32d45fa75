"""Files of many batches, on one machine and on a cluster of worker processes."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import naively
from naively import GaussianNB, NaiveBayes


def draw(rows, seed=0):
    """Sorted by class, with a rare class in the middle and line breaks in the texts."""
    random = np.random.default_rng(seed)
    y = np.repeat(["a", "rare", "z"], [rows // 3, 12, rows - rows // 3 - 12])
    shift = (y == "z") + 9.0 * (y == "rare")
    words = np.array(
        [
            'very "good" food,\nserved quickly and with a smile',
            "the soup was cold and came an hour late",
            "no comment on the food or on the service",
        ]
    )
    return pd.DataFrame(
        {
            "x": random.normal(shift).round(3),
            "c": np.array(list("pqr"))[random.binomial(2, 0.3 + 0.3 * (y == "z"))],
            "note": words[random.binomial(2, 0.6 - 0.2 * (y == "z"))],
        }
    ), y


@pytest.fixture
def small_batches(monkeypatch):
    """Make a file of a few megabytes go the way of a very large one."""
    import naively.files.dataset as dataset

    monkeypatch.setattr("naively.files.formats.delimited.BLOCK", 200_000)
    monkeypatch.setattr("naively.files.formats.delimited.PART_BYTES", 500_000)
    monkeypatch.setattr("naively.files.formats.scanned._BATCH_CELLS", 20_000)
    opened = dataset.open_dataset
    monkeypatch.setattr(
        dataset, "open_dataset", lambda files, options, _: opened(files, options, 1 << 18)
    )


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def write(X, y, name):
    frame = X.assign(y=y)
    frame.to_parquet(name, row_group_size=5000) if name.endswith("parquet") else frame.to_csv(
        name, index=False
    )


def check_commands(cli, name, *cluster):
    X, y = draw(60_000)
    write(X, y, name)
    cli("train", name, "-t", "y", "-o", "textbook", "--no-tune", *cluster)
    expected = NaiveBayes(tune=False).fit(X, y).predict_proba(X)
    cli("predict", "textbook", name, "-o", "o.parquet", "--keep", "x", *cluster)
    assert_allclose(pl.read_parquet("o.parquet")[:, 2:], expected, atol=1e-9)
    cli("train", name, "-t", "y", "-o", "tuned", *cluster)
    tuned, (test, truth) = naively.load("tuned"), draw(30_000, 1)
    assert tuned.class_count_.tolist() == [20_000, 12, 39_988]
    assert log_loss(truth, tuned.predict_proba(test)) < 1.01 * log_loss(
        truth, NaiveBayes().fit(X, y).predict_proba(test)
    )
    assert np.mean(tuned.predict(test[truth == "rare"]) == "rare") > 0.7


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet"])
def test_a_sorted_file_streams(cli, small_batches, name):
    check_commands(cli, name)
    scores = json.loads(cli("evaluate", name, "-t", "y", "--json", "--no-tune").out)
    assert scores["rows"] == 60_000
    assert scores["log_loss"] == pytest.approx(
        naively.evaluate(*draw(60_000), tune=False).log_loss, rel=0.01
    )


def late_change(late):
    Path("t.csv").write_bytes(
        b"x,c,y\n" + b"1,p,a\n2,q,b\n3,p,a\n" * 150_000 + late + b"\n" + b"1,p,a\n" * 30_000
    )
    return "train", "t.csv", "-t", "y", "-o", "m", "--no-tune"


@pytest.mark.parametrize(
    "late", [b"2.5,q,b", b" NA ,q,b", b"1,caf\xe9,b", b"1,q,new", b'1,5" disk,b']
)
def test_a_late_change_is_read(cli, small_batches, late):
    assert "Read 480,001 rows" in cli(*late_change(late)).out


def test_a_late_word_is_named_with_its_row(cli, small_batches):
    assert "holds 'oops' in row 450001" in cli(*late_change(b"oops,q,b"), fails=True).err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_leaves_no_half_written_output(cli, program, stop):
    cli(*late_change(b"1,p,a"))
    Path("o.csv").write_text("old")
    with subprocess.Popen(
        [*program, "predict", "m", "t.csv", "-o", "o.csv", "--reasons", "3"], stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None and not list(Path().glob(".o.csv*")):
            time.sleep(0.001)
        process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    assert (process.returncode != 0, Path("o.csv").read_text()) == (True, "old")
    assert stop == signal.SIGKILL or not list(Path().glob(".o.csv*"))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("words", ["predict m t.csv", "train t.csv -t y"])
def test_a_full_disk_gets_a_message(cli, words):
    cli(*late_change(b"1,p,a"))
    assert "No space left" in cli(*words.split(), "-o", "/dev/full", fails=True).err


@pytest.mark.xdist_group("cluster")
class TestOnACluster:
    @pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
    def test_the_commands(self, cli, small_batches, client, name):
        check_commands(cli, name, "--scheduler", client.scheduler.address)

    def test_errors_and_notes_come_back(self, cli, small_batches, client):
        cluster = "--scheduler", client.scheduler.address
        assert (
            "holds 'oops' in row 450001" in cli(*late_change(b"oops,q,b"), *cluster, fails=True).err
        )
        assert "Read the label 'B.' as 'b'" in cli(*late_change(b"1,q,B."), *cluster).err

    def test_frames(self, client):
        X, y = draw(120_000)
        frame = dd.from_pandas(X.assign(y=y), npartitions=7)
        lazy = NaiveBayes(tune=False).fit(frame[list(X)], frame.y).predict_proba(frame)
        assert isinstance(lazy, da.Array)
        assert_allclose(
            lazy.compute(), NaiveBayes(tune=False).fit(X, y).predict_proba(X), atol=1e-9
        )
        tuned, (test, truth) = NaiveBayes().fit(frame[list(X)], y), draw(30_000, 1)
        assert log_loss(truth, tuned.predict_proba(test)) < 1.01 * log_loss(
            truth, NaiveBayes().fit(X, y).predict_proba(test)
        )
        assert_array_equal(tuned.predict(frame).compute(), tuned.predict(X))

    def test_one_column_of_a_parquet_read_stays_aligned(self, client, tmp_path):
        X, y = draw(8000)
        dd.from_pandas(X.assign(y=y), npartitions=8).to_parquet(tmp_path / "parts")
        frame = dd.read_parquet(tmp_path / "parts")
        model = NaiveBayes(tune=False).fit(frame.drop(columns="y"), frame.y)
        assert_allclose(
            model.predict_proba(X), NaiveBayes(tune=False).fit(X, y).predict_proba(X), atol=1e-9
        )

    def test_arrays(self, client):
        random = np.random.default_rng(0)
        X, y, weights = random.normal(size=(5000, 6)), np.arange(5000) // 2000, random.random(5000)
        model = GaussianNB().fit(da.from_array(X, (700, 4)), da.from_array(y, 999), weights)
        assert_allclose(
            model.predict_proba(da.from_array(X, 700)).compute(),
            GaussianNB().fit(X, y, weights).predict_proba(X),
        )

    def test_killing_a_worker_changes_nothing(self, client, tmp_path):
        X, y = draw(30_000)
        frame, flag = dd.from_pandas(X.assign(y=y), npartitions=6), tmp_path / "visits"

        def dies_once(part):
            if len(part) and part.index[0] == 20_000:
                with open(flag, "a") as visits:
                    visits.write("x")
                if flag.read_text() == "xx":  # the first visit samples, and the second counts
                    os.kill(os.getpid(), signal.SIGKILL)
            return part

        model = NaiveBayes().fit(
            frame[list(X)].map_partitions(dies_once, meta=frame[list(X)]._meta), frame.y
        )
        assert flag.read_text() == "xxx"
        assert_array_equal(
            model.predict_proba(X), NaiveBayes().fit(frame[list(X)], frame.y).predict_proba(X)
        )
