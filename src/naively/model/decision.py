"""From probabilities to a predicted class: the likeliest, by a threshold, or at least cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from naively.arrays import Array, Floats, Ints
from naively.columns.labels import SKIP
from naively.columns.values import to_level
from naively.errors import InputError, suggestion

_FEW = 16  # classes, which are found faster one by one than by sorting
_AFFIRMATIVE = ("1", "t", "true", "y", "yes", "pos", "positive", "spam")


@dataclass(frozen=True)
class Decision:
    """The parameters of `NaiveBayes` of the same names."""

    costs: Any = None
    threshold: float | None = None
    positive: Any = None
    tie_seed: int | None = None  # None gives a tie to the first class
    abstain: float | None = None

    def __post_init__(self) -> None:
        for name, level in (("The threshold", self.threshold), ("abstain", self.abstain)):
            if level is not None and not (isinstance(level, Real) and 0 <= level <= 1):
                raise InputError(f"{name} is a probability from 0 to 1, not {level!r}.")
        if self.threshold is not None and self.costs is not None:
            raise InputError("Give costs or a threshold, not both.")
        np.random.default_rng(self.tie_seed)

    @cached_property
    def _tie_breaker(self) -> np.random.Generator:
        """One stream for all calls, or calls of one row would always break a tie the same way."""
        return np.random.default_rng(self.tie_seed)

    @property
    def is_plain(self) -> bool:
        return self.costs is self.threshold is self.tie_seed is self.abstain is None

    @property
    def names_classes(self) -> bool:
        return any(rule is not None for rule in (self.costs, self.threshold, self.positive))

    def check(self, classes: Array, class_counts: Floats | None = None) -> None:
        """Refuse a rule that does not fit the classes, or that leaves the positive one in doubt."""
        self.cost_matrix(classes)
        if self.threshold is not None or self.positive is not None:
            self.positive_class(classes)
        if self.threshold is not None and class_counts is not None:
            self.check_positive_is_clear(classes, class_counts)

    def check_positive_is_clear(self, classes: Array, class_counts: Floats) -> None:
        """A cut-off must not be picked for one class and applied to the other."""
        if self.positive is None and self.positive_class(classes) != likely_positive(
            classes, class_counts
        ):
            first, second = classes.tolist()
            raise InputError(
                f"Name the positive class (--positive): is it {first!r} or {second!r}?"
            )

    def positive_class(self, classes: Array) -> int:
        if self.positive is not None:
            return find_class(self.positive, classes)
        if len(classes) != 2:
            raise InputError(f"There are {len(classes)} classes, so name the positive one.")
        return 1

    def cost_matrix(self, classes: Array) -> Floats | None:
        """Return the cost of each true class (down) and predicted class (across)."""
        if self.costs is None:
            return None
        matrix, by_key = 1.0 - np.eye(len(classes)), isinstance(self.costs, Mapping)
        cells = (
            [(_classes_in(key, classes), cost) for key, cost in self.costs.items()]
            if by_key
            else []
        )
        try:
            for (true, *predicted), cost in sorted(cells, key=lambda cell: len(cell[0])):
                matrix[true, predicted or np.arange(len(classes)) != true] = cost
            matrix = matrix if by_key else np.array(self.costs, np.float64)
        except (TypeError, ValueError, OverflowError):
            matrix[:] = np.nan
        if matrix.shape != (len(classes),) * 2 or not np.isfinite(matrix).all():
            raise InputError(
                "costs maps a class, or a (true, predicted) pair, to a finite number, or is a "
                f"{len(classes)} x {len(classes)} matrix. It cannot be {self.costs!r}."
            )
        return matrix

    def choose(self, probabilities: Floats, classes: Array) -> Ints:
        """Return the position of each row's predicted class."""
        merits = probabilities
        if (costs := self.cost_matrix(classes)) is not None:
            merits = -np.einsum("rt,tp->rp", probabilities, costs)
        elif self.threshold is not None:
            positive, merits = self.positive_class(classes), probabilities.copy()
            merits[:, positive] = np.where(merits[:, positive] >= self.threshold, 2.0, -1.0)
        if self.tie_seed is None:
            return merits.argmax(axis=1)
        best = merits.max(axis=1, keepdims=True)
        draws = self._tie_breaker.random(merits.shape)
        return np.where(merits >= best - 1e-12 * np.abs(best), draws, -1.0).argmax(axis=1)

    def answers(self, probabilities: Floats, chosen: Ints) -> Ints:
        """Put `SKIP` in place of a chosen class that is too unlikely."""
        if self.abstain is None:
            return chosen
        return np.where(probabilities[np.arange(len(chosen)), chosen] < self.abstain, SKIP, chosen)


def likeliest_first(probabilities: Floats, k: int) -> tuple[Ints, Floats]:
    """Return the positions and probabilities of each row's k likeliest classes, or of all."""
    if not isinstance(k, Integral) or k < 1:
        raise InputError(f"The number of classes to give must be 1 or more, not {k!r}.")
    if k >= _FEW:
        top = np.argsort(-probabilities, axis=1, kind="stable")[:, :k]
    else:
        rest = probabilities.copy()
        top = np.empty((len(rest), min(k, rest.shape[1])), np.intp)
        for column in top.T:
            column[:] = rest.argmax(axis=1)
            rest[np.arange(len(rest)), column] = -1.0
    return top, np.take_along_axis(probabilities, top, axis=1)


def likely_positive(classes: Array, class_counts: Floats) -> int:
    """Of two classes, pick the second if they are numbers or no and yes, and else the rarer."""
    second = classes.tolist()[1]
    conventional = not isinstance(second, str) or second.lower() in _AFFIRMATIVE
    return int(conventional or class_counts[1] <= class_counts[0])


def find_class(label: Any, classes: Array) -> int:
    """Find a class by its label, or by the label as a user types it."""
    labels = classes.tolist()
    if label in labels:
        return labels.index(label)
    for column_type in ("string", "number", "boolean"):
        spellings = [to_level(known, column_type) for known in labels]
        if (spelling := to_level(label, column_type)) in spellings:
            return spellings.index(spelling)
    listed = f" The classes are {', '.join(map(repr, labels[:20]))}."
    raise InputError(f"There is no class {label!r}.{suggestion(label, labels) or listed}")


def _classes_in(key: Any, classes: Array) -> list[int]:
    """Read a class, or a (true, predicted) pair, which as text is "true:predicted"."""
    try:
        return [find_class(key, classes)]
    except InputError:
        pair = key.split(":") if isinstance(key, str) else key
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise
    return [find_class(label, classes) for label in pair]
