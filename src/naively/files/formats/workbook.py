"""Spreadsheets."""

from pathlib import Path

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
        body = book.load_sheet(
            sheet, header_row=None, skip_rows=blank + start, schema_sample_rows=None
        )
    except fastexcel.FastExcelError as error:
        raise InputError(f"{name} is not a workbook that can be read: {error}") from None
    frame = pl.DataFrame(body)
    frame.columns = columns[: frame.width]
    loaded = Loaded(name, frame)
    loaded.unnamed = unnamed
    return loaded
