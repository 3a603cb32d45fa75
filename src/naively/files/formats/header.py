"""Find where a table starts among the first rows of a sheet, and name its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

from naively.columns.source import refuse_repeats
from naively.errors import InputError
from naively.files.options import ReadOptions, folded

MAX_FILE_COLUMNS = 100_000
_BLANK = re.compile(r"(Unnamed: \d+)?")  # pandas gives that name to an index that it read back


class Header(NamedTuple):
    first_data_row: int
    columns: list[str]
    unnamed: frozenset[str]


def numbered_name(position: int) -> str:
    return f"column_{position + 1}"


def find_header(rows: Sequence[Sequence[str]], name: str, options: ReadOptions) -> Header:
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"{name} is empty.")
    lengths = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count)
    width = max(lengths, key=lambda length: (lengths[length], length))
    if width > MAX_FILE_COLUMNS:
        raise InputError(f"{name} has {width:,} columns and the limit is {MAX_FILE_COLUMNS:,}.")
    usual = median_high(count for count in filled if count)
    expected = set(map(folded, options.expected)) if options.header else set()

    def likeness(index: int) -> tuple[int, bool]:
        """A title or a note is shorter than the table's rows, or is mostly empty cells."""
        is_full = filled[index] > usual / 2 or not options.header
        fits = filled[index] >= usual or (len(rows[index]) >= width and is_full)
        return len(expected.intersection(map(folded, rows[index]))) * is_full, fits

    start = max(range(min(len(rows), 50)), key=likeness)
    if skipped := [" ".join(row).strip() for row in rows[:start] if "".join(row).strip()]:
        options.note(f"{name}: skipped {len(skipped)} line(s) above the table: {skipped[0][:60]!r}")
    if not options.header:
        return Header(start, [numbered_name(position) for position in range(width)], frozenset())
    cells = [cell.strip() for cell in rows[start]]
    columns = [cell or numbered_name(position) for position, cell in enumerate(cells)]
    unnamed = frozenset(
        column for column, cell in zip(columns, cells, strict=True) if _BLANK.fullmatch(cell)
    )
    try:
        refuse_repeats(columns)
    except InputError as error:
        raise InputError(f"{name}: {error} If it has no header, add --no-header.") from None
    return Header(start + 1, columns, unnamed)
