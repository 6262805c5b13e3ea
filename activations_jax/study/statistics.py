"""From runs to verdicts: the table of summary.csv."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from activations_jax.study.given_runs import checked_runs, checked_terms, find_activation
from activations_jax.study.keys import RunKey
from activations_jax.study.selection import chosen_rates, is_at
from activations_jax.study.uncertainty import ALPHA, MOST_SEEDS, Estimate, estimate, holm, wilson
from activations_jax.training.metrics import ACCURACIES, direction

COLUMNS = (
    "activation", "metric", "learning_rate", "seeds", "diverged", "mean", "ci_low", "ci_high",
    "difference", "difference_low", "difference_high", "p_value", "verdict",
    "validation", "pairs", "p_unadjusted", "seeds_needed", "advice", "uncertainty",
)  # fmt: skip


@dataclass(frozen=True)
class _Sample:
    """An activation's test scores at its chosen rate."""

    seeds: np.ndarray
    values: np.ndarray
    terms: np.ndarray | None


def compare(
    runs: pd.DataFrame,
    baseline: str,
    metric: str = "accuracy",
    scores: ArrayLike | Mapping[RunKey, ArrayLike] | None = None,
    *,
    targets: ArrayLike | None = None,
) -> pd.DataFrame:
    """Compare each activation, at its best rate on validation, with the baseline on the test split.

    Args:
        runs: the table of runs.csv, with `activation`, `learning_rate`, `seed`, `validation_METRIC` and
            `test_METRIC` at least.
        baseline: the activation that the others are compared with.
        metric: `accuracy`, `balanced_accuracy`, `loss` or `rmse`.
        scores: a run's score on each test example: 0 or 1 for an accuracy, the loss, or squared error.
            An array with a row for each row of `runs`, or a dict by `(activation, learning_rate, seed)`.
            Without them the uncertainty covers only the seeds, and a verdict holds only for this test set.
        targets: the test examples' classes, which `scores` need for balanced accuracy.

    Returns:
        The table of summary.csv, with a row per activation.
    """
    runs = checked_runs(runs, metric)
    rates = chosen_rates(runs, metric)
    baseline = find_activation(baseline, list(rates))
    chosen = {name: np.flatnonzero(is_at(runs, name, rate)) for name, rate in rates.items()}
    terms = {} if scores is None else checked_terms(runs, chosen, metric, scores, targets)

    seeds, diverged = runs["seed"].to_numpy(), runs["status"].to_numpy() == "diverged"
    test, validation = runs[f"test_{metric}"].to_numpy(float), runs[f"validation_{metric}"].to_numpy(float)
    samples = {name: _Sample(seeds[at], test[at], terms.get(name)) for name, at in chosen.items()}
    rows: dict[str, dict[str, Any]] = {}
    differences = {}
    for name, sample in samples.items():
        rows[name] = {
            "activation": name,
            "metric": metric,
            "learning_rate": rates[name],
            "seeds": len(sample.seeds),
            "diverged": int(diverged[chosen[name]].sum()),
            "validation": validation[chosen[name]].mean(),
            "uncertainty": "seeds" if scores is None else "seeds and test set",
            **_mean(sample, metric),
        }
        paired = _minus(sample, samples[baseline])
        rows[name].update(
            pairs=len(paired.seeds),
            difference=paired.values.mean() if len(paired.seeds) else math.nan,
            verdict="baseline" if name == baseline else "untested",
            advice="",
        )
        if name != baseline and len(paired.seeds) > 1:
            scale = min(_scale(sample, metric), _scale(samples[baseline], metric))
            differences[name] = estimate(paired.values, paired.terms, scale)

    unadjusted = np.array([difference.p_value() for difference in differences.values()])
    adjusted = holm(unadjusted, len(differences))
    for (name, difference), raw, p_value in zip(differences.items(), unadjusted, adjusted, strict=True):
        rows[name].update(_verdict(difference, p_value, len(differences), metric), p_unadjusted=raw)
    return pd.DataFrame(list(rows.values()), columns=COLUMNS)


def _scale(sample: _Sample, metric: str) -> float:
    return 1.0 if metric in ACCURACIES else float(np.abs(sample.values).mean()) or 1.0


def _mean(sample: _Sample, metric: str) -> dict[str, float]:
    mean = float(sample.values.mean())
    if len(sample.seeds) < 2:
        return {"mean": mean}
    # Measured from its own mean, so that equal scores are not mistaken for a steady difference from zero.
    margin = estimate(sample.values - mean, sample.terms, _scale(sample, metric)).margin()
    low, high = mean - margin, mean + margin
    if metric in ACCURACIES and sample.terms is not None:
        low, high = wilson(mean, margin, sample.terms.shape[1])
    lowest = 0 if sample.values.min() >= 0 else -math.inf
    highest = 1 if metric in ACCURACIES else math.inf
    return {"mean": mean, "ci_low": max(low, lowest), "ci_high": min(high, highest)}


def _minus(a: _Sample, b: _Sample) -> _Sample:
    """The differences on the seeds that both have."""
    seeds, in_a, in_b = np.intersect1d(a.seeds, b.seeds, return_indices=True)
    terms = None if a.terms is None or b.terms is None else a.terms[in_a] - b.terms[in_b]
    return _Sample(seeds, a.values[in_a] - b.values[in_b], terms)


def _verdict(difference: Estimate, p_value: float, family: int, metric: str) -> dict[str, Any]:
    margin, largest = difference.margin(), 1 if metric in ACCURACIES else math.inf
    row = {
        "difference_low": max(difference.mean - margin, -largest),
        "difference_high": min(difference.mean + margin, largest),
        "p_value": p_value,
    }
    if p_value < ALPHA:
        return {**row, "verdict": "better" if direction(metric) * difference.mean > 0 else "worse"}
    needed = difference.seeds_needed(ALPHA / family)
    if difference.beyond_seeds(ALPHA / family):
        advice = "only more test data"
    else:
        advice = (
            f"about {needed:.0f} fresh seeds" if needed <= MOST_SEEDS else f"over {MOST_SEEDS} fresh seeds"
        )
    return {**row, "verdict": "inconclusive", "seeds_needed": needed, "advice": advice}
