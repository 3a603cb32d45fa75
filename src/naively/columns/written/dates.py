"""The spellings of a date, and which of them a column uses."""

import re
from datetime import datetime, timedelta

import polars as pl

from naively.errors import InputError

ISO = "ISO 8601"
# A model saves these names, so a format keeps its spelling. %B also reads "Jan".
_FORMATS = (
    *("%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y", "%d-%m-%y", "%d.%m.%y"),
    *("%m/%d/%Y", "%m-%d-%Y", "%m.%d.%Y", "%m/%d/%y", "%m-%d-%y", "%m.%d.%y"),
    *("%Y/%m/%d", "%Y.%m.%d", "%y/%m/%d", "%y-%m-%d", "%Y-%B-%d"),
    *("%d %B %Y", "%d-%B-%Y", "%d/%B/%Y", "%d %B %y", "%d-%B-%y", "%d/%B/%y"),
    *("%B %d, %Y", "%B %d %Y", "%B-%d-%Y", "%B %d, %y"),
)
RARE_FORMATS = ("%m.%d.%Y", "%m.%d.%y", "%y/%m/%d")  # chosen only where no usual one fits
_TIMES = (
    *("", " %H:%M:%S%.f", " %H:%M", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S%.f %#z"),
    *(", %H:%M:%S", ", %H:%M", ", %I:%M %p", ", %I:%M:%S %p"),
)
_ISO_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %H:%M%#z", *_TIMES[3:6])
# With dots, a short year needs padded days and months: 1.2.10 is a version.
_DATE_LIKE = (
    r"^[\w ,./-]{0,30}\d{4}|^\d+[/-]\w+[/-]\d\d|^\d\d\.\d\d\.\d\d"
    r"|^\d+ [A-Za-z]+ \d\d|^[A-Za-z]+ \d+, \d\d"
)
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_MONTH = (
    r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:r?uary|ch|il|e|y|ust|t?ember|t|ober)?\b"
)
# What a format leaves out, with the fields that would give it and the value it then has.
_DEFAULTS = (("YyFDsGg+c", "%Y", "1970"), ("mbBhjFDsVUW+c", "%m", "1"), ("dejFDsVUW+c", "%d", "1"))
_SCREENED_CELLS = 200
# In microseconds. %Y would also take a short year, for one in the first century.
_EARLIEST = (datetime(1000, 1, 1) - datetime(1970, 1, 1)) // timedelta(microseconds=1)


def parse_dates(cells: pl.Series, form: str) -> pl.Series:
    """Read trimmed strings in one format, with or without a time. Others become null.

    >>> parse_dates(pl.Series(["3rd Feb 24", "soon"]), "%d %B %y").dt.date().to_list()
    [datetime.date(2024, 2, 3), None]
    """
    text = cells.alias("cell")
    if form == ISO or form in _FORMATS:
        text = _without_ornaments(text, form)
    if "%B" in form:  # some versions of Polars panic if %B meets a short name
        text = text.str.replace(_MONTH, "$1")
        form = form.replace("%B", "%b")
    if form == ISO:
        forms = ["%Y-%m-%d" + time for time in _ISO_TIMES]
    else:
        text, form = _completed(text, form)
        forms = [form] if re.search("%-?[HIklTRs]", form) else [form + time for time in _TIMES]
    dates = pl.Series("cell", dtype=pl.Datetime("us")).clear(len(cells))
    for full in forms:
        try:
            parsed = text.str.to_datetime(full, time_unit="us", strict=False)
        except pl.exceptions.ComputeError as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"The date format {form!r} cannot be used. {reason}") from None
        date = pl.col("cell").dt.replace_time_zone(None)
        plausible = parsed.to_frame().select(pl.when(date.dt.epoch("us") >= _EARLIEST).then(date))
        dates = dates.fill_null(plausible.to_series())
        if dates.null_count() == cells.null_count():
            break
        if full == forms[0] and not text.str.contains(":", literal=True).any():
            break  # the other formats have times
    return dates.alias(cells.name)


def parse_tidy_dates(cells: pl.Series, form: str) -> pl.Series | None:
    """Do as `parse_dates` in one step, or return None if some cell needs more."""
    if form == ISO:
        first = (cells[0] if len(cells) else None) or ""
        form = "%Y-%m-%d" + {" ": " %H:%M:%S%.f", "T": "T%H:%M:%S%.f"}.get(first[10:11], "")
    elif form not in _FORMATS or "%B" in form:
        return None
    dates = cells.str.to_datetime(form, time_unit="us", strict=False)
    are_all = dates.null_count() == cells.null_count() < len(cells)
    return dates if are_all and dates.to_physical().min() >= _EARLIEST else None  # type: ignore[operator]


def look_like_dates(cells: pl.Series) -> bool:
    dated = cells.str.contains(_DATE_LIKE) & cells.str.contains("[ ./-]")
    return bool(dated.sum() > 0.9 * len(dated))


def best_formats(cells: pl.Series, given: str | None = None) -> dict[str, pl.Series]:
    """Return the formats that read the most cells, each with its dates."""
    forms = [given, ISO] if given else [ISO, *_FORMATS]
    screened, fitting = cells.head(_SCREENED_CELLS), []
    written = "".join(screened.drop_nulls())
    for form in forms if given else filter(lambda form: _may_fit(form, written), forms):
        misses = parse_dates(screened, form).null_count()
        if misses < len(screened):
            fitting.append(form)
        if form == ISO and not misses:
            break
    dates = {form: parse_dates(cells, form) for form in fitting or forms[:1]}
    fewest = min(found.null_count() for found in dates.values())
    return {form: found for form, found in dates.items() if found.null_count() == fewest}


def _may_fit(form: str, written: str) -> bool:
    """Trying a format takes far longer than seeing that the cells lack its marks or letters."""
    marks = {"-"} if form == ISO else set(form) & set("/-.,")
    return marks <= set(written) and ("%B" not in form or any(map(str.isalpha, written)))


def _without_ornaments(text: pl.Series, form: str) -> pl.Series:
    if form == ISO:
        return text.str.strip_suffix(" UTC").str.replace("T", " ", literal=True)
    text = text.str.replace(_WEEKDAY, "").str.replace(" (UTC|GMT)$", "")
    if "%B" in form:
        text = text.str.replace(r"(\d)(st|nd|rd|th)\b", "$1").str.replace(r"([a-z])\. ", "$1 ")
    return text


def _completed(text: pl.Series, form: str) -> tuple[pl.Series, str]:
    """Polars reads only whole dates, and no hour without its minute."""
    fields = set(re.findall("%-?(.)", form))
    lacking = [(field, value) for givers, field, value in _DEFAULTS if fields.isdisjoint(givers)]
    if fields & set("HI") and "M" not in fields:
        lacking.append(("%M", "0"))
    for field, value in lacking:
        text = f"{value}|" + text
        form = f"{field}|{form}"
    return text.alias("cell"), form
