"""What all the pictures share."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from naively.display.explanation import AGAINST, FOR
from naively.display.text import printable
from naively.files.atomic import replacing

COLOURS = [FOR, AGAINST, "#2f9e6e", "#9b59b6", "#c9a400", "#5b6770"]  # also the most classes drawn
GREY = "#9aa3ab"
_WIDE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Microsoft YaHei",
    "Arial Unicode MS",
)


def axes(ax: Axes | None, width: float = 5.5, height: float = 3.6) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def text(value: object, longest: int = 32) -> str:
    """Keep a user's dollar signs from being read as mathematics."""
    return printable(value, longest).replace("$", r"\$")


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    # Labels are set afterwards, because matplotlib hides those that start with an underscore.
    drawn = ax.legend(handles, ["-"] * len(labels), frameon=False, fontsize="small", **options)
    for entry, label in zip(drawn.get_texts(), labels, strict=True):
        entry.set_text(label)


def legend_beside(ax: Axes, handles: Sequence[Any], labels: Sequence[str], total: int) -> None:
    """Name the classes that are drawn, of a `total`, where the names can cover nothing."""
    title = f"{len(labels)} of {total} classes" if len(labels) < total else None
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "handlelength": 1.0}
    legend(ax, handles, labels, title=title, title_fontsize="small", **place)


def finished(ax: Axes, title: str, x: str = "", y: str = "") -> Axes:
    title_text = ax.set_title(title, loc="left", fontsize="medium", fontweight="bold")
    ax.set(xlabel=x, ylabel=y)
    drawn = ax.get_legend()
    labels = [
        title_text,
        ax.xaxis.label,
        ax.yaxis.label,
        *ax.get_xticklabels(),
        *ax.get_yticklabels(),
        *ax.texts,
    ]
    for label in labels + (drawn.get_texts() if drawn else []):
        if not label.get_text().isascii():
            label.set_fontfamily([*mpl.rcParams["font.family"], *_installed_wide_fonts()])
    return ax


@cache
def _installed_wide_fonts() -> list[str]:
    """matplotlib's own font has no Chinese or Japanese."""
    return sorted(set(_WIDE_FONTS).intersection(font_manager.fontManager.get_font_names()))


def save(draw: Callable[[Axes], Any], path: Path) -> None:
    figure = Figure((6, 3.4), layout="constrained")
    draw(figure.subplots())
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
