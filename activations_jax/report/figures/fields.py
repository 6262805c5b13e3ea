"""An equation's solution, and where each activation's network misses it."""

import math

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, Colormap, LogNorm, Normalize

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.marks import BAR_HEIGHT, colour_bar
from activations_jax.report.figures.panels import Drawing, grid, name_axes, only_first, plain_ticks
from activations_jax.report.figures.pictures import shown_runs
from activations_jax.report.markup import MINUS
from activations_jax.report.style import plain

DECADES = 5  # of error that the shared scale spans


def draw_fields(comparison: Comparison) -> Drawing | None:
    given = comparison.results.data_arrays("field", "field_names", "field_ranges")
    if "field_names" not in given:
        return None
    names, ranges, solution = (
        list(map(plain, given["field_names"])),
        given["field_ranges"],
        given.get("field"),
    )
    found, caption = shown_runs(comparison, "field", 1.1)
    panels: list[tuple[str, np.ndarray, Normalize]]
    if solution is None:
        scale = CenteredNorm(0, _largest([field for _, field in found]))
        panels = [(title, field, scale) for title, field in found]
        title, caption = "The solutions found", f"The network's u. {caption}"
    else:
        errors = [(title, np.abs(field - solution)) for title, field in found]
        top = 10.0 ** math.ceil(math.log10(_largest([error for _, error in errors])))
        errors_scale = LogNorm(top / 10**DECADES, top, clip=True)
        panels = [("solution", solution, CenteredNorm(0, _largest([solution])))]
        panels += [(title, error, errors_scale) for title, error in errors]
        title, caption = "The solution and the errors", f"Absolute errors share one scale. {caption}"
    if not panels:
        return None
    if others := [
        f"{name} = {each.mean():g}" for name, each in zip(given["field_names"][2:], ranges[2:], strict=True)
    ]:
        caption += f" The slice is at {', '.join(others)}."

    scales = list(dict.fromkeys(norm for _, values, norm in panels if values.ndim > 1))
    bars = BAR_HEIGHT if scales else 0
    figure, places = grid(
        math.ceil(len(panels) / 2), 2, 0.9, left=0.5, top=bars + 0.32, gap=(0.2 if scales else 0.45, 0.52)
    )
    for place, (axes, (heading, values, norm)) in enumerate(
        zip(only_first(places, len(panels)), panels, strict=True)
    ):
        is_lowest, is_first = place + 2 >= len(panels), place % 2 == 0
        name_axes(axes, names[0] * is_lowest, "".join(names[1:2]) * is_first, heading, ticks=0.34)
        _draw_one(axes, values, ranges, norm)
        axes.tick_params(labelleft=is_first or not scales)
    for axes, norm in zip(figure.axes, scales, strict=False):
        _draw_bar(axes, norm)
    return Drawing(figure, title, caption)


def _palette(norm: Normalize) -> Colormap:
    return matplotlib.colormaps["magma" if isinstance(norm, LogNorm) else "RdBu_r"]


def _draw_one(axes: Axes, values: np.ndarray, ranges: np.ndarray, norm: Normalize) -> None:
    is_error = isinstance(norm, LogNorm)
    values = np.maximum(values, norm.vmin or 0) if is_error else values
    axes.locator_params(nbins=2)
    if values.ndim == 1:
        axes.plot(np.linspace(ranges[0, 0], ranges[0, 1], len(values)), values, color="#1a1a1a")
        if is_error:
            axes.set(yscale="log", ylim=(norm.vmin, norm.vmax))
    else:
        picture, extent = _palette(norm)(norm(values), bytes=True), tuple(ranges[:2].ravel())
        axes.imshow(picture, aspect="auto", origin="lower", interpolation="none", extent=extent)
    plain_ticks(axes, "x")
    plain_ticks(axes, "y")


def _draw_bar(axes: Axes, norm: Normalize) -> None:
    texts = {float(end): f"{norm.inverse(end):.3g}".replace("-", MINUS) for end in (0, 1)}
    colour_bar(axes, _palette(norm), texts, "absolute error" if isinstance(norm, LogNorm) else "u", above=0.3)


def _largest(fields: list[np.ndarray]) -> float:
    return (
        float(max((np.abs(field[np.isfinite(field)]).max(initial=0) for field in fields), default=0)) or 1.0
    )
