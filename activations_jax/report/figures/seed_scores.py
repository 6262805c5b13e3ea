"""The figure of every seed's test score, and of the paired differences."""

import numpy as np
from matplotlib.axes import Axes

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.panels import (
    GREY,
    Drawing,
    grid,
    label,
    name_axes,
    plain_ticks,
    room_for,
    scale_for_scores,
)
from activations_jax.report.style import colours


def draw_seeds(comparison: Comparison) -> Drawing:
    names, metric = comparison.names, comparison.metric
    palette, summary = colours(comparison.results.entries), comparison.summary
    runs = {name: comparison.chosen(name).set_index("seed") for name in names}
    scores = {name: rows[f"test_{metric.name}"] for name, rows in runs.items()}
    figure, (panels,) = grid(
        1, min(len(names), 2), 0.4 + 0.33 * len(names), left=room_for(names), top=0.15, gap=(0.35, 0)
    )
    means = summary[["mean", "ci_low", "ci_high"]].to_numpy(float)
    differences = summary[["difference", "difference_low", "difference_high"]].to_numpy(float)
    for row, name in enumerate(names):
        diverged = runs[name]["status"] == "diverged"
        _draw_row(panels[0], row, scores[name].to_numpy(), diverged.to_numpy(), means[row], palette[name])
        if name != comparison.baseline:
            paired = (scores[name] - scores[comparison.baseline]).dropna()
            either = diverged | (runs[comparison.baseline]["status"] == "diverged")
            _draw_row(
                panels[1],
                row,
                paired.to_numpy(),
                either[paired.index].to_numpy(),
                differences[row],
                palette[name],
            )

    percent = metric.is_share
    # An interval that a diverged run has stretched to zero would leave no room for a log scale.
    shown = np.concatenate([*scores.values(), means[means > 0]])
    scale_for_scores(panels[0], "x", shown, metric)
    name_axes(panels[0], f"test {metric.title}" + " (%)" * percent)
    panels[0].set_yticks(range(len(names)), [label(name) for name in names])
    if len(names) > 1:
        _scale_differences(panels[1], differences[summary["verdict"] != "baseline"], 100 if percent else 1)
        name_axes(panels[1], f"difference from {label(comparison.baseline)}" + " (points)" * percent)
        panels[1].set_yticks([])
    for axes in panels:
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
    return Drawing(
        figure,
        "Every seed",
        "A dot is one seed at the activation's chosen trial, and a cross involves a diverged run. "
        "The diamond is the mean, with its 95% interval over seeds and test examples.",
    )


def _draw_row(
    axes: Axes, row: int, values: np.ndarray, diverged: np.ndarray, interval: np.ndarray, colour: str
) -> None:
    # Accuracies often tie, so each seed has its own height.
    heights = row + np.linspace(0.02, 0.3, len(values))
    axes.plot(values[~diverged], heights[~diverged], "o", color=colour, markersize=3.5, alpha=0.6, mew=0)
    if diverged.any():
        axes.plot(values[diverged], heights[diverged], "x", color=colour, markersize=5)
    axes.plot(interval[[1, 0, 2]], [row - 0.17] * 3, "-D", color=colour, markevery=[1], markersize=5)


def _scale_differences(axes: Axes, intervals: np.ndarray, factor: int) -> None:
    axes.axvline(0, color=GREY, linewidth=1)
    sizes = np.abs(np.nan_to_num(intervals)).max(axis=1)
    typical = np.quantile(sizes, 0.5, method="lower")
    if 0 < 8 * typical < sizes.max():  # one activation far behind must not flatten the close contest
        axes.set_xscale("symlog", linthresh=10 ** np.round(np.log10(typical)))
        axes.locator_params(axis="x", numticks=7)
    else:
        axes.locator_params(axis="x", nbins=6)
    plain_ticks(axes, "x", factor)
    axes.xaxis.grid(True)
