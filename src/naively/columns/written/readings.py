"""What a column of text means: numbers, dates, booleans or strings, and how they are spelled."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import polars as pl

from naively.columns.values import NO_NUMBER, TRUTHS, ColumnType, are_numbers
from naively.columns.written.dates import (
    ISO,
    RARE_FORMATS,
    best_formats,
    look_like_dates,
    parse_dates,
    parse_tidy_dates,
)
from naively.columns.written.numbers import has_unclear_signs, parse_numbers
from naively.errors import InputError

_NO_NUMBER = list(NO_NUMBER)
_ORDERS = {"%d": "day first", "%m": "month first"}


class Forms(Protocol):
    """What a user has said about the forms, and where to tell them what was assumed."""

    @property
    def decimal(self) -> str | None: ...

    @property
    def date_format(self) -> str | None: ...

    def note(self, message: str) -> None: ...


@dataclass(frozen=True)
class Reading:
    type: ColumnType
    form: str = ""  # a number's decimal mark, or a date's format
    plain: bool = False  # the sample's numbers need no cleaning, apart from one `marker`
    marker: str | None = None
    missing: tuple[str, ...] = ()  # declared by the user, such as "(1)", which is then not -1

    def convert(self, column: pl.Series) -> pl.Series:
        """Give text its type. If a cell does not fit, all stay text, for the model to name it."""
        if column.dtype != pl.String or self.type == "string":
            return column
        return self._converted(anonymous(column)).alias(column.name)

    def _converted(self, column: pl.Series) -> pl.Series:
        if self.type == "number" and self.form == ".":
            numbers = column.cast(pl.Float64, strict=False)
            if numbers.null_count() == column.null_count():
                return numbers
        if self.type == "date" and not self.missing:
            dates = parse_tidy_dates(column, self.form)
            if dates is not None:
                return dates
        cells = _blank_gaps(column.str.strip_chars())
        if self.missing:
            cells = cells.set(cells.is_in(list(self.missing)).fill_null(False), None)
        values = _PARSERS[self.type](cells, self.form)
        if values.null_count() == cells.null_count():
            return values
        return values.cast(pl.String).fill_null(cells)


class Hints(NamedTuple):
    """What is known about the columns, besides their cells."""

    types: Mapping[str, ColumnType] = {}  # that a model or the user has fixed
    markers: Mapping[str, list[str]] = {}
    categorical: Collection[str] = ()  # their numbers are codes, and stay as written
    forms: Collection[str] = ()  # decimal marks and date formats that are likely here
    date_formats: Mapping[str, str] = {}  # that the file declares for its columns


def infer_readings(
    sample: list[pl.Series], wanted: Collection[str], options: Forms, hints: Hints
) -> dict[str, Reading]:
    """Read the wanted text columns. The others may still show which decimal mark is in use."""
    texts = {
        c.name: _Spellings(c, hints.markers.get(c.name, [])) for c in sample if c.dtype == pl.String
    }
    marks = {spellings.decimal_mark for spellings in texts.values()} - {None}
    mark = options.decimal or (marks.pop() if len(marks) == 1 else None)
    return {name: texts[name].reading(options, hints, mark) for name in wanted if name in texts}


class _Spellings:
    """The distinct cells of one column, and the ways in which they can be read."""

    def __init__(self, column: pl.Series, markers: list[str]) -> None:
        self.name, column = column.name, anonymous(column)
        numbers = column.cast(pl.Float64, strict=False)
        # Most number columns are settled here, by one quick cast.
        self.clean = numbers.null_count() == column.null_count() < len(column)
        column = column.drop_nulls()
        tally = (column.head(500) if self.clean else column).value_counts(sort=True)
        self.raw = tally["cell"]
        cells = _blank_gaps(self.raw.str.strip_chars())
        kept = cells.is_not_null() & ~cells.is_in(markers)
        self.cells, self.counts = cells.filter(kept), tally["count"].filter(kept)
        has_digits = self.cells.str.contains(r"\d").any() or self.clean
        self.numbers = {
            ".": parse_numbers(self.cells, ".") if has_digits else _no_numbers(self.cells)
        }
        self.numbers[","] = parse_numbers(self.cells, ",") if has_digits else self.numbers["."]
        point, comma = (self.counts.filter(self.numbers[m].is_not_null()).sum() for m in ".,")
        mostly = max(point, comma) > 0.9 * int(self.counts.sum())
        self.decimal_mark = None if point == comma or not mostly else "." if point > comma else ","

    def reading(self, options: Forms, hints: Hints, mark: str | None) -> Reading:
        known = hints.types.get(self.name)
        if known == "string":
            return Reading("string")
        is_truth = self.cells.str.to_lowercase().is_in(list(TRUTHS))
        if known == "boolean" or (known is None and len(self.cells) and is_truth.all()):
            return Reading("boolean")
        if known in (None, "date") and (form := self._date_format(options, hints, known == "date")):
            return Reading("date", form)
        mark = options.decimal or self.decimal_mark or mark
        if known is None and (
            self.name in hints.categorical
            or not self._are_numbers(self.numbers[mark or "."], options)
        ):
            return Reading("string")
        if mark is None:
            self._refuse_if_open("," in hints.forms)
        if known is None and len(padded := self.cells.filter(self.cells.str.contains(r"^0\d+$"))):
            options.note(
                f"Column {self.name!r} is read as numbers, so {padded[0]!r} loses its leading 0."
            )
        odd = self.raw.filter(self.raw.cast(pl.Float64, strict=False).is_null())
        plain = mark != "," and len(odd) <= 1 and _blank_gaps(odd.str.strip_chars()).is_null().all()
        marker = odd[0] if plain and len(odd) else None
        missing = tuple(text for text in hints.markers.get(self.name, ()) if isinstance(text, str))
        return Reading("number", mark or ".", plain, marker, missing)

    def _refuse_if_open(self, comma_is_likely: bool) -> None:
        """No cell has settled the decimal mark. 1.234 is taken as written, unless in doubt."""
        pattern = r"\d[.,]\d{3}" if comma_is_likely else r"\d,\d{3}"
        for example in self.cells.filter(
            self.cells.str.contains(pattern) & self.numbers[","].is_not_null()
        )[:1]:
            raise InputError(
                f"In column {self.name!r}, the mark in {example!r} can be for decimals or "
                "thousands. Give --decimal , if decimals follow a comma, or --decimal . if a point."
            )

    def _are_numbers(self, numbers: pl.Series, options: Forms) -> bool:
        if self.cells.str.contains(r"^\d{17,}$").any():
            return False  # such a code has more digits than a float keeps
        words = numbers.is_null()
        if not words.all() and has_unclear_signs(self.cells.filter(~words)):
            options.note(
                f"Column {self.name!r} is read as words: it marks some amounts CR and none DR, "
                "so their signs are not clear."
            )
            return False
        number_cells, word_cells = int(self.counts.filter(~words).sum()), self.counts.filter(words)
        tally = zip(self.cells.filter(words), word_cells, strict=True)
        if number_cells and are_numbers(number_cells, numbers.drop_nulls().n_unique(), dict(tally)):
            return True
        if not len(words):
            return True  # an empty column: a later word is refused, and not taken for a category
        if number_cells >= int(word_cells.sum()) / 4:
            word = self.cells.filter(words)[0]
            options.note(
                f"Column {self.name!r} mixes numbers with words such as {word!r}: "
                "all are read as words."
            )
        return False

    def _date_format(self, options: Forms, hints: Hints, certain: bool) -> str | None:
        if not options.date_format and self.name in hints.date_formats:
            return hints.date_formats[self.name]
        if self.clean or not (certain or options.date_format or look_like_dates(self.cells)):
            return ISO if certain else None
        if not certain and not self._are_dates(options.date_format):
            return None
        dates = best_formats(self.cells, options.date_format)
        if len(remembered := [form for form in dates if form in hints.forms]) == 1:
            return remembered[0]
        best, *others = [form for form in dates if form not in RARE_FORMATS] or dates
        rivals = [form for form in others if not dates[form].equals(dates[best])]
        if rivals and not options.date_format:
            orders = " or ".join(_ORDERS.get(form[:2], "year first") for form in (best, *rivals))
            choices = " or ".join(f"--date-format {form}" for form in (best, *rivals))
            raise InputError(
                f"The dates in column {self.name!r}, such as {self.cells[0]!r}, can be "
                f"{orders}. Give {choices}"
            )
        if "%y/%m/%d" in dates and best != "%y/%m/%d":
            options.note(
                f"Column {self.name!r} is read as {best}. "
                "If the year comes first, give --date-format %y/%m/%d"
            )
        return best

    def _are_dates(self, given: str | None) -> bool:
        dates, *_ = best_formats(self.cells.head(2000), given).values()
        return dates.null_count() < 0.1 * len(dates)


def anonymous(column: pl.Series) -> pl.Series:
    """Polars takes a name such as "*" or "^a$" for a pattern."""
    return column.alias("cell")


def _blank_gaps(cells: pl.Series) -> pl.Series:
    return cells.set(cells.str.to_lowercase().is_in(_NO_NUMBER).fill_null(False), None)


def _no_numbers(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.Float64, strict=False).clear(len(cells))


def _parse_truths(cells: pl.Series, _: str) -> pl.Series:
    truths = {word: bool(value) for word, value in (TRUTHS | {"1": 1.0, "0": 0.0}).items()}
    return cells.str.to_lowercase().replace_strict(truths, default=None, return_dtype=pl.Boolean)


_PARSERS = {"number": parse_numbers, "date": parse_dates, "boolean": _parse_truths}


def fully_typed(column: pl.Series, reading: Reading, options: Forms) -> pl.Series:
    """Finish a whole column for a user: whole numbers become integers, and a slip is reported."""
    return _fully_typed(anonymous(column), column.name, reading, options).alias(column.name)


def _fully_typed(column: pl.Series, name: str, reading: Reading, options: Forms) -> pl.Series:
    if column.dtype == pl.String and reading.type != "string":
        cells = _blank_gaps(column.str.strip_chars())
        slips = cells.filter(_PARSERS[reading.type](cells, reading.form).is_null()).drop_nulls()
        example = f", such as {slips[0]!r}" if len(slips) else ""
        options.note(
            f"Column {name!r} is left as text: not every cell is a {reading.type}{example}."
        )
    if column.dtype == pl.String:
        column = column.str.strip_chars()
        return column.set((column == "").fill_null(False), None)
    if reading.type == "number" and ((column % 1 == 0) & (column.abs() < 2**53)).all():
        return column.cast(pl.Int64)
    return column
