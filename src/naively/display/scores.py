"""An evaluation in words."""

from typing import Any

from naively.display.text import aligned, amount, decimal, printable

_WIDEST_MATRIX = 30
_LONGEST_LIST = 60


def describe_scores(scores: dict[str, Any]) -> str:
    """`scores` is `Evaluation.to_dict()`."""
    heading = f"Tested {scores['rows']:,} rows ({scores['method']})."
    return "\n\n".join([heading, _overall(scores), _by_class(scores), _confusion(scores)])


def _overall(scores: dict[str, Any]) -> str:
    spread = "standard deviation over folds" if scores["fold_accuracies"][1:] else "standard error"
    commonest = scores["classes"][scores["support"].index(max(scores["support"]))]
    lines = [
        ("accuracy", scores["accuracy"], f"+/- {scores['accuracy_spread']:.3f} ({spread})"),
        ("error rate", scores["error_rate"], ""),
        ("baseline", scores["baseline_accuracy"], f"always the majority class, {commonest}"),
        ("balanced accuracy", scores["balanced_accuracy"], ""),
        ("log loss", scores["log_loss"], ""),
        ("ROC AUC", scores["roc_auc"], ""),
    ]
    return aligned([(name, decimal(value), note) for name, value, note in lines], "<><")


def _by_class(scores: dict[str, Any]) -> str:
    columns = zip(
        *(scores[key] for key in ("classes", "precision", "recall", "support")), strict=True
    )
    rows = [(printable(c, 40), decimal(p), decimal(r), amount(n)) for c, p, r, n in columns]
    more = f"\nand {len(rows) - _LONGEST_LIST:,} more (see --json)" * (len(rows) > _LONGEST_LIST)
    return aligned([("class", "precision", "recall", "rows"), *rows[:_LONGEST_LIST]], "<>") + more


def _confusion(scores: dict[str, Any]) -> str:
    names, matrix = [printable(name, 24) for name in scores["classes"]], scores["confusion"]
    if len(names) <= _WIDEST_MATRIX:
        rows = [(name, *map(amount, row)) for name, row in zip(names, matrix, strict=True)]
        table = aligned([("", *names), *rows], "<>")
        return f"Confusion matrix (true classes down, predicted across):\n{table}"
    errors = [(n, i, j) for i, row in enumerate(matrix) for j, n in enumerate(row) if n and i != j]
    rows = [(names[i], names[j], amount(n)) for n, i, j in sorted(errors, reverse=True)[:15]]
    table = aligned([("true", "predicted", "rows"), *rows], "<<>")
    return f"Largest errors in the confusion matrix:\n{table}"
