"""What a user can say about how files are read."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from naively.errors import InputError

MAX_HEADER_ROWS = 20


def _keep_quiet(message: str) -> None:
    pass


@dataclass(frozen=True)
class ReadOptions:
    """None means that it is worked out from the file."""

    header: bool = True
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    sheet: str | None = None
    header_rows: int | None = None
    quotes: str | None = None  # "csv" if they enclose cells, "plain" if they are characters
    exact_labels: bool = False
    expected: tuple[str, ...] = ()  # names that the header holds, which tell it from a title
    say: Callable[[str], None] = _keep_quiet  # hears of everything that is skipped or retyped
    said: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise InputError(f"The separator must be one ASCII character, not {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")
        if self.quotes not in (None, "csv", "plain"):
            raise InputError(f"Quotes are 'csv' or 'plain', not {self.quotes!r}.")
        if self.header_rows is not None and not self.header:
            raise InputError("Give --header-rows or --no-header, not both.")
        if self.header_rows is not None and not 1 <= self.header_rows <= MAX_HEADER_ROWS:
            raise InputError(f"A header has 1 to {MAX_HEADER_ROWS} rows, not {self.header_rows}.")

    def silenced(self) -> "ReadOptions":
        """Return options that only record their notes, for another process."""
        return replace(self, say=_keep_quiet, said={})

    def note(self, message: str, topic: str = "") -> None:
        """Say something once for each topic, however often the file is read."""
        if (topic or message) not in self.said:
            self.said[topic or message] = message
            self.say(message)


def folded(name: str) -> str:
    """Return the form in which two spellings of a name are compared."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def loosely(value: str) -> str:
    """Return the form in which spellings of a value are compared: no case or full stop."""
    # The letters a and A can be two values.
    return value if len(value) == 1 else " ".join(folded(value).removesuffix(".").split())
