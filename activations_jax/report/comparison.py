"""One study's results, with everything that is concluded from them."""

import shlex
from dataclasses import dataclass

import numpy as np
import pandas as pd

from activations_jax.errors import UsageError
from activations_jax.study.given_runs import find_activation
from activations_jax.study.keys import RunKey, run_keys
from activations_jax.study.results import Results
from activations_jax.study.selection import chosen_activation, chosen_rates, is_at
from activations_jax.study.statistics import compare
from activations_jax.study.uncertainty import ALPHA, holm


@dataclass(frozen=True, eq=False)
class Comparison:
    results: Results
    runs: pd.DataFrame
    """In the order asked for, each with finite scores."""
    rates: dict[str, float]
    baseline: str
    summary: pd.DataFrame
    best: str
    """Chosen on validation."""
    against_best: dict[str, str]
    """The verdict on every other activation, with the best in the baseline's place."""

    @property
    def metric(self) -> str:
        return self.results.metric

    @property
    def names(self) -> list[str]:
        return list(self.rates)

    def constant(self, column: str) -> float:
        return float(self.results.info["constant"][column])

    def chosen(self, name: str) -> pd.DataFrame:
        """An activation's runs at its chosen rate."""
        return self.runs[is_at(self.runs, name, self.rates[name])]

    def example(self, name: str) -> RunKey:
        """The run that illustrates an activation: its first seed that did not diverge, not its luckiest."""
        runs = self.chosen(name)
        return run_keys(runs)[(runs["status"] != "diverged").argmax()]


def conclude(results: Results, baseline: str | None = None) -> Comparison:
    if results.runs.empty:
        raise UsageError(
            f"No run has finished in {results.workdir} yet. Carry on with: {results.info['command']} "
            f"--workdir={shlex.quote(str(results.workdir))}"
        )
    metric, data = results.metric, results.data_arrays("test_targets", "constant_scores")
    order = {key: place for place, key in enumerate(results.planned)}
    runs = results.runs.iloc[np.argsort([order[key] for key in run_keys(results.runs)])].reset_index(
        drop=True
    )

    # A run may train with finite losses and still overflow on a held-out example.
    overflowed = set(run_keys(runs[~np.isfinite(runs[f"test_{metric}"])]))
    for column in (f"validation_{metric}", f"test_{metric}"):
        unscored = ~np.isfinite(runs[column])
        runs.loc[unscored, column] = results.info["constant"][column]
        runs.loc[unscored, "status"] = "diverged"

    rates = chosen_rates(runs, metric)
    chosen = runs[runs["learning_rate"] == runs["activation"].map(rates)]
    scores = {
        key: data["constant_scores"]
        if key in overflowed
        else results.arrays(key, "test_scores")["test_scores"]
        for key in run_keys(chosen)
    }

    def against(name: str) -> pd.DataFrame:
        return compare(chosen, name, metric, scores, targets=data["test_targets"])

    if baseline is not None and find_activation(baseline, results.activations) not in rates:
        raise UsageError(
            f"The baseline {baseline!r} has no finished run in {results.workdir} yet. Name another."
        )
    baseline = next(iter(rates)) if baseline is None else find_activation(baseline, list(rates))
    summary, best = against(baseline), chosen_activation(chosen, metric)
    verdicts = (
        _verdicts(summary) if best == baseline else _against_best(against(best), summary, best, baseline)
    )
    return Comparison(results, runs, rates, baseline, summary, best, verdicts)


def _verdicts(table: pd.DataFrame) -> dict[str, str]:
    others = table[table["verdict"] != "baseline"]
    return dict(zip(others["activation"], others["verdict"], strict=True))


def _against_best(table: pd.DataFrame, summary: pd.DataFrame, best: str, baseline: str) -> dict[str, str]:
    # Any activation could have come out best, so every pair belongs to the family of tests.
    tested = table[table["p_unadjusted"].notna()]
    unsure = holm(tested["p_unadjusted"].to_numpy(), len(table) * (len(table) - 1) // 2) >= ALPHA
    verdicts = _verdicts(table) | dict.fromkeys(tested["activation"][unsure], "inconclusive")
    # The pair with the baseline was planned, and is in the table. The headline must not contradict it.
    planned = _verdicts(summary)[best]
    verdicts[baseline] = {"better": "worse", "worse": "better"}.get(planned, planned)
    return verdicts
