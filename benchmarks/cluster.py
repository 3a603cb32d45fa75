"""Dask: two single-threaded worker processes against one, on this machine."""

from tempfile import TemporaryDirectory

import dask.dataframe as dd
import polars as pl
from dask.distributed import Client, LocalCluster

from benchmarks.files import write_table
from benchmarks.measure import NAIVELY, faster, process, seconds
from naively import NaiveBayes


def run():
    with TemporaryDirectory() as folder:
        table, times = f"{folder}/t.csv", []
        write_table(table, 6_000_000)
        for index, part in enumerate(pl.read_csv(table).iter_slices(250_000)):
            part.write_parquet(f"{folder}/{index}.parquet")
        for workers in (1, 2):
            options = {
                "host": "127.0.0.1",
                "dashboard_address": None,
                "env": {"POLARS_MAX_THREADS": "1"},
            }
            with (
                LocalCluster(n_workers=workers, threads_per_worker=1, **options) as cluster,
                Client(cluster),
            ):
                frame, model = dd.read_parquet(f"{folder}/*.parquet"), NaiveBayes()
                times.append(
                    {
                        "fit": seconds(
                            lambda f=frame, m=model: m.fit(f.drop(columns="label"), f["label"]), 0
                        ),
                        "predict_proba": seconds(
                            lambda f=frame, m=model: m.predict_proba(f).sum().compute(), 0
                        ),
                        "train --scheduler": process(
                            [
                                *NAIVELY,
                                "train",
                                table,
                                "-t",
                                "label",
                                "-o",
                                f"{folder}/m",
                                "--scheduler",
                                cluster.scheduler_address,
                            ],
                            2,
                        )[0],
                    }
                )
        for job in times[0]:
            faster(f"6M rows, {job}", times[1][job], times[0][job])
