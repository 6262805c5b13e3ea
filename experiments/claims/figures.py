"""Small line charts for docs/results.md."""

from collections.abc import Mapping
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from activations_jax.report.style import STYLE, colours


def line_panels(*panels: tuple[pd.DataFrame, Mapping[str, Any]]) -> Figure:
    """A panel for each table, with a line for each of its columns, and settings for `Axes.set`."""
    palette = colours(name for lines, _ in panels for name in lines)
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(7, 2.65), layout="constrained")
        for axes, (lines, settings) in zip(figure.subplots(1, len(panels)), panels, strict=True):
            for name, marker in zip(lines, "os^D", strict=False):
                axes.plot(lines[name], marker=marker, markersize=4, color=palette[name], label=name)
            axes.set(**settings)
            axes.grid(True)
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2 if lines.shape[1] > 3 else 3)
    return figure
