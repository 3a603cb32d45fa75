"""Find where a table starts among the first rows of a sheet, and name its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple, TypeAlias

from naively.columns.values import NO_NUMBER
from naively.errors import InputError
from naively.files.options import MAX_HEADER_ROWS, ReadOptions, folded

Row: TypeAlias = Sequence[str]
HEAD_ROWS = 200
MAX_FILE_COLUMNS = 100_000
_BLANK = re.compile(r"(Unnamed: \d+)?")  # pandas gives that name to an index that it read back
_FIGURE = re.compile(r"[-+(]?[$€£¥]?[.,]?\d[-+\d.,:/ eETZ%)]*")  # a number or a date
_YEAR = re.compile(r"(19|20)\d\d")  # which often heads a column
_QUALTRICS_IDS = '{"ImportId":'
_FEWEST_COMPARED = 5  # rows that can show that the one above them is of another kind


class Header(NamedTuple):
    first_data_row: int
    columns: list[str]
    unnamed: frozenset[str]


class Merges(NamedTuple):
    """The rows of a sheet in which a merged cell goes on to the right, or into the next row."""

    across: set[int]
    down: set[int]


def numbered_name(position: int) -> str:
    return f"column_{position + 1}"


def is_figure(cell: str) -> bool:
    return _FIGURE.fullmatch(cell.strip()) is not None


def find_header(
    rows: Sequence[Row], name: str, options: ReadOptions, merges: Merges | None = None
) -> Header:
    lengths = Counter(len(row) for row in rows if "".join(row).strip())
    if not lengths:
        raise InputError(f"{name} is empty.")
    width = max(lengths, key=lambda length: (lengths[length], length))
    if width > MAX_FILE_COLUMNS:
        raise InputError(f"{name} has {width:,} columns and the limit is {MAX_FILE_COLUMNS:,}.")
    rows = [[cell.strip() for cell in row] for row in rows]
    start = _first_row(rows, width, options)
    if not options.header:
        _note_titles(rows[:start], name, options)
        return Header(start, [numbered_name(position) for position in range(width)], frozenset())
    if start and _names_all_but_the_first(rows[start - 1 :], width) and _is_data(rows[start:]):
        start -= 1
    if _names_all_but_the_first(rows[start:], width):
        options.note(f"{name}: the header is one cell short, so the first cells are row names.")
        rows[start] = ["", *rows[start]]
    stop = start + (options.header_rows or 1)
    if merges and not options.header_rows:
        start, stop = _merged_header(rows, start, merges)
    if not options.header_rows and _is_no_header(rows[start:], options):
        raise InputError(
            f"{name}: the first row ({', '.join(rows[start])[:60]!r}) looks like data. If there is "
            "no header, add --no-header. If that is the header, add --header-rows 1."
        )
    _note_titles(rows[:start], name, options)
    names = _joined(rows[start:stop])
    if not options.header_rows:
        stop = _past_descriptions(rows, start, stop, name, options)
    columns = [cell or numbered_name(position) for position, cell in enumerate(names)]
    columns = _told_apart(columns, rows[stop:], name, options)
    unnamed = frozenset(
        column for column, cell in zip(columns, names, strict=True) if _BLANK.fullmatch(cell)
    )
    return Header(stop, columns, unnamed)


def _first_row(rows: Sequence[Row], width: int, options: ReadOptions) -> int:
    filled = [sum(map(bool, row)) for row in rows]
    usual = median_high(count for count in filled if count)
    expected = set(map(folded, options.expected)) if options.header else set()

    def likeness(index: int) -> tuple[int, bool]:
        """A title or a note is shorter than the table's rows, or is mostly empty cells."""
        is_full = filled[index] > usual / 2 or not options.header
        fits = filled[index] >= usual or (len(rows[index]) >= width and is_full)
        return len(expected.intersection(map(folded, rows[index]))) * is_full, fits

    if options.header_rows and options.header_rows > 1:
        # The top row of such a header is often sparse, and a model's names may be in any row.
        spread = (i for i, row in enumerate(rows) if len(row) >= width and filled[i] > (usual > 1))
        return next(spread, 0)
    return max(range(min(len(rows), 50)), key=likeness)


def _note_titles(rows: Sequence[Row], name: str, options: ReadOptions) -> None:
    if skipped := [" ".join(row).strip() for row in rows if any(row)]:
        options.note(f"{name}: skipped {len(skipped)} line(s) above the table: {skipped[0][:60]!r}")


def _names_all_but_the_first(rows: Sequence[Row], width: int) -> bool:
    """Recognise R's layout: every row has a name of its own, which the header leaves out."""
    header, body = rows[0], [row for row in rows[1:] if any(row)]
    return (
        len(header) == width - 1 > 0
        and all(header)
        and all(len(row) == width for row in body)
        and len({row[0] for row in body} - {""}) == len(body)
        and any(row[-1] for row in body)
    )


