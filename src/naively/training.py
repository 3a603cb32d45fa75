"""From a user's choices and rows to a model. `NaiveBayes` and the commands both train here."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from naively.arrays import Floats
from naively.columns.infer import infer_schema
from naively.columns.labels import Labels
from naively.columns.source import as_source
from naively.columns.table import Table
from naively.columns.values import ColumnType
from naively.compute.threads import thread_count
from naively.errors import InputError
from naively.likelihoods.base import Smoothing
from naively.model.counts import Counts
from naively.model.model import Model, Settings
from naively.model.plan import choose_kinds, plan_likelihoods, read_kinds
from naively.model.priors import checked_priors


@dataclass(frozen=True)
class Recipe:
    """The parameters of `NaiveBayes`, which documents them."""

    tune: bool = True
    kinds: Any = None
    missing_values: Any = None
    alpha: float = 1.0
    priors: Any = None
    ties: str = "first"
    random_state: Any = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.tune, bool | np.bool_):
            raise InputError(f"tune must be True or False, not {self.tune!r}.")
        if not isinstance(self.alpha, Real) or not 0 <= self.alpha < math.inf:
            raise InputError(f"alpha must be a number that is not negative, not {self.alpha!r}.")
        if self.ties not in ("first", "random"):
            raise InputError(f"ties must be 'first' or 'random', not {self.ties!r}.")
        thread_count(self.n_jobs)

    def seed(self) -> int:
        if isinstance(self.random_state, Integral) and int(self.random_state) >= 0:
            return int(self.random_state)
        try:
            return int(np.random.default_rng(self.random_state).integers(2**32))
        except (TypeError, ValueError):
            raise InputError(f"random_state cannot be {self.random_state!r}.") from None

    def settings(self) -> Settings:
        tie_seed = self.seed() if self.ties == "random" else None
        return Settings(Smoothing(float(self.alpha)), checked_priors(self.priors), tie_seed)

    def first_table(self, X: Any, known: Mapping[str, ColumnType] | None = None) -> Table:
        """Read the rows that a layout will come from, inferring their schema."""
        source = as_source(X)
        schema = infer_schema(source, self.missing_values, known or {})
        return source.table(schema, np.arange(source.width))

    def layout(self, table: Table, labels: Labels, weights: Floats) -> Model:
        """Return a model with no classes, and a layout that suits these rows."""
        given = read_kinds(self.kinds, table.schema)
        likelihoods = plan_likelihoods(table, weights, choose_kinds(table, given), given)
        counts = Counts(np.zeros(0), likelihoods)
        return Model(table.schema, labels.classes[:0], counts, self.settings())

    def fit(self, table: Table, labels: Labels, weights: Floats) -> Model:
        return self.layout(table, labels, weights).counted(table, labels, weights, self.n_jobs)
