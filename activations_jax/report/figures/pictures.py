"""The task's picture, beside each activation's fit of it."""

import math

import numpy as np

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.panels import Drawing, grid, label, only_first
from activations_jax.report.numbers import listing, score_text
from activations_jax.report.style import WIDTH
from activations_jax.study.trials import KEY


def shown_runs(comparison: Comparison, array: str, room: float) -> tuple[list[tuple[str, np.ndarray]], str]:
    """A title with one run's score and that run's array, for each activation with one. And a caption."""
    metric, scores, shown, absent = comparison.metric, comparison.counted.set_index(KEY), [], []
    for name in comparison.names:
        key = comparison.example(name)
        if found := comparison.results.arrays(key, array):
            score = score_text(scores.loc[key, f"test_{metric.name}"], metric)
            shown.append((f"{label(name, room, lines=1)}\n{score}", found[array]))
        else:
            absent.append(name)
    caption = (
        "Each activation at its chosen trial, from the first seed that did not diverge, with that run's "
        f"test {metric.title}."
    )
    return shown, f"{caption} Every run of {listing(absent)} diverged." if absent else caption


def draw_pictures(comparison: Comparison) -> Drawing | None:
    original = comparison.results.data_arrays("picture").get("picture")
    if original is None:
        return None
    columns = 2 if len(comparison.names) in (1, 3) else 3  # the fuller rows
    width = WIDTH / columns - 0.06
    fitted, caption = shown_runs(comparison, "picture", 0.9 * width)
    pictures = [("original", original), *fitted]
    figure, panels = grid(
        math.ceil(len(pictures) / columns),
        columns,
        width * min(original.shape[0] / original.shape[1], 1.5),
        left=0.03,
        right=0.03,
        top=0.32,
        bottom=0.03,
        gap=(0.06, 0.36),
    )
    for axes, (title, picture) in zip(only_first(panels, len(pictures)), pictures, strict=True):
        axes.set_axis_off()
        axes.set_title(title)
        axes.imshow(picture, interpolation="none")
    return Drawing(figure, "Fitted images", caption)
