"""Numbers counted in a few bins."""

from typing import Any, Self

import numpy as np

from naively.arrays import Floats, Ints
from naively.columns.quantiles import equal_frequency_edges, weigh_column
from naively.columns.table import Table
from naively.errors import InputError
from naively.terms.base import Options
from naively.terms.bins import Bins
from naively.terms.cells import CellTerms

_DEFAULT_BINS = 10
_MOST_BINS = 10_000
_USAGE = (
    f"A binned column takes a number of bins (2 to {_MOST_BINS:,}), 'width' or 'frequency' and "
    "a number of bins, or a list of ascending edges"
)


class Binned(CellTerms):
    kind = "binned"

    @classmethod
    def plan(cls, columns: Ints, options: Options, table: Table, sample_weight: Floats) -> Self:
        edges, ranges = [], []
        for position in columns.tolist():
            values, mass = weigh_column(table, position, sample_weight)
            given = options.get(position, ())
            try:
                edges.append(_edges(values, mass, *given))
            except (TypeError, ValueError):
                raise InputError(f"{_USAGE}, not {given}.") from None
            ranges.append(values[[0, -1]] if len(values) else values)
        return cls(Bins.of(columns, edges, ranges))


def _edges(values: Floats, mass: Floats, rule: Any = "frequency", bins: Any = None) -> Floats:
    if np.ndim(rule) == 1 and bins is None:
        edges = np.array(rule, np.float64)
        if len(edges) == 0 or np.any(np.diff(edges) <= 0) or np.isnan(edges).any():
            raise ValueError
        return edges[np.isfinite(edges)]
    if rule not in ("width", "frequency") and bins is None:
        rule, bins = "frequency", rule
    count = _DEFAULT_BINS if bins is None else float(bins)
    if rule not in ("width", "frequency") or not 2 <= count <= _MOST_BINS or count % 1:
        raise ValueError
    if rule == "frequency" or len(values) < 2:
        return equal_frequency_edges(values, mass, int(count))
    # In halves, since the whole range may be past the largest float.
    return np.unique(2 * np.linspace(values[0] / 2, values[-1] / 2, int(count) + 1)[1:-1])
