"""The task's picture, beside each activation's fit of it."""

import math

import numpy as np

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.panels import WIDTH, Drawing, grid, label
from activations_jax.report.numbers import score_text
from activations_jax.study.trials import KEY


def draw_pictures(comparison: Comparison) -> Drawing | None:
    results, metric = comparison.results, comparison.metric
    original = results.data_arrays("picture").get("picture")
    if original is None:
        return None
    scores = comparison.counted.set_index(KEY)
    pictures: list[tuple[str, np.ndarray | None]] = [("original", original)]
    for name in comparison.names:
        run = scores.loc[comparison.example(name)]
        score = f"test {metric.title} {score_text(run[f'test_{metric.name}'], metric)}"
        title = f"{label(name)}\n{'diverged' if run['status'] == 'diverged' else score}"
        pictures.append((title, results.arrays(comparison.example(name), "picture").get("picture")))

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
    return Drawing(
        figure,
        "Fitted images",
        "Each activation at its chosen trial, from the first seed that did not diverge.",
    )
