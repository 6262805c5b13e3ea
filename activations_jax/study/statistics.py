"""From runs to verdicts: the table of summary.csv."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from activations_jax.errors import unknown
from activations_jax.study import cautions
from activations_jax.study.given_runs import checked_runs, checked_scores, find_activation
from activations_jax.study.trials import Trial, best_trial, is_at, seeds_tuned_on, trials_in
from activations_jax.study.uncertainty import ALPHA, MOST_SEEDS, Estimate, by_group, estimate, holm, wilson
from activations_jax.tasks import METRICS, Metric

COLUMNS = (
    "activation", "metric", "learning_rate", "seeds", "diverged", "mean", "ci_low", "ci_high",
    "difference", "difference_low", "difference_high", "p_value", "verdict",
    "validation", "pairs", "p_unadjusted", "seeds_needed", "advice", "uncertainty",
    "init_scale", "parameters", "trials", "cautions", "spec",
)  # fmt: skip
DIFFERENCE_COLUMNS = (
    "pairs", "difference", "difference_low", "difference_high", "p_value", "p_unadjusted", "verdict",
    "seeds_needed", "advice",
)  # fmt: skip


@dataclass(frozen=True)
class _Sample:
    """An activation's test scores at its chosen trial."""

    seeds: np.ndarray
    values: np.ndarray
    terms: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Evidence:
    """One setting's runs that count, and a row of `independent_terms` for each."""

    runs: pd.DataFrame
    terms: np.ndarray | None
    metric: Metric
    tuning_seeds: Mapping[str, int]

    @cached_property
    def samples(self) -> dict[str, _Sample]:
        column, seeds = self.runs["activation"].to_numpy(), self.runs["seed"].to_numpy()
        test = self.runs[f"test_{self.metric.name}"].to_numpy(float)
        chosen = {name: column == name for name in dict.fromkeys(column)}
        return {
            name: _Sample(seeds[at], test[at], None if self.terms is None else self.terms[at])
            for name, at in chosen.items()
        }


class Contest(NamedTuple):
    evidence: Evidence
    name: str
    baseline: str
    chosen_among: int = 1
    """Where the scores chose the baseline, each that could have been chosen counts as a test."""