def _column(rows: Sequence[Row], position: int) -> list[str]:
    cells = (row[position] for row in rows if position < len(row))
    return [cell for cell in cells if cell.lower() not in NO_NUMBER]


def _is_data(rows: Sequence[Row]) -> bool:
    """Tell whether each cell of the first row is like those below it, and some clearly are."""
    clearly = False
    for position, cell in enumerate(rows[0]):
        below = _column(rows[1:], position)
        are_figures = bool(below) and all(map(is_figure, below))
        if are_figures and not is_figure(cell) and cell.lower() not in NO_NUMBER:
            return False
        if _YEAR.fullmatch(cell) and not any(map(_YEAR.fullmatch, below)):
            return False
        clearly |= cell in below or are_figures
    return clearly


def _is_no_header(rows: Sequence[Row], options: ReadOptions) -> bool:
    """Figures can be names, such as positions or wavelengths, but then they come in order."""
    first, expected = rows[0], set(map(folded, options.expected))
    figures = [cell for cell in first if is_figure(cell)]
    if not figures or len(expected.intersection(map(folded, first))) > len(first) / 2:
        return False
    words = [(p, cell) for p, cell in enumerate(first) if cell and not is_figure(cell)]
    recurs = any(cell in _column(rows[1:], position) for position, cell in words)
    sizes = [tuple(map(int, re.findall(r"\d{1,30}", figure))) for figure in figures]
    in_order = sizes in (sorted(set(sizes)), sorted(set(sizes), reverse=True))
    return (recurs or not (in_order or words)) and _is_data(rows)


def _describes(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a row heads its columns: it has words above figures, and nothing of theirs."""
    over_figures = over_categories = 0
    for position, cell in enumerate(row):
        if cell.lower() in NO_NUMBER:
            continue
        if is_figure(cell):
            return False
        cells = _column(below, position)
        if cell in cells:
            return False
        if len(cells) >= _FEWEST_COMPARED and all(map(is_figure, cells)):
            over_figures += 1
        elif len(cells) >= _FEWEST_COMPARED * len(set(cells)) > 0:
            over_categories += 1
    is_only_units = over_figures == sum(map(bool, row)) < len(row)
    return over_figures >= 1 and (over_figures + over_categories >= 2 or is_only_units)


def _merged_header(rows: Sequence[Row], row: int, merges: Merges) -> tuple[int, int]:
    """Return the span of rows that merged cells tie to this one."""
    start, stop = row, row + 1
    while start - 1 in merges.down or (
        start - 1 in merges.across and len(set(rows[row])) < len(rows[row])
    ):
        start -= 1
    while stop < len(rows) and (
        stop - 1 in merges.down
        or (stop - 1 in merges.across and _describes(rows[stop], rows[stop + 1 :]))
    ):
        stop += 1
    return start, stop


def _joined(header: Sequence[Row]) -> list[str]:
    """Name a column by its top cell. Where that does not tell it apart, add those below."""
    tops, names = Counter(header[0]), []
    for position, top in enumerate(header[0]):
        parts = dict.fromkeys(row[position] for row in header if position < len(row))
        names.append(top if top and tops[top] == 1 else " ".join(filter(None, parts)))
    return names


def _past_descriptions(
    rows: Sequence[Row], start: int, stop: int, name: str, options: ReadOptions
) -> int:
    """Return the first row of data. Rows that only seem to be header are the user's to settle."""
    for index, row in enumerate(rows[stop : stop + 2]):
        if row and all(cell.startswith(_QUALTRICS_IDS) for cell in row):
            options.note(f"{name}: skipped {index + 1} more header row(s) of a Qualtrics survey.")
            return stop + index + 1
    if stop >= len(rows) or any(map(is_figure, rows[stop])):
        return stop
    for end in range(stop + 1, min(len(rows), start + MAX_HEADER_ROWS)):
        if all(_describes(row, rows[end:]) for row in rows[stop:end]):
            which = "row 1 looks" if end == stop + 1 else f"rows 1 to {end - stop} look"
            raise InputError(
                f"{name}: {which} like more of the header ({', '.join(rows[stop])[:60]!r}). "
                f"If so, give --header-rows {end - start}. "
                f"If not, give --header-rows {stop - start}."
            )
    return stop


def _told_apart(
    columns: list[str], body: Sequence[Row], name: str, options: ReadOptions
) -> list[str]:
    taken, times, names = set(columns), Counter[str](), []
    for position, column in enumerate(columns):
        times[column] += 1
        if times[column] == 1:
            names.append(column)
            continue
        if not options.header_rows and (is_figure(column) or column in _column(body, position)):
            raise InputError(
                f"{name}: {columns.count(column)} columns are named {column!r}. If it has no "
                "header, add --no-header. If that is its header, add --header-rows 1."
            )
        while (renamed := f"{column}_{times[column]}") in taken:
            times[column] += 1
        taken.add(renamed)
        names.append(renamed)
        options.note(f"{name}: another column is named {column!r}, so it is read as {renamed!r}.")
    return names
