"""Layout and axes for the report's figures.

Margins are set in inches, because matplotlib's layout engines draw a figure several times over.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from activations_jax.report.style import plain
from activations_jax.tasks import Metric

WIDTH = 9.0
GREY = "#666666"


@dataclass(frozen=True)
class Drawing:
    figure: Figure
    title: str
    caption: str


def label(name: str) -> str:
    """A name that fits a margin. A long one loses its middle, since its ends tell it from its like."""
    name = " ".join(name.split())
    return plain(name if len(name) <= 30 else f"{name[:15]}…{name[-14:]}")


def room_for(names: Sequence[str]) -> float:
    """Inches that the longest label needs."""
    return 0.25 + 0.075 * max(len(label(name)) for name in names)


def grid(
    rows: int,
    columns: int,
    height: float,
    *,
    left: float = 0.7,
    right: float = 0.2,
    top: float = 0.3,
    bottom: float = 0.5,
    gap: tuple[float, float] = (0.75, 0.7),
) -> tuple[Figure, np.ndarray]:
    """A figure of panels `height` inches high, with `gap` inches between columns and between rows."""
    total = top + bottom + rows * height + (rows - 1) * gap[1]
    width = (WIDTH - left - right - (columns - 1) * gap[0]) / columns
    figure = Figure(figsize=(WIDTH, total))
    margins = {
        "left": left / WIDTH,
        "right": 1 - right / WIDTH,
        "top": 1 - top / total,
        "bottom": bottom / total,
    }
    spaces = {"wspace": gap[0] / width, "hspace": gap[1] / height}
    return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins | spaces)


def name_axes(axes: Axes, x: str = "", y: str = "", title: str = "", ticks: float = 0.48) -> None:
    """Labels at fixed places, which spares matplotlib from measuring every tick to place them.

    `ticks` is the inches left for those of the y axis.
    """
    width, height = axes.bbox.width / axes.figure.dpi, axes.bbox.height / axes.figure.dpi
    axes.set_xlabel(x)
    axes.set_ylabel(y)
    axes.xaxis.set_label_coords(0.5, -0.28 / height)
    axes.yaxis.set_label_coords(-ticks / width, 0.5)
    axes.set_title(title, y=1)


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
        axis.set_major_locator(FixedLocator([0.1, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 1]))
    elif not metric.is_share and 0 < 8 * low < high:
        set_scale("log")
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,), numticks=7))
    else:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    plain_ticks(axes, which, 100 if metric.is_share else 1)
    transform = axis.get_transform()
    start, end = transform.transform(np.array([low, high]))
    pad = 0.05 * (end - start or abs(end) or 1)
    getattr(axes, f"set_{which}lim")(transform.inverted().transform(np.array([start - pad, end + pad])))
    axis.grid(True)


def in_groups(names: Sequence[str], baseline: str) -> list[list[str]]:
    """The activations in groups small enough to share a panel, with the baseline in each."""
    others = [name for name in names if name != baseline]
    count = max(math.ceil(len(others) / 5), 1)
    size = math.ceil(len(others) / count)
    return [[baseline, *others[group * size : (group + 1) * size]] for group in range(count)]
