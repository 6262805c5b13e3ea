"""How the activations' learned parameters moved over training."""

import math
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.panels import (
    DASHES,
    Drawing,
    add_legend,
    evenly_spread,
    grid,
    inches,
    label,
    legend_height,
    name_axes,
    only_first,
    plain_ticks,
)
from activations_jax.study.learned_table import learned_table
from activations_jax.study.trials import run_keys
from activations_jax.training.learned_parameters import ARRAYS


def draw_learned(comparison: Comparison) -> Drawing | None:
    runs = comparison.counted[comparison.counted["status"] != "diverged"]
    table = learned_table({key: comparison.results.arrays(key, *ARRAYS) for key in run_keys(runs)})
    if table.empty:
        return None
    layers = np.unique(table["layer"])
    shown = layers[evenly_spread(len(layers), len(DASHES))]
    shades = matplotlib.colormaps["viridis"](np.linspace(0, 0.8, len(shown)))
    lines = {
        layer: {"color": shade, "linestyle": dashes}
        for layer, shade, dashes in zip(shown, shades, DASHES, strict=False)
    }
    parameters = table[table["layer"].isin(shown)].groupby(["activation", "parameter"], sort=False)
    count, names = parameters.ngroups, [f"layer {layer}" for layer in shown]
    columns, title = 1 if count < 4 else 2, 0.17
    figure, panels = grid(
        math.ceil(count / columns),
        columns,
        1.2 if count == 1 else 0.9,
        top=legend_height(names) + title,
        gap=(0.58, 0.42),
    )
    for place, ((name, parameter), rows) in enumerate(parameters):
        axes = panels.flat[place]
        _draw_parameter(axes, rows, lines)
        x = "epoch" * (place + columns >= count)
        name_axes(axes, x, label(str(parameter), 0.8, 1), label(str(name), inches(axes)[0], 1))
    only_first(panels, count)
    add_legend(panels[0, 0], [Line2D([], [], **line) for line in lines.values()], names, above=title)
    return Drawing(
        figure,
        "Learned parameters",
        "Each layer's mean value at the chosen trial, averaged over the seeds that did not diverge. Where a "
        "layer has many values, the band is one standard deviation among them to either side."
        + f" {len(shown)} of the {len(layers)} layers are shown."
        * (len(shown) < len(layers)),
    )


def _draw_parameter(axes: Axes, rows: pd.DataFrame, lines: dict[int, dict[str, Any]]) -> None:
    for layer, own in rows.groupby("layer"):
        moved, line = own.groupby("epoch")[["mean", "std"]].mean(), lines[layer]
        epochs, (mean, deviation) = moved.index.to_numpy(), moved.to_numpy().T
        axes.fill_between(epochs, mean - deviation, mean + deviation, color=line["color"], alpha=0.12, lw=0)
        axes.plot(epochs, mean, **line)
    axes.locator_params(axis="x", integer=True, nbins=4)
    axes.locator_params(axis="y", nbins=4)
    plain_ticks(axes, "y")
    axes.yaxis.grid(True)
