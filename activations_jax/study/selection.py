"""Choosing a learning rate for each activation. Only validation scores are read here."""

from typing import Any

import numpy as np
import pandas as pd

LOWER_IS_BETTER = ("loss", "rmse")


def direction(metric: str) -> int:
    """1 where a higher score is better, and -1 where a lower one is."""
    return -1 if metric in LOWER_IS_BETTER else 1


def best_on_validation(runs: pd.DataFrame, by: str, metric: str) -> Any:
    """The value of the column `by` whose runs have the best mean validation score.

    Ties go to the lower validation loss, and then to the value that comes first.
    """
    # Candidates are compared on the seeds that they all have, so that none gains from a lucky seed.
    shared = runs.groupby("seed")[by].transform("nunique") == runs[by].nunique()
    columns = [
        f"validation_{metric}",
        "validation_loss" if "validation_loss" in runs else f"validation_{metric}",
    ]
    candidates, means = [], []
    for candidate, rows in (runs[shared] if shared.any() else runs).groupby(by, sort=False):
        candidates.append(candidate)
        means.append(rows[columns].to_numpy(float).mean(axis=0) * [-direction(metric), 1])
    costs = np.where(np.isnan(means), np.inf, means)
    # Equal counts of right answers, spread differently over the seeds, differ by float32's rounding.
    tied = np.flatnonzero(np.isclose(costs[:, 0], costs[:, 0].min(), rtol=2e-7, atol=0))
    return candidates[tied[costs[tied, 1].argmin()]]


def chosen_rates(runs: pd.DataFrame, metric: str) -> dict[str, float]:
    """Each activation's best learning rate on validation; of rates that tie in every way, the lowest."""
    return {
        activation: best_on_validation(rows.sort_values("learning_rate"), "learning_rate", metric)
        for activation, rows in runs.groupby("activation", sort=False)
    }


def at_rates(table: pd.DataFrame, rates: dict[str, float]) -> pd.DataFrame:
    """The rows in which each activation has its given rate."""
    return table[table["learning_rate"] == table["activation"].map(rates)]
