"""The ways in which each column could be read. The fit keeps those that earn a weight.

Each has first to show some sign of the label, which spares the fit most of them.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from naively.arrays import Ints
from naively.columns.sparse import SparseTable
from naively.families.bernoulli import Bernoulli
from naively.families.categorical import Categorical
from naively.families.gaussian import Gaussian
from naively.families.kde import KernelDensity
from naively.families.kinds import IGNORE
from naively.families.multinomial import Multinomial
from naively.families.text import Text
from naively.families.tuned_cells import BIN_KINDS
from naively.terms.base import Kind
from naively.text.pieces import SHORT_TEXT_BYTES
from naively.tuning.limits import Limits
from naively.tuning.sample import Sample
from naively.tuning.signs import pieces_tell, repeats_agree

_FEW_LABELS = 10  # a class; most words of a new text are then unseen, however long it is
_FEW_ROWS = 100  # too few to tell names from categories by their repeats
_RARE_SHARE = 0.03  # of rows alone in their category, from which their spelling is worth a try
_MOST_SPARSE_CELLS = 256  # columns of a sparse matrix that are counted as a dense one's are
_SERIAL = re.compile(r"(.*?)(\d{1,18})")
_LARGE_ENTRY = 20  # times the usual column's mean entry: a measurement among counts


@dataclass
class Offers:
    cells: dict[int, Kind] = field(default_factory=dict)  # bins and categories
    others: dict[str, Ints] = field(default_factory=dict)  # the kinds that keep their own form
    open_numbers: list[int] = field(default_factory=list)  # which may also be times or codes
    doubtful: list[int] = field(default_factory=list)  # categories that may be identifiers
    limits: Limits = field(default_factory=Limits)
    pieces: list[int] = field(default_factory=list)  # strings to try character n-grams on


def make_offers(sample: Sample, kinds: dict[str, Ints], given: dict[int, Kind]) -> Offers:
    """`kinds` are the given ones, and the textbook model's guesses for the other columns."""
    offers, is_sparse = Offers(), isinstance(sample.table, SparseTable)
    for name, columns in kinds.items():
        if name in (*BIN_KINDS, Categorical.kind) and not (name == Bernoulli.kind and is_sparse):
            offers.cells |= {p: given.get(p, Kind(name)) for p in columns.tolist()}
        elif len(kept := columns[np.isin(columns, list(given)) | (name == Text.kind)]):
            offers.others[name] = kept
    open_columns = np.delete(np.arange(sample.table.schema.width), list(given))
    if isinstance(sample.table, SparseTable):
        _offer_sparse(sample.table, open_columns, offers)
    else:
        guesses = {p: name for name, columns in kinds.items() for p in columns.tolist()}
        for position in open_columns.tolist():
            if guesses.get(position) == Gaussian.kind:
                offers.open_numbers.append(position)
            elif sample.table.schema.type(position) == "string":
                _offer_strings(sample, position, guesses.get(position, IGNORE), offers)
    offers.cells |= dict.fromkeys(offers.open_numbers, Kind(KernelDensity.kind))
    for position, kind in given.items():
        if kind == Kind(Text.kind) and _may_need_pieces(sample, position):
            offers.pieces.append(position)
    return offers


def _may_need_pieces(sample: Sample, position: int) -> bool:
    has_few_labels = sample.table.n_rows <= _FEW_LABELS * min(len(sample.labels.classes), 100)
    return has_few_labels or sample.table.text_length(position) <= SHORT_TEXT_BYTES


def _offer_strings(sample: Sample, position: int, guess: str, offers: Offers) -> None:
    if guess == Text.kind:
        if _may_need_pieces(sample, position):
            offers.pieces.append(position)
        return
    codes, names = sample.table.cells(position).distinct()
    is_single = np.bincount(codes)[codes] == 1
    if guess == IGNORE or (len(codes) >= _FEW_ROWS and len(names) > len(codes) / 2):
        offers.cells.pop(position, None)
        codes, levels = sample.table.levels(position)
        rows = np.flatnonzero(np.array([level is not None for level in levels])[codes])
        if repeats_agree(sample, rows, codes[rows], np.zeros(len(rows), np.intp)):
            offers.cells[position] = Kind(Categorical.kind)
            offers.doubtful.append(position)
        elif guess != IGNORE:
            is_single[:] = True  # with no category, every row depends on its spelling
    if guess == IGNORE and _are_serial_numbers(names, sample.share):
        return
    if is_single.mean() >= _RARE_SHARE and pieces_tell(sample, position, is_single):
        offers.pieces.append(position)


def _are_serial_numbers(names: list[Any], share: float) -> bool:
    """Their digits tell only where a row stood in the table, and new rows will lie beyond it."""
    parts = [_SERIAL.fullmatch(str(name)) for name in names[:: len(names) // 500 + 1]]
    numbers = [int(found[2]) for found in parts if found]
    is_one_series = len({found[1] for found in parts if found}) == 1 and len(numbers) > 0.9 * len(
        parts
    )
    return is_one_series and max(numbers) - min(numbers) < 5 * len(names) / share


def _offer_sparse(table: SparseTable, columns: Ints, offers: Offers) -> None:
    """Counts are drawn from one distribution. Measurements, and all of a few columns, get bins."""
    entries, width = table.scipy(), table.schema.width
    stored = np.bincount(entries.indices, minlength=width)[columns]
    sizes = np.bincount(entries.indices, np.abs(entries.data), width)[columns] / stored.clip(1)
    is_signed = np.isin(columns, entries.indices[~(entries.data >= 0)])
    is_large = sizes > _LARGE_ENTRY * (np.median(sizes[stored > 0]) if stored.any() else 0)
    is_measured = is_signed | (is_large & (stored > table.n_rows / 100))
    is_binned = is_measured | (len(columns) <= _MOST_SPARSE_CELLS)
    if is_binned.sum() > _MOST_SPARSE_CELLS:
        is_binned[:] = is_measured[:] = False
    offers.open_numbers += columns[is_binned].tolist()
    if len(rest := columns[~is_measured]):
        name = Gaussian.kind if is_signed[~is_measured].any() else Multinomial.kind
        offers.others[name] = np.union1d(rest, offers.others.get(name, rest))
