"""L-BFGS above lower bounds. Importing SciPy's would take longer than tuning a small table."""

from collections.abc import Callable

import numpy as np

from naively.arrays import Floats
from naively.compute.jit import summing_kernel

_MEMORY = 8
_TOLERANCE = 1e-4
_RESCALING_STEPS = (0, 4, 12)  # the curvature changes fast at first, then hardly


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    curvature: Callable[[Floats], Floats],
    point: Floats,
    lowest: Floats,
    steps: int,
) -> Floats:
    """`objective` gives the loss and its gradient, and `curvature` the Hessian's diagonal."""
    loss, gradient = objective(point)
    moves, changes = np.zeros((2, _MEMORY, point.size))  # the last few steps, oldest first
    for step in range(steps):
        if step in _RESCALING_STEPS:
            scaling = 1 / curvature(point).ravel()
        free = ((point > lowest) | (gradient < 0)).ravel().astype(np.float64)
        direction = gradient.ravel() * free
        _bend(direction, free, scaling, moves, changes)
        for attempt in range(12):
            trial = np.maximum(point - 0.3**attempt * direction.reshape(point.shape), lowest)
            trial_loss, trial_gradient = objective(trial)
            if trial_loss < loss:
                break
        else:
            return point
        if attempt == 0 and loss - trial_loss < _TOLERANCE * loss:
            return trial
        moves[:-1], changes[:-1] = moves[1:], changes[1:]
        moves[-1], changes[-1] = (trial - point).ravel(), (trial_gradient - gradient).ravel()
        point, loss, gradient = trial, trial_loss, trial_gradient
    return point


@summing_kernel
def _bend(out: Floats, free: Floats, scaling: Floats, moves: Floats, changes: Floats) -> None:
    """Turn the gradient in `out` into a step: the two-loop recursion, on free parameters only."""
    shares, inverse_bends = np.zeros(len(moves)), np.zeros(len(moves))
    length = 0.0
    for j in range(len(moves) - 1, -1, -1):
        bend = along = norm = 0.0
        for i in range(len(out)):
            bend += free[i] * changes[j, i] * moves[j, i]
            norm += free[i] * changes[j, i] * changes[j, i] * scaling[i]
            along += out[i] * moves[j, i]
        if bend > 1e-12:
            shares[j], inverse_bends[j] = along / bend, 1 / bend
            length = length or bend / norm
            for i in range(len(out)):
                out[i] -= shares[j] * free[i] * changes[j, i]
    length = length or 0.05  # with no history, be timid: the views overlap heavily
    for i in range(len(out)):
        out[i] *= length * scaling[i]
    for j in range(len(moves)):
        along = 0.0
        for i in range(len(out)):
            along += out[i] * changes[j, i]
        for i in range(len(out)):
            out[i] += (shares[j] - along * inverse_bends[j]) * free[i] * moves[j, i]
