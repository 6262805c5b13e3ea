"""The figure of test scores against a varied key or a swept parameter."""

from dataclasses import replace

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.panels import (
    DASHES,
    GREY,
    Drawing,
    add_legend,
    grid,
    in_groups,
    label,
    legend_height,
    name_axes,
    plain_ticks,
    scale_for_scores,
)
from activations_jax.report.numbers import with_unit
from activations_jax.report.style import colours
from activations_jax.report.trends import Panel, Trend

MARKERS = "osD^vP*X<>p"
MOST_TICKS = 7


def draw_trend(trend: Trend, names: list[str]) -> Drawing:
    """`names` are the activations, which keep their colours."""
    lines = list(dict.fromkeys(name for panel in trend.panels for name in panel.lines))
    levels = list({panel.level[1] for panel in trend.panels if panel.level})
    palette, above = colours([*names, *lines]), 0.17
    styles = {
        name: {
            "color": palette[name],
            "linestyle": DASHES[n % len(DASHES)],
            "marker": MARKERS[n % len(MARKERS)],
        }
        for n, name in enumerate(lines)
    }
    parts = [
        replace(panel, lines={name: panel.lines[name] for name in group})
        for panel in trend.panels
        for group in in_groups(list(panel.lines), next(iter(panel.lines)))
    ]
    count = len(parts)
    figure, panels = grid(
        count, 1, 1.3 if count < 4 else 0.9, top=above + legend_height(levels + lines), gap=(0, 0.4)
    )
    handles: dict[str, Artist] = {}
    for axes, panel in zip(panels.flat, parts, strict=True):
        handles |= _draw_panel(axes, panel, styles)
    panels[-1, 0].set_xlabel(label(trend.number, 2.5, 1))
    add_legend(panels[0, 0], [handles[name] for name in levels + lines], levels + lines, above)
    caption = "The mean test score with its 95% interval. Each point is at its own best trial on validation."
    return Drawing(figure, trend.title, caption + " The grey band is the baseline's interval." * bool(levels))


def _draw_panel(axes: Axes, panel: Panel, styles: dict[str, dict]) -> dict[str, Artist]:
    handles, shown = dict[str, Artist](), []
    for name, line in panel.lines.items():
        means, lows, highs = np.transpose([_interval(*point) for point in line.values()])
        (handles[name],) = axes.plot(list(line), means, **styles[name])
        axes.vlines(list(line), lows, highs, color=styles[name]["color"], linewidth=0.7, alpha=0.7)
        axes.plot(2 * list(line), [*lows, *highs], "_", color=styles[name]["color"], markeredgewidth=0.7)
        shown += [*means, *lows, *highs]
    if panel.level:
        mean, low, high = _interval(*panel.level)
        handles[panel.level[1]] = axes.axhline(mean, color=GREY, linewidth=0.8, zorder=1.5)
        axes.axhspan(low, high, color=GREY, alpha=0.15, linewidth=0)
        shown += [mean, low, high]
    (comparison, _), *_ = next(iter(panel.lines.values())).values()
    metric = comparison.metric
    # An interval that a diverged run has stretched to zero would leave no room for a log scale.
    scale_for_scores(axes, "y", [value for value in shown if value], metric)
    _scale_numbers(axes, sorted({x for line in panel.lines.values() for x in line}))
    name_axes(axes, y=label(with_unit(metric), 1.2, 1), title=label(panel.title, 2.3, 1))
    return handles


def _interval(comparison: Comparison, name: str) -> list[float]:
    return comparison.row(name)[["mean", "ci_low", "ci_high"]].tolist()


def _scale_numbers(axes: Axes, numbers: list[float]) -> None:
    """Logarithmic where that spaces the numbers more evenly, with a tick at each that has room for one."""

    def narrowest_gap(places: np.ndarray) -> float:
        return np.diff(places).min() / np.ptp(places)

    places = np.array(numbers, float)
    if places[0] > 0 and narrowest_gap(np.log(places)) > narrowest_gap(places):
        axes.set_xscale("log")
        places = np.log(places)
    kept = [0]
    for index, place in enumerate(places):
        if place - places[kept[-1]] >= np.ptp(places) / (MOST_TICKS + 0.5):
            kept.append(index)
    axes.xaxis.set_major_locator(FixedLocator([numbers[index] for index in kept]))
    plain_ticks(axes, "x")
