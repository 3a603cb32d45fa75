"""The one way to count a table, on several threads.

The order of the additions depends on the input alone, so any number of threads gives the same bits.
"""

from functools import reduce
from itertools import pairwise

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.labels import SKIP, Labels
from naively.columns.table import Table
from naively.compute.jit import kernel
from naively.compute.threads import parallel_map, read_ahead, spans, thread_count
from naively.model.counts import Counts
from naively.statistics.base import Statistics
from naively.terms.base import Terms

_MOST_PARTS = 16  # each has its own copy of the statistics
_PART_BYTES = 1 << 21  # less is counted before a thread has started
_FEW_BYTES = 1 << 16  # so few rows are checked first and then counted in place


def count_rows(
    terms: list[Terms], table: Table, labels: Labels, sample_weight: Floats, n_jobs: int | None
) -> Counts:
    """Count a table from nothing."""
    counts = Counts.empty(terms, labels.classes)
    codes = _without_weightless(labels.codes, sample_weight)
    _add_many(terms, counts, table, codes, sample_weight, n_jobs, is_empty=True)
    return counts


def add_rows(
    terms: list[Terms],
    counts: Counts,
    table: Table,
    labels: Ints,
    sample_weight: Floats,
    n_jobs: int | None,
) -> None:
    """Count in place, at a cost that follows the rows. A refused cell changes nothing."""
    labels = _without_weightless(labels, sample_weight)
    is_many = table.nbytes > _FEW_BYTES and 4 * table.nbytes > _nbytes(terms, counts)
    if is_many or not table.is_divisible:
        _add_many(terms, counts, table, labels, sample_weight, n_jobs, is_empty=False)
        return
    blocks = [None if part.holds_text else part.read(table) for part in terms]
    for part, block in zip(terms, blocks, strict=True):
        if block is not None and not part.accepts(block):
            part.refuse(table)
    for part, statistics, block in zip(terms, counts.statistics, blocks, strict=True):
        if block is None:
            _count_in_order(part, statistics, table, labels, sample_weight, n_jobs)
        else:
            part.count(statistics, block, labels, sample_weight)
    _count_classes(labels, sample_weight, counts.totals)


def _add_many(
    terms: list[Terms],
    counts: Counts,
    table: Table,
    labels: Ints,
    sample_weight: Floats,
    n_jobs: int | None,
    is_empty: bool,
) -> None:
    """Count apart and then add, so that one pass can both check and count. Text cannot fail."""
    places = [place for place, part in enumerate(terms) if not part.holds_text]
    checked = [terms[place] for place in places]
    known = Counts(counts.classes, counts.totals, [counts.statistics[place] for place in places])
    empty = known if is_empty else Counts.empty(checked, counts.classes)
    new = _filled(checked, empty, table, labels, sample_weight, n_jobs)
    both = new if is_empty else known.plus(new)
    for part, statistics in zip(terms, counts.statistics, strict=True):
        if part.holds_text:
            _count_in_order(part, statistics, table, labels, sample_weight, n_jobs)
    for place, statistics in zip(places, both.statistics, strict=True):
        counts.statistics[place] = statistics
    counts.totals = both.totals


