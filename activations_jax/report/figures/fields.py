"""An equation's solution, and where each activation's network misses it."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LogNorm, Normalize
from matplotlib.figure import Figure

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.panels import Drawing, grid, name_axes
from activations_jax.report.figures.pictures import EXAMPLES, shown_runs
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
    found = shown_runs(comparison, "field")
    panels: list[tuple[str, np.ndarray | None, Normalize]]
    if solution is None:
        scale = CenteredNorm(0, _largest([field for _, field in found]))
        panels = [(title, field, scale) for title, field in found]
        title, caption = "The solutions found", f"The network's u. {EXAMPLES}"
    else:
        errors = [(title, None if field is None else np.abs(field - solution)) for title, field in found]
        top = 10.0 ** math.ceil(math.log10(_largest([error for _, error in errors])))
        errors_scale = LogNorm(top / 10**DECADES, top, clip=True)
        panels = [("solution", solution, CenteredNorm(0, _largest([solution])))]
        panels += [(title, error, errors_scale) for title, error in errors]
        title, caption = "The solution and the errors", f"Absolute errors share one scale. {EXAMPLES}"
    if others := [
        f"{name} = {each.mean():g}" for name, each in zip(given["field_names"][2:], ranges[2:], strict=True)
    ]:
        caption += f" The slice is at {', '.join(others)}."

    figure, places = grid(math.ceil(len(panels) / 3), 3, 1.8, right=0.65, top=0.45, gap=(1.25, 1.0))
    for axes in places.flat[len(panels) :]:
        axes.set_axis_off()
    for axes, (heading, values, norm) in zip(places.flat, panels, strict=False):
        name_axes(axes, names[0], "".join(names[1:2]), heading)
        if values is None:
            axes.set_axis_off()
        else:
            _draw_one(figure, axes, values, ranges, norm)
    return Drawing(figure, title, caption)


def _draw_one(figure: Figure, axes: Axes, values: np.ndarray, ranges: np.ndarray, norm: Normalize) -> None:
    is_error = isinstance(norm, LogNorm)
    values = np.maximum(values, norm.vmin or 0) if is_error else values
    if values.ndim == 1:
        axes.plot(np.linspace(ranges[0, 0], ranges[0, 1], len(values)), values, color="#1a1a1a", linewidth=1)
        if is_error:
            axes.set(yscale="log", ylim=(norm.vmin, norm.vmax))
        return
    colours = "magma" if is_error else "RdBu_r"
    image = axes.imshow(
        values, colours, norm, aspect="auto", origin="lower", extent=tuple(ranges[:2].ravel())
    )
    figure.colorbar(image, axes.inset_axes((1.04, 0, 0.05, 1))).minorticks_off()


def _largest(fields: list[np.ndarray | None]) -> float:
    sizes = [np.abs(field[np.isfinite(field)]).max(initial=0) for field in fields if field is not None]
    return float(max(sizes, default=0)) or 1.0
