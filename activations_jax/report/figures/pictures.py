"""The task's picture, beside each activation's fit of it."""

import math

import numpy as np

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.panels import WIDTH, Drawing, grid, label
from activations_jax.report.numbers import score_text
from activations_jax.study.trials import KEY

EXAMPLES = "Each activation at its chosen trial, from the first seed that did not diverge."


def shown_runs(comparison: Comparison, array: str) -> list[tuple[str, np.ndarray | None]]:
    """For each activation, a title with one run's score, and that run's array unless it diverged."""
    metric, scores, shown = comparison.metric, comparison.counted.set_index(KEY), []
    for name in comparison.names:
        run = scores.loc[comparison.example(name)]
        score = f"test {metric.title} {score_text(run[f'test_{metric.name}'], metric)}"
        title = f"{label(name)}\n{'diverged' if run['status'] == 'diverged' else score}"
        shown.append((title, comparison.results.arrays(comparison.example(name), array).get(array)))
    return shown


def draw_pictures(comparison: Comparison) -> Drawing | None:
    original = comparison.results.data_arrays("picture").get("picture")
    if original is None:
        return None
    pictures = [("original", original), *shown_runs(comparison, "picture")]
    columns = 3 if len(pictures) <= 6 else 4
    height = (WIDTH / columns - 0.15) * original.shape[0] / original.shape[1]
    figure, panels = grid(
        math.ceil(len(pictures) / columns),
        columns,
        height,
        left=0.1,
        right=0.1,
        top=0.45,
        bottom=0.1,
        gap=(0.1, 0.5),
    )
    for axes in panels.flat:
        axes.set_axis_off()
    for axes, (title, picture) in zip(panels.flat, pictures, strict=False):
        axes.set_title(title, y=1)
        if picture is not None:
            axes.imshow(picture, interpolation="none")
    return Drawing(figure, "Fitted images", EXAMPLES)
