"""The formats that Polars streams by itself: Parquet and JSON Lines."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from naively.errors import InputError
from naively.files.formats.base import Format
from naively.files.options import ReadOptions
from naively.files.streams import TextFile

_BATCH_CELLS = 1 << 21


class Parquet(Format):
    typed = True

    def __init__(self, path: Path, name: str) -> None:
        self.name, self.scan = name, pl.scan_parquet(path, glob=False)
        self.columns = self.scan.collect_schema().names()

    def frames(self, numbers: Mapping[str, str | None]) -> Iterator[pl.DataFrame]:
        rows, step = self.scan.select(pl.len()).collect().item(), _BATCH_CELLS // len(self.columns)
        done = 0
        for frame in self.scan.collect_batches(chunk_size=max(1, step)):
            done += frame.height
            self.done = done / max(1, rows)
            yield frame


class JsonLines(Format):
    """A key may first appear on any line, so a first pass lists the columns."""

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self.name, self.text = name, TextFile(path, name, options.encoding)
        self.columns = list({column: None for frame in self._parsed() for column in frame.columns})

    def frames(self, numbers: Mapping[str, str | None]) -> Iterator[pl.DataFrame]:
        empty = pl.DataFrame(schema=dict.fromkeys(self.columns, pl.Null))
        for frame in self._parsed():
            self.done = self.text.done
            yield pl.concat([empty, frame], how="diagonal_relaxed")

    def _parsed(self) -> Iterator[pl.DataFrame]:
        for block in self.text.blocks(1 << 24, quoted=False):
            if block.lstrip().startswith(b"["):
                raise InputError(f"{self.name} is not JSON Lines: write one object on each line.")
            if block.strip():
                yield pl.read_ndjson(io.BytesIO(block), infer_schema_length=None)
