"""Spreadsheets."""

from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from naively.errors import InputError, suggestion
from naively.files.formats.base import Loaded
from naively.files.formats.header import find_header
from naively.files.options import ReadOptions


def read_workbook(path: Path, name: str, options: ReadOptions) -> Loaded:
    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheet = options.sheet or book.sheet_names[0]
        if sheet not in book.sheet_names:
            raise InputError(f"{name} has no sheet {sheet!r}.{suggestion(sheet, book.sheet_names)}")
        if len(book.sheet_names) > 1 and not options.sheet:
            options.note(f"{name}: read the sheet {sheet!r}. Choose another with --sheet.")
        top = pl.DataFrame(book.load_sheet(sheet, header_row=None, n_rows=200, dtypes="string"))
        start, columns, unnamed = find_header(top.fill_null("").rows(), name, options)
        blank = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=0).total_height
        blank -= book.load_sheet(sheet, header_row=None, n_rows=0).total_height
        below: dict[str, Any] = {"header_row": None, "skip_rows": blank + start}
        frame = pl.DataFrame(book.load_sheet(sheet, schema_sample_rows=None, **below))
        numbers = pl.DataFrame(book.load_sheet(sheet, dtypes="float", **below))
    except fastexcel.FastExcelError as error:
        raise InputError(f"{name} is not a workbook that can be read: {error}") from None
    frame = pl.DataFrame(list(map(_with_all_digits, frame, numbers)))
    frame.columns = columns[: frame.width]
    loaded = Loaded(name, frame)
    loaded.unnamed = unnamed
    return loaded


def _with_all_digits(column: pl.Series, numbers: pl.Series) -> pl.Series:
    """One word in a column turns its numbers into text of nine decimals. Restore the rest."""
    if column.dtype != pl.String:
        return column
    rounded = (column.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, column)
