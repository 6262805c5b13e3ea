"""XOR by one neuron: how often each activation learns it, as a table and as decision regions."""

import math
import textwrap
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
from activations_jax.report.style import STYLE, plain, save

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
            f"{x1:+.0f}  {x2:+.0f}   {label:+.0f}  {output:+7.3f}     {'+1' if output > 0 else '-1'}"
            for (x1, x2), label, output in zip(INPUTS, LABELS, fit.outputs[fit.best], strict=True)
        ),
    ]


def decision_regions(fits: Sequence[XorFit]) -> Figure:
    """A panel for the best neuron of each fit."""
    rows = math.ceil(len(fits) / 4)
    columns = math.ceil(len(fits) / rows)
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(max(4.6, 1.8 * columns), 2.05 * rows + 0.5), layout="constrained")
        for index, fit in enumerate(fits):
            axes = figure.add_subplot(rows, columns, index + 1)
            _panel(axes, fit)
            axes.set_xlabel("$x_1$" if index + columns >= len(fits) else "")
            axes.set_ylabel("" if index % columns else "$x_2$")
        regions = [Patch(color=colour, label=name) for name, colour in _REGIONS.items()]
        marks = [
            Line2D([], [], linestyle="", label=f"XOR = ${label:+}$", **mark) for label, mark in _MARKS.items()
        ]
        figure.legend(handles=[*regions, *marks], loc="outside lower center", ncols=4, columnspacing=1)
    return figure


def _panel(axes: Axes, fit: XorFit) -> None:
    side = np.linspace(-2, 2, 301)
    w1, w2, bias = fit.weights[fit.best]
    output, _ = curve(fit.activation, w1 * side + w2 * side[:, None] + bias)
    # Outputs of exactly 0, as ReLU gives, belong to the lower class: a level's band includes its upper end.
    axes.contourf(side, side, output.clip(-1, 1), levels=[-2, 0, 2], colors=list(_REGIONS.values()))
    for label, mark in _MARKS.items():
        axes.plot(*INPUTS[label == LABELS].T, linestyle="", markersize=8, markeredgecolor="white", **mark)
    axes.set_title(f"{plain(textwrap.fill(fit.activation.label, 22))}\n{fit.solved:.0%} of starts solve it")
    axes.set(aspect="equal", xticks=[-1, 1], yticks=[-1, 1])
