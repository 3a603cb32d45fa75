"""Positive numbers whose logarithm is normally distributed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from naively.arrays import Floats
from naively.columns.schema import Schema
from naively.columns.table import Table
from naively.likelihoods.base import FINITE
from naively.likelihoods.context import Context
from naively.likelihoods.gaussian import Gaussian


@dataclass(eq=False)
class Lognormal(Gaussian):
    kind = "lognormal"

    def read(self, table: Table) -> Floats:
        block = table.numbers(self.columns)
        if np.any(block <= 0):
            row, j = np.argwhere(block <= 0)[0]
            reason = "A lognormal column takes only numbers above 0."
            table.refuse(self.columns[j], row, float(block[row, j]), reason)
        return np.log(block, dtype=np.float64)

    @property
    def bounds(self) -> tuple[float, float]:
        return -FINITE, FINITE

    def log_base(self, table: Table, context: Context) -> Floats:
        return -np.nansum(self.read(table), axis=1)

    def describe(self, index: int, schema: Schema, context: Context) -> dict[str, Any]:
        return {f"{k} of the log": v for k, v in super().describe(index, schema, context).items()}
