"""XOR by one neuron: how often each activation learns it, as a table and as decision regions."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from activations_jax.analysis.sampling import curve, forget
from activations_jax.analysis.single_neuron import (
    INPUTS,
    LABELS,
    LEARNING_RATE,
    STARTS,
    STEPS,
    XorFit,
    fit_xor,
)
from activations_jax.functions import Activation, expand, split_specs
from activations_jax.report.figures.panels import LINE, grid, label, name_axes, only_first
from activations_jax.report.markup import MINUS
from activations_jax.report.style import STYLE, WIDTH, save

DEFAULT_SPECS = ("gcu", "squ", "ncu", "relu", "sigmoid", "tanh", "swish", "mish")

_REGIONS = {"output ≤ 0": "#cfe3f1", "output > 0": "#f7d9c0"}
_MARKS: dict[int, dict[str, Any]] = {
    -1: {"marker": "s", "color": "#0072b2"},
    1: {"marker": "o", "color": "#d55e00"},
}


def xor(specs: str | Sequence[str | Activation] = (), out: str | Path = "xor.png") -> str:
    """Trains a neuron on XOR for each activation, draws the regions to `out`, and returns a summary."""
    forget()
    specs = split_specs(specs) if isinstance(specs, str) else specs
    activations = dict.fromkeys(each for spec in specs or DEFAULT_SPECS for each in expand(spec))
    fits = [fit_xor(activation) for activation in activations]
    save(decision_regions(fits), out)

    width = max(len("activation"), *(len(fit.activation.label) for fit in fits))
    lines = [
        f"One neuron on XOR from {STARTS} random starts: {STEPS} steps of Adam at {LEARNING_RATE}.",
        "Inputs and labels are ±1, the loss is the squared error, and the class is +1 for an output above 0.",
        "",
        f"{'activation':<{width}}  solved  best",
        *(f"{fit.activation.label:<{width}}  {fit.solved:>6.0%}  {fit.correct.max()} of 4" for fit in fits),
    ]
    if solver := next((fit for fit in fits if fit.solved), None):
        lines += ["", *_truth_table(solver)]
    return "\n".join([*lines, "", f"Decision regions: {out}"])


def _truth_table(fit: XorFit) -> list[str]:
    w1, w2, bias = fit.weights[fit.best]
    return [
        f"The best neuron with {fit.activation.label} has w1 = {w1:.4f}, w2 = {w2:.4f}, b = {bias:.4f}:",
        "x1  x2  XOR   output  class",
        *(
            f"{x1:+.0f}  {x2:+.0f}   {target:+.0f}  {output:+7.3f}     {'+1' if output > 0 else '-1'}"
            for (x1, x2), target, output in zip(INPUTS, LABELS, fit.outputs[fit.best], strict=True)
        ),
    ]


def decision_regions(fits: Sequence[XorFit]) -> Figure:
    """A panel for the best neuron of each fit."""
    columns = 2 if len(fits) in (1, 2, 4) else 3
    side = (WIDTH - 0.3) / columns - 0.1
    titles = [f"{label(fit.activation.label, side)}\n{fit.solved:.0%} solve it" for fit in fits]
    above = 0.08 + LINE * max(title.count("\n") + 1 for title in titles)
    with matplotlib.rc_context(STYLE):
        figure, panels = grid(
            math.ceil(len(fits) / columns),
            columns,
            side,
            left=0.36,
            right=0.04,
            top=above + 0.33,
            gap=(0.1, above),
        )
        for index, (axes, fit) in enumerate(zip(only_first(panels, len(fits)), fits, strict=True)):
            is_lowest, is_first = index + columns >= len(fits), index % columns == 0
            _panel(axes, fit)
            name_axes(axes, "x1" * is_lowest, "x2" * is_first, titles[index], ticks=0.2)
            axes.tick_params(labelbottom=is_lowest, labelleft=is_first)
        regions = [Patch(color=colour, label=name) for name, colour in _REGIONS.items()]
        marks = [
            Line2D([], [], linestyle="", label=f"XOR = {value:+}".replace("-", MINUS), **mark)
            for value, mark in _MARKS.items()
        ]
        figure.legend(handles=[*regions, *marks], loc="upper center", ncols=2, borderaxespad=0.1)
    return figure


def _panel(axes: Axes, fit: XorFit) -> None:
    side = np.linspace(-2, 2, 301)
    w1, w2, bias = fit.weights[fit.best]
    output, _ = curve(fit.activation, w1 * side + w2 * side[:, None] + bias)
    # Outputs of exactly 0, as ReLU gives, belong to the lower class: a level's band includes its upper end.
    axes.contourf(side, side, output.clip(-1, 1), levels=[-2, 0, 2], colors=list(_REGIONS.values()))
    for value, mark in _MARKS.items():
        axes.plot(*INPUTS[value == LABELS].T, linestyle="", markersize=6, markeredgecolor="white", **mark)
    axes.set(aspect="equal", xticks=[-1, 1], yticks=[-1, 1])
