"""A file's bytes, and its text as UTF-8."""

import codecs
import copy
import gzip
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from naively.errors import InputError

MAX_RECORD = 1 << 24
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        compressed = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if compressed else path.open("rb")


def detect_encoding(data: bytes) -> str:
    from chardet import detect

    found = detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    return codecs.lookup(found or "utf-8").name


def read_text(path: Path, name: str, encoding: str | None) -> str:
    return b"".join(TextFile(path, name, encoding).blocks(1 << 24, quoted=False)).decode()


class TextFile:
    """Text in any encoding and with any line ends, as UTF-8 with lines that end in a line feed."""

    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.path, self.name, self.done = path, name, 0.0
        with open_bytes(path) as file:
            start = file.read(1 << 12)
        try:
            self.encoding = encoding and codecs.lookup(encoding).name
        except LookupError:
            raise InputError(f"There is no encoding {encoding!r}.") from None
        if not encoding and b"\0" in start[:100] and "16" in (found := detect_encoding(start)):
            self.encoding = found
        self._is_wide = bool(self.encoding and self.encoding.startswith(("utf-16", "utf-32")))
        self._has_bare_returns = re.search(rb"\r[^\n]", start) is not None
        self.start, self.stop = 0, path.stat().st_size
        with open_bytes(path) as file:  # whether reading can begin anywhere
            self.is_plain = not (
                isinstance(file, gzip.GzipFile) or self._is_wide or self._has_bare_returns
            )

    def part(self, start: int, stop: int) -> "TextFile":
        part = copy.copy(self)
        part.start, part.stop = start, stop
        return part

    def quotes(self, span: tuple[int, int]) -> int:
        with self.path.open("rb") as file:
            file.seek(span[0])
            return file.read(span[1] - span[0]).count(b'"')

    def next_record(self, offset: int, quotes_before: int | None) -> int:
        """Return where the first line after `offset` starts that is outside quotes."""
        with self.path.open("rb") as file:
            file.seek(offset)
            line = self._line(file)
            if quotes_before is not None:
                self._until_closed(file, quotes_before + line.count(b'"'))
            return file.tell()

    def blocks(self, size: int, quoted: bool) -> Iterator[bytes]:
        """Yield whole lines, about `size` bytes at a time. If `quoted`, cut only outside quotes."""
        try:
            for index, block in enumerate(self._cut(size, quoted)):
                if not self._is_wide and not block.isascii():
                    # Plain ASCII fits every encoding, so only the first other block can tell.
                    self.encoding = self.encoding or detect_encoding(block)
                    block = block.decode(self.encoding).encode()
                yield block if index else block.removeprefix(codecs.BOM_UTF8)
        except UnicodeError as error:
            raise InputError(
                f"{self.name} is not all {self.encoding} text ({error}). "
                "Name its encoding, as in --encoding cp1252."
            ) from None

    def _cut(self, size: int, quoted: bool) -> Iterator[bytes]:
        with open_bytes(self.path) as raw:
            file = raw
            if self._is_wide:
                file = cast(IO[bytes], _Recoded(io.TextIOWrapper(raw, self.encoding), "utf-8"))
            elif self._has_bare_returns:
                file = cast(IO[bytes], _Recoded(io.TextIOWrapper(raw, "latin-1"), "latin-1"))
            stored = getattr(raw, "fileobj", raw)
            raw.seek(self.start)
            while block := self._lines(file, size):
                if quoted and b'"' in block:
                    block = b"".join([block, *self._until_closed(file, block.count(b'"'))])
                self.done = (stored.tell() - self.start) / max(1, self.stop - self.start)
                yield block

    def _lines(self, file: IO[bytes], size: int) -> bytes:
        """Read about `size` bytes, to the end of a line."""
        if not self.is_plain:
            return file.read(size) + self._line(file)
        start = file.tell()
        file.seek(start + size)  # finding the end first saves a copy of the block
        stop = min(self.stop, start + size + len(self._line(file)))
        file.seek(start)
        return file.read(max(0, stop - start))

    def _until_closed(self, file: IO[bytes], quotes: int) -> list[bytes]:
        """Read on while a quote is open. A stray one never closes, so give up after a while."""
        lines, size = [], 0
        while (
            quotes % 2
            and size < MAX_RECORD
            and (not self.is_plain or file.tell() < self.stop)
            and (line := self._line(file))
        ):
            lines.append(line)
            quotes, size = quotes + line.count(b'"'), size + len(line)
        return lines

    def _line(self, file: IO[bytes]) -> bytes:
        line = file.readline(MAX_RECORD)
        if len(line) >= MAX_RECORD:
            raise InputError(f"{self.name} has a line past the limit of {MAX_RECORD >> 20} MB.")
        return line


class _Recoded:
    """Text that Python has decoded, and whose line ends it has unified, as bytes again."""

    def __init__(self, text: io.TextIOWrapper, encoding: str) -> None:
        self.text, self.encoding = text, encoding

    def read(self, size: int) -> bytes:
        return self.text.read(size).encode(self.encoding)

    def readline(self, size: int) -> bytes:
        return self.text.readline(size).encode(self.encoding)
