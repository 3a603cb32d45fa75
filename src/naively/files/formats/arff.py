"""Weka's ARFF. Its header says which columns are numbers and which are categories."""

import csv
import re
from pathlib import Path

import polars as pl

from naively.columns.source import refuse_repeats
from naively.errors import InputError
from naively.files.formats.base import Loaded
from naively.files.options import ReadOptions
from naively.files.streams import read_text

_QUOTED_OR_COMMENT = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|\s%.*""")
_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.)""", re.IGNORECASE)


def read_arff(path: Path, name: str, options: ReadOptions) -> Loaded:
    lines = [line.strip() for line in read_text(path, name, options.encoding).split("\n")]
    lines = [line for line in lines if line and not line.startswith("%")]
    start = next((i for i, line in enumerate(lines) if line.lower().startswith("@data")), 0)
    attributes = [found.groups() for line in lines[:start] if (found := _ATTRIBUTE.match(line))]
    if not attributes:
        raise InputError(f"{name} is not ARFF: it needs @attribute lines and then @data.")
    columns = [column.strip("'\"") for column, _ in attributes]
    refuse_repeats(columns)
    rows = [_cells(line) for line in lines[start + 1 :]]
    for number, row in enumerate(rows, 1):
        if len(row) != len(columns) or row[0].startswith("{"):
            raise InputError(
                f"{name}: row {number} does not list all {len(columns)} attributes. "
                "Sparse and weighted ARFF are not read."
            )
    frame = pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row")
    frame = frame.select(pl.all().str.strip_chars().replace("?", None))
    nominal = [column for column, (_, kind) in zip(columns, attributes, strict=True) if kind == "{"]
    return Loaded(name, frame.cast(dict.fromkeys(nominal, pl.Categorical)))


def _cells(line: str) -> list[str]:
    line = _QUOTED_OR_COMMENT.sub(lambda found: found[1] or "", line) if "%" in line else line
    quote = re.search("""(?:^|,)\\s*(['"])""", line)
    dialect = {"quotechar": quote[1] if quote else "'", "escapechar": "\\"}
    return next(csv.reader([line], skipinitialspace=True, **dialect))  # type: ignore[arg-type]
