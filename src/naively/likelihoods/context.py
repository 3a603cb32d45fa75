"""What a family needs from its model to turn statistics into evidence."""

from dataclasses import dataclass, replace

import numpy as np

from naively.arrays import Array, Bools, Floats, Ints

_LEAST_TUNED_ALPHA = 1e-6  # a weight cannot temper evidence that is infinite


@dataclass(frozen=True)
class Smoothing:
    """How raw statistics become probabilities. It can change without counting again."""

    alpha: float | Floats = 1.0
    var_smoothing: float | None = None  # scikit-learn's rule for variances; None is the textbook's
    norm: bool = False
    min_categories: int | Ints = 0


@dataclass(frozen=True, eq=False)
class Tuning:
    """What tuning learned for a model as a whole. Each family holds its own weights."""

    classes: Array  # those in the tuning sample; in a `Context`, each class's place among them
    offsets: Floats
    scale: float  # turns sample weights into numbers of observations

    def by_class(self, weights: Floats) -> Floats:
        """Add each class's own weight to the shared one. A later class has only the shared."""
        own = weights[..., 1:][..., self.classes] * (self.classes >= 0)
        return weights[..., :1] + own

    def class_offsets(self) -> Floats:
        return np.where(self.classes >= 0, self.offsets[self.classes], 0.0)

    def smoothing(self, given: Smoothing) -> Smoothing:
        return replace(given, alpha=np.maximum(given.alpha, _LEAST_TUNED_ALPHA) / self.scale)


@dataclass(frozen=True)
class Context:
    class_counts: Floats
    possible: Bools  # the classes that can be predicted
    smoothing: Smoothing
    absolute: bool  # if False, evidence may be off by any amount that all classes share
    tuning: Tuning | None = None  # None asks for the plain likelihood, even of a tuned model
