"""What names a run, and which of several trials is best. Only validation scores are read here."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from activations_jax.tasks import Metric


class Trial(NamedTuple):
    """What tuning chooses for an activation."""

    learning_rate: float
    init_scale: float


class RunKey(NamedTuple):
    activation: str
    learning_rate: float
    seed: int
    init_scale: float = 1.0

    @property
    def trial(self) -> Trial:
        return Trial(self.learning_rate, self.init_scale)


KEY = list(RunKey._fields)


def keys_of(activation: str, trials: Iterable[Trial], seeds: Sequence[int]) -> list[RunKey]:
    return [RunKey(activation, rate, seed, scale) for rate, scale in trials for seed in seeds]


def run_keys(table: pd.DataFrame) -> list[RunKey]:
    return list(map(RunKey, *(table[name].tolist() for name in KEY)))


def rows_of(table: pd.DataFrame, keys: Iterable[RunKey]) -> pd.DataFrame:
    wanted = set(keys)
    found = [key in wanted for key in zip(*(table[name].tolist() for name in KEY), strict=True)]
    return table[np.array(found, bool)].reset_index(drop=True)


def joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Without the empty ones, whose columns have no types."""
    return pd.concat([table for table in tables if len(table)] or tables[-1:], ignore_index=True)


def trials_in(runs: pd.DataFrame) -> list[Trial]:
    """From the lowest rate up."""
    return sorted(set(map(Trial, runs["learning_rate"].tolist(), runs["init_scale"].tolist())))


def is_at(runs: pd.DataFrame, trial: Trial) -> np.ndarray:
    rates, scales = runs["learning_rate"].to_numpy(), runs["init_scale"].to_numpy()
    return (rates == trial.learning_rate) & (scales == trial.init_scale)


def best_trial(runs: pd.DataFrame, metric: Metric) -> Trial:
    """Of one activation's runs: the best mean validation score. Ties go to the lower loss, then rate."""
    trials = trials_in(runs)
    return trials[_best(runs, [is_at(runs, trial) for trial in trials], metric)]


def best_activation(runs: pd.DataFrame, metric: Metric) -> str:
    """Of runs at their chosen trials. A full tie goes to the first in the table."""
    column = runs["activation"].to_numpy()
    names = list(dict.fromkeys(column))
    return names[_best(runs, [column == name for name in names], metric)]


def trial_means(runs: pd.DataFrame, column: str) -> dict[Trial, float]:
    """Of one activation's runs, on the seeds by which its trials are compared."""
    rows = {trial: is_at(runs, trial) for trial in trials_in(runs)}
    counted, values = _on_shared_seeds(runs, list(rows.values())), runs[column].to_numpy(float)
    return {trial: float(values[at & counted].mean()) for trial, at in rows.items()}


def seeds_tuned_on(runs: pd.DataFrame) -> dict[str, int]:
    """For each activation whose start scale was tuned, how many seeds made more than one trial."""
    scales = runs.groupby(["activation", "seed"], sort=False)["init_scale"].nunique()
    return (scales[scales > 1].groupby("activation").size()).to_dict()


def _on_shared_seeds(runs: pd.DataFrame, candidates: list[np.ndarray]) -> np.ndarray:
    """Candidates meet on the seeds that they all have, so that none gains from a lucky seed."""
    seeds = runs["seed"].to_numpy()
    shared = set.intersection(*(set(seeds[rows].tolist()) for rows in candidates))
    return np.isin(seeds, list(shared) or seeds)


def _best(runs: pd.DataFrame, candidates: list[np.ndarray], metric: Metric) -> int:
    score = -metric.direction * runs[f"validation_{metric.name}"].to_numpy(float)
    loss = runs["validation_loss"].to_numpy(float) if "validation_loss" in runs else score
    costs = np.column_stack([score, loss])
    costs, counted = np.where(np.isfinite(costs), costs, np.inf), _on_shared_seeds(runs, candidates)
    score, loss = np.transpose([costs[rows & counted].mean(axis=0) for rows in candidates])
    # Equal counts of right answers, spread differently over the seeds, differ by float32's rounding.
    tied = np.flatnonzero(np.isclose(score, score.min(), rtol=2e-7, atol=0))
    return int(tied[loss[tied].argmin()])
