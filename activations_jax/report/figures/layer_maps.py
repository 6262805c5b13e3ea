"""Why: dead units, saturated units, gradients and inputs, for every layer over training."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.marks import BAR_HEIGHT, colour_bar, mark, name_below, plain_number
from activations_jax.report.figures.panels import Drawing, grid, label, only_first, room_for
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


class _Map(NamedTuple):
    title: str
    shades: list[np.ndarray]  # for each activation, (moments, layers) from 0 to 1
    colours: str
    texts: dict[float, str]  # by shade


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


def draw_layers(layers: dict[str, Layers]) -> Drawing | None:
    names = list(layers)
    shares = {
        "dead": [of.dead for of in layers.values()],
        "saturated": [of.saturated for of in layers.values()],
    }
    absent = [kind for kind, blocks in shares.items() if not any((block > 0).any() for block in blocks)]
    maps = [_of_shares(f"{kind} units (%)", blocks) for kind, blocks in shares.items() if kind not in absent]
    for title, blocks, colours in (
        ("gradient size", [of.log_gradient for of in layers.values()], "viridis"),
        ("spread of inputs", [of.log_spread for of in layers.values()], "plasma"),
    ):
        if not all(np.isnan(block).all() for block in blocks):
            maps.append(_of_sizes(title, blocks, colours))
    if not maps:
        return None

    depth = max(of.dead.shape[1] for of in layers.values())
    height = len(names) * float(np.clip(0.06 * depth, 0.25, max(2.4 / len(names), 0.25)))
    figure, panels = grid(
        math.ceil(len(maps) / 2),
        2,
        height,
        left=room_for(names),
        right=0.05,
        top=BAR_HEIGHT,
        bottom=0.3,
        gap=(0.14, BAR_HEIGHT + 0.22),
    )
    epochs = layers[names[0]].epochs
    for place, (axes, each) in enumerate(zip(only_first(panels, len(maps)), maps, strict=True)):
        _draw_map(axes, each)
        moments = (0, len(epochs) // 2, len(epochs) - 1)
        mark(axes, "x", {moment + 0.5: f"{epochs[moment]:g}" for moment in moments})
        if place % 2 == 0:
            mark(axes, "y", {row + 0.5: label(name) for row, name in enumerate(names)})
        if place + 2 >= len(maps):
            name_below(axes, "epoch")
    return Drawing(
        figure,
        "Layers over training",
        "Each block has a row for every activation layer, the first on top. Values are measured on a fixed "
        "probe batch at the chosen trial, and averaged over the seeds that had not diverged; grey has no "
        "value. The gradient is taken at the layer's input (root mean square). The spread is the width "
        "of the central 97% of the inputs. Both are on logarithmic scales."
        + f" No unit was found {' or '.join(absent)}."
        * bool(absent),
    )


def _of_shares(title: str, blocks: list[np.ndarray]) -> _Map:
    """On a scale of square roots, since a tenth of the units is worth seeing."""
    texts = {math.sqrt(percent / 100): str(percent) for percent in (0, 10, 40, 100)}
    return _Map(title, [np.sqrt(block) for block in blocks], "YlOrBr", texts)


def _of_sizes(title: str, logarithms: list[np.ndarray], colours: str) -> _Map:
    finite = np.concatenate([block[np.isfinite(block)] for block in logarithms])
    low, high = (math.floor(finite.min()), math.ceil(finite.max())) if finite.size else (-1, 0)
    high = max(high, low + 1)
    low = max(low, min(high, 0) - _DECADES)
    shades = [((block - low) / (high - low)).clip(0, 1) for block in logarithms]
    return _Map(title, shades, colours, {0: plain_number(10.0**low), 1: plain_number(10.0**high)})


def _draw_map(axes: Axes, shown: _Map) -> None:
    palette = matplotlib.colormaps[shown.colours].with_extremes(bad="#cccccc")
    # One picture holds all the blocks. A cell is many pixels, or some viewers would blur it into the next.
    height = 24 + 4 * max(block.shape[1] for block in shown.shades)
    blocks = [
        np.pad(
            palette(block.T[np.arange(height) * block.shape[1] // height], bytes=True),
            [(height // 14, height // 14), (0, 0), (0, 0)],
            constant_values=255,
        )
        for block in shown.shades
    ]
    extent = (0, len(shown.shades[0]), len(blocks), 0)
    axes.set_axis_off()
    axes.imshow(np.concatenate(blocks).repeat(12, axis=1), aspect="auto", interpolation="none", extent=extent)
    colour_bar(axes, palette, shown.texts, shown.title)
