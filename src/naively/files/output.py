"""Write batches of results as CSV, Parquet or JSON Lines."""

import gzip
import io
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, cast

import polars as pl

from naively.errors import InputError
from naively.files.atomic import replacing

_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_HARMLESS = r"^\s*[+-]?(\d[\d.,]*|[.,]\d+)?([eE][+-]?\d+)?%?\s*$"  # a number, or a bare sign
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def write_frames(frames: Iterable[pl.DataFrame], path: Path | None) -> None:
    """Write CSV to standard output, or a file in the format that its ending names."""
    if path is None:
        _write_csv(frames, sys.stdout.buffer, ",", sys.stdout.isatty())
        return
    name = path.name.lower()
    ending = Path(name.removesuffix(".gz")).suffix
    if ending in (".xlsx", ".xls", ".ods"):
        raise InputError("Workbooks are not written. Give a .csv name, which a spreadsheet opens.")
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(replacing(path))
        if name.endswith(".gz"):
            file = cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 3, file)))
        if ending in (".parquet", ".pq"):
            _write_parquet(frames, file)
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
    if column.dtype.is_nested() or column.dtype in (
        pl.Duration,
        pl.Binary,
    ):  # CSV has no such cells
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


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    with TemporaryDirectory(prefix="naively-") as folder:
        parts = []
        for index, frame in enumerate(frames):
            frame.write_ipc(part := Path(folder, f"{index}.arrow"))
            parts.append(pl.scan_ipc(part, glob=False))
        pl.concat(parts, how="vertical_relaxed").sink_parquet(file)
