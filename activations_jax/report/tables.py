"""What the report's tables say, as cells of text."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from activations_jax.report.comparison import Comparison
from activations_jax.report.markup import Table
from activations_jax.report.numbers import number, with_interval
from activations_jax.report.wording import listing, metric_name
from activations_jax.training.metrics import ACCURACIES, direction

COUNTED = ("better", "inconclusive", "worse", "untested")


def _p_text(p_value: float) -> str:
    return "" if math.isnan(p_value) else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def summary_table(comparison: Comparison, narrow: bool = False) -> Table:
    """A narrow table, for a terminal or a paper, says in its caption what would settle a comparison."""
    metric, summary, info = comparison.metric, comparison.summary, comparison.results.info
    unit = " %" if metric in ACCURACIES else ""

    def cells(row: Any) -> dict[str, str]:
        difference = with_interval(row.difference, row.difference_low, row.difference_high, metric, "+")
        return {
            "Activation": row.activation,
            "Rate": f"{row.learning_rate:g}",
            "Seeds": f"{row.seeds} ({row.diverged} diverged)" if row.diverged else str(row.seeds),
            f"Validation{unit}": number(row.validation, metric),
            f"Test{unit}": with_interval(row.mean, row.ci_low, row.ci_high, metric),
            "Difference": "" if row.verdict == "baseline" else difference,
            "p": _p_text(row.p_value),
            "Verdict": row.verdict,
            "To settle it": "" if narrow else row.advice,
        }

    rows = [cells(row) for row in summary.itertuples()]
    header = [column for column in rows[0] if any(row[column] for row in rows)]
    constant = {
        "Activation": "(constant)" if narrow else "(constant predictor)",
        f"Validation{unit}": number(comparison.constant(f"validation_{metric}"), metric),
        f"Test{unit}": number(comparison.constant(f"test_{metric}"), metric),
    }
    caption = (
        f"Mean {metric_name(metric)} on {info['data']['name']} "
        f"({'higher' if direction(metric) > 0 else 'lower'} is better), each activation at its best rate "
        "on validation."
    )
    if summary["ci_low"].notna().any():
        caption += f" 95% intervals cover the seeds and the {info['data']['sizes']['test']:,} test examples."
    if "p" in header:
        caption += (
            f" Differences from {comparison.baseline} are paired by seed. Each interval stands alone; "
            "p and the verdict have Holm's correction for the whole table."
        )
    unsettled = summary[summary["verdict"] == "inconclusive"].groupby("advice", sort=False)["activation"]
    if narrow and unsettled.ngroups:
        needs = "; ".join(f"{advice} for {listing(list(names))}" for advice, names in unsettled)
        caption += f" To settle it: {needs}."
    return Table(header, [[row.get(column, "") for column in header] for row in (*rows, constant)], caption)


def count_verdicts(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    """For each activation, in how many settings it got each verdict."""
    rows = pd.concat([comparison.summary for comparison in comparisons]).query("verdict != 'baseline'")
    counts = [
        [name, *(int((verdicts == verdict).sum()) for verdict in COUNTED)]
        for name, verdicts in rows.groupby("activation", sort=False)["verdict"]
    ]
    return pd.DataFrame(counts, columns=["activation", *COUNTED])


def count_table(counts: pd.DataFrame, baseline: str) -> Table:
    shown = counts if counts["untested"].any() else counts.drop(columns="untested")
    caption = (
        f"The number of settings with each verdict against {baseline}. Each verdict is corrected within its "
        "setting; the count is a tally, and no further test."
    )
    return Table([str(name).capitalize() for name in shown], shown.astype(str).to_numpy().tolist(), caption)


def setup_table(comparison: Comparison) -> Table:
    """What is needed, beside the command, to get the same numbers."""
    info, runs = comparison.results.info, comparison.runs

    def pairs(values: dict[str, object]) -> str:
        return ", ".join(f"{key} {value}" for key, value in values.items())

    rows = [
        ["Data", f"{info['data']['name']}: {pairs(info['data']['sizes'])}"],
        ["Learning rates", ", ".join(f"{rate:g}" for rate in sorted(set(runs["learning_rate"])))],
        ["Seeds", ", ".join(map(str, sorted(set(runs["seed"]))))],
        ["Parameters", ", ".join(f"{name} {info['parameters'].get(name, 0):,}" for name in comparison.names)],
        ["Training time", f"{runs['seconds'].sum():,.1f} s for {len(runs)} runs, without compilation"],
        ["Devices", pairs(info["devices"])],
        ["Runs in a vmap", pairs(info["grouping"])],
        ["Versions", pairs(info["versions"])],
        ["Setting", ", ".join(f"{key}={value}" for key, value in info["setting"].items())],
    ]
    return Table(["What", "Value"], rows)
