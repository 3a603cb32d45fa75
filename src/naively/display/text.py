"""Plain text that users' names and values cannot take control of."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: object, longest: int | None = None) -> str:
    """Spell out escape codes, line breaks and direction marks."""
    text = _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(value))
    return text if longest is None or len(text) <= longest else text[: longest - 3] + "..."


def aligned(rows: Iterable[Sequence[object]], sides: str, indent: str = "") -> str:
    """Lay out a table. `sides` has "<" or ">" for each column; the last one repeats."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    sides = sides.ljust(len(widths), sides[-1])

    def padded(cell: str, width: int, side: str) -> str:
        gap = " " * (width - cell_len(cell))
        return cell + gap if side == "<" else gap + cell

    return "\n".join(indent + "  ".join(map(padded, row, widths, sides)).rstrip() for row in cells)


def amount(count: float | None) -> str:
    """Write a count of rows, which weights can make fractional."""
    if count is None or math.isnan(count):
        return "-"
    return f"{count:,.0f}" if count % 1 == 0 or count >= 1000 else f"{count:.4g}"


def decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def plain(value: Any) -> Any:
    """Convert to what strict JSON can hold. NaN and infinity become None."""
    if hasattr(value, "tolist"):
        value = (value.astype(str) if value.dtype.kind in "mM" else value).tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def labels_of_one_type(classes: Any) -> list[Any]:
    """Return labels that one column of a table can hold: as text, if their types are mixed."""
    labels = plain(classes)
    are_mixed = len(set(map(type, labels))) > 1 or isinstance(labels[0], list)
    return list(map(str, classes)) if are_mixed else labels
