"""Choosing a learning rate, or an activation. Only validation scores are read here."""

import numpy as np
import pandas as pd

from activations_jax.training.metrics import direction


def chosen_rates(runs: pd.DataFrame, metric: str) -> dict[str, float]:
    """Each activation's rate with the best mean validation score; ties go to the lower loss, then rate."""
    names, rates, seeds = (runs[name].to_numpy() for name in ("activation", "learning_rate", "seed"))
    costs = _costs(runs, metric)
    chosen = {}
    for name in dict.fromkeys(names):
        own = names == name
        grid = np.unique(rates[own])
        chosen[name] = float(grid[_best([own & (rates == rate) for rate in grid], seeds, costs)])
    return chosen


def chosen_activation(runs: pd.DataFrame, metric: str) -> str:
    """The best activation on validation, each at its best rate. A full tie goes to the first in the table."""
    rates = chosen_rates(runs, metric)
    candidates = [is_at(runs, name, rate) for name, rate in rates.items()]
    return list(rates)[_best(candidates, runs["seed"].to_numpy(), _costs(runs, metric))]


def tuning_runs(runs: pd.DataFrame, activation: str) -> pd.DataFrame:
    """The runs by which an activation's rate is chosen."""
    own = runs[runs["activation"] == activation]
    at_rates = [is_at(own, activation, rate) for rate in set(own["learning_rate"])]
    return own[_on_shared_seeds(at_rates, own["seed"].to_numpy())]


def is_at(table: pd.DataFrame, activation: str, rate: float) -> np.ndarray:
    """Which rows are of this activation at this rate."""
    return (table["activation"].to_numpy() == activation) & (table["learning_rate"].to_numpy() == rate)


def _costs(runs: pd.DataFrame, metric: str) -> np.ndarray:
    """For each run, the validation score and loss, both signed so that lower is better."""
    score = -direction(metric) * runs[f"validation_{metric}"].to_numpy(float)
    loss = runs["validation_loss"].to_numpy(float) if "validation_loss" in runs else score
    costs = np.column_stack([score, loss])
    return np.where(np.isfinite(costs), costs, np.inf)


def _on_shared_seeds(candidates: list[np.ndarray], seeds: np.ndarray) -> np.ndarray:
    """Candidates meet on the seeds that they all have, so that none gains from a lucky seed."""
    shared = set.intersection(*(set(seeds[rows].tolist()) for rows in candidates))
    return np.isin(seeds, list(shared) or seeds)


def _best(candidates: list[np.ndarray], seeds: np.ndarray, costs: np.ndarray) -> int:
    counted = _on_shared_seeds(candidates, seeds)
    score, loss = np.transpose([costs[rows & counted].mean(axis=0) for rows in candidates])
    # Equal counts of right answers, spread differently over the seeds, differ by float32's rounding.
    tied = np.flatnonzero(np.isclose(score, score.min(), rtol=2e-7, atol=0))
    return int(tied[loss[tied].argmin()])
