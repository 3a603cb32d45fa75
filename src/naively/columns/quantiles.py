"""Cut points that depend on the weight at each value, and not on how many rows carry it."""

import numpy as np

from naively.arrays import Floats
from naively.columns.table import Table


def weigh_column(table: Table, position: int, weights: Floats) -> tuple[Floats, Floats]:
    return weigh_values(table.numbers(np.array([position]))[:, 0], weights)


def weigh_values(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the sorted distinct finite values of a column, and the weight at each."""
    kept = np.isfinite(values)
    if len(weights) == 0:
        distinct, counts = np.unique(values[kept].astype(np.float64), return_counts=True)
        return distinct, counts.astype(np.float64)
    kept &= weights > 0
    distinct, position = np.unique(values[kept].astype(np.float64), return_inverse=True)
    return distinct, np.bincount(position, weights[kept], len(distinct)).astype(np.float64)


def equal_frequency_edges(distinct: Floats, mass: Floats, bins: int) -> Floats:
    """Return up to `bins - 1` cut points, each halfway between two neighbouring values."""
    if len(distinct) < 2:
        return np.empty(0)
    below = np.cumsum(mass) / mass.sum()
    # The margin keeps rounding from moving a cut when the weights are rescaled.
    last_below = np.searchsorted(below, np.arange(1, bins) / bins - 1e-9)
    last_below = np.unique(np.minimum(last_below, len(distinct) - 2))
    return between(distinct[last_below], distinct[last_below + 1])


def between(low: Floats, high: Floats) -> Floats:
    """Return cut points that `low` is not above and `high` is."""
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)
