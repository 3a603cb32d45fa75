"""A user's choices, and the layout that they give. `NaiveBayes` and the commands share these."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from naively.arrays import Array, Ints
from naively.columns.infer import bare_schema, infer_schema
from naively.columns.inputs import as_input
from naively.columns.precision import check_precision
from naively.columns.table import BareTexts, Table
from naively.columns.values import ColumnType
from naively.compute.threads import check_n_jobs
from naively.errors import InputError, NothingToLearnError
from naively.families import KINDS
from naively.families.kinds import IGNORE, choose_kinds, plan_terms, read_kinds
from naively.families.tuned_cells import BIN_KINDS
from naively.model.decision import Decision, find_class, likely_positive
from naively.model.history import History
from naively.model.model import Model, Settings
from naively.model.priors import checked_priors
from naively.sources.base import Batch, Source
from naively.terms.base import Kind
from naively.terms.context import Smoothing
from naively.training.train import Plan, train

if TYPE_CHECKING:
    from naively.tuning.limits import Limits

# More of either cost time, and lowered the loss little on the benchmark's large tables.
PAIRS, RULES = 120, 16
_MOST_TUNED = 2000  # rows that old weights count as: they were tuned for fewer counts
_HALF_LIFE_ROWS = 1 / math.log(2)  # what all the rows weigh together, in half-lives


@dataclass(frozen=True)
class Trainer:
    """The parameters of `NaiveBayes`, which documents them."""

    tune: bool = True
    kinds: Any = None
    missing_values: Any = None
    alpha: float = 1.0
    pairs: int = PAIRS
    rules: int = RULES
    priors: Any = None
    costs: Any = None
    threshold: float | None = None
    positive: Any = None
    abstain: float | None = None
    monotone: Any = None
    max_terms: int | None = None
    max_bins: int | None = None
    retune: bool = True
    half_life: float | None = None
    ties: str = "first"
    random_state: Any = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        for name, flag in (("tune", self.tune), ("retune", self.retune)):
            if not isinstance(flag, bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {flag!r}.")
        half_life = self.half_life
        if half_life is not None and not (
            isinstance(half_life, Real) and 1 <= half_life < math.inf
        ):
            raise InputError(f"half_life is a number of rows, from 1 up, not {half_life!r}.")
        if not isinstance(self.alpha, Real) or not 0 <= self.alpha < math.inf:
            raise InputError(f"alpha must be a number that is not negative, not {self.alpha!r}.")
        for name, limit in (("pairs", self.pairs), ("rules", self.rules)):
            if not isinstance(limit, Integral) or not 0 <= int(limit) <= 1000:
                raise InputError(f"{name} must be a whole number from 0 to 1000, not {limit!r}.")
        if self.ties not in ("first", "random"):
            raise InputError(f"ties must be 'first' or 'random', not {self.ties!r}.")
        self._check_limits()
        check_n_jobs(self.n_jobs)

    def _check_limits(self) -> None:
        for name, limit, least in (
            ("max_terms", self.max_terms, 1),
            ("max_bins", self.max_bins, 2),
        ):
            if limit is not None and not (isinstance(limit, Integral) and int(limit) >= least):
                raise InputError(f"{name} is a whole number from {least} up, not {limit!r}.")
        signs = self.monotone.values() if isinstance(self.monotone, Mapping) else None
        if not (
            self.monotone in (None, "auto")
            if signs is None
            else all(s in (-1, 0, 1, "auto") for s in signs)
        ):
            raise InputError(
                f"monotone is 'auto', or maps columns to +1 or -1, not {self.monotone!r}."
            )
        if not self.tune and (self.monotone or self.max_terms or self.max_bins):
            raise InputError("monotone, max_terms and max_bins are limits on the tuned model.")

    def check_classes(self, classes: Array) -> None:
        if self.monotone and len(classes) > 2:
            raise InputError(f"monotone needs two classes, and there are {len(classes)}.")

    def _limits(self, sample: Batch, kinds: dict[str, Ints], given: dict[int, Kind]) -> "Limits":
        from naively.tuning.limits import AUTO, Limits, read_directions

        classes = sample.labels.classes if sample.class_names is None else sample.class_names
        self.check_classes(classes)
        numbers = [p for kind in BIN_KINDS for p in kinds.get(kind, np.arange(0)).tolist()]
        numbers += [p for p in kinds.get("gaussian", np.arange(0)).tolist() if p not in given]
        directions = read_directions(self.monotone, sample.table.schema, numbers)
        if directions and len(classes) == 2:
            counts = np.bincount(
                sample.labels.codes + 1,
                sample.sample_weight if len(sample.sample_weight) else None,
                3,
            )[1:]
            positive = (
                likely_positive(classes, counts)
                if self.positive is None
                else find_class(self.positive, classes)
            )
            directions = {p: d if d == AUTO or positive else -d for p, d in directions.items()}
        return Limits(directions, self.max_terms, self.max_bins)

    def seed(self) -> int:
        if isinstance(self.random_state, Integral) and int(self.random_state) >= 0:
            return int(self.random_state)
        try:
            return int(np.random.default_rng(self.random_state).integers(2**32))
        except (TypeError, ValueError):
            raise InputError(f"random_state cannot be {self.random_state!r}.") from None

    def settings(self) -> Settings:
        tie_seed = self.seed() if self.ties == "random" else None
        decision = Decision(
            copy.deepcopy(self.costs), self.threshold, self.positive, tie_seed, self.abstain
        )
        return Settings(Smoothing(float(self.alpha)), checked_priors(self.priors), decision)

    def first_table(self, X: Any, known: Mapping[str, ColumnType] | None = None) -> Table:
        """Read the rows that a layout will come from, inferring their schema."""
        source = as_input(X)
        bare = bare_schema(source, "NaiveBayes")
        given = read_kinds(self.kinds, bare)
        ignored = [p for p, kind in given.items() if kind.name == IGNORE]
        unread: dict[str, ColumnType] = {str(bare.name(position)): "string" for position in ignored}
        named = {p for p, kind in given.items() if kind.name in ("categorical", "text")}
        schema = infer_schema(source, self.missing_values, {**unread, **(known or {})}, named)
        table = source.table(schema, np.delete(np.arange(source.width), ignored))
        return (
            BareTexts(schema, {0: table.cells(0)}, table.n_rows)
            if source.bare and not ignored
            else table
        )

    def kinds_of(self, table: Table) -> dict[str, Ints]:
        return choose_kinds(table, read_kinds(self.kinds, table.schema))

    def plan(self, sample: Batch) -> Plan:
        """Choose a layout that suits these rows."""
        table, settings = sample.table, self.settings()
        given, kinds = read_kinds(self.kinds, table.schema), self.kinds_of(table)
        for kind, columns in kinds.items():
            if KINDS[kind].reads_numbers:
                check_precision(table, columns)
        if self.tune:
            from naively.tuning.tune import Choices, Tuning

            most, limits = (int(self.pairs), int(self.rules)), self._limits(sample, kinds, given)
            choices = Choices(*most, settings.smoothing, self.seed(), self.n_jobs, limits)
            tuning = Tuning.choosing(sample, kinds, given, choices)
            terms, weights_for = tuning.terms, tuning.weights_for
        else:
            terms, weights_for = plan_terms(table, sample.sample_weight, kinds, given), None
        if not terms:
            names = ", ".join(repr(table.schema.name(p)) for p in range(table.schema.width)[:10])
            raise NothingToLearnError(
                f"There is nothing to learn from: each column ({names}) is ignored, or holds "
                "identifiers that predict nothing. To use one, give it a kind in `kinds` or --kind."
            )
        return Plan(Model.empty(table.schema, terms, settings), weights_for)

    def train(self, source: Source, is_first_batch: bool = False) -> Model:
        model = train(source, self.plan, self.seed(), self.n_jobs, tunes=self.tune)
        if model.settings.decision.names_classes and not is_first_batch:
            model.settings.decision.check(model.classes, model.counts.class_counts)
        rows = min(model.counts.n_rows, _HALF_LIFE_ROWS * (self.half_life or math.inf))
        rows *= self.tune
        model.history = History(rows, rows, has_faded=self.half_life is not None)
        return model

    def refitted(self, model: Model, latest: Batch, past: Model, rows: float) -> Model:
        """Return a model that holds the latest rows, with weights between theirs and the past's."""
        from naively.tuning.tune import Choices, Tuning

        assert past.weights is not None
        choices = Choices(0, 0, model.settings.smoothing, self.seed(), self.n_jobs)
        found = Tuning.of_terms(latest, model.terms, choices).weights_for(model.counts)
        weights = past.weights.towards(found, rows / (rows + min(past.history.tuned, _MOST_TUNED)))
        tuned = past.history.tuned + rows if self.half_life else model.counts.n_rows
        return replace(model, weights=weights, history=replace(model.history, tuned=tuned))
