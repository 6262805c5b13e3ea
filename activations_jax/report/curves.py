"""Activation functions and their derivatives, overlaid or one to a panel."""

import itertools
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from activations_jax.analysis.landmarks import jumps
from activations_jax.analysis.sampling import curve, forget, on_rows
from activations_jax.errors import UsageError
from activations_jax.functions import Activation, define, expand, names
from activations_jax.report.figures.panels import (
    DASHES,
    LINE,
    add_legend,
    label,
    legend_height,
    name_axes,
    only_first,
    plain_ticks,
)
from activations_jax.report.figures.panels import grid as panel_grid
from activations_jax.report.style import STYLE, WIDTH, colours, save

_MOST_OVERLAID = 6
_MOST_IN_A_COLUMN = 12
_POINTS = 2001
_QUANTITIES = ("f(x)", "f′(x)")


class _Line(NamedTuple):
    x: np.ndarray
    y: np.ndarray


class _Curves(NamedTuple):
    label: str
    lines: tuple[_Line, _Line]  # the value and the slope


def plot(
    *specs: str | Activation | Callable[..., jax.Array],
    out: str | Path | None = None,
    grid: bool | None = None,
    limits: tuple[float, float] = (-5.0, 5.0),
) -> Figure:
    """Draws values and derivatives for x within `limits`, and saves them if `out` names a PNG, SVG or PDF.

    With no specs it draws the whole catalogue. `grid` gives each function its own panel, which is the default
    for more than six. A function over an axis is drawn as its last output for the vector (1, x).
    """
    forget()
    low, high = limits
    if not (low < high and math.isfinite(high - low)):
        raise UsageError(f"The limits must be two finite numbers, the lower first, not {low:g} and {high:g}.")
    activations = dict.fromkeys(each for spec in specs or names() for each in expand(spec))
    sampled = [_sample(activation, np.linspace(low, high, _POINTS)) for activation in activations]
    with matplotlib.rc_context(STYLE):
        as_grid = len(sampled) > _MOST_OVERLAID if grid is None else grid
        figure = _grid(sampled) if as_grid else _overlay(sampled)
        for axes in figure.axes:
            _frame(axes, limits)
    if out is not None:
        save(figure, out)
    return figure


def _sample(activation: Activation, x: np.ndarray) -> _Curves:
    if not activation.elementwise:

        def last_output(x: jax.Array) -> jax.Array:
            return on_rows(activation)(jnp.stack([jnp.ones_like(x), x], axis=1)).reshape(len(x), -1)[:, -1]

        return _sample(define(last_output, name=f"{activation.label} of (1, x)"), x)

    def line(order: int) -> _Line:
        # A NaN lifts the pen, so that no line climbs a jump or crosses a pole.
        breaks = jumps(lambda x: curve(activation, x)[order])
        breaks = breaks[(x[0] <= breaks) & (breaks <= x[-1])]
        places = np.union1d(x, breaks)
        at_break = np.isclose(places[:, None], breaks, rtol=0, atol=1e-8).any(axis=1)
        return _Line(places, np.where(at_break, np.nan, curve(activation, places)[order]))

    return _Curves(activation.label, (line(0), line(1)))


def _overlay(sampled: list[_Curves]) -> Figure:
    labels = [curves.label for curves in sampled]
    figure, panels = panel_grid(2, 1, 1.2, top=legend_height(labels) + 0.05, gap=(0, 0.25))
    colour = colours(labels)
    for order, axes in enumerate(panels.flat):
        for curves, dashes in zip(sampled, itertools.cycle(DASHES)):
            axes.plot(*curves.lines[order], color=colour[curves.label], linestyle=dashes)
        name_axes(axes, "x" * order, _QUANTITIES[order])
    add_legend(panels[0, 0], list(panels[0, 0].lines), labels)
    return figure


def _grid(sampled: list[_Curves]) -> Figure:
    """Of a column's width, unless it is a gallery of more than a column can hold."""
    count = len(sampled)
    columns = min(count, 2) if count <= _MOST_IN_A_COLUMN else 4 if count <= 28 else 7
    titles = [label(curves.label, 1.15, lines=3) for curves in sampled]
    title = 0.06 + LINE * max(each.count("\n") + 1 for each in titles)
    figure, panels = panel_grid(
        math.ceil(count / columns),
        columns,
        0.85,
        left=0.38,
        top=title + 0.22,
        gap=(0.4, title + 0.2),
        width=WIDTH * max(columns / 2, 1),
    )
    colour = colours(_QUANTITIES)
    for index, (axes, curves) in enumerate(zip(only_first(panels, count), sampled, strict=True)):
        for line, quantity, dashes in zip(curves.lines, _QUANTITIES, DASHES, strict=False):
            axes.plot(*line, color=colour[quantity], linestyle=dashes, label=quantity)
        name_axes(axes, "x" * (index + columns >= count), title=titles[index])
        axes.locator_params(nbins=3, steps=[1, 2, 5, 10])
    figure.legend(handles=list(figure.axes[0].lines), loc="upper center", ncols=2, borderaxespad=0.1)
    return figure


def _frame(axes: Axes, limits: tuple[float, float]) -> None:
    """Sets the limits, leaving out the last stretch of a pole, which would flatten everything else."""
    shown = []
    for line in axes.lines:
        y = np.asarray(line.get_ydata())
        finite = y[np.isfinite(y)]
        if finite.size:
            bulk = np.percentile(finite, [3, 97])
            has_pole = finite.size < y.size and np.ptp(finite) > 10 * np.ptp(bulk) > 0
            shown.append(np.percentile(finite, [10, 90] if has_pole else [0, 100]))
    if shown and (span := np.ptp(shown)) > 0:
        axes.set_ylim(np.min(shown) - 0.05 * span, np.max(shown) + 0.05 * span)
    axes.set_xlim(limits)
    plain_ticks(axes, "x")
    plain_ticks(axes, "y")
    axes.grid(True)
