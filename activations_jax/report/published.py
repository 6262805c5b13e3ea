"""Our validation accuracies against published ones: the ranking, and the gaps to the baseline."""

from collections.abc import Mapping

import pandas as pd

from activations_jax.report.comparison import Comparison
from activations_jax.report.markup import Table
from activations_jax.report.numbers import number, with_interval
from activations_jax.study.statistics import compare


def published_gaps(runs: pd.DataFrame, published: Mapping[str, float], baseline: str) -> pd.DataFrame:
    """The table of `compare` on the validation split, with the published figures and a judgement."""
    runs = runs[runs["activation"].isin(list(published))]
    gaps = compare(runs.assign(test_accuracy=runs["validation_accuracy"]), baseline)
    theirs = gaps["activation"].map(published)
    gap = theirs - published[baseline]
    inside = gap.between(gaps["difference_low"], gaps["difference_high"])
    judgement = pd.Series("smaller", gaps.index).case_when(
        [
            (gaps["difference_low"].isna(), ""),
            (inside, "compatible"),
            (gaps["verdict"] == gap.map(lambda size: "better" if size < 0 else "worse"), "reversed"),
            (gaps["difference"].abs() > gap.abs(), "larger"),
        ]
    )
    return gaps.assign(
        published=theirs,
        published_gap=gap,
        published_rank=theirs.rank(method="min", ascending=False).astype(int),
        rank=gaps["mean"].rank(method="min", ascending=False).astype(int),
        judgement=judgement,
    )


def published_table(comparison: Comparison) -> Table | None:
    published, baseline = comparison.results.info["config"].get("published") or {}, comparison.baseline
    if baseline not in published or comparison.metric != "accuracy":
        return None
    return gaps_table(published_gaps(comparison.runs, published, baseline))


def gaps_table(gaps: pd.DataFrame) -> Table:
    def cells(row: pd.Series) -> list[str]:
        own = [number(row["published"], "accuracy"), number(row["mean"], "accuracy")]
        own.append(f"{row['published_rank']}, {row['rank']}")
        if row["verdict"] == "baseline":
            return [row["activation"], *own, "", "", "baseline"]
        gap = with_interval(*row[["difference", "difference_low", "difference_high"]], "accuracy", "+")
        return [row["activation"], *own, number(row["published_gap"], "accuracy", "+"), gap, row["judgement"]]

    return Table(
        ["Activation", "Published %", "Ours %", "Ranks", "Published gap", "Our gap", "Ours is"],
        [cells(row) for _, row in gaps.iterrows()],
        "Validation accuracy, published and ours, and the rank by each. Only gaps to the baseline are "
        "judged. Ours has a 95% interval over seeds, and is compatible if that holds the published gap.",
    )