def _filled(
    terms: list[Terms],
    empty: Counts,
    table: Table,
    labels: Ints,
    sample_weight: Floats,
    n_jobs: int | None,
) -> Counts:
    """Count into these empty statistics, or into a copy for each part of the rows."""
    longest = min((part.chunk_rows(table) for part in terms), default=table.n_rows or 1)

    def add_span(counts: Counts, labels: Ints, span: tuple[int, int]) -> None:
        for rows, chunk in table.chunks(*span, longest):
            for part, statistics in zip(terms, counts.statistics, strict=True):
                if not part.count(statistics, part.read(chunk), labels[rows], sample_weight[rows]):
                    part.refuse(chunk)

    def start_part(span: tuple[int, int]) -> Counts:
        counts, rows = Counts.empty(terms, empty.classes) if span[0] else empty, slice(*span)
        _count_classes(labels[rows], sample_weight[rows], counts.totals)
        return counts

    def count_part(span: tuple[int, int]) -> Counts:
        add_span(counts := start_part(span), labels, span)
        return counts

    chunks = table.nbytes // _PART_BYTES + 1 if table.is_divisible and terms else 1
    if chunks == 1:
        return count_part((0, table.n_rows))
    can_share = table.is_native and all(part.splits_by_class for part in terms)
    room = table.nbytes // (20 if can_share else 4)  # for all the copies together
    n_parts = min(_MOST_PARTS, chunks, 1 + room // (_nbytes(terms, empty) + 1))
    n_parts = 1 << n_parts.bit_length() - 1  # a power of two divides among most threads
    row_spans = spans(0, table.n_rows, -(-table.n_rows // n_parts))
    n_runs = thread_count(n_jobs) // n_parts if can_share and chunks >= 4 else 1
    if n_runs <= 1:
        return reduce(Counts.plus, parallel_map(count_part, row_spans, n_jobs))
    # There is no room for a copy for each thread, so those that share one take their own classes.
    parts = [start_part(span) for span in row_spans]
    runs = _runs_of_classes(labels, len(empty.classes), n_runs)
    tasks = [
        (counts, own, span)
        for own in (_only(labels, *run) for run in runs)
        for counts, span in zip(parts, row_spans, strict=True)
    ]
    parallel_map(lambda task: add_span(*task), tasks, n_jobs)
    return reduce(Counts.plus, parts)


def _count_in_order(
    terms: Terms,
    statistics: Statistics,
    table: Table,
    labels: Ints,
    sample_weight: Floats,
    n_jobs: int | None,
) -> None:
    """Count on this thread while the others read ahead."""
    longest = terms.chunk_rows(table)
    if table.n_rows <= longest:
        terms.count(statistics, terms.read(table), labels, sample_weight)
        return
    pieces = [slice(*span) for span in spans(0, table.n_rows, longest)]
    blocks = read_ahead(lambda rows: terms.read(table.take(rows)), pieces, n_jobs)
    for rows, block in zip(pieces, blocks, strict=True):
        terms.count(statistics, block, labels[rows], sample_weight[rows])


def _nbytes(terms: list[Terms], counts: Counts) -> int:
    pairs = zip(terms, counts.statistics, strict=True)
    return sum(statistics.nbytes for part, statistics in pairs if not part.holds_text)


def _without_weightless(labels: Ints, sample_weight: Floats) -> Ints:
    return (
        labels
        if len(sample_weight) == 0 or sample_weight.all()
        else np.where(sample_weight > 0, labels, SKIP)
    )


def _runs_of_classes(labels: Ints, n_classes: int, n_groups: int) -> list[tuple[int, int]]:
    """Cut the classes into runs with about as many rows."""
    totals = np.zeros((n_classes, 2))
    _count_classes(labels[:: len(labels) // 10_000 + 1].copy(), np.empty(0), totals)
    rows = totals[:, 1]
    group = ((np.cumsum(rows) - rows / 2) * n_groups / (rows.sum() + 1)).astype(np.intp)
    bounds = [*np.flatnonzero(np.diff(group, prepend=-1)).tolist(), n_classes]
    return list(pairwise(bounds))


@kernel
def _only(labels: Ints, low: int, high: int) -> Ints:
    """Skip the rows of all classes but one run."""
    kept = np.empty_like(labels)
    for i in range(len(labels)):
        kept[i] = labels[i] if (labels[i] >= low) & (labels[i] < high) else SKIP
    return kept


@kernel
def _count_classes(labels: Ints, sample_weight: Floats, totals: Floats) -> None:
    for i in range(len(labels)):
        weight = sample_weight[i] if len(sample_weight) else 1.0
        c, counted = np.uintp(max(labels[i], 0)), labels[i] >= 0
        totals[c, 0] += weight * counted
        totals[c, 1] += counted
