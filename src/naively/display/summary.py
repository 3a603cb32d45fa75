"""What a model has learned, in words and tables."""

from typing import Any

from naively.display.text import aligned, amount, decimal, printable

AGAINST_SHARES = (
    "A column whose effect runs against its own class shares corrects others that say much the "
    "same. To rule that out, make it monotone."
)
_MOST_CLASSES = 8
_MOST_COLUMNS = 40
_MOST_VALUES = 12
_MOST_PAIRS = 10
_NOT_PARAMETERS = ("missing", "evidence_if_missing", "edges", "values")


def describe_summary(summary: dict[str, Any]) -> str:
    """`summary` is `Summary.to_dict()`."""
    classes, columns = summary["classes"], summary["columns"][:_MOST_COLUMNS]
    form = "tuned" if summary["tuned"] else "textbook"
    blocks = [
        f"{summary['estimator']}, {form}: {amount(sum(summary['class_counts']))} rows, "
        f"{summary['n_columns']:,} column(s)."
    ]
    if summary["decision"]:
        blocks[0] += printable(
            " It decides by " + ", ".join(f"{k} {v}" for k, v in summary["decision"].items()) + "."
        )
    priors = zip(classes, summary["class_counts"], summary["priors"], strict=True)
    blocks.append(
        aligned(
            [
                ("class", "rows", "prior"),
                *((printable(c, 40), amount(n), decimal(p)) for c, n, p in priors),
            ][:101],
            "<>",
        )
    )
    blocks.append(aligned(term_lines(summary), "<<>><"))
    if any(column.get("against_shares") for column in columns):
        blocks.append(AGAINST_SHARES)
    blocks += [_column(column, classes) for column in columns if column["kind"] != "ignore"]
    cut = (
        len(summary["columns"]) > _MOST_COLUMNS
        or len(classes) > _MOST_CLASSES
        or max(len(summary["pairs"]), len(summary["rules"])) > _MOST_PAIRS
    )
    return "\n\n".join(
        blocks + ["Some terms or classes are left out here. The JSON form has more."] * cut
    )


def term_lines(summary: dict[str, Any]) -> list[tuple[str, ...]]:
    listed = [
        (
            printable(c["name"], 50),
            c["kind"],
            decimal(c["importance"]),
            decimal(c["weight"]),
            "against its class shares" * c.get("against_shares", False),
        )
        for c in summary["columns"][:_MOST_COLUMNS]
    ]
    listed += [
        (
            printable(term["name"], 50),
            kind,
            decimal(term["importance"]),
            decimal(term["weight"]),
            "",
        )
        for kind in ("pair", "rule")
        for term in summary[f"{kind}s"][:_MOST_PAIRS]
    ]
    return [("term", "kind", "importance", "weight", ""), *listed]


def _column(column: dict[str, Any], classes: list[Any]) -> str:
    title = f"{printable(column['name'], 50)} ({column['kind']})"
    if "words" in column:
        pruned = " The rarest were pruned." * column["pruned"]
        words = [
            (printable(c, 30), ", ".join(own[:12]))
            for c, own in zip(classes, column["words"], strict=True)
        ]
        table = aligned(words[:100], "<", "  ")
        return f"{title}: {column['tokens']:,} tokens.{pruned} The most telling:\n{table}"
    shown = range(min(len(classes), _MOST_CLASSES))
    rows = [
        (name, *(_number(values[k]) for k in shown))
        for name, values in column.items()
        if name not in _NOT_PARAMETERS
        and isinstance(values, list)
        and not isinstance(values[0], list)
    ]
    shown_as = "evidence" if "evidence" in column else "probabilities"
    for v, value in enumerate(column.get("values", ())[:_MOST_VALUES]):
        cells = (
            f"{amount(column['counts'][k][v])} ({decimal(column[shown_as][k][v])})" for k in shown
        )
        rows.append((printable(value, 40), *cells))
    if any(column["missing"]):
        evidence = [f" ({decimal(value)})" for value in column.get("evidence_if_missing", ())]
        cells = (amount(column["missing"][k]) + (evidence[k] if evidence else "") for k in shown)
        rows.append(("(missing)", *cells))
    heading = ", as rows (evidence)" if shown_as == "evidence" else ", as rows (probability)"
    more = len(column.get("values", ())) - _MOST_VALUES
    table = aligned([("", *(printable(classes[k], 20) for k in shown)), *rows], "<>", "  ")
    return (
        f"{title}{heading * ('values' in column)}:\n{table}"
        + f"\n  and {more:,} more values" * (more > 0)
    )


def _number(value: float | str | None) -> str:
    return "-" if value is None else value if isinstance(value, str) else f"{value:.5g}"
