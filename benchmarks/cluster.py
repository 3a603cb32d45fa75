"""Dask: two single-threaded worker processes against one, on this machine."""

from tempfile import TemporaryDirectory

import dask.dataframe as dd
import polars as pl
from dask.distributed import Client, LocalCluster

from benchmarks.files import write_table
from benchmarks.measure import NAIVELY, faster, process, seconds
from naively import NaiveBayes


def timings(folder, workers):
    options = {"host": "127.0.0.1", "dashboard_address": None, "env": {"POLARS_MAX_THREADS": "1"}}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, **options) as cluster,
        Client(cluster),
    ):
        frame, model = dd.read_parquet(f"{folder}/*.parquet"), NaiveBayes()
        X, y = frame.drop(columns="label"), frame["label"]
        train = [*NAIVELY, "train", f"{folder}/t.csv", "-t", "label", "-o", f"{folder}/m"]
        return {
            "fit": seconds(lambda: model.fit(X, y), 0),
            "predict_proba": seconds(lambda: model.predict_proba(X).sum().compute(), 0),
            "train --scheduler": process([*train, "--scheduler", cluster.scheduler_address], 2)[0],
        }


def run():
    with TemporaryDirectory() as folder:
        write_table(f"{folder}/t.csv", 6_000_000)
        for index, part in enumerate(pl.read_csv(f"{folder}/t.csv").iter_slices(250_000)):
            part.write_parquet(f"{folder}/{index}.parquet")
        one, two = timings(folder, 1), timings(folder, 2)
    for job in one:
        faster(f"6M rows, {job}", two[job], one[job])
