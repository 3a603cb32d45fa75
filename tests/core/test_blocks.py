"""The quick ways to copy and to bin numbers give NumPy's results."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from naively.columns.blocks import row_major, side_by_side
from naively.columns.schema import Schema
from naively.columns.table import ArrayTable
from naively.statistics.cells import FIRST, MISSING
from naively.terms.bins import Bins


@pytest.mark.parametrize("width", [7, 8, 9, 16, 19])
def test_columns_become_rows(width):
    block = np.asfortranarray(np.random.default_rng(0).integers(0, 2, (10_006, width)), float)
    types = [float, np.float32, np.int8, bool, ">f8"]
    columns = [block[:, j].astype(types[j % 5], copy=False)[::2] for j in range(width)]
    assert_array_equal(side_by_side(columns, 5003), block[::2])
    assert_array_equal(row_major(block[3:]), block[3:])


@pytest.mark.parametrize("zero", [0.0, -0.0])
def test_a_number_on_or_beside_an_edge_finds_its_bin(zero):
    edges = np.array([-1e308, -1.0, zero, 1e-320, 2.5, 1e308])
    cells = np.r_[edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf), -zero, np.nan]
    codes = np.empty((len(cells), 1), np.int32)
    bins = Bins.of(np.zeros(1, np.intp), [edges], [np.empty(0)])
    bins.locate(ArrayTable(Schema(1), cells[:, None]), codes)
    assert codes.ravel().tolist() == [*(FIRST + np.searchsorted(edges, cells[:-1])), MISSING]
