"""What tuning tried: a small map of learning rate against start scale for each activation."""

import math
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.panels import Drawing, grid, label, name_axes, text_width
from activations_jax.report.sensitivity import shortfalls
from activations_jax.report.style import WIDTH
from activations_jax.study.trials import Trial, is_at, trial_means

_SHADES = PowerNorm(0.4, 0, 1, clip=True)  # so that losing a few percent shows
_NAMES = ("learning rate", "start scale")
_ROOM, _ROW = 2.66, 0.15  # inches


class _Cell(NamedTuple):
    text: str
    shade: float
    chosen: bool


def draw_trials(comparison: Comparison) -> Drawing | None:
    metric, cells = comparison.metric, {name: _cells(comparison, name) for name in comparison.names}
    if len({trial for each in cells.values() for trial in each}) == 1:
        return None
    sides = {
        name: [sorted(set(values)) for values in zip(*each, strict=True)] for name, each in cells.items()
    }
    texts = [cell.text for each in cells.values() for cell in each.values()]
    most = np.max([[len(rates), len(scales)] for rates, scales in sides.values()], axis=0)
    needs = [
        0.03 + max(map(text_width, texts + [f"{value:g}" for each in sides.values() for value in each[side]]))
        for side in (0, 1)
    ]
    # Rates run across, unless only the scales have room to.
    across = int(most[0] * needs[0] > _ROOM and most[1] * needs[1] < most[0] * needs[0])
    heights = [_ROW * len(each[1 - across]) for each in sides.values()]
    figure, panels = grid(len(cells), 1, heights, left=WIDTH - _ROOM - 0.03, right=0.03, gap=(0, 0.4))
    for axes, (name, each) in zip(panels.flat, cells.items(), strict=True):
        _draw_map(axes, each, sides[name], across, needs[across])
        name_axes(axes, _NAMES[across] * (axes is panels[-1, 0]), title=label(name, 2.4, lines=1))
    figure.supylabel(_NAMES[1 - across], x=0.005, fontsize=matplotlib.rcParams["axes.labelsize"])
    return Drawing(
        figure,
        "Trials",
        f"Mean validation {metric.title}{' in percent' * metric.is_share} on the tuning seeds. The chosen "
        "trial is framed, and darker cells lose more against it. A cross marks a trial in which a run "
        "diverged, and brackets one in which a run was stopped early. Blank cells were not tried.",
    )


def _cells(comparison: Comparison, name: str) -> dict[Trial, _Cell]:
    runs, metric, lost, cells = comparison.tried(name), comparison.metric, shortfalls(comparison, name), {}
    chosen = comparison.trial(name)
    for trial, mean in trial_means(runs, f"validation_{metric.name}").items():
        statuses = set(runs["status"][is_at(runs, trial)])
        text = f"{100 * mean:.1f}" if metric.is_share else f"{mean:.3g}"
        text = "×" if "diverged" in statuses else f"({text})" if "stopped" in statuses else text
        cells[trial] = _Cell(text, float(_SHADES(min(lost[trial], 1))), trial == chosen)
    return cells


def _draw_map(
    axes: Axes, cells: dict[Trial, _Cell], sides: list[list[float]], across: int, need: float
) -> None:
    """`sides` has the rates and the scales, of which `across` runs along x. A column wants `need` inches."""
    columns, rows = sides[across], sides[1 - across]
    width = _ROOM / len(columns)
    for trial, cell in cells.items():
        x, y = columns.index(trial[across]), rows.index(trial[1 - across])
        colour = matplotlib.colormaps["YlGnBu"](0.08 + 0.85 * cell.shade)
        edge = "black" if cell.chosen else "none"
        axes.add_artist(Rectangle((x - 0.48, y - 0.45), 0.96, 0.9, fc=colour, ec=edge, lw=0.9, clip_on=False))
        if text_width(cell.text) <= width:  # type is never made smaller, so a crowded map has only its shades
            ink = "white" if cell.shade > 0.55 else "black"
            axes.text(x, y, cell.text, ha="center", va="center_baseline", color=ink)
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(-0.5, len(rows) - 0.5))
    step = math.ceil(need / width)
    axes.set_xticks(range(0, len(columns), step), [f"{value:g}" for value in columns[::step]])
    axes.set_yticks(range(len(rows)), [f"{value:g}" for value in rows])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
