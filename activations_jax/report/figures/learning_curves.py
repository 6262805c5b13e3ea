"""Figures of scores against epochs, learning rates and wall time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.panels import (
    Drawing,
    grid,
    in_groups,
    label,
    name_axes,
    plain_ticks,
    room_for,
    scale_for_scores,
)
from activations_jax.report.style import colours
from activations_jax.study.trials import is_at, rows_of, run_keys, trial_means
from activations_jax.tasks.metrics import LOSS, Metric

# Within a panel, dashes repeat what the colours say.
_DASHES = ("-", (0, (5, 1.2)), (0, (1.2, 1)), (0, (5, 1.2, 1.2, 1.2)), (0, (2.5, 1.2)), (0, (9, 1.5)))


def draw_learning_curves(comparison: Comparison) -> Drawing:
    figure, panels = _panels(comparison)
    metric, epochs = comparison.metric, _epochs(comparison)
    for side, (column, kind, title) in enumerate(
        (
            ("train_loss", LOSS, "training loss"),
            (f"validation_{metric.name}", metric, _validation_label(metric)),
        )
    ):
        curves = {name: _scores(comparison, name, column, kind) for name in comparison.names}
        for axes, name, line in _lines(comparison, panels[:, side]):
            axes.fill_between(
                epochs, curves[name].min(0), curves[name].max(0), color=line["color"], alpha=0.15, linewidth=0
            )
            axes.plot(epochs, curves[name].mean(0), marker="o" if len(epochs) < 4 else "", **line)
        for axes in panels[:, side]:
            scale_for_scores(axes, "y", np.concatenate(list(curves.values())), kind)
            axes.locator_params(axis="x", integer=True, nbins=5, min_n_ticks=1)
            name_axes(axes, "epoch", title, ticks=0.62)
    _add_legends(panels)
    return Drawing(
        figure,
        "Learning curves",
        "The mean over seeds at each activation's chosen trial, in a band from the worst seed to the best. "
        "A diverged run goes on at the constant predictor's level. An axis over both poor and good scores "
        "is stretched towards the good.",
    )


def draw_rate_and_time(comparison: Comparison) -> Drawing:
    figure, panels = _panels(comparison)
    metric, column = comparison.metric, f"validation_{comparison.metric.name}"
    means = []
    for axes, name, line in _lines(comparison, panels[:, 0]):
        runs, chosen = comparison.tried(name), comparison.trial(name)
        curve = {
            trial: mean
            for trial, mean in trial_means(runs, column).items()
            if trial.init_scale == chosen.init_scale
        }
        x, y = (
            np.array([rate for rate, _ in curve]),
            _capped(np.array(list(curve.values())), comparison.constant(column), metric),
        )
        failed = [(runs["status"][is_at(runs, trial)] == "diverged").any() for trial in curve]
        ring = x == chosen.learning_rate
        axes.plot(x, y, marker=".", **line)
        axes.plot(x[ring], y[ring], "o", color=line["color"], markersize=8, markerfacecolor="none")
        if any(failed):
            axes.plot(x[failed], y[failed], "x", color=line["color"], markersize=8)
        means += y.tolist()
    rates = np.unique(comparison.runs["learning_rate"])
    for axes in panels[:, 0]:
        axes.set_xscale("log" if rates[0] > 0 else "linear")
        axes.set_xticks(rates[:: 1 + len(rates) // 7])
        plain_ticks(axes, "x")
        scale_for_scores(axes, "y", means, metric)
        name_axes(axes, "learning rate", _validation_label(metric), ticks=0.62)

    curves = {name: _scores(comparison, name, column, metric).mean(0) for name in comparison.names}
    for axes, name, line in _lines(comparison, panels[:, 1]):
        seconds = np.ma.masked_invalid(_by_seed(comparison, name, "seconds")).mean(0).filled(np.nan)
        axes.plot(seconds, curves[name], marker="o" if len(seconds) < 4 else "", **line)
    for axes in panels[:, 1]:
        scale_for_scores(axes, "y", list(curves.values()), metric)
        axes.locator_params(axis="x", nbins=5)
        axes.set_xlim(left=0)
        name_axes(axes, "seconds a run")
    _add_legends(panels)
    return Drawing(
        figure,
        "Learning rate and wall time",
        "Means over the tuning seeds, at the chosen start scale. A ring marks the chosen rate, and a cross a "
        "rate at which a run diverged. Time is at the chosen trial, without compilation; runs that were "
        "trained together share theirs.",
    )


def _validation_label(metric: Metric) -> str:
    return f"validation {metric.title}" + " (%)" * metric.is_share


def _panels(comparison: Comparison) -> tuple[Figure, np.ndarray]:
    rows = len(in_groups(comparison.names, comparison.baseline))
    return grid(
        rows,
        2,
        2.5 if rows == 1 else 2.0,
        right=0.55 + room_for(comparison.names),
        left=0.85,
        top=0.15,
        gap=(0.9, 0.7),
    )


def _lines(comparison: Comparison, column: np.ndarray) -> Iterator[tuple[Axes, str, dict[str, Any]]]:
    """Each line of a column of panels: where it goes, whose it is, and how it looks."""
    palette = colours(comparison.results.entries)
    for axes, group in zip(column, in_groups(comparison.names, comparison.baseline), strict=True):
        for name, dashes in zip(group, _DASHES, strict=False):
            yield axes, name, {"color": palette[name], "linestyle": dashes, "label": label(name)}


def _add_legends(panels: np.ndarray) -> None:
    for axes in panels[:, 1]:
        axes.legend(loc="upper left", bbox_to_anchor=(1.02, 1), handlelength=2.6, borderaxespad=0)


def _epochs(comparison: Comparison) -> np.ndarray:
    return np.unique(comparison.results.history["epoch"].to_numpy(float))


def _by_seed(comparison: Comparison, name: str, column: str) -> np.ndarray:
    """A column of the history as (seeds, epochs), with NaN where a run has no row."""
    history, epochs = comparison.results.history, _epochs(comparison)
    seeds = np.unique(comparison.chosen(name)["seed"])
    rows = rows_of(history, run_keys(comparison.chosen(name)))
    values = np.full((len(seeds), len(epochs)), np.nan)
    values[seeds.searchsorted(rows["seed"]), epochs.searchsorted(rows["epoch"].to_numpy(float))] = rows[
        column
    ]
    return values


def _scores(comparison: Comparison, name: str, column: str, metric: Metric) -> np.ndarray:
    values, constant = _by_seed(comparison, name, column), comparison.constant(column)
    diverged = (comparison.chosen(name).sort_values("seed")["status"] == "diverged").to_numpy()
    return _capped(np.where(diverged[:, None] & ~np.isfinite(values), constant, values), constant, metric)


def _capped(values: Any, constant: float, metric: Metric) -> Any:
    """An exploding loss is drawn at 100 times the constant predictor's, to leave the others legible."""
    return values if metric.is_share or constant <= 0 else np.minimum(values, 100 * constant)
