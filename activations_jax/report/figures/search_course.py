"""How a search went, and the shapes of its finalists."""

import math
from collections.abc import Mapping

import matplotlib
import numpy as np
import pandas as pd

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.panels import (
    GREY,
    Drawing,
    grid,
    label,
    name_axes,
    only_first,
    plain_ticks,
    scale_for_scores,
)
from activations_jax.report.numbers import with_unit
from activations_jax.report.style import STYLE, colours
from activations_jax.study.search.search_folder import CURVE_POINTS, Finalist

MOST_DOTS = 1500


def draw_search(
    candidates: pd.DataFrame, finalists: Mapping[str, Finalist], comparison: Comparison
) -> dict[str, Drawing]:
    colour = colours(comparison.results.entries)
    with matplotlib.rc_context(STYLE):
        return {
            "search": _course(
                candidates, {finalists[name].formula: colour[name] for name in finalists}, comparison
            ),
            "finalists": _curves(finalists, colour),
        }


def _course(candidates: pd.DataFrame, marked: Mapping[str, str], comparison: Comparison) -> Drawing:
    metric, trained = comparison.metric, candidates[candidates["round"] > 0].set_index("formula")
    scores, places = trained["round_1"], pd.Series(np.arange(len(trained)) + 1, trained.index)
    best = metric.direction * np.fmax.accumulate(metric.direction * scores.to_numpy())
    figure, ((axes,),) = grid(1, 1, 1.7)
    marked = {formula: marked[formula] for formula in marked if formula in trained.index}
    stride = math.ceil(len(scores) / MOST_DOTS)
    axes.plot(places[::stride], scores[::stride], ".", color="#aaaaaa", markersize=2, markeredgewidth=0)
    axes.plot(places, best, color="black", drawstyle="steps-post")
    for formula, colour in marked.items():
        axes.plot(places[formula], scores[formula], "o", color=colour, markersize=4)
    # The worst tenth would squeeze the rest together.
    usual = scores[metric.direction * scores >= (metric.direction * scores).quantile(0.1)]
    scale_for_scores(axes, "y", [*usual, *scores[list(marked)]], metric)
    axes.locator_params(axis="x", integer=True, nbins=5)
    name_axes(axes, "candidates trained", f"validation {with_unit(metric)}")
    dotted = "each candidate" if stride == 1 else f"one candidate in {stride}"
    caption = (
        f"Scores after the first round's short runs: a grey dot for {dotted}, without the worst tenth, and "
        "the best so far in black. The coloured dots became finalists in longer runs."
    )
    return Drawing(figure, "The search's course", caption)


def _curves(finalists: Mapping[str, Finalist], colour: Mapping[str, str]) -> Drawing:
    figure, panels = grid(
        math.ceil(len(finalists) / 2), 2, 0.9, left=0.4, top=0.35, bottom=0.25, gap=(0.45, 0.6)
    )
    for axes, (name, each) in zip(only_first(panels, len(finalists)), finalists.items(), strict=True):
        values = np.array(each.curve)
        axes.plot(CURVE_POINTS, values, color=colour[name])
        axes.set_ylim(axes.get_ylim())
        axes.plot(
            CURVE_POINTS, _fitted(np.array(each.nearest_curve), values), "--", color=GREY, linewidth=0.8
        )
        axes.locator_params(nbins=3)
        plain_ticks(axes, "y")
        name_axes(axes, title=label(name, 1.15))
    caption = "Each finalist, and dashed, its nearest catalogue function, scaled or mirrored to fit."
    return Drawing(figure, "The finalists", caption)


def _fitted(nearest: np.ndarray, values: np.ndarray) -> np.ndarray:
    weights, values = np.exp(-(CURVE_POINTS**2) / 4.5), np.nan_to_num(values, posinf=0, neginf=0)
    fits = [each * (weights * each @ values) / (weights * each @ each) for each in (nearest, nearest[::-1])]
    return min(fits, key=lambda fit: weights @ (fit - values) ** 2)
