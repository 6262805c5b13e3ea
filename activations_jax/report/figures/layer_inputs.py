"""Why: where each layer's inputs fall on its activation, and the shapes that learnable activations took."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.marks import mark, plain_number
from activations_jax.report.figures.panels import (
    GREY,
    Drawing,
    add_legend,
    evenly_spread,
    grid,
    inches,
    label,
    legend_height,
    only_first,
)
from activations_jax.report.style import colours

_NAMES = ("layers", "input_quantiles", "curve_x", "curve_start", "curve_learned", "learnable")
_PANELS = 12  # in all, unless that leaves an activation fewer than a row
_COLUMNS = 3
_TITLE = 0.29  # inches


def draw_inputs(comparison: Comparison, names: list[str]) -> Drawing | None:
    runs = {name: comparison.results.arrays(comparison.example(name), *_NAMES) for name in names}
    depth = max(len(run["layers"]) for run in runs.values())
    count = min(depth, _COLUMNS * max(_PANELS // _COLUMNS // len(names), 1))
    shown = [
        (name, layer)
        for name, run in runs.items()
        for layer in _layers_to_show(run["learnable"], count)
        if np.isfinite(run["input_quantiles"][0, layer]).all()
    ]
    if not shown:
        return None
    learnable = any(run["learnable"].any() for run in runs.values())
    key = {
        "inputs at the start": Patch(fill=False, edgecolor=GREY, linewidth=0.6),
        "inputs at the end": Patch(facecolor=GREY, alpha=0.3, linewidth=0),
        "activation": Line2D([], [], color="black"),
    }
    if learnable:
        key["before learning"] = Line2D([], [], color="black", linewidth=0.6, linestyle="--")

    columns = min(2 if count in (1, 2, 4) else _COLUMNS, len(shown))
    figure, panels = grid(
        math.ceil(len(shown) / columns),
        columns,
        0.55,
        left=0.33,
        right=0.05,
        top=legend_height(list(key)) + _TITLE,
        bottom=0.16,
        gap=(0.33, _TITLE + 0.19),
    )
    palette = colours(comparison.results.entries)
    for axes, (name, layer) in zip(only_first(panels, len(shown)), shown, strict=True):
        _draw_layer(axes, runs[name], layer, palette[name])
        axes.set_title(f"{label(name, inches(axes)[0], lines=1)}\nlayer {layer + 1}", x=0, ha="left")
    add_legend(panels[0, 0], list(key.values()), list(key), above=_TITLE)
    caption = (
        "Each panel has a layer's input along x and its activation's output along y, over histograms of the "
        "inputs that are scaled to their own peaks. "
        "They are from the first seed that did not diverge."
    )
    if learnable:
        caption += (
            " A learnable activation is drawn as it ended: the median over units, in a band from the 10th to "
            "the 90th percentile."
        )
    if count < depth:
        caption += f" {count} of the {depth} layers are shown."
    return Drawing(figure, "Inputs and learned shapes" if learnable else "Inputs", caption)


def _layers_to_show(learnable: np.ndarray, count: int) -> list[int]:
    """Layers evenly spread from first to last, one of them learnable if any is."""
    shown = evenly_spread(len(learnable), count)
    if learnable.any() and not learnable[shown].any():
        shown[len(shown) // 2] = learnable.argmax()
    return sorted(shown.tolist())


def _draw_layer(axes: Axes, run: dict[str, np.ndarray], layer: int, colour: str) -> None:
    before, after = run["input_quantiles"][[0, -1], layer].astype(float)
    x, curve, diverged = run["curve_x"][layer], run["curve_start"][layer], not np.isfinite(after).all()
    axes.set_axis_off()
    if run["learnable"][layer]:
        axes.plot(x, curve, "--", color="black", linewidth=0.6)
        low, curve, high = run["curve_learned"][layer]
        axes.fill_between(x, low, high, color=colour, alpha=0.35, linewidth=0)
    axes.plot(x, curve, color=colour)
    for quantiles, face, edge in ((after, (colour, 0.22), "none"), (before, "none", GREY))[diverged:]:
        inputs, density = _density(quantiles)
        # Heights are shares of the panel, whatever the activation's range.
        axes.fill(inputs, 0.85 * density, transform=axes.get_xaxis_transform(), fc=face, ec=edge, lw=0.6)
    if diverged:
        axes.text(0.04, 0.8, "diverged", transform=axes.transAxes, color=GREY)

    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    xs, ys = _round_values(left, right), _round_values(bottom, top) if np.isfinite(curve).any() else []
    rules = [[(x, bottom), (x, top)] for x in xs] + [[(left, y), (right, y)] for y in ys]
    axes.add_collection(LineCollection(rules, colors="#dddddd", linewidths=0.5, zorder=0), autolim=False)
    mark(axes, "x", {x: plain_number(x) for x in xs})
    mark(axes, "y", {y: plain_number(y) for y in ys})


def _round_values(low: float, high: float) -> list[float]:
    """The two outermost of a few round values within these limits."""
    values = np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=2).tick_values(low, high))
    return values[(low <= values) & (values <= high)][[0, -1]].tolist()


def _density(quantiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The outline of a histogram with these evenly spaced quantiles, with a peak of 1."""
    if quantiles[0] == quantiles[-1]:
        return np.repeat(quantiles[0], 2), np.array([0.0, 1.0])
    edges = np.linspace(quantiles[0], quantiles[-1], 13)
    below = np.interp(edges, quantiles, np.linspace(0, 1, len(quantiles)))
    below[0] = 0  # inputs that tie at the lowest value belong to the first bin
    shares = np.diff(below)
    return np.repeat(edges, 2), np.pad(np.repeat(shares / shares.max(), 2), 1)
