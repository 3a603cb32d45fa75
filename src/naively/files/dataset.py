"""One or more files as one table, read in batches of bounded size."""

import csv
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import polars as pl

from naively.columns.inputs import refuse_repeats
from naively.columns.written.readings import Hints, Reading, anonymous, infer_readings
from naively.compute.forks import check_polars_runs
from naively.compute.threads import one_ahead
from naively.errors import InputError, suggestion
from naively.files.formats import open_format
from naively.files.formats.base import Format, Spread
from naively.files.formats.header import numbered_name
from naively.files.formats.libsvm import Libsvm, share_indices
from naively.files.formats.partitioned import Partitioned
from naively.files.options import ReadOptions, folded
from naively.files.packing import UNPACKING_ERRORS
from naively.files.paths import STANDARD_INPUT, Source, find_sources
from naively.files.scratch import temporary_copy
from naively.files.totals import ends_in_totals, used_rows, without_last_row


class FileRows(NamedTuple):
    values: pl.DataFrame  # the interpreted columns
    stored: pl.DataFrame  # every column, with those that are wanted as written still text
    file: str
    first_row: int  # in that file, from 1


class Dataset:
    def __init__(self, formats: list[Format], options: ReadOptions, sample_size: int) -> None:
        self.formats, self.options, self.done = formats, options, 0.0
        self.name = formats[0].name if len(formats) == 1 else f"{formats[0].name} and others"
        self.paths = [path for file in formats for path in file.paths]
        self.current = self.name  # the file that the latest batch came from
        first = _own_by_name(formats[0])
        self.columns = list(first)
        self.unnamed = formats[0].unnamed | {name for name, own in first.items() if not own}
        self.readings: dict[str, Reading] = {}
        self._own_names = [self._names_in(file) for file in formats]
        self._have_totals: list[bool] = []
        samples, wholes = [], []
        for file, names in zip(formats, self._own_names, strict=True):
            with _reading(file.name):
                sample, whole = file.sample(sample_size // len(formats))
                has_totals = self._has_totals(file, sample, whole)
            if has_totals:
                sample = sample[: used_rows(sample) - 1]
            self._have_totals.append(has_totals)
            samples.append(pl.DataFrame([sample[own].alias(name) for name, own in names.items()]))
            wholes.append(whole)
        self.is_whole = all(wholes)  # the sample is every row
        self._whole_files = samples if self.is_whole else None
        self.sample = pl.concat(samples, how="vertical_relaxed")
        if self.sample.is_empty():
            hint = " To read a file as one text, name its folder." * self.name.endswith(".txt")
            raise InputError(f"{self.name} has no rows.{hint}")

    def _has_totals(self, file: Format, sample: pl.DataFrame, is_whole: bool) -> bool:
        def note(message: str) -> None:
            self.options.note(f"{file.name}: {message}")

        if file.target:  # such a format has no place for them
            return False
        if found := ends_in_totals(sample, [sample] if is_whole else file.frames({}), note):
            note("left out the last row, which holds the totals of the others.")
        return found

    def find(self, column: str) -> str:
        """Return the dataset's spelling of a column's name, or of a position without a header."""
        if found := self.match(column):
            return found
        places = {"first": 1, "last": len(self.columns), "-1": len(self.columns)}
        place = int(column) if column.isdecimal() else places.get(column)
        if place is None or self.options.header:
            hint = suggestion(column, self.columns)
            if place is not None:
                hint = " If the file has no header, add --no-header."
            listed = ", ".join(map(repr, self.columns[:8])) + ", ..." * (len(self.columns) > 8)
            hint = hint or f" Its columns are {listed}. If those are cells, add --no-header."
            raise InputError(f"{self.name} has no column {column!r}.{hint}")
        if not 1 <= place <= len(self.columns):
            raise InputError(f"{self.name} has columns 1 to {len(self.columns)}, and no {place}.")
        return self.columns[place - 1]

    def match(self, column: str) -> str | None:
        return match_names([column], self.columns).get(column)

    def interpret(self, columns: Sequence[str], hints: Hints) -> None:
        """Choose the columns of `FileRows.values`, and settle what their text means."""
        typed = all(file.typed for file in self.formats)
        separators = {file.separator for file in self.formats}
        declared = self.formats[0].date_formats
        if any(file.date_formats != declared for file in self.formats):
            raise InputError(f"{self.name} differ in the date formats that they declare.")
        forms = {*hints.forms, *[","] * (";" in separators)}
        hints = hints._replace(forms=forms, date_formats=declared)
        untyped = {*hints.types, *self.formats[0].untyped}
        wanted = [name for name in columns if name in untyped or not typed]
        chosen = set(wanted)  # a few rows of the other columns are enough
        sample = [
            c if c.name in chosen else c.head(200)
            for c in self.sample
            if c.name in chosen or "," in hints.forms
        ]
        inferred = infer_readings(sample, wanted, self.options, hints)
        self.readings = {name: inferred.get(name, Reading("string")) for name in columns}
        if len(separators) > 1 and not self.options.decimal:
            self._refuse_commas_in_numbers()

    def _refuse_commas_in_numbers(self) -> None:
        for name, reading in self.readings.items():
            if reading.type == "number" and anonymous(self.sample[name]).str.contains(",").any():
                raise InputError(
                    f"The files differ in their separators, so the commas in {name!r} may too. "
                    "Give --decimal, or save the files alike."
                )

    @cached_property
    def sample_values(self) -> pl.DataFrame:
        return self.values(self.sample)

    def values(self, stored: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame(
            [reading.convert(stored[name]) for name, reading in self.readings.items()]
        )

    def batches(self, as_written: Collection[str] = ()) -> Iterator[FileRows]:
        """Read every row. The next batch is parsed while the caller works on this one."""
        batches = self._batches(as_written)
        in_turn = self.is_whole or pl.thread_pool_size() == 1
        for batch in batches if in_turn else one_ahead(batches):
            self.current = batch.file
            yield batch

    def parts(self, spread: Spread) -> list["Dataset"]:
        """Cut the dataset into small objects that other processes can read."""
        parts = []
        for index, file in enumerate(self.formats):
            if file.is_temporary:
                raise InputError(f"A cluster cannot read {file.name}. Give it a plain file.")
            for piece in file.parts(spread):
                part = Dataset.__new__(Dataset)
                part.options = self.options.silenced()
                part.formats = [piece.with_options(part.options)]
                part._own_names, part.readings = [self._own_names[index]], self.readings
                part._have_totals = [self._have_totals[index] and piece.is_last]
                part.is_whole, part._whole_files = False, None
                parts.append(part)
        return parts

    def _batches(self, as_written: Collection[str]) -> Iterator[FileRows]:
        for index, (file, names) in enumerate(zip(self.formats, self._own_names, strict=True)):
            numbers = {
                names[name]: reading.marker
                for name, reading in self.readings.items()
                if reading.plain and name not in as_written
            }
            renames = {own: name for name, own in names.items() if own != name}
            frames: Iterable[pl.DataFrame] = (f.rename(renames) for f in file.frames(numbers))
            if self._have_totals[index]:
                frames = without_last_row(frames)
            first_row = 1
            with _reading(file.name):
                for frame in self._trimmed(
                    [self._whole_files[index]] if self._whole_files else frames, file
                ):
                    self.done = (index + file.done) / len(self.formats)
                    yield FileRows(self.values(frame), frame, file.name, first_row)
                    first_row += frame.height

    def _trimmed(self, frames: Iterable[pl.DataFrame], file: Format) -> Iterator[pl.DataFrame]:
        """Drop the rows of bare separators that a spreadsheet leaves below a table."""
        held: list[pl.DataFrame] = []
        for frame in frames:
            end = used_rows(frame) if file.is_last and not file.typed else frame.height
            if end:
                yield from (*held, frame[:end])
                held = []
            if end < frame.height:
                held.append(frame[end:])
        if held:
            self.options.note(
                f"{file.name}: skipped {sum(map(len, held))} empty row(s) at the end."
            )

    def _names_in(self, file: Format) -> dict[str, str]:
        own = _own_by_name(file)
        names = match_names(self.columns, list(own))
        differing = [name for name in self.columns if name not in names]
        differing += sorted(set(own) - set(names.values()) - file.unnamed)
        if differing:
            raise InputError(
                f"{self.formats[0].name} and {file.name} differ in the column {differing[0]!r}."
            )
        return {name: own[found] for name, found in names.items()}


def _own_by_name(file: Format) -> dict[str, str]:
    """JSON, Parquet and ARFF allow an empty name, which Polars does not keep."""
    names = [own or numbered_name(position) for position, own in enumerate(file.columns)]
    refuse_repeats(names)
    return dict(zip(names, file.columns, strict=True))


def match_names(wanted: Sequence[str], present: Sequence[str]) -> dict[str, str]:
    """Pair names that are equal, or else that differ only in case and padding."""
    exact, taken = set(present), set(wanted)
    loose = {folded(name): name for name in reversed(present) if name not in taken}
    pairs = {name: name if name in exact else loose.pop(folded(name), None) for name in wanted}
    return {name: found for name, found in pairs.items() if found is not None}


@contextmanager
def open_dataset(
    paths: Sequence[str | os.PathLike[str]], options: ReadOptions, sample_size: int = 1 << 24
) -> Iterator[Dataset]:
    """`paths` are files, folders, glob patterns, or "-" for standard input."""
    check_polars_runs()
    with ExitStack() as cleanup:
        formats = [_open(source, options, cleanup) for source in find_sources(paths)]
        share_indices([file for file in formats if isinstance(file, Libsvm)])
        yield Dataset(formats, options, sample_size)


def _open(source: Source, options: ReadOptions, cleanup: ExitStack) -> Format:
    name, path = source.name, Path(source.name).absolute()
    # A pipe can be read only once, and a table is read more often.
    is_pipe = name == STANDARD_INPUT or not (path.is_file() or path.is_dir())
    if name == STANDARD_INPUT:
        name, path = "standard input", cleanup.enter_context(temporary_copy(sys.stdin.buffer))
    elif is_pipe:
        with path.open("rb") as pipe:
            path = cleanup.enter_context(temporary_copy(pipe))
    with _reading(name):
        file = open_format(path, name, options, cleanup)
    file.is_temporary |= is_pipe
    if source.partition and not file.target:
        file = Partitioned(file, source.partition)
    file.paths = file.paths or [source.name]
    return file


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, csv.Error, *UNPACKING_ERRORS) as error:
        if isinstance(error, OSError) and error.errno:
            raise  # the system's failure, not the file's
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} is damaged or cut short: {reason}") from None
