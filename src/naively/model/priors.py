"""Class priors: learned from the counts, uniform, or given."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from naively.arrays import Array, Bools, Floats
from naively.compute.jit import kernel
from naively.errors import InputError

UNIFORM = "uniform"


def class_priors(priors: Any, classes: Array, class_counts: Floats) -> Floats:
    if priors is None:
        return class_counts / (class_counts.sum() or 1.0)
    if isinstance(priors, str):
        return np.full(len(classes), 1 / len(classes))
    if isinstance(priors, Mapping):
        for label in classes.tolist():
            if label not in priors:
                raise InputError(f"priors has no entry for the class {label!r}.")
        priors = [priors[label] for label in classes.tolist()]
    if len(priors) != len(classes):
        raise InputError(
            f"Number of priors must match number of classes: {len(priors)} for {len(classes)}."
        )
    return np.array(priors, np.float64)


@kernel
def log_priors(priors: Floats, totals: Floats) -> tuple[Floats, Bools, int]:
    """Return the logs, which classes can be predicted, and how many hold rows.

    No `priors` means the classes' shares. A class with no rows cannot win, unless the priors rule
    out all the others.
    """
    logs, possible = np.empty(len(totals)), np.empty(len(totals), np.bool_)
    total, with_rows, has_rivals = 0.0, 0, len(priors) == 0
    for c in range(len(totals)):
        total, with_rows = total + totals[c, 0], with_rows + (totals[c, 0] > 0)
        has_rivals = has_rivals or priors[c] * totals[c, 0] > 0
    for c in range(len(totals)):
        prior = priors[c] if len(priors) else totals[c, 0] / total
        possible[c] = prior > 0 and (totals[c, 0] > 0 or not has_rivals)
        logs[c] = np.log(prior) if possible[c] else -np.inf
    return logs, possible, with_rows


def checked_priors(priors: Any, must_sum_to_one: bool = True) -> Any:
    """Check the priors as far as that needs no classes, and return a private copy."""
    if priors is None or (isinstance(priors, str) and priors == UNIFORM):
        return priors
    # A pandas Series is in the order of its index, not of the classes.
    if hasattr(priors, "to_dict"):
        priors = (
            priors.to_dict()
            if not priors.index.equals(type(priors)(priors.to_numpy()).index)
            else priors
        )
    try:
        values = np.array(list(priors.values()) if isinstance(priors, Mapping) else priors, float)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise InputError(f"priors must be None, 'uniform' or one number a class, not {priors!r}.")
    if np.any(values < 0):
        raise InputError("Priors must be non-negative.")
    if not values.any() or (must_sum_to_one and not np.isclose(values.sum(), 1.0)):
        raise InputError(f"The sum of the priors should be 1, not {values.sum():g}.")
    listed = values.tolist()
    return dict(zip(priors, listed, strict=True)) if isinstance(priors, Mapping) else listed
