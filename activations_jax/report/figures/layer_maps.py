"""Why: dead units, saturated units, gradients and inputs, for every layer over training."""

from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, PowerNorm

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.panels import Drawing, grid, label, name_axes, room_for
from activations_jax.report.markup import Table
from activations_jax.study.trials import run_keys

_DECADES = 12  # of the colour scale, below its largest value


@dataclass(frozen=True)
class Layers:
    """An activation's diagnostics as (moments, layers), averaged over the seeds at its chosen trial."""

    epochs: np.ndarray
    dead: np.ndarray
    saturated: np.ndarray
    log_gradient: np.ndarray
    log_spread: np.ndarray


def read_layers(comparison: Comparison) -> dict[str, Layers]:
    """Nothing for an activation whose model has no activation layer."""
    found = {}
    for name in comparison.names:
        runs = [
            comparison.results.arrays(key, "probe_epochs", "dead", "saturated", "gradient", "input_quantiles")
            for key in run_keys(comparison.chosen(name))
        ]
        if not all("dead" in run and run["dead"].size for run in runs):
            continue
        stacks = {key: np.array([run[key] for run in runs], float) for key in runs[0]}
        # A diverged run has no numbers, which no share of dead units may hide.
        broken = ~np.isfinite(stacks["gradient"])
        quantiles = np.where(broken[..., None], np.nan, stacks["input_quantiles"])
        measures = (
            stacks["dead"],
            stacks["saturated"],
            stacks["gradient"],
            quantiles[..., -1] - quantiles[..., 0],
        )
        dead, saturated, gradient, spread = (
            np.ma.masked_invalid(np.where(broken, np.nan, measure)).mean(0).filled(np.nan)
            for measure in measures
        )
        with np.errstate(divide="ignore"):
            found[name] = Layers(
                runs[0]["probe_epochs"], dead, saturated, np.log10(gradient), np.log10(spread)
            )
    return found


def layers_table(layers: dict[str, Layers]) -> Table:
    def worst(of: Layers, shares: np.ndarray) -> str:
        if np.isnan(shares).all():  # a function over an axis, such as softmax, has no slope of its own
            return "diverged" if np.isnan(of.log_gradient[-1]).all() else "not defined"
        most = np.nanmax(shares)
        return "none" if most == 0 else f"{most:.1%} in layer {np.nanargmax(shares) + 1}"

    def reach(log_gradient: np.ndarray) -> str:
        first, last = float(log_gradient[0]), float(log_gradient[-1])
        if np.isnan(first) or np.isnan(last):
            return "diverged"
        return "no gradient" if np.isinf(last) else f"{10 ** (first - last):.2g}"

    return Table(
        ["Activation", "Most dead", "Most saturated", "Gradient ratio, start", "Gradient ratio, end"],
        [
            [
                name,
                worst(of, of.dead[-1]),
                worst(of, of.saturated[-1]),
                reach(of.log_gradient[0]),
                reach(of.log_gradient[-1]),
            ]
            for name, of in layers.items()
        ],
        "The worst layer at the end of training. A unit is dead if no input of the probe batch gets a "
        "gradient through it, and saturated if nearly all lie where the curve is flat. The ratio is the "
        "first layer's gradient over the last's: far below 1 it vanishes, and far above 1 it explodes.",
    )


def draw_layers(layers: dict[str, Layers]) -> Drawing:
    names = list(layers)
    depth = max(of.dead.shape[1] for of in layers.values())
    height = len(names) * float(np.clip(0.1 * depth, 0.45, 1.3 if len(names) <= 6 else 0.7))
    figure, (panels,) = grid(1, 4, height, left=room_for(names), right=0.65, top=0.85, gap=(0.25, 0))
    measures = (
        ("dead units (%)", [100 * of.dead for of in layers.values()], "YlOrBr"),
        ("saturated units (%)", [100 * of.saturated for of in layers.values()], "YlOrBr"),
        ("gradient size", [of.log_gradient for of in layers.values()], "viridis"),
        ("spread of inputs", [of.log_spread for of in layers.values()], "plasma"),
    )
    epochs = layers[names[0]].epochs
    marked = sorted({0, len(epochs) // 2, len(epochs) - 1})
    for axes, (title, blocks, colours) in zip(panels, measures, strict=True):
        _draw_blocks(axes, blocks, title, colours)
        axes.set_xticks([place + 0.5 for place in marked], [f"{epochs[place]:g}" for place in marked])
        axes.set(xlim=(0, len(epochs)), ylim=(len(names), 0), yticks=[])
        axes.spines[:].set_visible(False)
        name_axes(axes, "epoch")
    panels[0].set_yticks(np.arange(len(names)) + 0.5, [label(name) for name in names])
    panels[0].tick_params(axis="y", length=0)
    for row, of in enumerate(layers.values()):
        count = of.dead.shape[1]
        for layer, place, align in ((1, 0.06, "top"), (count, 0.94, "bottom"))[: min(count, 2)]:
            panels[-1].text(1.02 * len(epochs), row + place, f"layer {layer}", fontsize=7, va=align)
    return Drawing(
        figure,
        "Layers over training",
        "Each block has a row for every activation layer, the first on top. Values are measured on a fixed "
        "probe batch at the chosen trial, and averaged over the seeds that had not diverged; grey has no "
        "value. The gradient is taken at the layer's input (root mean square). The spread is the width "
        "of the central 97% of the inputs.",
    )


def _draw_blocks(axes: Axes, blocks: list[np.ndarray], title: str, colours: str) -> None:
    """One heat map (moments, layers) for each activation, down the axes, under a common colour bar."""
    if title.endswith("(%)"):
        ticks, labels = [0, 10, 50, 100], ["0", "10", "50", "100"]
        scale: Normalize = PowerNorm(0.5, 0, 100)  # a tenth of the units is worth seeing
    else:
        finite = np.concatenate([block[np.isfinite(block)] for block in blocks])
        low, high = (int(np.floor(finite.min())), int(np.ceil(finite.max()))) if finite.size else (-1, 0)
        high = max(high, low + 1)
        ticks = [max(low, min(high, 0) - _DECADES), high]
        ticks[1:1] = [sum(ticks) // 2] * (ticks[1] - ticks[0] > 1)
        labels = [f"{10.0**tick:g}" for tick in ticks]
        scale = Normalize(ticks[0], ticks[-1])
    palette = matplotlib.colormaps[colours].with_extremes(bad="#cccccc")
    for row, block in enumerate(blocks):
        extent = (0, len(block), row + 0.94, row + 0.06)
        shown = np.clip(block.T, ticks[0], ticks[-1])
        axes.imshow(shown, palette, scale, aspect="auto", interpolation="nearest", extent=extent)
    inches = axes.bbox.height / axes.figure.dpi
    bar = axes.inset_axes((0.1, 1 + 0.35 / inches, 0.8, 0.1 / inches))
    axes.figure.colorbar(ScalarMappable(scale, palette), cax=bar, orientation="horizontal")
    bar.set_xticks(ticks, labels, fontsize=8)
    name_axes(bar, title=title)
