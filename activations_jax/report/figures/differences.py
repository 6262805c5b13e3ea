"""The figure of a suite at a glance: each activation's difference from the baseline, setting by setting."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from activations_jax.report.figures.panels import (
    GREY,
    LINE,
    Drawing,
    add_legend,
    grid,
    label,
    legend_height,
    name_axes,
    plain_ticks,
    room_for,
)
from activations_jax.report.style import WIDTH, colours
from activations_jax.report.suite_comparison import SuiteComparison
from activations_jax.report.suite_tables import objection_sentences
from activations_jax.tasks import Metric

MARKERS: dict[str, dict] = {
    "worse": {"marker": "<", "markersize": 5.5},
    "inconclusive": {"marker": "o", "markerfacecolor": "white"},
    "better": {"marker": ">", "markersize": 5.5},
    "untested": {"marker": "x"},
}


def draw_differences(suite: SuiteComparison) -> Drawing | None:
    rivals = suite.summary[suite.summary["activation"] != suite.baseline]
    settings = {
        name: rows for name, rows in rivals.groupby("setting", sort=False) if rows["difference"].notna().any()
    }
    if not settings:
        return None
    verdicts, above = [each for each in MARKERS if each != "untested" or each in set(rivals["verdict"])], 0.17
    left, labels = room_for(suite.rivals), [label(name) for name in suite.rivals]
    height = len(labels) * (0.02 + LINE * max(len(each.splitlines()) for each in labels)) + 0.04
    figure, panels = grid(
        len(settings),
        1,
        height,
        left=max(left, 0.25),
        right=0.2,
        top=above + legend_height(verdicts),
        gap=(0, 0.36),
    )
    for axes, (name, rows) in zip(panels.flat, settings.items(), strict=True):
        metric = suite.comparisons[name].metric
        _draw_setting(axes, rows, metric, colours(suite.names))
        axes.set_yticks(range(len(labels)), labels)
        name_axes(axes)
        title = f"{name}: {metric.title}{' (points)' * metric.is_share}"
        figure.text(0.02, axes.get_position().y1, label(title, WIDTH - 0.15, 1), va="bottom")
    panels[-1, 0].set_xlabel(label(f"difference from {suite.baseline}", WIDTH - left - 0.3, 1))
    handles = [Line2D([], [], color="black", linestyle="", **MARKERS[each]) for each in verdicts]
    add_legend(panels[0, 0], handles, verdicts, above)
    return Drawing(
        figure,
        "At a glance",
        f"Each activation's difference in test score from {suite.baseline}, with its 95% interval and its "
        "verdict. Each setting has its own axis, on which better is to the right."
        + "".join(f" {sentence}" for sentence in objection_sentences(suite)),
    )


def _draw_setting(axes: Axes, rows: pd.DataFrame, metric: Metric, palette: dict[str, str]) -> None:
    intervals = rows[["difference_low", "difference", "difference_high"]].to_numpy(float)
    for place, (row, interval) in enumerate(zip(rows.itertuples(), intervals, strict=True)):
        if np.isnan(row.difference):
            axes.annotate(
                row.verdict, (0, place), (4, 0), textcoords="offset points", color=GREY, va="center"
            )
        else:
            axes.plot(
                interval, [place] * 3, color=palette[row.activation], markevery=[1], **MARKERS[row.verdict]
            )
    # Zero is in the middle of every panel, so that wins and losses fall on two sides of one line.
    reach = 1.1 * np.nanmax(np.abs(intervals)) or 0.01
    axes.set(xlim=(-metric.direction * reach, metric.direction * reach), ylim=(len(rows) - 0.4, -0.6))
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=1.5)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], symmetric=True))
    plain_ticks(axes, "x", 100 if metric.is_share else 1)
    axes.xaxis.grid(True)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
