"""Figures of scores against epochs, learning rates and wall time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.panels import (
    DASHES,
    Drawing,
    add_legend,
    grid,
    in_groups,
    inches,
    label,
    legend_height,
    name_axes,
    plain_ticks,
    scale_for_scores,
    text_width,
)
from activations_jax.report.numbers import with_unit
from activations_jax.report.style import colours
from activations_jax.study.trials import is_at, rows_of, run_keys, trial_means
from activations_jax.tasks.metrics import LOSS, Metric


def draw_learning_curves(comparison: Comparison) -> Drawing:
    figure, panels = _panels(comparison, 2)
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
            axes.locator_params(axis="x", integer=True, nbins=4, min_n_ticks=1)
            name_axes(axes, "epoch", title)
    _add_legends(comparison, panels)
    return Drawing(
        figure,
        "Learning curves",
        "The mean over seeds at each activation's chosen trial, in a band from the worst seed to the best. "
        "A diverged run goes on at the constant predictor's level. An axis over both poor and good scores "
        "is stretched towards the good.",
    )


def draw_rate_and_time(comparison: Comparison) -> Drawing:
    has_rates = comparison.runs["learning_rate"].nunique() > 1
    figure, panels = _panels(comparison, 1 + has_rates)
    title = "Wall time"
    caption = (
        "Time is at the chosen trial, without compilation; runs that were trained together share theirs."
    )
    if has_rates:
        _draw_rates(comparison, panels[:, 0])
        title = "Learning rate and wall time"
        caption = (
            "Means over the tuning seeds, at the chosen start scale. A ring marks the chosen rate, and a "
            f"cross a rate at which a run diverged. {caption}"
        )
    _draw_times(comparison, panels[:, -1])
    _add_legends(comparison, panels)
    return Drawing(figure, title, caption)


def _draw_rates(comparison: Comparison, panels: np.ndarray) -> None:
    metric, column = comparison.metric, f"validation_{comparison.metric.name}"
    means = []
    for axes, name, line in _lines(comparison, panels):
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
        axes.plot(x[ring], y[ring], "o", color=line["color"], markersize=5.5, markerfacecolor="none")
        if any(failed):
            axes.plot(x[failed], y[failed], "x", color=line["color"], markersize=5.5)
        means += y.tolist()
    rates = np.unique(comparison.runs["learning_rate"])
    for axes in panels:
        axes.set_xscale("log" if rates[0] > 0 else "linear")
        axes.set_xticks(_apart(rates, inches(axes)[0]))
        plain_ticks(axes, "x")
        scale_for_scores(axes, "y", means, metric)
        name_axes(axes, "learning rate", _validation_label(metric))


def _apart(rates: np.ndarray, width: float) -> list[float]:
    """Those whose labels have room on a logarithmic axis."""
    places = 0.9 * width * np.log(rates / rates[0]) / np.log(rates[-1] / rates[0])
    kept, free_from = [], -np.inf
    for rate, place in zip(rates, places, strict=True):
        reach = text_width(f"{rate:g}") / 2 + 0.03
        if place - reach >= free_from:
            kept.append(rate)
            free_from = place + reach
    return kept


def _draw_times(comparison: Comparison, panels: np.ndarray) -> None:
    metric, column = comparison.metric, f"validation_{comparison.metric.name}"
    curves = {name: _scores(comparison, name, column, metric).mean(0) for name in comparison.names}
    for axes, name, line in _lines(comparison, panels):
        seconds = np.ma.masked_invalid(_by_seed(comparison, name, "seconds")).mean(0).filled(np.nan)
        if np.isnan(seconds[0]):  # no run came through its first epoch
            seconds[0] = comparison.chosen(name)["seconds"].mean()
        axes.plot(seconds, curves[name], marker="o" if np.isfinite(seconds).sum() < 4 else "", **line)
    for axes in panels:
        scale_for_scores(axes, "y", list(curves.values()), metric)
        axes.locator_params(axis="x", nbins=4)
        plain_ticks(axes, "x")
        axes.set_xlim(left=0)
        name_axes(axes, "seconds a run", _validation_label(metric))


def _validation_label(metric: Metric) -> str:
    return f"validation {with_unit(metric)}"


def _panels(comparison: Comparison, count: int) -> tuple[Figure, np.ndarray]:
    """A row of `count` panels for each group. A lone group's are set one above the other, to be wider."""
    groups = in_groups(comparison.names, comparison.baseline)
    legend = max(map(legend_height, groups))
    # Tall enough for the label of the y axis.
    height = max(1.25, 1.05 * text_width(_validation_label(comparison.metric)))
    if len(groups) == 1:
        figure, panels = grid(count, 1, height, top=legend + 0.05, gap=(0, 0.45))
        return figure, panels.T
    return grid(len(groups), count, height, top=legend + 0.05, gap=(0.6, 0.42 + legend))


def _lines(comparison: Comparison, column: np.ndarray) -> Iterator[tuple[Axes, str, dict[str, Any]]]:
    """Each line of a column of panels: where it goes, whose it is, and how it looks."""
    palette = colours(comparison.results.entries)
    for axes, group in zip(column, in_groups(comparison.names, comparison.baseline), strict=True):
        for name, dashes in zip(group, DASHES, strict=False):
            yield axes, name, {"color": palette[name], "linestyle": dashes, "label": label(name)}


def _add_legends(comparison: Comparison, panels: np.ndarray) -> None:
    for axes, group in zip(panels[:, 0], in_groups(comparison.names, comparison.baseline), strict=True):
        add_legend(axes, axes.get_legend_handles_labels()[0], group)


def _epochs(comparison: Comparison) -> np.ndarray:
    """The first is there even if every run diverged in it."""
    return np.union1d(comparison.results.history["epoch"].to_numpy(float), [1])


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
