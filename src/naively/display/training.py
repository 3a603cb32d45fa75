"""What `naively train` read."""

from collections import Counter
from collections.abc import Sequence

from naively.display.text import aligned, amount, printable
from naively.model.model import Model

_LONGEST_LIST = 100


def describe_training(model: Model, source: str, unlabelled: int, guessed: int | None) -> str:
    counts = model.counts.class_counts
    labelled = model.counts.totals[:, 1].sum() - (guessed or 0)
    heading = f"Read {labelled + unlabelled:,.0f} rows from {printable(source)}."
    if guessed:
        heading += (
            f" Used {guessed:,} of the {unlabelled:,} with no label, each as a part of a row."
        )
    elif unlabelled and guessed == 0:
        heading += f" Used 0 of the {unlabelled:,} with no label: they were not seen to help."
    elif unlabelled:
        heading += f" Left out {unlabelled:,} with no label."
    classes = [
        (printable(c, 50), amount(n)) for c, n in zip(model.classes, counts, strict=True) if n
    ]
    kinds, missing = model.kinds(), model.missing_cells().sum(axis=0)
    columns = [
        (printable(name, 50), kind, amount(gaps))
        for (name, kind), gaps in zip(kinds.items(), missing, strict=True)
    ]
    lines = [heading, _listed(("class", "rows"), classes, "<>", "Classes")]
    lines.append(_listed(("column", "kind", "missing"), columns, "<<>", "Columns"))
    if len(columns) > _LONGEST_LIST:
        lines.append(", ".join(f"{n:,} {kind}" for kind, n in Counter(kinds.values()).items()))
    return "\n\n".join(lines)


def _listed(header: tuple[str, ...], rows: Sequence[tuple[str, ...]], sides: str, what: str) -> str:
    more = f"\n  and {len(rows) - _LONGEST_LIST:,} more" * (len(rows) > _LONGEST_LIST)
    table = aligned([header, *rows[:_LONGEST_LIST]], sides, indent="  ")
    return f"{what} ({len(rows):,}):\n{table}{more}"
