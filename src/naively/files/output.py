"""Write batches of results as CSV, Parquet, Feather or JSON Lines."""

import io
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, cast

import polars as pl
from xopen import xopen

from naively.errors import InputError
from naively.files.atomic import replacing
from naively.files.packing import COMPRESSIONS, plain_ending
from naively.files.scratch import naming_a_full_disk

_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_HARMLESS = r"^\s*[+-]?(\d[\d.,]*|[.,]\d+)?([eE][+-]?\d+)?%?\s*$"  # a number, or a bare sign
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def write_frames(frames: Iterable[pl.DataFrame], path: Path | None) -> None:
    """Write CSV to standard output, or a file in the format that its ending names."""
    if path is None:
        _write_csv(frames, sys.stdout.buffer, ",", sys.stdout.isatty())
        return
    ending, last_ending = plain_ending(path.name), path.suffix.lower()
    compression = last_ending[1:] if last_ending in COMPRESSIONS else None
    if ending in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        raise InputError("Workbooks are not written. Give a .csv name, which a spreadsheet opens.")
    if ending in (".zip", ".tar", ".tgz", ".7z"):
        raise InputError("Archives are not written. A name that ends in .csv.gz compresses.")
    with naming_a_full_disk(path), ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(replacing(path))
        if compression:
            file = stack.enter_context(xopen(file, "wb", 3, threads=0, format=compression))
        if ending in (".parquet", ".pq"):
            _write_columnar(frames, file, pl.LazyFrame.sink_parquet)
        elif ending in (".feather", ".arrow"):
            _write_columnar(frames, file, pl.LazyFrame.sink_ipc)
        elif ending in (".jsonl", ".ndjson", ".json"):
            for frame in frames:
                file.write(frame.write_ndjson().encode())
        else:
            _write_csv(frames, file, "\t" if ending == ".tsv" else ",", to_terminal=False)


def _write_csv(
    frames: Iterable[pl.DataFrame], file: IO[bytes], separator: str, to_terminal: bool
) -> None:
    for index, frame in enumerate(frames):
        if index == 0:
            names = _defused(pl.Series(frame.columns), to_terminal)
            header = pl.DataFrame([names.to_list()], orient="row")
            file.write(header.write_csv(separator=separator, include_header=False).encode())
        safe = pl.DataFrame(
            [_defused(column.alias(f"c{i}"), to_terminal) for i, column in enumerate(frame)]
        )
        buffer = io.BytesIO()  # Python's own write keeps a full disk or a closed pipe an OSError
        safe.write_csv(buffer, separator=separator, include_header=False)
        file.write(buffer.getbuffer())
    file.flush()


def _defused(column: pl.Series, to_terminal: bool) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run."""
    # CSV has no such cells.
    if column.dtype.is_nested() or column.dtype in (
        pl.Duration,
        pl.Binary,
    ):
        column = pl.Series(
            column.name,
            [cell if cell is None else str(cell) for cell in column.to_list()],
            pl.String,
        )
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    column = column.cast(pl.String)
    if to_terminal:
        column = column.str.replace_all(_CONTROL, "\N{REPLACEMENT CHARACTER}")
    risky = column.str.contains(_FORMULA)
    if not risky.any():
        return column
    risky = (risky & ~column.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + column).zip_with(risky, column).alias(column.name)


def _write_columnar(
    frames: Iterable[pl.DataFrame],
    file: IO[bytes],
    sink: Callable[[pl.LazyFrame, IO[bytes]], object],
) -> None:
    """A column's type is known only after the last batch, so the batches wait on disk."""
    with TemporaryDirectory(prefix="naively-") as folder:
        parts = []
        for index, frame in enumerate(frames):
            part = Path(folder, f"{index}.arrow")
            with naming_a_full_disk(folder):
                part.write_bytes(frame.write_ipc(None).getbuffer())
            parts.append(pl.scan_ipc(part, glob=False))
        writer = _Writer(file)
        try:
            sink(pl.concat(parts, how="vertical_relaxed"), cast(IO[bytes], writer))
        finally:
            if writer.failure:
                raise writer.failure


class _Writer(io.RawIOBase):
    """Keeps the error of a failed write, which Polars would turn into one of its own."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.failure: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return self.file.write(data)
        except OSError as error:
            self.failure = error
            raise
