"""Scales for small panels. Matplotlib's own ticks and colour bars take most of the time that those need."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.text import Text
from matplotlib.transforms import offset_copy

from activations_jax.report.figures.panels import inches

BAR_HEIGHT = 0.38  # inches above a panel that `colour_bar` takes


def plain_number(value: float) -> str:
    """With a hyphen: for a real minus sign a PDF embeds its font twice, which is slow."""
    return f"{value + 0.0:g}"


def mark(axes: Axes, side: Literal["x", "y"], texts: Mapping[float, str]) -> None:
    """Writes each text beside its value, under the panel or to its left."""
    for value, text in texts.items():
        if side == "x":
            under = offset_copy(axes.get_xaxis_transform(), axes.figure, y=-2, units="points")  # type: ignore[arg-type]
            _write(axes, Text(value, 0, text, ha="center", va="top", transform=under))
        else:
            left = offset_copy(axes.get_yaxis_transform(), axes.figure, x=-2, units="points")  # type: ignore[arg-type]
            _write(axes, Text(0, value, text, ha="right", va="center", transform=left))


def name_below(axes: Axes, name: str) -> None:
    _write(axes, Text(0.5, -0.16 / inches(axes)[1], name, ha="center", va="top", transform=axes.transAxes))


def colour_bar(
    axes: Axes, palette: Colormap, texts: Mapping[float, str], title: str, above: float = 0
) -> None:
    """Starting `above` inches over a panel. `texts` are by their place along it, from 0 to 1."""
    under, bottom, top = 1 + (above + np.array([0.15, 0.17, 0.23])) / inches(axes)[1]
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    axes.imshow(
        palette(np.linspace(0, 1, 64)[None], bytes=True),
        aspect="auto",
        interpolation="none",
        extent=(0, 1, bottom, top),
        transform=axes.transAxes,
        clip_on=False,
    )
    axes.set(**limits)
    for place, text in texts.items():
        align = {0.0: "left", 1.0: "right"}.get(place, "center")
        _write(axes, Text(place, under, text, ha=align, va="top", transform=axes.transAxes))
    _write(axes, Text(0.5, top, title, ha="center", va="bottom", transform=axes.transAxes))


def _write(axes: Axes, text: Text) -> None:
    axes.add_artist(text).set_clip_on(False)
