"""Pictures of an evaluation. With many classes, curves are drawn for the commonest."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn import metrics

from naively.arrays import Bools, Floats
from naively.display.text import amount
from naively.errors import InputError
from naively.evaluation.scores import Evaluation, share
from naively.plot.style import COLOURS, GREY, axes, finished, legend, legend_beside, text

_MOST_NUMBERED = 12
_MOST_CLASSES = 50
_POINTS = 400


def confusion(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """Show the rows of each true class by predicted class, shaded by their share."""
    shown = np.sort(np.argsort(-evaluation.support, kind="stable")[:_MOST_CLASSES])
    counts, places = evaluation.confusion[np.ix_(shown, shown)], range(len(shown))
    shares = np.nan_to_num(share(counts, evaluation.support[shown, None]))
    side = float(np.clip(2 + 0.28 * len(shown), 4.5, 10))
    ax = axes(ax, side + 0.5, side)
    # The root shows rare errors.
    ax.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1, interpolation="none")
    names, size = (
        [text(label, 18) for label in evaluation.classes[shown]],
        min(10, 200 / len(shown)),
    )
    slanted = max(map(len, names)) * len(names) > 30 and max(map(len, names)) > 2
    slant: dict[str, Any] = (
        {
            "rotation": 45 if len(shown) <= _MOST_NUMBERED else 90,
            "ha": "right",
            "rotation_mode": "anchor",
        }
        if slanted
        else {}
    )
    ax.set_xticks(places, names, size=size, **slant)
    ax.set_yticks(places, names, size=size)
    for (i, j), count in np.ndenumerate(
        counts if len(shown) <= _MOST_NUMBERED else np.empty((0, 0))
    ):
        colour = "white" if shares[i, j] > 0.35 else "black"
        ax.text(
            j,
            i,
            amount(count),
            ha="center",
            va="center",
            color=colour,
            size=min(11, 70 / len(shown)),
        )
    return finished(ax, "Confusion matrix", "predicted", "true")


def roc(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """Show recall against the false positive rate."""
    ax = _curves(
        evaluation,
        ax,
        lambda truth, p, w: metrics.roc_curve(truth, p, sample_weight=w)[:2],
        "lower right",
    )
    ax.plot([0, 1], [0, 1], ":", color=GREY)
    return finished(
        ax, f"ROC curve: area {evaluation.roc_auc:.3f}", "false positive rate", "recall"
    )


def precision_recall(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """Show precision against recall, which exposes a poor model of a rare class."""
    ax = _curves(
        evaluation,
        ax,
        lambda truth, p, w: metrics.precision_recall_curve(truth, p, sample_weight=w)[1::-1],
        "lower left",
    )
    if evaluation.positive is not None:
        ax.axhline(
            evaluation.support[evaluation.positive] / evaluation.support.sum(), ls=":", color=GREY
        )
    return finished(
        ax,
        f"Precision and recall: average {evaluation.average_precision:.3f}",
        "recall",
        "precision",
    )


def calibration(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """Show how often a class came true, against the probability that it was given."""
    truth, p, _, weights = evaluation.kept
    chosen = (
        p.argmax(axis=1) if evaluation.positive is None else np.full(len(p), evaluation.positive)
    )
    given = p[np.arange(len(p)), chosen]
    bins = np.minimum(given * 10, 9).astype(np.intp)
    mass, rows = np.bincount(bins, weights, 10), np.bincount(bins, minlength=10)
    x, y = (
        share(np.bincount(bins, weights * values, 10), mass)[rows >= 3]
        for values in (given, truth == chosen)
    )
    ax = _square(ax)
    ax.plot([0, 1], [0, 1], ":", color=GREY)
    ax.plot(x, y, color=COLOURS[0])
    ax.scatter(x, y, 12 + 130 * np.sqrt(rows[rows >= 3] / rows.sum()), COLOURS[0], clip_on=False)
    name = (
        "the likeliest class"
        if evaluation.positive is None
        else text(evaluation.classes[evaluation.positive])
    )
    return finished(
        ax,
        "Calibration: larger dots hold more rows",
        f"probability given to {name}",
        "share that came true",
    )


def over_time(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """Show a stream's accuracy from period to period."""
    if not (periods := evaluation.over_time):
        raise InputError("Only an evaluation with stream=True has scores over time.")
    ax = axes(ax, 6, 3.4)
    ends = [0, *(period["rows"] for period in periods)]
    ax.stairs(
        [period["accuracy"] for period in periods], ends, baseline=None, color=COLOURS[0], lw=2
    )
    ax.axhline(evaluation.baseline_accuracy, ls=":", color=GREY)
    return finished(
        ax, "Accuracy over time; dotted is the commonest class", "rows tested", "accuracy"
    )


def _square(ax: Axes | None, width: float = 4.8) -> Axes:
    ax = axes(ax, width, 4.2)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax


def _curves(
    evaluation: Evaluation,
    ax: Axes | None,
    curve: Callable[[Bools, Floats, Floats], Any],
    corner: str,
) -> Axes:
    (truth, p, _, weights), support = evaluation.kept, evaluation.support
    ax = _square(ax, 6.2 if evaluation.positive is None else 4.8)
    chosen = (
        np.argsort(-support, kind="stable")
        if evaluation.positive is None
        else [evaluation.positive]
    )
    shown, lines = [k for k in chosen if 0 < support[k] < support.sum()][: len(COLOURS)], []
    for k, colour in zip(shown, COLOURS, strict=False):
        x, y = curve(truth == k, p[:, k], weights)
        travelled = np.cumsum(np.hypot(np.diff(x, prepend=x[0]), np.diff(y, prepend=y[0])))
        some = np.unique(
            np.searchsorted(travelled, np.linspace(0, travelled[-1], _POINTS)).clip(max=len(x) - 1)
        )
        lines += ax.plot(x[some], y[some], color=colour)
    names = [text(evaluation.classes[k], 20) for k in shown]
    if len(shown) > 1:
        legend_beside(ax, lines, names, len(chosen))
    else:
        legend(ax, lines, names, loc=corner)
    return ax