def compare(
    runs: pd.DataFrame,
    baseline: str,
    metric: str | Metric = "accuracy",
    scores: ArrayLike | Mapping[tuple, ArrayLike] | None = None,
    *,
    targets: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> pd.DataFrame:
    """Compare each activation, at its best trial on validation, with the baseline on the test split.

    Args:
        runs: the table of runs.csv, with `activation`, `learning_rate`, `seed`, `validation_METRIC` and
            `test_METRIC` at least. Without an `init_scale`, that is 1.
        baseline: the activation that the others are compared with.
        metric: `accuracy`, `balanced_accuracy`, `loss`, `rmse` or `mae`.
        scores: a run's score on each test example: 0 or 1 for an accuracy, the loss, or the squared or
            absolute error. An array with a row for each row of `runs`, or a dict by
            `(activation, learning_rate, seed)`, with the `init_scale` as an optional fourth part.
            Without them the uncertainty covers only the seeds, and a verdict holds only for this test set.
        targets: the test examples' classes, which `scores` need for balanced accuracy.
        groups: a value for each test example, equal for those that are not independent of each other.

    Returns:
        The table of summary.csv, with a row per activation.
    """
    if isinstance(metric, str) and metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    metric = METRICS[metric] if isinstance(metric, str) else metric
    runs = checked_runs(runs, metric)
    own = {name: runs[runs["activation"].to_numpy() == name] for name in runs["activation"].unique()}
    trials: dict[str, Trial | None] = {name: best_trial(rows, metric) for name, rows in own.items()}
    at_best = [
        (runs["activation"].to_numpy() == name) & is_at(runs, trial)
        for name, trial in trials.items()
        if trial
    ]
    rows = np.concatenate([np.flatnonzero(each) for each in at_best])
    terms = None
    if scores is not None:
        terms = independent_terms(
            checked_scores(runs, rows, metric, scores, targets, groups), metric, targets, groups
        )
    baseline = find_activation(baseline, list(own))
    summary = summarise(runs.iloc[rows], terms, baseline, metric, seeds_tuned_on(runs))
    return qualified(summary, runs, baseline, cautions.of_tuning(runs, metric, trials))


def independent_terms(
    scores: np.ndarray, metric: Metric, classes: ArrayLike | None, groups: ArrayLike | None
) -> np.ndarray:
    """Scores (runs, examples) as a term for each independent unit. A row's plain mean is the run's metric."""
    terms = metric.terms(scores, classes)
    return terms if groups is None else by_group(terms, groups)


def qualified(
    summary: pd.DataFrame, runs: pd.DataFrame, baseline: str, found: cautions.Cautions
) -> pd.DataFrame:
    """With the columns `trials` and `cautions`. A caution on the baseline qualifies every verdict."""
    names, tried = summary["activation"].tolist(), runs["activation"].to_numpy()
    return summary.assign(
        trials=[len(trials_in(runs[tried == name])) for name in names],
        cautions=["; ".join(cautions.written(found, names, {name, baseline})) for name in names],
    )


def beats_constant(terms: np.ndarray, constant: np.ndarray, metric: Metric, family: int) -> bool:
    """Whether these runs, as they are, did better than the constant predictor beyond the test set's noise."""
    lead = np.tile(terms.mean(axis=0) - constant, (2, 1))  # two equal seeds, which add no variance
    found = estimate(lead.mean(axis=1), lead, _scale(constant.mean(keepdims=True), metric))
    return metric.direction * found.mean > found.margin(ALPHA / family)


def summarise(
    runs: pd.DataFrame,
    terms: np.ndarray | None,
    baseline: str,
    metric: Metric,
    tuning_seeds: Mapping[str, int],
) -> pd.DataFrame:
    """From one run for each activation and seed, and a row of `independent_terms` for each."""
    evidence, column = Evidence(runs, terms, metric, tuning_seeds), runs["activation"].to_numpy()
    diverged = runs["status"].to_numpy() == "diverged"
    validation = runs[f"validation_{metric.name}"].to_numpy(float)
    trials = runs[["learning_rate", "init_scale"]].to_numpy(float)
    differences = judged([Contest(evidence, name, baseline) for name in evidence.samples])
    rows = []
    for (name, sample), difference in zip(evidence.samples.items(), differences, strict=True):
        chosen = column == name
        # Merged folders may have chosen differently, and the table then shows the commonest choice.
        rate, scale = Counter(map(tuple, trials[chosen])).most_common(1)[0][0]
        rows.append(
            {
                "activation": name,
                "spec": name,
                "metric": metric.name,
                "learning_rate": rate,
                "init_scale": scale,
                "seeds": len(sample.seeds),
                "diverged": int(diverged[chosen].sum()),
                "validation": validation[chosen].mean(),
                "uncertainty": "seeds" if terms is None else "seeds and test set",
                **_mean(sample, metric),
                **difference,
            }
        )
    return pd.DataFrame(rows, columns=COLUMNS)


def judged(contests: Sequence[Contest]) -> list[dict[str, Any]]:
    """The `DIFFERENCE_COLUMNS` of each contest, with Holm's correction over them all."""
    rows, estimates = [], {}
    for place, (evidence, name, baseline, _) in enumerate(contests):
        own, other = evidence.samples[name], evidence.samples[baseline]
        paired = _minus(own, other)
        rows.append(
            dict.fromkeys(DIFFERENCE_COLUMNS, math.nan)
            | {
                "pairs": len(paired.seeds),
                "difference": paired.values.mean() if len(paired.seeds) else math.nan,
                "verdict": "baseline" if name == baseline else "untested",
                "advice": "",
            }
        )
        if name != baseline and len(paired.seeds) > 1:
            size = min(_scale(each.values, evidence.metric) for each in (own, other))
            tuned_on = min(evidence.tuning_seeds.get(each, len(paired.seeds)) for each in (name, baseline))
            estimates[place] = estimate(paired.values, paired.terms, size).tuned_on(tuned_on)

    family = sum(contests[place].chosen_among for place in estimates)
    unadjusted = np.array([difference.p_value() for difference in estimates.values()])
    for place, raw, p_value in zip(estimates, unadjusted, holm(unadjusted, family), strict=True):
        metric = contests[place].evidence.metric
        rows[place].update(_verdict(estimates[place], p_value, family, metric), p_unadjusted=raw)
    return rows


def _scale(values: np.ndarray, metric: Metric) -> float:
    return 1.0 if metric.is_share else float(np.abs(values).mean()) or 1.0


def _mean(sample: _Sample, metric: Metric) -> dict[str, float]:
    mean = float(sample.values.mean())
    if len(sample.seeds) < 2:
        return {"mean": mean}
    # Measured from its own mean, so that equal scores are not mistaken for a steady difference from zero.
    margin = estimate(sample.values - mean, sample.terms, _scale(sample.values, metric)).margin()
    low, high = mean - margin, mean + margin
    if metric.is_share and sample.terms is not None:
        low, high = wilson(mean, margin, sample.terms.shape[1])
    lowest = 0 if sample.values.min() >= 0 else -math.inf
    highest = 1 if metric.is_share else math.inf
    return {"mean": mean, "ci_low": max(low, lowest), "ci_high": min(high, highest)}


def _minus(a: _Sample, b: _Sample) -> _Sample:
    """The differences on the seeds that both have."""
    seeds, in_a, in_b = np.intersect1d(a.seeds, b.seeds, return_indices=True)
    terms = None if a.terms is None or b.terms is None else a.terms[in_a] - b.terms[in_b]
    return _Sample(seeds, a.values[in_a] - b.values[in_b], terms)


def _verdict(difference: Estimate, p_value: float, family: int, metric: Metric) -> dict[str, Any]:
    margin, largest = difference.margin(), 1 if metric.is_share else math.inf
    row = {
        "difference_low": max(difference.mean - margin, -largest),
        "difference_high": min(difference.mean + margin, largest),
        "p_value": p_value,
    }
    if p_value < ALPHA:
        return {**row, "verdict": "better" if metric.direction * difference.mean > 0 else "worse"}
    needed = difference.seeds_needed(ALPHA / family)
    if difference.beyond_seeds(ALPHA / family):
        advice = "only more test data"
    else:
        advice = (
            f"about {needed:.0f} fresh seeds" if needed <= MOST_SEEDS else f"over {MOST_SEEDS} fresh seeds"
        )
    return {**row, "verdict": "inconclusive", "seeds_needed": needed, "advice": advice}
