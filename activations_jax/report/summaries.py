"""What the report's tables say, as cells of text."""

import math
from collections.abc import Mapping
from typing import Any

from activations_jax.report.comparison import Comparison
from activations_jax.report.markup import Table
from activations_jax.report.numbers import listing, number, with_interval
from activations_jax.study.cautions import written
from activations_jax.study.identity import setting


def _p_text(p_value: float) -> str:
    return "" if math.isnan(p_value) else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def summary_table(comparison: Comparison, narrow: bool = False, protocol: str = "") -> Table:
    """A narrow table, for a terminal or a paper, says in its caption what would settle a comparison."""
    metric, summary, data = comparison.metric, comparison.summary, comparison.results.record.data
    names, cautions = comparison.names, comparison.cautions
    marks = {clause: str(place) for place, clause in enumerate(written(cautions, names), 1)}
    unit = " %" if metric.is_share else ""

    def cells(row: Any) -> dict[str, str]:
        difference = with_interval(row.difference, row.difference_low, row.difference_high, metric, "+")
        return {
            "Activation": row.activation,
            "Rate": f"{row.learning_rate:g}",
            "Scale": f"{row.init_scale:g}" * bool((comparison.runs["init_scale"] != 1).any()),
            "Parameters": f"{row.parameters:,}" * (summary["parameters"].nunique() > 1),
            "Seeds": f"{row.seeds} ({row.diverged} diverged)" if row.diverged else str(row.seeds),
            f"Validation{unit}": number(row.validation, metric),
            f"Test{unit}": with_interval(row.mean, row.ci_low, row.ci_high, metric),
            "Difference": "" if row.verdict == "baseline" else difference,
            "p": _p_text(row.p_value),
            "Verdict": row.verdict,
            "Cautions": ", ".join(
                marks[each] for each in written(cautions, names, {row.activation, comparison.baseline})
            ),
            "To settle it": "" if narrow else row.advice,
        }

    rows = [cells(row) for row in summary.itertuples()]
    header = [column for column in rows[0] if any(row[column] for row in rows)]
    constant = {
        "Activation": "(constant)" if narrow else "(constant predictor)",
        f"Validation{unit}": number(comparison.constant(f"validation_{metric.name}"), metric),
        f"Test{unit}": number(comparison.constant(f"test_{metric.name}"), metric),
    }
    caption = (
        f"Mean {metric.title} on {data.name} "
        f"({'higher' if metric.higher_is_better else 'lower'} is better), each activation at its best trial "
        f"on validation. {protocol}"
    ).rstrip()
    if summary["ci_low"].notna().any():
        groups = comparison.results.data_arrays("test_groups").get("test_groups")
        grouped = "" if groups is None else f", which make {len(set(groups.tolist())):,} independent groups"
        caption += f" 95% intervals cover the seeds and the {data.sizes['test']:,} test examples{grouped}."
    if "p" in header:
        caption += (
            f" Differences from {comparison.baseline} are paired by seed. Each interval stands alone; "
            "p and the verdict have Holm's correction for the whole table."
        )
    unsettled = summary[summary["verdict"] == "inconclusive"].groupby("advice", sort=False)["activation"]
    if narrow and unsettled.ngroups:
        needs = "; ".join(f"{advice} for {listing(list(names))}" for advice, names in unsettled)
        caption += f" To settle it: {needs}."
    footnotes = tuple(f"Caution {mark}: {clause}." for clause, mark in marks.items())
    return Table(
        header, [[row.get(column, "") for column in header] for row in (*rows, constant)], caption, footnotes
    )


def commands(comparison: Comparison) -> str:
    return "\n".join(dict.fromkeys(each.record.command for each in comparison.results.folders))


def setup_table(comparison: Comparison) -> Table:
    """What is needed, beside the command, to get the same numbers."""
    record, runs = comparison.results.record, comparison.runs
    records = [folder.record for folder in comparison.results.folders]

    def pairs(*tables: Mapping[str, object]) -> str:
        keys = dict.fromkeys(key for table in tables for key in table)
        values = (dict.fromkeys(str(table[key]) for table in tables if key in table) for key in keys)
        return ", ".join(f"{key} {' and '.join(each)}" for key, each in zip(keys, values, strict=True))

    rows = [
        ["Data", f"{record.data.name}: {pairs(record.data.sizes)}"],
        [
            "Labels",
            ", ".join(
                f"{row.activation} is {row.spec}"
                for row in comparison.summary.itertuples()
                if row.activation != row.spec
            ),
        ],
        ["Learning rates", ", ".join(f"{rate:g}" for rate in sorted(set(runs["learning_rate"])))],
        ["Seeds", ", ".join(map(str, sorted(set(runs["seed"]))))],
        [
            "Parameters",
            ", ".join(f"{row.activation} {row.parameters:,}" for row in comparison.summary.itertuples()),
        ],
        ["Training time", f"{runs['seconds'].sum():,.1f} s for {len(runs)} runs, without compilation"],
        ["Devices", pairs(*(each.devices for each in records))],
        ["Runs at once", pairs(*(each.grouping for each in records))],
        ["Versions", pairs(*(each.versions for each in records))],
        [
            "Setting",
            ", ".join(
                f"{key}={value}"
                for key, value in (
                    setting(record) | {"model.init_scale": record.config.model.init_scale}
                ).items()
            ),
        ],
    ]
    return Table(["What", "Value"], [row for row in rows if row[1]])
