"""Python values as JSON plus named arrays. Reading builds only the types listed here."""

import math
import operator
from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import numpy as np

from naively.arrays import Array
from naively.errors import InputError

_MOST_SCATTERED = 1 << 27
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "decimal": Decimal,
    "bytes": bytes.fromhex,
}


def pack(value: Any, arrays: dict[str, Array]) -> Any:
    """Return the JSON form of `value`, and add its arrays to `arrays`."""
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | set | range):
        return [pack(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": pack(list(value), arrays)}
    if isinstance(value, Mapping):
        return {"mapping": [pack(list(value), arrays), pack(list(value.values()), arrays)]}
    if isinstance(value, date):
        return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
    if isinstance(value, Decimal):
        return {"decimal": str(value)}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if not hasattr(value, "__array__"):
        raise InputError(f"A model file cannot hold {value!r}. Use strings or numbers, or pickle.")
    array = np.asarray(value)
    if array.dtype.hasobject:
        return {"objects": pack(array.tolist(), arrays)}
    if array.dtype == float and 1 << 16 < array.size <= _MOST_SCATTERED:
        places = np.flatnonzero(array != 0).astype(np.uint32)  # word counts are mostly zeros
        if len(places) < array.size // 4:
            return {"scattered": pack([list(array.shape), places, array.flat[places]], arrays)}
    name = f"a{len(arrays)}"
    arrays[name] = array
    return {"array": name}


def unpack(packed: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(packed, list):
        return [unpack(item, arrays) if isinstance(item, list | dict) else item for item in packed]
    if not isinstance(packed, dict):
        return packed
    ((tag, content),) = packed.items()
    if tag == "array":
        array = arrays[content]
        return (
            np.require(array, array.dtype.newbyteorder("="), ["C", "W"])
            if array.ndim
            else array[()]
        )
    if tag == "scattered":
        shape, places, values = unpack(content, arrays)
        if math.prod(map(operator.index, shape)) > _MOST_SCATTERED:
            raise ValueError("an array is too large")
        dense = np.zeros(shape)
        dense.reshape(-1)[places] = values
        return dense
    if tag == "tuple":
        return tuple(unpack(content, arrays))
    if tag == "mapping":
        return dict(zip(*unpack(content, arrays), strict=True))
    if tag == "objects":
        return np.fromiter(unpack(content, arrays), object, len(content))
    return _FROM_TEXT[tag](content)
