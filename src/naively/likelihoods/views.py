"""How a tuned model reads a term's counts: in a few views, from sharp to smooth.

Tuning and scoring share these. Counts are (slots, classes) and a view is (classes, rows).
`pick(counts, slots)` fetches each row's counts; in tuning, it leaves the row itself out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from naively.arrays import Floats, Ints
from naively.compute.jit import kernel
from naively.likelihoods.tallies import FIRST

Pick: TypeAlias = Callable[[Floats, Ints], Floats]

VIEWS = 3  # the most that a term has

# Saved weights mean nothing under other constants: changing one needs a new model format.
# A view is (kernel width as a share of the column's bins, rows' worth of shrinkage).
_NUMBER_VIEWS = ((0.005, 4.0), (0.08, 1.0))
_CATEGORY_VIEWS = ((0.0, 1.0), (0.0, 20.0))
_SHARP_PAIR_SHRINKAGE = 2.0
_SMOOTH_PAIR_VIEW = (0.05, 3.0)


@dataclass(frozen=True)
class Axis:
    """A column's real cells: bins in order, or categories from the commonest down."""

    cells: int
    is_number: bool
    trend: Floats | None = None  # each slot's mean in standard deviations, if bins are smoothed

    def groups(self, side: int) -> Ints:
        """Map slots to those of a coarser axis. Codes past the end share the last group."""
        if self.is_number:
            groups = np.arange(self.cells) * min(self.cells, side) // self.cells
        else:
            groups = np.minimum(np.arange(self.cells + 1), side - 1)
        return np.concatenate([np.arange(FIRST), FIRST + groups])

    def smooth(self, counts: Floats, width: float) -> Floats:
        """Share counts between neighbouring bins, along the first dimension."""
        if self.trend is None:
            return counts
        flat = np.array(counts, order="C").reshape(len(counts), -1)
        _spread(flat, np.exp(-1 / (width * (len(counts) - FIRST))))
        return flat.reshape(counts.shape)


def column_views(
    axis: Axis, counts: Floats, slots: Ints, pick: Pick, left_out: Floats | float = 0.0
) -> list[Floats]:
    """Two smoothings; and for a number, Gaussians. `left_out` is what `pick` takes away."""
    prior = smoothed_prior(counts.sum(axis=0))
    views = [
        _evidence(pick(axis.smooth(counts, width), slots), prior, shrinkage)
        for width, shrinkage in (_CATEGORY_VIEWS if axis.trend is None else _NUMBER_VIEWS)
    ]
    if axis.trend is not None:
        views.append(_gaussians(counts, axis.trend, slots, left_out, prior.astype(views[0].dtype)))
    return views


def pair_views(axes: tuple[Axis, Axis], grid: Floats, cells: Ints, pick: Pick) -> list[Floats]:
    """The cell alone, and what its neighbourhood adds to the two columns taken apart."""
    counts = grid.reshape(-1, grid.shape[2])
    prior = smoothed_prior(counts.sum(axis=0))
    width, shrinkage = _SMOOTH_PAIR_VIEW
    down = axes[0].smooth(grid, width)
    both = axes[1].smooth(down.swapaxes(0, 1), width).swapaxes(0, 1).reshape(counts.shape)
    margins = down.sum(axis=1), axes[1].smooth(grid.sum(axis=0), width)
    sharp = pick(counts, cells)
    prior = prior.astype(sharp.dtype)
    # A cell with few rows falls back on what naive Bayes makes of the two columns.
    naive = prior
    for margin, slots in zip(margins, np.divmod(cells, grid.shape[1]), strict=True):
        naive = naive * (pick(margin, slots) / prior + _SHARP_PAIR_SHRINKAGE)
    naive /= naive.sum(axis=0)
    interaction = pick(both, cells) / naive + shrinkage
    return [
        _evidence(sharp, prior, _SHARP_PAIR_SHRINKAGE),
        _centred_log(interaction, prior),
    ]


def pick_all(counts: Floats, slots: Ints) -> Floats:
    return counts.T[:, slots]


def smoothed_prior(class_counts: Floats) -> Floats:
    return ((class_counts + 0.5) / (class_counts + 0.5).sum())[:, None]


def _evidence(counts: Floats, prior: Floats, shrinkage: float) -> Floats:
    prior = prior.astype(counts.dtype)
    return _centred_log(counts / (prior * shrinkage) + 1, prior)


def _centred_log(lift: Floats, prior: Floats) -> Floats:
    """Centre over classes, so that a class's own weight sees no factor that all share."""
    evidence = np.log(lift)
    evidence -= (prior * evidence).sum(axis=0)
    return evidence


def _gaussians(
    counts: Floats, trend: Floats, slots: Ints, left_out: Floats | float, prior: Floats
) -> Floats:
    """Return the evidence of Gaussians that share a variance, fitted to the bins' means."""
    counts, values = counts[FIRST:].T, trend[FIRST:]
    rows = counts.sum(axis=1, keepdims=True) + 1  # one made-up row a class: mean 0, variance 1
    sums = (counts * values).sum(axis=1, keepdims=True)
    variance = ((counts * values**2).sum() + len(rows) - (sums**2 / rows).sum()) / rows.sum()
    x, rows, sums = (array.astype(prior.dtype) for array in (trend[slots], rows, sums))
    means = (sums - left_out * x) / np.maximum(rows - left_out, 1)
    evidence = means * (x - means / 2)
    evidence -= (prior * evidence).sum(axis=0)
    evidence *= ((slots >= FIRST) / max(variance, 1e-12)).astype(prior.dtype)
    return evidence


@kernel
def _spread(counts: Floats, decay: float) -> None:
    """Apply the kernel decay ** distance in place and in linear time.

    It is 1 at distance 0, so a row's share of its own smoothed cell is exactly its weight.
    """
    slots, width = counts.shape
    for b in range(FIRST + 1, slots):
        for j in range(width):
            counts[b, j] += decay * counts[b - 1, j]
    for b in range(slots - 2, FIRST - 1, -1):
        for j in range(width):
            counts[b, j] = (1 - decay * decay) * counts[b, j] + decay * counts[b + 1, j]
