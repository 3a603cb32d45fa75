"""Pictures of what a model has learned."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from naively.arrays import Floats, Ints
from naively.columns.cells import Cells, NumpyCells
from naively.columns.inputs import as_table
from naively.columns.labels import read_labels
from naively.columns.table import FrameTable, Table
from naively.columns.values import spell
from naively.errors import InputError
from naively.explain.summary import describe_column
from naively.explain.terms import column_importances
from naively.model.model import Model
from naively.plot.style import COLOURS, GREY, axes, finished, legend_beside, text

_MOST_VALUES = 12
_MOST_DRAWN = 4  # classes in one column's picture


def importances(model: Any, top: int = 15, ax: Axes | None = None) -> Axes:
    """Show the most important columns of a fitted classifier."""
    core = model if isinstance(model, Model) else model._fitted()
    shares = column_importances(core)
    best = np.argsort(-shares, kind="stable")[:top]
    ax = axes(ax, 6, 1.1 + 0.27 * len(best))
    ax.bar_label(
        ax.barh(range(len(best)), shares[best], 0.7, color=COLOURS[0]),
        fmt="{:.0%}",
        padding=3,
        size="small",
    )
    ax.set_yticks(range(len(best)), [text(core.schema.title(position)) for position in best])
    ax.margins(x=0.1, y=0.02)
    ax.locator_params(axis="x", nbins=5)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.yaxis.set_inverted(True)
    return finished(ax, "Importance", "share of the evidence")


def column(model: Any, X: Any, y: Any, name: str | int, ax: Axes | None = None) -> Axes:
    """Show a column by class, with the fitted density or the thresholds over its histogram."""
    core = model._fitted()
    position = core.schema.position(name)
    table = as_table(X, core.schema, np.array([position]))
    labels = read_labels(y, table.n_rows)
    return column_of(core, table, labels.among(core.classes).codes, position, ax)


def column_of(
    model: Model, table: Table, codes: Ints, position: int, ax: Axes | None = None
) -> Axes:
    facts = describe_column(model, position)
    if not facts:
        raise InputError(f"The model ignores the column {model.schema.title(position)!r}.")
    ax, title = axes(ax), text(model.schema.title(position), 44)
    if "words" in facts:
        return finished(_words(ax, model, facts["words"]), f"{title}: telling words")
    if "values" in facts and "edges" not in facts:
        totals = np.maximum(model.counts.class_counts[:, None], 1e-300)
        return finished(
            _bars(
                ax,
                model,
                [*facts["values"], "(missing)"],
                np.c_[facts["counts"], facts["missing"]] / totals,
            ),
            title,
            "share of the class",
        )
    values = table.numbers(np.array([position]))[:, 0].astype(np.float64)
    known = np.isfinite(values) & (codes >= 0)
    values, codes = values[known], codes[known]
    distinct, index = np.unique(values, return_inverse=True)
    if len(distinct) <= 1 or (len(distinct) <= _MOST_VALUES / 2 and "smoothed" in facts):
        counts = np.zeros((len(model.classes), len(distinct)))
        np.add.at(counts, (codes, index), 1)
        names = [spell(value, facts["type"]) for value in distinct.tolist()]
        return finished(
            _bars(ax, model, names, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)),
            title,
            "share of the class",
        )
    return finished(_histogram(ax, model, position, values, codes, facts), title, "", "density")


def _most_distinct(model: Model, profiles: Floats) -> Ints:
    """Pick the classes to draw: those least like each other."""
    live = np.flatnonzero(model.counts.class_counts)
    if len(live) <= _MOST_DRAWN + 1:
        return live
    chosen = [live[np.argmax(model.counts.class_counts[live])]]
    while len(chosen) < _MOST_DRAWN:
        gaps = np.abs(profiles[live, None] - profiles[chosen]).sum(axis=2).min(axis=1)
        chosen.append(live[np.argmax(np.where(np.isin(live, chosen), -1, gaps))])
    return np.sort(chosen)


def _bars(ax: Axes, model: Model, names: list[str], shares: Floats) -> Axes:
    values = np.sort(np.argsort(-shares.sum(axis=0), kind="stable")[:_MOST_VALUES])
    values = values[shares[:, values].any(axis=0)]
    shown = _most_distinct(model, shares[:, values])
    height = 0.8 / len(shown)
    bars = [
        ax.barh(
            np.arange(len(values)) - 0.4 + height * (i + 0.5),
            shares[k, values],
            height,
            color=COLOURS[i],
        )
        for i, k in enumerate(shown)
    ]
    ax.set_yticks(range(len(values)), [text(names[value], 24) for value in values])
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.locator_params(axis="x", nbins=4)
    ax.yaxis.set_inverted(True)
    legend_beside(ax, bars, [text(model.classes[k], 20) for k in shown], len(model.classes))
    return ax


def _histogram(
    ax: Axes, model: Model, position: int, values: Floats, codes: Ints, facts: dict[str, Any]
) -> Axes:
    low, high = np.quantile(values, [0.002, 0.995], method="nearest")
    low, high = (low, high) if low < high else (values.min(), values.max())
    count = int(np.clip(np.sqrt(len(values)), 8, 40))
    edges = np.linspace(low, high, count + 1)
    if np.all(values % 1 == 0) and high - low < 1e9:  # as many whole numbers in each bin
        step = np.ceil((high - low + 1) / count)
        edges = np.arange(low - 0.5, high + step, step)
    heights = np.array(
        [
            np.histogram(values[codes == k], edges)[0] / max(1, np.sum(codes == k))
            for k in range(len(model.classes))
        ]
    ) / np.diff(edges)
    shown = _most_distinct(model, heights.cumsum(axis=1))
    grid = np.linspace(edges[0], edges[-1], 200)
    curves = _densities(model, position, grid, facts)
    areas = []
    for k, colour in zip(shown, COLOURS, strict=False):
        areas.append(ax.stairs(heights[k], edges, fill=True, color=colour, alpha=0.35))
        if curves is not None:
            ax.plot(grid, curves[:, k], color=colour, linewidth=1.5)
    for edge in facts.get("edges", ()) if curves is None else ():
        ax.axvline(edge, color=GREY, linestyle="--")
    ax.set(xlim=edges[[0, -1]], ylim=(0, 1.25 * heights[shown].max() or 1), yticks=[])
    ax.locator_params(axis="x", nbins=4)
    if facts["type"] == "date":
        ax.xaxis.set_major_locator(MaxNLocator(4))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda days, _: spell(float(days), "date")[:16]))
    legend_beside(ax, areas, [text(model.classes[k], 20) for k in shown], len(model.classes))
    return ax


def _densities(model: Model, position: int, grid: Floats, facts: dict[str, Any]) -> Floats | None:
    """Score rows in which only this column is known."""
    terms = next(part for part in model.terms if position in part.columns)
    if not (terms.has_density or "smoothed" in facts):
        return None
    cells: dict[int, Cells] = dict.fromkeys(
        model.used.tolist(), NumpyCells(np.full(len(grid), np.nan))
    )
    cells[position] = NumpyCells(np.maximum(grid, terms.least_value))
    joint = model.joint_log_probabilities(
        FrameTable(model.schema, cells, len(grid)), weighted=False
    )
    densities = np.exp(joint) / np.maximum(model.priors(), 1e-300)
    if "smoothed" in facts:  # soften the steps of the bins
        window = np.hanning(11) / np.hanning(11).sum()
        densities = np.column_stack(
            [np.convolve(np.pad(own, 5, "edge"), window, "valid") for own in densities.T]
        )
    return densities


def _words(ax: Axes, model: Model, words: list[list[str]]) -> Axes:
    shown = np.sort(np.argsort(-model.counts.class_counts, kind="stable")[:_MOST_DRAWN])
    for i, k in enumerate(shown):
        for line, word in enumerate([model.classes[k], *words[k][:10]]):
            style: dict[str, Any] = {"weight": "bold", "color": COLOURS[i]} if line == 0 else {}
            ax.text(
                i / len(shown),
                1 - (line + 1) / 11.5,
                text(word, 56 // len(shown)),
                transform=ax.transAxes,
                **style,
            )
    ax.set_axis_off()
    return ax
