"""What tuning tried: a small map of learning rate against start scale for each activation."""

import math

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.panels import Drawing, grid, label, name_axes
from activations_jax.report.sensitivity import shortfalls
from activations_jax.study.trials import is_at, trial_means

_SHADES = PowerNorm(0.4, 0, 1, clip=True)  # so that losing a few percent shows


def draw_trials(comparison: Comparison) -> Drawing | None:
    runs, names, metric = comparison.runs, comparison.names, comparison.metric
    rates, scales = (np.unique(runs[column]).tolist() for column in ("learning_rate", "init_scale"))
    if len(rates) == len(scales) == 1:
        return None
    columns = min(len(names), max(16 // len(rates), 1) if len(names) != 4 else 2 - (len(rates) > 9))
    figure, panels = grid(math.ceil(len(names) / columns), columns, 0.1 + 0.22 * len(scales), gap=(0.7, 0.8))
    for axes, name in zip(panels.flat, names, strict=False):
        _draw_map(axes, comparison, name, rates, scales)
    for axes in panels.flat[len(names) :]:
        axes.set_visible(False)
    return Drawing(
        figure,
        "Trials",
        f"Mean validation {metric.title}{' in percent' * metric.is_share} on the tuning seeds. The chosen "
        "trial is framed, and darker cells lose more against it. A cross marks a trial in which a run "
        "diverged, and brackets one in which a run was stopped early. Blank cells were not tried.",
    )


def _draw_map(axes: Axes, comparison: Comparison, name: str, rates: list[float], scales: list[float]) -> None:
    runs, metric, lost = comparison.tried(name), comparison.metric, shortfalls(comparison, name)
    for trial, mean in trial_means(runs, f"validation_{metric.name}").items():
        x, y = rates.index(trial.learning_rate), scales.index(trial.init_scale)
        statuses, shade = set(runs["status"][is_at(runs, trial)]), float(_SHADES(min(lost[trial], 1)))
        text = f"{100 * mean:.1f}" if metric.is_share else f"{mean:.3g}"
        text = "×" if "diverged" in statuses else f"({text})" if "stopped" in statuses else text
        colour = matplotlib.colormaps["YlGnBu"](0.08 + 0.85 * shade)
        edge = "black" if trial == comparison.trial(name) else "none"
        axes.add_patch(
            Rectangle((x - 0.48, y - 0.45), 0.96, 0.9, facecolor=colour, edgecolor=edge, linewidth=1.5)
        )
        axes.text(
            x,
            y,
            text,
            ha="center",
            va="center_baseline",
            fontsize=7,
            color="white" if shade > 0.55 else "black",
        )
    axes.set(xlim=(-0.55, len(rates) - 0.45), ylim=(-0.55, len(scales) - 0.45))
    axes.set_xticks(range(len(rates)), [f"{rate:g}" for rate in rates], fontsize=7.5)
    axes.set_yticks(range(len(scales)), [f"{scale:g}" for scale in scales], fontsize=7.5)
    axes.tick_params(length=0)
    name_axes(axes, "learning rate", "start scale" if len(scales) > 2 else "scale", label(name))
