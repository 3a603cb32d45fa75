"""The steps of tuning, in order."""

from collections.abc import Callable, Mapping

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.labels import SKIP, Labels
from naively.columns.sampling import Reservoir
from naively.columns.sparse import SparseTable
from naively.columns.table import Table, locate
from naively.errors import CellError, InputError
from naively.likelihoods import tuned
from naively.likelihoods.base import Likelihood
from naively.likelihoods.context import Tuning
from naively.likelihoods.text import Text
from naively.likelihoods.views import VIEWS, smoothed_prior
from naively.model.plan import Kind, plan_likelihoods
from naively.tuning import plain, words
from naively.tuning.axes import plan_tuned
from naively.tuning.cells import CellTerms, varied_columns
from naively.tuning.choices import Choices
from naively.tuning.pairs import SEARCH_SIDE, PairSearch
from naively.tuning.rows import merge_rows, thin_rows
from naively.tuning.weights import WeightFit

_SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 1 << 22
_SAMPLE_TEXT = 1 << 23  # bytes
_PAIR_SIDE = 64
_PAIR_ENTRIES = 1 << 17  # cells x classes in one pair: many classes get a coarser grid
_DESIGN_ENTRIES = 12_000_000  # views x classes x rows: rows are thinned to fit,
_FEWEST_ROWS = 1000  # but not below this;
_MOST_DESIGN_ENTRIES = 32_000_000  # past this, the weakest columns get no weight instead
_STEPS = 30
_SEARCH_STEPS = 12  # a rough fit is enough to show what is left to explain


def tune(
    table: Table,
    labels: Labels,
    weights: Floats,
    kinds: dict[str, Ints],
    given: dict[int, Kind],
    choices: Choices,
) -> tuple[list[Likelihood], Tuning]:
    """Return empty, weighted families for the columns, and what the whole model adds to them."""
    rows, weights = _sample(table, labels.codes, weights, kinds, choices.seed)
    sample = table if len(rows) == table.n_rows else table.take(rows)
    present, codes = np.unique(labels.codes[rows], return_inverse=True)
    cell_kinds, kinds = _split_kinds(table, kinds, given)
    try:
        others = plan_likelihoods(sample, weights, kinds, given)
        others = [words.for_tuning(part) if isinstance(part, Text) else part for part in others]
        likelihoods, offsets, scale = _fit(sample, codes, weights, cell_kinds, others, choices)
    except CellError as error:
        locate(error, [table])
    return [part.blank(0) for part in likelihoods], Tuning(labels.classes[present], offsets, scale)


def _sample(
    table: Table, codes: Ints, weights: Floats, kinds: dict[str, Ints], seed: int
) -> tuple[Ints, Floats]:
    """Return the rows to tune on, and their weights."""
    codes = np.where(weights > 0, codes, SKIP) if len(weights) else codes
    size = min(_SAMPLE_ROWS, _SAMPLE_CELLS * 8 * table.n_rows // max(1, table.nbytes))
    if text := sum(table.text_length(position) for position in kinds.get("text", ())):
        size = min(size, _SAMPLE_TEXT // text)
    reservoir = Reservoir(max(size, _FEWEST_ROWS), seed)
    reservoir.add(codes, np.arange(len(codes)))
    if len(reservoir.rows) == 0:
        raise InputError("There are no labelled rows to train on.")
    return reservoir.rows, reservoir.weights() * (weights[reservoir.rows] if len(weights) else 1.0)


def _split_kinds(
    table: Table, kinds: dict[str, Ints], given: dict[int, Kind]
) -> tuple[dict[int, Kind], dict[str, Ints]]:
    """Separate the columns that are counted in cells, which includes numbers of no given kind."""
    cell_kinds: dict[int, Kind] = {}
    others = {}
    for name, columns in kinds.items():
        if name in tuned.KINDS and not (name == "bernoulli" and isinstance(table, SparseTable)):
            cell_kinds |= {p: given.get(p, Kind(name)) for p in columns.tolist()}
        elif name == "gaussian" and not isinstance(table, SparseTable):
            cell_kinds |= {p: Kind(tuned.SMOOTHED) for p in columns.tolist() if p not in given}
            if len(chosen := columns[np.isin(columns, list(given))]):
                others[name] = chosen
        else:
            others[name] = columns
    return cell_kinds, others


def _fit(
    table: Table,
    labels: Ints,
    weights: Floats,
    cell_kinds: Mapping[int, Kind],
    others: list[Likelihood],
    choices: Choices,
) -> tuple[list[Likelihood], Floats, float]:
    n_classes = int(labels.max()) + 1
    side = int(np.clip(np.sqrt(_PAIR_ENTRIES / n_classes), SEARCH_SIDE, _PAIR_SIDE))
    family = plan_tuned(table, weights, cell_kinds, side) if cell_kinds else None
    cells = (
        np.empty((0, len(labels)), np.intp)
        if family is None
        else family.query(table).T.astype(np.intp, order="C")
    )
    useful = varied_columns(cells)
    modules = [words if isinstance(part, Text) else plain for part in others]
    ranks = [module.row_ranks(part, table) for module, part in zip(modules, others, strict=True)]
    counted, scale = merge_rows(cells, np.vstack([cells[useful], *ranks]), labels, weights)
    class_counts = np.bincount(counted.labels, counted.weights)
    prior = smoothed_prior(class_counts)

    most_terms = max(32, _MOST_DESIGN_ENTRIES // (VIEWS * n_classes * _FEWEST_ROWS))
    pairs = min(choices.pairs, most_terms, len(useful) * (len(useful) - 1) // 2)
    views = 1 + VIEWS * (min(len(useful), most_terms) + pairs)
    views += sum(
        module.view_count(part, table) for module, part in zip(modules, others, strict=True)
    )
    limits = [words.most_rows(part, table, n_classes) for part in others if isinstance(part, Text)]
    limit = max(_FEWEST_ROWS, min([_DESIGN_ENTRIES // (max(1, views) * n_classes), *limits]))
    fit = WeightFit(thin_rows(counted, limit), np.log(prior[:, 0]), views)

    results: list[Callable[[], Likelihood]] = [
        module.add_views(part, table, counted, fit, choices, scale)
        for module, part in zip(modules, others, strict=True)
    ]
    if family is not None:
        search = PairSearch(family.axes, useful, fit.rows, prior)
        terms = CellTerms(family, counted, fit, search.strengths)
        terms.add_columns(sorted(search.ranking[:most_terms].tolist()))
        for pair in search.best(pairs, fit.fit(_SEARCH_STEPS)) if pairs else ():
            terms.add_pair(*pair)
        results.insert(0, terms.finished)
    fit.fit(_STEPS * (3 if limits else 1))
    # Scoring adds these to the log of the plain class shares.
    offsets = fit.parameters[0, 1:] + fit.log_prior - np.log(class_counts / class_counts.sum())
    return [result() for result in results], offsets, scale
