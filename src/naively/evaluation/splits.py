"""Which rows train and which test."""

import warnings
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from naively.arrays import Array, Bools, Floats, Ints
from naively.columns.cells import Cells
from naively.columns.sampling import group_keys, group_names
from naively.columns.schema import Schema
from naively.columns.table import FrameTable
from naively.errors import CellError, InputError


@dataclass(frozen=True)
class Split:
    """Rows get a fold number. Each tested fold is scored by a model of other folds."""

    folds: int = 5
    test_size: float | None = None
    seed: int = 0
    time_edges: Floats | None = None  # with these, fold f is scored by the folds before it

    def __post_init__(self) -> None:
        if not isinstance(self.folds, Integral) or not 2 <= self.folds <= 100:
            raise InputError(f"The number of folds must be from 2 to 100, not {self.folds!r}.")
        if self.test_size is not None and not 0 < self.test_size < 1:
            raise InputError(f"The test size is a share between 0 and 1, not {self.test_size}.")

    @property
    def tested(self) -> range:
        if self.time_edges is not None:
            return range(1, len(self.time_edges) + 1)
        return range(self.folds) if self.test_size is None else range(1, 2)

    def trains(self, fold: int, folds: Ints) -> Bools:
        """Tell which rows the model that scores `fold` may learn from."""
        return folds != fold if self.time_edges is None else folds < fold

    def describe(self) -> str:
        later = "" if self.time_edges is None else ", testing on later rows"
        if self.test_size is not None:
            return f"one split, {self.test_size:.0%} held out{later}"
        return f"{len(self.tested)}-fold cross-validation{later}"

    def in_time(self, times: Floats) -> "Split":
        """Cut a sample of the times into periods. Rows of one time stay together."""
        shares = np.arange(1, self.folds + 1) / (self.folds + 1)
        shares = shares if self.test_size is None else np.array([1 - self.test_size])
        edges = np.unique(np.quantile(times, shares, method="inverted_cdf"))
        if not np.any(edges < times.max()):
            raise InputError("The time column has too few different values to test on later rows.")
        return replace(self, time_edges=edges[edges < times.max()])

    def by_time(self, times: Floats) -> Ints:
        assert self.time_edges is not None
        return np.searchsorted(self.time_edges, times)

    def by_class(self, codes: Ints, groups: Cells | None = None) -> Ints:
        """Stratify the rows that have a label, keeping each group in one fold."""
        from sklearn import model_selection

        labelled = np.flatnonzero(codes >= 0)
        folds, labels = np.zeros(len(codes), np.intp), codes[labelled]
        seeded: dict[str, Any] = {"random_state": self.seed}
        group_codes = None if groups is None else _group_codes(groups)[labelled]
        if self.test_size is not None:
            kind = (
                model_selection.StratifiedShuffleSplit
                if groups is None
                else model_selection.GroupShuffleSplit
            )
            splitter = kind(1, test_size=self.test_size, **seeded)
        else:
            kind = (
                model_selection.StratifiedKFold
                if groups is None
                else model_selection.StratifiedGroupKFold
            )
            splitter = kind(self.folds, shuffle=True, **seeded)
        if group_codes is not None and len(np.unique(group_codes)) < self.tested.stop:
            raise InputError(f"There are too few groups to fill {self.tested.stop} folds.")
        if group_codes is not None and len(np.unique(group_codes)) > 20_000:
            return self.by_group(groups)
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # of tiny classes
                for fold, (_, test) in zip(
                    self.tested, splitter.split(labels, labels, group_codes), strict=True
                ):
                    folds[labelled[test]] = fold
        except ValueError:  # too few rows in a class to stratify
            ranks = np.random.default_rng(self.seed).permutation(len(codes))
            return (
                self.by_group(groups)
                if groups is not None
                else self._dealt((ranks + 0.5) / len(codes))
            )
        return folds

    def keeping_copies(self, codes: Ints, hashes: Array, are_copies: Bools) -> Ints:
        """Do as `by_class`, and then move each copy to the fold of the first."""
        rows = np.flatnonzero(are_copies & (codes >= 0))
        _, firsts, sets = np.unique(hashes[rows], return_index=True, return_inverse=True)
        folds = self.by_class(codes)
        folds[rows] = folds[rows[firsts]][sets]
        return folds

    def by_hash(self, codes: Ints, hashes: Array, are_copies: Bools) -> Ints:
        """Keep copies together across batches, which cannot see each other's rows."""
        folds = self._dealt((hashes >> np.uint64(11)) / 2.0**53)
        if not are_copies.all():
            folds[~are_copies] = self.by_class(codes[~are_copies])
        return folds

    def by_group(self, groups: Any) -> Ints:
        """Place each group by a hash of its name, which every batch of a file agrees on."""
        keys = group_keys(groups, f"{self.seed} ".encode()).astype(np.uint32)
        return self._dealt(keys * np.uint32(0x9E3779B1) / 2**32)

    def _dealt(self, draws: Floats) -> Ints:
        places = draws * self.folds if self.test_size is None else draws < self.test_size
        return places.astype(np.intp)


def _group_codes(groups: Cells) -> Ints:
    codes, names = group_names(groups)
    return np.unique(names, return_inverse=True)[1][codes]


def as_times(cells: Cells) -> Floats:
    table = FrameTable(Schema(1, ("time",), ("date",)), {0: cells}, len(cells))
    try:
        times = table.numbers(np.zeros(1, np.intp))[:, 0]
    except CellError as error:
        raise InputError(
            f"The time {error.value!r} is no number or date. See --date-format."
        ) from None
    if not np.isfinite(times).all():
        raise InputError("The time column has a missing cell. Every row needs a time.")
    return times
