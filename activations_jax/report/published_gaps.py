"""Our validation accuracies against published ones: the ranking, and the gaps to the baseline."""

import math
from collections.abc import Mapping

import pandas as pd

from activations_jax.report.comparison import Comparison
from activations_jax.report.markup import Table
from activations_jax.report.numbers import number, with_interval
from activations_jax.study.statistics import compare
from activations_jax.tasks.metrics import ACCURACY


def published_gaps(runs: pd.DataFrame, published: Mapping[str, float], baseline: str) -> pd.DataFrame:
    """The table of `compare` on the validation split, with the published figures and a judgement."""
    runs = runs[runs["activation"].isin(list(published))]
    gaps = compare(runs.assign(test_accuracy=runs["validation_accuracy"]), baseline)
    theirs = gaps["activation"].map(published)
    gap = theirs - published[baseline]
    ours = gaps[["difference_low", "difference_high"]].to_numpy(float)
    return gaps.assign(
        published=theirs,
        published_gap=gap,
        published_rank=theirs.rank(method="min", ascending=False).astype(int),
        rank=gaps["mean"].rank(method="min", ascending=False).astype(int),
        judgement=[_judgement(size, *interval) for size, interval in zip(gap, ours, strict=True)],
    )


def _judgement(published: float, low: float, high: float) -> str:
    if math.isnan(low):
        return ""
    if low <= published <= high:
        return "compatible"
    if low * published < 0 and high * published < 0:
        return "reversed"
    return "smaller" if max(low * published, high * published) < published**2 else "larger"


def published_table(comparison: Comparison) -> Table | None:
    by_spec = dict(comparison.results.record.config.published)
    published = {
        row.activation: by_spec[row.spec] for row in comparison.summary.itertuples() if row.spec in by_spec
    }
    known = [name for name in (comparison.baseline, *comparison.names) if name in published]
    if not known or comparison.metric != ACCURACY:
        return None
    # Merged folders may have chosen differently, and every seed still counts.
    runs = comparison.counted.assign(learning_rate=0.0, init_scale=1.0)
    return gaps_table(published_gaps(runs, published, baseline=known[0]))


def gaps_table(gaps: pd.DataFrame) -> Table:
    def cells(row: pd.Series) -> list[str]:
        own = [number(row["published"], ACCURACY), number(row["mean"], ACCURACY)]
        own.append(f"{row['published_rank']}, {row['rank']}")
        if row["verdict"] == "baseline":
            return [row["activation"], *own, "", "", "baseline"]
        gap = with_interval(row["difference"], row["difference_low"], row["difference_high"], ACCURACY, "+")
        return [row["activation"], *own, number(row["published_gap"], ACCURACY, "+"), gap, row["judgement"]]

    return Table(
        ["Activation", "Published %", "Ours %", "Ranks", "Published gap", "Our gap", "Ours is"],
        [cells(row) for _, row in gaps.iterrows()],
        "Validation accuracy, published and ours, and the rank by each. Only gaps to the baseline are "
        "judged. Ours has a 95% interval over seeds, and is compatible if that holds the published gap.",
    )
