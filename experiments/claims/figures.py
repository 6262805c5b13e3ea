"""The charts of docs/results.md."""

from collections.abc import Mapping
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from activations_jax.report.style import STYLE, colours
from experiments.claims.rule import LIMITS

SHADES = {"better": "#9ecae9", "inconclusive": "#f2f2f2", "worse": "#f6bf94", "baseline": "#ffffff"}
SIGNS = {"tuning cut short": "†", "unsuited": "‡", "diverged": "§"}
MARKS = {clause: f"{SIGNS[word]} {word}" for clause, word in LIMITS.items() if word in SIGNS}
UNITS = {"accuracy": "accuracy, %", "loss": "loss", "rmse": "RMSE", "relative_l2": "L2 error"}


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


def score_board(rows: pd.DataFrame) -> Figure:
    """Activations by settings: each cell has a test score, and the colour of its verdict."""
    ranks = rows.groupby("activation")["rank"].mean().sort_values(kind="stable")
    metrics = rows.groupby("setting", sort=False)["metric"].first()
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(6.4, 0.75 + 0.19 * len(ranks)), layout="constrained")
        axes = figure.subplots()
        for row in rows.itertuples():
            x, y = metrics.index.get_loc(row.setting), ranks.index.get_loc(row.activation)
            axes.add_patch(Rectangle((x - 0.48, y - 0.44), 0.96, 0.88, **_shade(row.verdict)))
            text = f"{100 * row.mean:.1f}" if row.metric == "accuracy" else f"{row.mean:.3f}"
            text += "".join(mark[0] for clause, mark in MARKS.items() if clause in row.cautions)
            axes.text(x, y, text, ha="center", va="center_baseline", weight="bold" if row.is_best else None)
        for y, rank in enumerate(ranks):
            axes.text(len(metrics) - 0.15, y, f"{rank:.1f}", ha="center", va="center_baseline")
        titles = [f"{setting}\n{UNITS[metric]}" for setting, metric in metrics.items()]
        axes.set_xticks([*range(len(metrics)), len(metrics) - 0.15], [*titles, "mean\nrank"])
        axes.set_yticks(range(len(ranks)), ranks.index)
        axes.set(xlim=(-0.5, len(metrics) + 0.15), ylim=(len(ranks) - 0.5, -0.5))
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)
        keys = [Patch(label=verdict, **_shade(verdict)) for verdict in SHADES]
        used = [mark for clause, mark in MARKS.items() if rows["cautions"].str.contains(clause).any()]
        notes = [Patch(visible=False, label=mark) for mark in used]
        handles = keys + notes
        figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), handlelength=1.2)
    return figure


def _shade(verdict: str) -> dict[str, Any]:
    return {"facecolor": SHADES[verdict], "edgecolor": "#555555", "linewidth": 0.5 * (verdict == "baseline")}
