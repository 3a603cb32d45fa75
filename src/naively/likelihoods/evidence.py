"""The interface of a family's scoring tables."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from naively.arrays import Floats, Ints
from naively.compute.lanes import aligned, padded
from naively.likelihoods.strips import STRIP

Block: TypeAlias = Any  # some rows of a family's columns, in the form that its kernels take


class Parts(NamedTuple):
    """The words of texts or the entries of sparse rows, with the evidence of each."""

    rows: Ints
    ids: Ints
    evidence: Floats  # (parts, classes)


class Evidence(ABC):
    """The tables never change, so threads can share them."""

    bias: Floats | float = 0.0  # per class: the part of the terms that `add` leaves out
    offset: Floats | float = 0.0  # per class: a correction to the log prior
    # With alpha=0, how many times each class is ruled out: the power of alpha in the likelihood.
    vetoes: "Evidence | None" = None

    @abstractmethod
    def add(self, block: Block, scores: Floats) -> bool:
        """Add log p(cells | class) to padded `scores`. Return False at an invalid cell."""

    def explain(self, block: Block, places: Ints, out: Floats) -> bool:
        """Write each term's evidence to `out[:, place]`. This version serves a single term."""
        rows, _, classes = out.shape
        scores = blank_scores(rows, classes)
        valid = self.add(block, scores)
        out[:, places[0]] = scores[:rows, :classes] + self.bias
        return valid

    def parts(self, block: Block, n_classes: int) -> Parts | None:
        """Break a single term down further, if it has parts."""
        return None


def blank_scores(rows: int, classes: int) -> Floats:
    """Return zeros, padded to whole strips and vectors. Many rows are worth aligning."""
    shape = rows + -rows % STRIP, padded(classes)
    return np.zeros(shape) if rows < 1000 else aligned(shape)
