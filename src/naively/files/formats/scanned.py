"""The formats that Polars streams by itself: Parquet and JSON Lines."""

import copy
import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from naively.compute.threads import spans
from naively.errors import InputError
from naively.files.formats.base import Format, Spread
from naively.files.options import ReadOptions
from naively.files.streams import TextFile

_BATCH_CELLS = 1 << 21
_STRING_OR_NAN = re.compile(rb'("(?:[^"\\\n]|\\.)*")|NaN')  # Python writes NaN, which JSON lacks
_SAMPLED_RUNS = 16


class Parquet(Format):
    typed = True

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        scan = pl.scan_parquet(path, glob=False)
        self.columns, self.rows = (
            scan.collect_schema().names(),
            range(scan.select(pl.len()).collect().item()),
        )
        self.unnamed = frozenset(name for name in self.columns if name.startswith("__index_level_"))

    def frames(self, numbers: Mapping[str, str | None]) -> Iterator[pl.DataFrame]:
        done, step = 0, _BATCH_CELLS // len(self.columns) + 1
        for frame in self._scan(self.rows).collect_batches(chunk_size=step):
            done += frame.height
            self.done = done / max(1, len(self.rows))
            yield frame

    def parts(self, spread: Spread) -> list[Format]:
        parts: list[Format] = []
        for span in spans(0, len(self.rows), 4 * _BATCH_CELLS // len(self.columns) + 1):
            parts.append(part := copy.copy(self))
            part.rows = range(*span)
        return parts

    def sample(self, size: int) -> tuple[pl.DataFrame, bool]:
        head = self._scan(self.rows[:100]).collect()
        rows = size * head.height // int(head.estimated_size() + 1) + 1
        if rows >= len(self.rows):
            return self._scan(self.rows).collect(), True
        step = rows // _SAMPLED_RUNS + 1
        starts = [
            (len(self.rows) - step) * run // (_SAMPLED_RUNS - 1) for run in range(_SAMPLED_RUNS)
        ]
        # Gathering copies a run, which would otherwise keep its whole row group in memory.
        runs = (self._scan(range(start, start + step)).collect() for start in starts)
        return pl.concat(run[list(range(run.height))] for run in runs), False

    def _scan(self, rows: range) -> pl.LazyFrame:
        return pl.scan_parquet(self.path, glob=False).slice(rows.start, len(rows))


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
                block = (
                    _STRING_OR_NAN.sub(lambda m: m[1] or b"null", block)
                    if b"NaN" in block
                    else block
                )
                yield pl.read_ndjson(io.BytesIO(block), infer_schema_length=None)
