"""Weights for the families that keep their textbook form, such as a column set to `gaussian`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.sparse import SparseTable
from naively.columns.table import Table
from naively.likelihoods.base import Likelihood
from naively.likelihoods.context import Context, Tuning
from naively.likelihoods.evidence import Evidence
from naively.likelihoods.multinomial import Multinomial
from naively.model.counts import Counts
from naively.tuning.choices import Choices
from naively.tuning.rows import Rows
from naively.tuning.weights import NEVER, Penalty, WeightFit

_FOLDS = 5
_MOST_WEIGHTS = 1000
_STRONGEST = 1e4  # a far outlier must not overflow the fit


def view_count(family: Likelihood, table: Table) -> int:
    """A wide block, or one distribution over many columns, is weighted as a whole."""
    whole = isinstance(family, Multinomial) or len(family.columns) > _MOST_WEIGHTS
    return 1 if whole or isinstance(table, SparseTable) else len(family.columns)


def add_views(
    family: Likelihood,
    table: Table,
    counted: Rows,
    fit: WeightFit,
    choices: Choices,
    scale: float,
) -> Callable[[], Likelihood]:
    """Add held-out evidence to the fit. The result gives the weighted family afterwards.

    A fold lacks one observation of each of its rows, so a common row keeps most of its weight.
    """
    n_classes, scored, views = len(fit.log_prior), fit.rows, view_count(family, table)
    design = np.zeros((views, n_classes, len(scored)))
    fold_of = np.zeros(table.n_rows, np.intp)
    fold_of[counted.source] = np.arange(len(counted)) % _FOLDS
    distinct, unweighted = table.take(counted.source), Counts.empty([family])
    for fold in range(_FOLDS):
        weights = np.maximum(counted.weights - counted.own * (fold_of[counted.source] == fold), 0.0)
        counts = unweighted.of(distinct, counted.labels, weights / scale, n_classes, 1)
        rows = np.flatnonzero(fold_of[scored.source] == fold)
        if len(rows) and counts.class_counts.any():
            tuning = Tuning(np.arange(n_classes), np.zeros(n_classes), scale)
            context = Context(
                counts.class_counts,
                counts.class_counts > 0,
                tuning.smoothing(choices.smoothing),
                False,
                tuning,
            )
            evidence, held_out = (
                counts.likelihoods[0].evidence(context),
                table.take(scored.source[rows]),
            )
            explain = partial(Evidence.explain, evidence) if views == 1 else evidence.explain
            terms = np.empty((len(rows), views, n_classes))
            if not explain(family.query(held_out), np.arange(views), terms):
                family.refuse(held_out)
            design[:, :, rows] = terms.transpose(1, 2, 0)
    design -= np.einsum("vkr,k->vr", design, np.exp(fit.log_prior))[:, None]
    place = fit.add(np.clip(design, -_STRONGEST, _STRONGEST), [Penalty(1.0, NEVER)] * views)
    return lambda: replace(family, weights=np.resize(fit.parameters[place, 0], len(family.columns)))


def row_ranks(family: Likelihood, table: Table) -> Ints:
    """Number the rows so that equal ones agree, in an order that their content fixes."""
    mixer = np.random.default_rng(0).uniform(1, 2, len(family.columns))
    if isinstance(table, SparseTable):
        sums = table.scipy()[:, family.columns] @ mixer
    else:
        block: Floats = np.nan_to_num(table.numbers(family.columns), nan=-np.pi)
        sums = (np.arcsinh(block) * mixer).sum(axis=1)
    return np.unique(sums, return_inverse=True)[1]
