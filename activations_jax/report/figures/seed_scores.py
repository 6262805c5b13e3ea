"""The figure of every seed's test score, and of the paired differences."""

import numpy as np
import pandas as pd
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
from activations_jax.report.numbers import with_unit
from activations_jax.report.style import colours


def draw_seeds(comparison: Comparison) -> Drawing:
    names, metric, baseline = comparison.names, comparison.metric, comparison.baseline
    palette, summary = colours(comparison.results.entries), comparison.summary.set_index("activation")
    runs = {name: comparison.chosen(name).set_index("seed") for name in names}
    scores = {name: rows[f"test_{metric.name}"] for name, rows in runs.items()}
    diverged = {name: rows["status"] == "diverged" for name, rows in runs.items()}
    paired = {name: (scores[name] - scores[baseline]).dropna() for name in names if name != baseline}
    paired = {name: differences for name, differences in paired.items() if len(differences)}
    listed = [rows for rows in (names, list(paired)) if rows]
    heights = [0.05 + 0.25 * len(rows) for rows in listed]
    figure, panels = grid(len(listed), 1, heights, left=room_for(names), top=0.05, gap=(0, 0.48))
    for axes, rows in zip(panels.flat, listed, strict=True):
        axes.set_yticks(range(len(rows)), [label(name) for name in rows])
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)

    axes, percent = panels[0, 0], metric.is_share
    means = summary[["mean", "ci_low", "ci_high"]].to_numpy(float)
    for row, name in enumerate(names):
        _draw_row(axes, row, scores[name], diverged[name], means[row], palette[name])
    # An interval that a diverged run has stretched to zero would leave no room for a log scale.
    scale_for_scores(axes, "x", np.concatenate([*scores.values(), means[means > 0]]), metric)
    name_axes(axes, f"test {with_unit(metric)}")

    if paired:
        axes = panels[1, 0]
        intervals = summary.loc[list(paired), ["difference", "difference_low", "difference_high"]].to_numpy(
            float
        )
        for row, (name, differences) in enumerate(paired.items()):
            either = (diverged[name] | diverged[baseline])[differences.index]
            _draw_row(axes, row, differences, either, intervals[row], palette[name])
        _scale_differences(axes, intervals, 100 if percent else 1)
        name_axes(axes, f"difference from {label(baseline, 0.6, lines=1)}" + " (points)" * percent)
    return Drawing(
        figure,
        "Every seed",
        "A dot is one seed at the activation's chosen trial, and a cross involves a diverged run. "
        "The diamond is the mean, with its 95% interval over seeds and test examples.",
    )


def _draw_row(
    axes: Axes, row: int, values: pd.Series, diverged: pd.Series, interval: np.ndarray, colour: str
) -> None:
    # Accuracies often tie, so each seed has its own height.
    heights = row + np.linspace(0.02, 0.3, len(values))
    axes.plot(values[~diverged], heights[~diverged], "o", color=colour, markersize=2.8, alpha=0.6, mew=0)
    if diverged.any():
        axes.plot(values[diverged], heights[diverged], "x", color=colour)
    axes.plot(interval[[1, 0, 2]], [row - 0.17] * 3, "-D", color=colour, markevery=[1])


def _scale_differences(axes: Axes, intervals: np.ndarray, factor: int) -> None:
    axes.axvline(0, color=GREY, linewidth=0.7)
    sizes = np.abs(np.nan_to_num(intervals)).max(axis=1)
    typical = np.quantile(sizes, 0.5, method="lower")
    if 0 < 8 * typical < sizes.max():  # one activation far behind must not flatten the close contest
        axes.set_xscale("symlog", linthresh=10 ** np.round(np.log10(typical)))
        axes.locator_params(axis="x", numticks=5)
    else:
        axes.locator_params(axis="x", nbins=4)
    plain_ticks(axes, "x", factor)
    axes.xaxis.grid(True)
