"""Names for the array types in signatures.

They tell a reader the dtype. NumPy's stubs lose it in most expressions, so it is not checked.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = Array
Ints: TypeAlias = Array
Bools: TypeAlias = Array
# Kernels index with unsigned integers, which spares them the test for a negative index.
Index: TypeAlias = int | np.integer[Any]
