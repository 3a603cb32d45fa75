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

MOST_SCATTERED = 1 << 27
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
    if array.dtype == float and 1 << 16 < array.size <= MOST_SCATTERED:
        places = np.flatnonzero(array != 0).astype(np.uint32)  # word counts are mostly zeros
        if len(places) < array.size // 4:
            return {"scattered": pack([list(array.shape), places, array.flat[places]], arrays)}
    name = f"a{len(arrays)}"
    arrays[name] = array
    return {"array": name}


def unpack(packed: Any, arrays: dict[str, Array], most_scattered: int = MOST_SCATTERED) -> Any:
    """Take each array out of `arrays`: shared by two values, counting in one would change both."""
    if isinstance(packed, list):
        return [
            unpack(item, arrays, most_scattered) if isinstance(item, list | dict) else item
            for item in packed
        ]
    if not isinstance(packed, dict):
        return packed
    ((tag, content),) = packed.items()
    if tag in _FROM_TEXT:
        return _FROM_TEXT[tag](content)
    if tag == "array":
        array = arrays.pop(content)
        return (
            np.require(array, array.dtype.newbyteorder("="), ["C", "W"])
            if array.ndim
            else array[()]
        )
    items = _listed(unpack(content, arrays, most_scattered))
    if tag == "scattered":
        shape, places, values = items
        if not 0 < math.prod(map(operator.index, _listed(shape))) <= most_scattered:
            raise ValueError("an array is too large")
        dense = np.zeros(shape)
        dense.reshape(-1)[places] = values
        return dense
    if tag == "tuple":
        return tuple(items)
    if tag == "mapping":
        return dict(zip(*map(_listed, items), strict=True))
    if tag == "objects":
        return np.fromiter(items, object, len(items))
    raise ValueError(f"there is no type {tag!r}")


def _listed(items: Any) -> list[Any]:
    """An array in a list's place could make millions of objects out of a few bytes."""
    if not isinstance(items, list):
        raise ValueError("a list is missing")
    return items
