"""Pictures of the evidence that a term gives."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap

from naively.arrays import Floats
from naively.display.explanation import AGAINST, FOR
from naively.errors import InputError
from naively.explain.effects import effects_of
from naively.explain.scorecard import positive_class
from naively.model.model import Model
from naively.plot.style import COLOURS, GREY, axes, finished, legend_beside, text
from naively.terms.base import Effect

_MOST_BARS, _MOST_CLASSES, _TICKS = 14, 4, 6


def effect(model: Any, term: Any, ax: Axes | None = None) -> Axes:
    """Show a term's evidence: steps for a number, bars for categories, a heat map for a pair."""
    core = model if isinstance(model, Model) else model._fitted()
    found = [own for own in effects_of(core, term) if own.cells]
    if not found:
        raise InputError(f"{term!r} has no cells. Its evidence is its density: see plot.column.")
    strongest = max(found, key=lambda own: own.counts.sum(axis=1) @ own.evidence.var(axis=1))
    return draw_effect(core, strongest, ax)


def draw_effect(model: Model, effect: Effect, ax: Axes | None = None) -> Axes:
    ax, (curves, names) = axes(ax), _log_odds(model, effect)
    scale = f"log odds of {names[0]}" if len(names) == 1 or effect.sides else "evidence"
    if effect.sides:
        _heat_map(ax, effect, curves[0], scale)
        return finished(ax, text(effect.title, 44))
    handles = (
        _bars(ax, effect, curves) if effect.edges is None else _steps(ax, model, effect, curves)
    )
    if len(names) > 1:
        legend_beside(ax, handles, names, len(model.classes))
    if effect.edges is None and (held := np.count_nonzero(effect.counts.any(axis=1))) > _MOST_BARS:
        scale += f", for {len(ax.get_yticks())} of {held:,} values"
    labels = (scale, "") if effect.edges is None else ("wider steps hold more rows", scale)
    return finished(ax, text(effect.title, 44), *labels)


def _log_odds(model: Model, effect: Effect) -> tuple[Floats, list[str]]:
    """Of two classes show the positive one, and of more those that the term moves most."""
    evidence = np.nan_to_num(effect.evidence, posinf=30, neginf=-30)
    if len(model.classes) == 2:
        shown = np.array([positive_class(model)])
        curves = evidence[:, shown] - evidence[:, 1 - shown]
    else:
        curves = evidence - evidence.mean(axis=1, keepdims=True)
        shown = np.argsort(-(effect.counts.sum(axis=1) @ curves**2), kind="stable")[:_MOST_CLASSES]
        curves = curves[:, shown]
    return curves.T, [text(model.classes[k], 20) for k in shown]


def _steps(ax: Axes, model: Model, effect: Effect, curves: Floats) -> list[Any]:
    """The last cell holds the missing values, which stand apart as dots."""
    rows = effect.counts.sum(axis=1)
    # One very common value, such as 0, must leave room for the rest.
    widths = np.minimum(
        rows[:-1], np.maximum(0.3 * (rows[:-1].sum() - rows[:-1]), rows[:-1].mean())
    )
    widths += 0.1 * max(widths.mean(), 1e-300)
    bounds = np.append(0, widths.cumsum()) / widths.sum()
    ax.axhline(0, color=GREY, linewidth=0.8)
    handles = []
    for curve, colour in zip(curves, COLOURS, strict=False):
        handles.append(ax.stairs(curve[:-1], bounds, baseline=None, color=colour, linewidth=1.8))
        ax.scatter([1.14] * int(rows[-1] > 0), curve[-1:][: int(rows[-1] > 0)], 25, colour)
    names = [cell.rpartition(" to ")[2] for cell in effect.cells[:-2]]
    gap, marked = min(0.45, 0.04 + 0.024 * max(map(len, names), default=0)), [0]
    for place in range(1, len(bounds) - 1):
        if bounds[place] - bounds[marked[-1]] >= (max(gap, 0.12) if marked[-1] else 0):
            marked.append(place)
    marked = [place for place in marked[1:] if not rows[-1] or bounds[place] < 1.04 - gap / 2]
    ticks = {bounds[place]: text(names[place - 1], 16) for place in marked}
    ticks |= {1.14: "missing"} if rows[-1] else {}
    ax.use_sticky_edges = False
    ax.margins(0.02, 0.08)
    ax.set_xticks(list(ticks), list(ticks.values()), size="small")
    return handles


def _bars(ax: Axes, effect: Effect, curves: Floats) -> list[Any]:
    rows = effect.counts.sum(axis=1)
    shown = np.sort(
        np.argsort(-rows * (0.1 + np.abs(curves).max(axis=0)), kind="stable")[:_MOST_BARS]
    )
    shown, height = shown[rows[shown] > 0], 0.8 / len(curves)
    places = np.arange(len(shown)) - 0.4 + height / 2
    handles = [
        ax.barh(places + height * i, curve[shown], height, color=COLOURS[i])
        for i, curve in enumerate(curves)
    ]
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_yticks(range(len(shown)), [text(effect.cells[i], 22) for i in shown], size="small")
    ax.locator_params(axis="x", nbins=4)
    ax.yaxis.set_inverted(True)
    return handles


def _heat_map(ax: Axes, effect: Effect, log_odds: Floats, scale: str) -> None:
    assert effect.sides is not None
    down, across = effect.sides
    held = effect.counts.any(axis=1).reshape(len(down), len(across))
    rows, columns = np.flatnonzero(held.any(axis=1)), np.flatnonzero(held.any(axis=0))
    grid = np.where(held, log_odds.reshape(held.shape), np.nan)[np.ix_(rows, columns)]
    down, across = [down[i] for i in rows], [across[i] for i in columns]
    ax.set_facecolor("#eceff1")  # cells that no row fell in
    colours = LinearSegmentedColormap.from_list("", [AGAINST, "white", FOR])
    image = ax.imshow(
        grid, colours, CenteredNorm(), aspect="auto", origin="lower", interpolation="none"
    )
    ax.figure.colorbar(image, ax=ax, label=scale)
    for axis, names, slant in ((ax.yaxis, down, 0), (ax.xaxis, across, 40)):
        some = range(0, len(names), len(names) // (2 * _TICKS) + 1)
        labels = [text(names[i], 18) for i in some]
        axis.set_ticks(
            some, labels, size="small", rotation=slant, ha="right", rotation_mode="anchor"
        )
