"""Layout and axes for the report's figures.

Margins are set in inches, because matplotlib's layout engines draw a figure several times over.
"""

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from activations_jax.report.style import SMALLEST_TYPE, WIDTH, StyledFigure, plain
from activations_jax.tasks import Metric

GREY = "#666666"
LINE = 0.125  # inches that a line of text takes
# Within a panel, dashes repeat what the colours say.
DASHES = ("-", (0, (5, 1.2)), (0, (1.2, 1)), (0, (5, 1.2, 1.2, 1.2)), (0, (2.5, 1.2)), (0, (9, 1.5)))


@dataclass(frozen=True)
class Drawing:
    figure: Figure
    title: str
    caption: str


@functools.cache
def _width_of(character: str) -> float:
    font = FontProperties(size=SMALLEST_TYPE)
    # Between bars, since only ink is measured.
    alone, between = (
        text_to_path.get_text_width_height_descent(text, font, False)[0] for text in ("||", f"|{character}|")
    )
    return (between - alone) / 72


def text_width(text: str) -> float:
    """Of its longest line, in inches, in the smallest type."""
    return max(sum(map(_width_of, line)) for line in text.split("\n"))


def label(name: str, room: float = 1.1, lines: int = 2) -> str:
    """A name within `room` inches. A long one loses its middle, since its ends tell it from its like."""
    name = " ".join(name.split())
    text, kept = name, min(len(name), 200) // 2
    while len(broken := _broken(text, room)) > lines and kept > 1:
        kept -= 1
        text = f"{name[:kept]}…{name[-kept:]}"
    return plain("\n".join(broken))


def _broken(text: str, room: float) -> list[str]:
    lines = [""]
    for piece in re.findall(r"[\w.]{1,8}[^\w.]?|.", text):
        if lines[-1] and text_width(lines[-1] + piece) > room:
            lines.append("")
        lines[-1] += piece
    return lines


def room_for(names: Sequence[str]) -> float:
    """Inches of margin that the longest label needs."""
    return 0.12 + max(text_width(label(name)) for name in names)


def grid(
    rows: int,
    columns: int,
    height: float | Sequence[float],
    *,
    left: float = 0.55,
    right: float = 0.12,
    top: float = 0.2,
    bottom: float = 0.36,
    gap: tuple[float, float] = (0.55, 0.5),
    width: float = WIDTH,
) -> tuple[Figure, np.ndarray]:
    """A figure as wide as a column, with rows `height` inches high and `gap` inches (x, y) apart."""
    heights = np.broadcast_to(height, rows)
    total = top + bottom + heights.sum() + (rows - 1) * gap[1]
    wide = (width - left - right - (columns - 1) * gap[0]) / columns
    figure, panels = StyledFigure(figsize=(width, total)), np.empty((rows, columns), object)
    for row, column in np.ndindex(rows, columns):
        x, y = left + column * (wide + gap[0]), total - top - heights[: row + 1].sum() - row * gap[1]
        panels[row, column] = figure.add_axes((x / width, y / total, wide / width, heights[row] / total))
    return figure, panels


def only_first(panels: np.ndarray, count: int) -> list[Axes]:
    """The first `count` panels. The others leave the figure."""
    for axes in panels.flat[count:]:
        axes.remove()
    return list(panels.flat[:count])


def inches(axes: Axes) -> tuple[float, float]:
    return axes.bbox.width / axes.figure.dpi, axes.bbox.height / axes.figure.dpi


def name_axes(axes: Axes, x: str = "", y: str = "", title: str = "", ticks: float = 0.4) -> None:
    """Labels at fixed places, which spares matplotlib from measuring every tick to place them.

    `ticks` is the inches left for those of the y axis. The panel narrows if its scale has longer ones.
    """
    if y and (lacking := _widest_tick(axes) + 0.06 - ticks) > 0:
        (left, bottom, wide, high), shift = axes.get_position().bounds, lacking / WIDTH
        axes.set_position((left + shift, bottom, wide - shift, high))
        ticks += lacking
    width, height = inches(axes)
    axes.set_xlabel(x)
    axes.set_ylabel(y)
    axes.xaxis.set_label_coords(0.5, -0.2 / height)
    axes.yaxis.set_label_coords(-ticks / width, 0.5)
    axes.set_title(title)


def _widest_tick(axes: Axes) -> float:
    low, high = sorted(axes.get_ylim())
    values = [value for value in axes.yaxis.get_majorticklocs() if low <= value <= high]
    return max(map(text_width, axes.yaxis.get_major_formatter().format_ticks(values)), default=0)


def legend_height(names: Sequence[str]) -> float:
    """Inches that `add_legend` takes."""
    return 0.08 + LINE * math.ceil(len(names) / _legend_columns(names))


def add_legend(axes: Axes, handles: Sequence[Artist], names: Sequence[str], above: float = 0) -> None:
    """Across the figure, starting `above` inches over the panel."""
    figure = axes.figure
    figure.legend(
        handles,
        [label(name, WIDTH - 0.5, lines=1) for name in names],
        loc="lower center",
        bbox_to_anchor=(0.5, (axes.bbox.y1 + above * figure.dpi) / figure.bbox.height),
        ncols=_legend_columns(names),
        handlelength=2.4,
        borderpad=0,
        borderaxespad=0.4,
    )


def _legend_columns(names: Sequence[str]) -> int:
    most = max(int(WIDTH / (max(map(text_width, names)) + 0.4)), 1)
    return math.ceil(len(names) / math.ceil(len(names) / most))


def plain_ticks(axes: Axes, which: Literal["x", "y"], factor: float = 1) -> None:
    axis = getattr(axes, f"{which}axis")
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{factor * value:g}".replace("-", "−")))
    axis.set_minor_locator(NullLocator())


def scale_for_scores(axes: Axes, which: Literal["x", "y"], values: ArrayLike, metric: Metric) -> None:
    """Limits and a scale on which good scores can be told apart even beside poor ones."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0.0, 1.0)
    axis, set_scale = getattr(axes, f"{which}axis"), getattr(axes, f"set_{which}scale")
    if metric.is_share and low < 0.8 and high > 0.9:
        set_scale(
            "function", functions=(lambda a: -np.log(np.maximum(1.02 - a, 1e-3)), lambda b: 1.02 - np.exp(-b))
        )
        axis.set_major_locator(FixedLocator([0.1, 0.5, 0.8, 0.9, 0.95, 0.98, 1]))
    elif not metric.is_share and 0 < 8 * low < high:
        set_scale("log")
        axis.set_major_locator(LogLocator(subs=(1, 3) if high < 200 * low else (1,), numticks=5))
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    plain_ticks(axes, which, 100 if metric.is_share else 1)
    transform = axis.get_transform()
    start, end = transform.transform(np.array([low, high]))
    pad = 0.05 * (end - start or abs(end) or 1)
    getattr(axes, f"set_{which}lim")(transform.inverted().transform(np.array([start - pad, end + pad])))
    axis.grid(True)


def evenly_spread(total: int, most: int) -> np.ndarray:
    """Up to `most` places among `total`, from the first to the last."""
    return np.unique(np.linspace(0, total - 1, most).round().astype(int))


def in_groups(names: Sequence[str], baseline: str) -> list[list[str]]:
    """The activations in groups small enough to share a panel, with the baseline in each."""
    others = [name for name in names if name != baseline]
    count = max(math.ceil(len(others) / 5), 1)
    size = math.ceil(len(others) / count)
    return [[baseline, *others[group * size : (group + 1) * size]] for group in range(count)]
