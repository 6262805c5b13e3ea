"""Why: where each layer's inputs fall on its activation, and the shapes that learnable activations took."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.panels import GREY, Drawing, grid, label
from activations_jax.report.style import colours

_NAMES = ("layers", "input_quantiles", "curve_x", "curve_start", "curve_learned", "learnable")
_PANELS = 48  # in all, unless that leaves an activation fewer than three


def draw_inputs(comparison: Comparison, names: list[str]) -> Drawing:
    runs = {name: comparison.results.arrays(comparison.example(name), *_NAMES) for name in names}
    depth = max(len(run["layers"]) for run in runs.values())
    count = min(depth, max(_PANELS // len(names), 3))
    rows = math.ceil(count / 4)
    figure, panels = grid(
        rows * len(names), math.ceil(count / rows), 1.0, left=0.55, top=0.65, bottom=0.3, gap=(0.5, 0.55)
    )
    palette = colours(comparison.results.entries)
    for own, (name, run) in zip(panels.reshape(len(names), -1), runs.items(), strict=True):
        shown = _layers_to_show(run["learnable"], count)
        for axes, layer in zip(own, shown, strict=False):
            _draw_layer(axes, run, layer, palette[name])
            axes.set_title(f"{label(name)}, layer {layer + 1}", y=1, fontsize=8.5)
        for axes in own[len(shown) :]:
            axes.set_visible(False)

    key = {
        "inputs at the start": Patch(fill=False, edgecolor=GREY, linewidth=0.8),
        "inputs at the end": Patch(facecolor=GREY, alpha=0.3, linewidth=0),
        "activation": Line2D([], [], color="black"),
    }
    learnable = any(run["learnable"].any() for run in runs.values())
    if learnable:
        key["before learning"] = Line2D([], [], color="black", linewidth=1, linestyle="--")
    figure.legend(key.values(), key, loc="upper center", ncols=len(key))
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
    shown = np.unique(np.linspace(0, len(learnable) - 1, count).round().astype(int))
    if learnable.any() and not learnable[shown].any():
        shown[len(shown) // 2] = learnable.argmax()
    return sorted(shown.tolist())


def _draw_layer(axes: Axes, run: dict[str, np.ndarray], layer: int, colour: str) -> None:
    x, start = run["curve_x"][layer], run["curve_start"][layer]
    if run["learnable"][layer]:
        low, median, high = run["curve_learned"][layer]
        axes.fill_between(x, low, high, color=colour, alpha=0.35, linewidth=0)
        axes.plot(x, start, "--", color="black", linewidth=0.8)
        axes.plot(x, median, color=colour)
    else:
        axes.plot(x, start, color=colour)

    before, after = run["input_quantiles"][[0, -1], layer].astype(float)
    for quantiles, face, edge in ((after, (colour, 0.22), "none"), (before, "none", GREY)):
        if np.isfinite(quantiles).all():
            inputs, density = _density(quantiles)
            # Heights are shares of the panel, whatever the activation's range.
            axes.fill(inputs, 0.85 * density, transform=axes.get_xaxis_transform(), fc=face, ec=edge, lw=0.8)
    if not np.isfinite(after).all():
        axes.text(0.04, 0.85, "diverged", transform=axes.transAxes, color=GREY)
    axes.locator_params(axis="x", nbins=4)
    axes.locator_params(axis="y", nbins=2)
    axes.tick_params(labelsize=7.5, length=2)


def _density(quantiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The outline of a histogram with these evenly spaced quantiles, with a peak of 1."""
    if quantiles[0] == quantiles[-1]:
        return np.repeat(quantiles[0], 2), np.array([0.0, 1.0])
    edges = np.linspace(quantiles[0], quantiles[-1], 13)
    below = np.interp(edges, quantiles, np.linspace(0, 1, len(quantiles)))
    below[0] = 0  # inputs that tie at the lowest value belong to the first bin
    shares = np.diff(below)
    return np.repeat(edges, 2), np.pad(np.repeat(shares / shares.max(), 2), 1)
