"""Guess the classes of unlabelled rows by EM, with a multinomial model of light features."""

from typing import Any

import numpy as np
from scipy import sparse

from naively.arrays import Floats, Ints
from naively.columns.sparse import SparseTable
from naively.columns.table import Table
from naively.evidence.posterior import softmax
from naively.text.pieces import SHORT_TEXT_BYTES
from naively.text.tokeniser import Style, tokenise

# These were searched on three sets of texts, with one and five labels a class.
UNLABELLED_WEIGHT = 0.2
_ROUNDS = 10
_SMOOTHING = 0.1
_SHARPNESS = 2.0  # the standard deviation that scores are given; sharper ones stick at once
_BALANCING = 0.55  # how firmly the guesses are held to the labels' class shares; 1 is exactly
_BESIDE_TEXT = 0.3  # the length of a row's other features, where each text's is 1
_WORDS, _PIECES = Style(False, False, False, 0), Style(True, False, False, 0, pieces=True)


def features(table: Table, texts: list[int], categories: list[int], numbers: list[int]) -> Any:
    """Return a sparse matrix: TF-IDF, a 1 for each category, and numbers' ranks from each end."""
    if isinstance(table, SparseTable):
        return _tf_idf(abs(table.scipy()[:, sorted(numbers + categories)]))
    blocks = []
    for position in texts:
        styles = [_WORDS] + [_PIECES] * (table.text_length(position) <= SHORT_TEXT_BYTES)
        blocks += [_tf_idf(_tokens(table, position, s)) / np.sqrt(len(styles)) for s in styles]
    size = (_BESIDE_TEXT if texts else 1.0) / np.sqrt(max(len(categories) + len(numbers), 1))
    starts = np.arange(table.n_rows + 1)
    for position in categories:
        blocks.append(
            sparse.csr_array((np.full(table.n_rows, size), table.levels(position)[0], starts))
        )
    for values in table.numbers(np.array(sorted(numbers), np.intp)).T:
        ordered = np.sort(values[~np.isnan(values)])
        rank = sum(np.searchsorted(ordered, values, side) for side in ("left", "right"))
        rank = np.where(np.isnan(values), 0.5, rank / max(2 * len(ordered), 1))
        blocks.append(sparse.csr_array(size * np.column_stack([rank, 1 - rank])))
    return sparse.hstack(blocks, "csr", np.float32)


def guess(rows: Any, labels: Ints, n_classes: int) -> Floats:
    """Return every row's class probabilities. A negative label is no label."""
    labelled = np.flatnonzero(labels >= 0)
    known = np.eye(n_classes, dtype=np.float32)[labels[labelled]]
    shares, memberships = known.mean(axis=0) + 1e-9, np.zeros((len(labels), n_classes), np.float32)
    by_feature = rows.T.tocsr()
    for _ in range(_ROUNDS + 1):
        memberships[labelled] = known
        counts = by_feature @ memberships
        counts *= counts.sum() / n_classes / np.maximum(counts.sum(axis=0), 1e-9)
        scores = rows @ np.log(counts + _SMOOTHING)
        scores -= scores.mean(axis=1, keepdims=True)
        found = _balanced(softmax(scores * (_SHARPNESS / (scores.std() + 1e-9))) + 1e-20, shares)
        memberships = (UNLABELLED_WEIGHT * found).astype(np.float32)
    return found


def _balanced(probabilities: Floats, shares: Floats) -> Floats:
    """Scale the classes towards these shares, so that none swallows the others."""
    factors = shares.copy()
    for _ in range(10):
        found = factors * ((1 / (probabilities @ factors)) @ probabilities) / len(probabilities)
        factors = shares * (factors / found) ** _BALANCING
    return probabilities * factors / (probabilities @ factors)[:, None]


def _tokens(table: Table, position: int, style: Style) -> Any:
    tokens = tokenise(table.texts(position), style)
    distinct, ids = np.unique(tokens.hashes, return_inverse=True)
    shape = table.n_rows, len(distinct) + 1
    return sparse.csr_array((np.ones(len(ids), np.float32), ids, tokens.bounds), shape)


def _tf_idf(counts: Any) -> Any:
    counts.sum_duplicates()
    frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    shared = np.flatnonzero(frequencies > 1)  # a token of one row links it to no other
    counts = counts[:, shared].astype(np.float32)
    rarity = np.log(counts.shape[0] / frequencies[shared])
    counts.data = (np.log1p(counts.data) * rarity[counts.indices]).astype(np.float32)
    lengths = np.sqrt(counts.multiply(counts).sum(axis=1)) + 1e-9
    counts.data /= lengths.repeat(np.diff(counts.indptr))
    return counts
