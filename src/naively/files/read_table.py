"""`naively.read_table`."""

import os
import warnings
from collections.abc import Sequence

import polars as pl

from naively.columns.written.readings import Hints, fully_typed
from naively.files.dataset import open_dataset
from naively.files.options import ReadOptions


def read_table(
    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    header: bool = True,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    sheet: str | None = None,
    header_rows: int | None = None,
    quotes: str | None = None,
) -> pl.DataFrame:
    """Read files as the command line does, into one Polars frame.

    What is skipped or retyped comes as a warning. The options settle what a file leaves open.
    """
    options = ReadOptions(
        header, separator, encoding, decimal, date_format, sheet, header_rows, quotes
    )
    try:
        return _read([path] if isinstance(path, str | os.PathLike) else path, options)
    finally:
        for note in options.said.values():
            warnings.warn(note, stacklevel=2)


def _read(paths: Sequence[str | os.PathLike[str]], options: ReadOptions) -> pl.DataFrame:
    with open_dataset(paths, options) as dataset:
        dataset.interpret(dataset.columns, Hints())
        frame = pl.concat([batch.values for batch in dataset.batches()], how="vertical_relaxed")
    empty = [name for name in dataset.unnamed if not frame[name].count()]
    columns = [column for column in frame if column.name not in empty]
    return pl.DataFrame([fully_typed(c, dataset.readings[c.name], options) for c in columns])
