"""Put the views of a text column into the fit, and read them back."""

import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from naively.arrays import Ints
from naively.columns.table import Table
from naively.likelihoods.base import Likelihood
from naively.likelihoods.text import Text
from naively.likelihoods.tuned_text import N_VIEWS, TunedText
from naively.model.counts import Counts
from naively.text.tokeniser import N_KINDS
from naively.tuning.choices import Choices
from naively.tuning.rows import Rows
from naively.tuning.weights import NEVER, Penalty, WeightFit

_USUAL_WEIGHT = 0.3  # weights are drawn towards it, so that a handful of texts is enough
_FEW_TEXTS = 200.0  # a class; with fewer, leaving one out is itself a clue, so tuning is held back
_MOST_TEXTS = 5000
_MOST_BYTES = 1 << 21
_MOST_SCORES = 50_000  # texts x classes


def for_tuning(family: Text) -> Text:
    return TunedText(family.columns)


def view_count(family: Likelihood, table: Table) -> int:
    return N_VIEWS + N_KINDS


def most_rows(family: Text, table: Table, n_classes: int) -> int:
    by_length = _MOST_BYTES // table.text_length(family.columns[0])
    return min(_MOST_TEXTS, _MOST_SCORES // n_classes, by_length)


def row_ranks(family: Likelihood, table: Table) -> Ints:
    """Number the rows so that equal ones agree, in an order that their content fixes."""
    hashes = [zlib.crc32(text) | len(text) << 32 for text in table.texts(family.columns[0])]
    return np.unique(hashes, return_inverse=True)[1]


def add_views(
    family: Likelihood,
    table: Table,
    counted: Rows,
    fit: WeightFit,
    choices: Choices,
    scale: float,
) -> Callable[[], Likelihood]:
    """Add leave-one-out evidence to the fit. The result gives the weighted family afterwards."""
    n_classes, scored = len(fit.log_prior), fit.rows
    distinct = table.take(counted.source)
    counts = Counts.empty([family]).of(
        distinct, counted.labels, counted.weights, n_classes, choices.n_jobs
    )
    trained = counts.likelihoods[0]
    assert isinstance(trained, TunedText)
    views, known = trained.left_out(
        table.take(scored.source), scored.labels, scored.own, counts.class_counts, choices.n_jobs
    )
    views -= views.mean(axis=1, keepdims=True)
    strength = 1 + _FEW_TEXTS * n_classes / counted.weights.sum()
    sizes = strength * (np.mean(views**2, axis=(1, 2)) + 0.1)
    place = fit.add(views, [Penalty(size, NEVER, -np.inf, _USUAL_WEIGHT) for size in sizes])
    # Centred, the number of known tokens does not compete with the class offsets.
    usual, sizes = known.mean(axis=1, keepdims=True), strength * (np.mean(known**2, axis=1) + 0.1)
    drift = fit.add((known - usual)[:, None], [Penalty(NEVER, size, -np.inf) for size in sizes])

    def finished() -> Likelihood:
        constant = -(usual * fit.parameters[drift]).sum(axis=0)
        return replace(
            family, weights=np.vstack([fit.parameters[place], fit.parameters[drift], constant])
        )

    return finished
