"""Dense scoring kernels work on a strip of rows at once, to keep the processor's pipeline full."""

import numpy as np

from naively.arrays import Floats
from naively.compute.jit import inline

STRIP = 4
CLEAN, HAS_GAPS, INVALID = 0, 1, 2
FARTHEST = 1e300  # leaves room to multiply by a log probability


@inline
def load_strip(block: Floats, top: int, low: float, high: float, strip: Floats) -> int:
    """Copy the rows from `top` into the flat float64 `strip`, and say what they hold."""
    width = block.shape[1]
    cells = block.reshape(-1)
    first, size = np.uintp(top * width), min(STRIP, len(block) - top) * width
    floor, ceiling = max(low, -FARTHEST), min(high, FARTHEST)
    unusual = False
    for t in range(size):
        strip[t] = cell = np.float64(cells[first + np.uintp(t)])
        unusual |= not ((cell >= floor) & (cell <= ceiling))
    if not unusual:
        return CLEAN
    invalid = False
    for t in range(size):
        cell = strip[t]
        invalid |= (cell < low) | (cell > high)
        strip[t] = floor if cell < floor else ceiling if cell > ceiling else cell
    return INVALID if invalid else HAS_GAPS
