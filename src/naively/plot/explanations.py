"""Pictures of one row's evidence."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from naively.display.explanation import AGAINST, FOR, factor, lines_of, percent
from naively.explain.explanation import Explanation
from naively.plot.style import COLOURS, GREY, axes, finished, legend_beside, text

_RULED_OUT = 10.0  # the length of an infinite bar


def waterfall(
    explanation: Explanation,
    row: int = 0,
    towards: Any = None,
    top: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Show how each term moves the log odds, from the prior to the result."""
    (described,) = explanation[row].to_dicts(towards)
    lines = lines_of(described, top)
    ax = axes(ax, 8.5, 1.3 + 0.32 * len(lines))
    steps = np.nan_to_num([line.log_odds for line in lines], posinf=_RULED_OUT, neginf=-_RULED_OUT)
    ends, places = steps.cumsum(), np.arange(len(lines))
    ax.barh(
        places,
        steps,
        0.7,
        ends - steps,
        color=[GREY, *(FOR if step > 0 else AGAINST for step in steps[1:])],
    )
    ax.vlines(ends[:-1], places[:-1], places[1:], color=GREY, linewidth=0.8)
    ax.axvline(0, color="black", linewidth=0.6)
    for place, line, end in zip(places, lines, np.maximum(ends, ends - steps), strict=True):
        change = (
            "ruled out"
            if np.isinf(line.log_odds)
            else "×÷"[line.log_odds < 0] + factor(abs(line.log_odds))
        )
        ax.annotate(
            change, (end, place), (4, 0), textcoords="offset points", va="center", fontsize="small"
        )
    ax.set_yticks(places, [text(line.label, 60) for line in lines])
    ax.use_sticky_edges = False
    ax.margins(x=0.12, y=0.03)
    ax.yaxis.set_inverted(True)
    chosen, rival = text(described["towards"]), text(described["rival"])
    title = f"Row {described['row']}: p({chosen}) is {percent(lines[-1].belief)}"
    return finished(ax, title, f"log odds of {chosen} against {rival}")


def belief(explanation: Explanation, row: int = 0, top: int = 12, ax: Axes | None = None) -> Axes:
    """Show the likeliest classes' probabilities after each term. A text goes word by word."""
    one = explanation[row]
    if len(one.terms) <= top and not one.words():
        labels, beliefs = ["prior", *one.terms], one.beliefs[0]
    else:
        lines = lines_of(one.to_dicts()[0], top)
        labels, beliefs = [line.label for line in lines], np.array([line.beliefs for line in lines])
    ax = axes(ax, 8, 1.3 + 0.3 * len(labels))
    shown = np.sort(np.argsort(-beliefs.max(axis=0), kind="stable")[: len(COLOURS)])
    curves = [
        ax.plot(beliefs[:, k], range(len(labels)), "o-", color=c, ms=4)[0]
        for k, c in zip(shown, COLOURS, strict=False)
    ]
    ax.set_yticks(range(len(labels)), [text(label, 60) for label in labels])
    ax.set_xlim(-0.02, 1.02)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_inverted(True)
    legend_beside(ax, curves, [text(one.classes[k]) for k in shown], len(one.classes))
    return finished(ax, f"Row {one.rows[0]}: belief, step by step", "probability")
