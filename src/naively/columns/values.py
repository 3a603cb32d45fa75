"""What one cell means: a number, a category, or nothing."""

import math
import unicodedata
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np

ColumnType: TypeAlias = Literal["number", "date", "boolean", "string"]

# These mean "missing" among numbers only: in a column of countries, NA is Namibia.
NO_NUMBER = frozenset({"", "?", "-", ".", "na", "n/a", "#n/a", "nan", "nat", "null", "none"})
TRUTHS = {"true": 1.0, "false": 0.0}

FEWEST_MEASUREMENTS = 10  # distinct numbers; fewer may as well be categories
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = timedelta(days=1)


def is_missing(value: Any) -> bool:
    """Recognise None, NaN, NaT and pandas' NA."""
    return value is None or type(value).__name__ == "NAType" or (value != value) in (True, np.True_)


def type_of(value: Any) -> ColumnType:
    if isinstance(value, bool | np.bool_):
        return "boolean"
    if isinstance(value, date | np.datetime64):
        return "date"
    if isinstance(value, Real | Decimal | timedelta | np.timedelta64):
        return "number"
    return "string"


def are_numbers(numbers: int, distinct_numbers: int, words: Mapping[str, int]) -> bool:
    """Tell from counts of cells whether a column is numbers with a few slips, or categories."""
    codes = [n for word, n in words.items() if word[0].isalpha() and word[1:2].isdigit()]
    if len(codes) >= 2 and sum(codes) >= 3:  # such as V57 and E909 among 250.01
        return False
    slips = sum(words.values())
    if slips <= numbers / 50 or (slips == 1 and distinct_numbers >= 3):
        return True
    return distinct_numbers >= FEWEST_MEASUREMENTS and (slips <= numbers / 9 or len(words) <= 3)


def days(times: Any) -> Any:
    """Turn NumPy dates into days since 1970, and durations into days."""
    if times.dtype.kind == "M":
        times = times - np.datetime64(0, "D")
    return times / np.timedelta64(1, "D")


def to_number(value: Any, column_type: ColumnType) -> float:
    """Read a cell as a number, NaN if it is missing. Raise ValueError if it is a word."""
    if type(value) is float:
        return value
    if isinstance(value, str):
        word = value.strip().lower()
        if word in NO_NUMBER:
            return math.nan
        if column_type == "date":
            return to_number(datetime.fromisoformat(value.strip()), column_type)
        return TRUTHS[word] if word in TRUTHS else float(word)
    if is_missing(value):
        return math.nan
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(days(value))
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
        return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) / _DAY
    return value / _DAY if isinstance(value, timedelta) else float(value)


def spell(number: float, column_type: ColumnType) -> str:
    """Write a number as its column would."""
    if column_type == "boolean" and number in (0, 1):
        return str(bool(number))
    if column_type == "date" and -719_162 <= number < 2_932_896:  # the years 1 to 9999
        moment = _EPOCH + timedelta(milliseconds=round(number * 86_400_000))
        return moment.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")
    return str(int(number)) if number.is_integer() and abs(number) < 1e16 else repr(number)


def to_level(value: Any, column_type: ColumnType) -> str | None:
    """Name a cell's category, None if it is missing. 1, 1.0 and "1" are one category."""
    if type(value) is int and column_type in ("number", "string"):
        return str(value)
    if type(value) is float and column_type == "number":
        return None if math.isnan(value) else spell(value, column_type)
    if isinstance(value, str):
        value = value.strip() if value.isascii() else unicodedata.normalize("NFC", value).strip()
        if column_type == "string":
            whole, point, zeros = value.partition(".") if value[-1:] == "0" else ("", "", "")
            return (
                whole
                if point and whole.lstrip("-").isdecimal() and not zeros.strip("0")
                else value or None
            )
    elif is_missing(value):
        return None
    elif isinstance(value, bytes):
        return to_level(value.decode(errors="replace"), column_type)
    elif column_type == "string" and (column_type := type_of(value)) == "string":
        return str(value)
    elif isinstance(value, np.float32):
        value = str(value)  # 0.1, not 0.10000000149
    if isinstance(value, Integral) and type_of(value) == "number" and abs(int(value)) >= 2**53:
        return str(value)
    try:
        number = to_number(value, column_type)
    except (TypeError, ValueError):
        return str(value)
    return None if math.isnan(number) else spell(number, column_type)
