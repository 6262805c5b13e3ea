"""Checking the table and the scores that `compare` is given, which may come from anywhere."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from activations_jax.errors import UsageError, unknown
from activations_jax.study.keys import KEY, RunKey, run_keys
from activations_jax.study.uncertainty import per_example_terms
from activations_jax.training.metrics import ACCURACIES, METRICS


def find_activation(wanted: str, names: list[str]) -> str:
    """The name as the study spells it. It is never parsed as a spec, which could run a user's file."""
    if wanted in names:
        return wanted
    loose = [name for name in names if _loosely(name) == _loosely(wanted)]
    if len(loose) != 1:
        raise unknown("baseline", wanted, map(str, names))
    return loose[0]


def _loosely(name: str) -> str:
    return "".join(str(name).split()).casefold()


def checked_runs(runs: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The table with a `status` column and a finite score for every run."""
    if metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    if not isinstance(runs, pd.DataFrame) or runs.empty:
        raise UsageError("`runs` must be a pandas table with a row per run, such as load_study(DIR).runs.")
    columns = [f"validation_{metric}", f"test_{metric}"]
    if absent := [name for name in (*KEY, *columns) if name not in runs]:
        raise UsageError(
            f"The table of runs lacks {', '.join(absent)}. It has {', '.join(map(str, runs))}. "
            "Add what is missing, or name another `metric`."
        )
    if any(runs[name].hasnans for name in KEY):
        raise UsageError(f"Every run needs its {', '.join(KEY)}. Fill the empty cells or remove their rows.")
    keys = run_keys(runs)
    if len(set(keys)) < len(keys):
        twice = keys[runs.duplicated(KEY).argmax()]
        raise UsageError(f"The run {twice} is in the table twice. Keep one: a repeat is no new evidence.")
    try:
        values = np.column_stack([runs[name].to_numpy(float, na_value=np.nan) for name in columns])
    except (TypeError, ValueError) as error:
        raise UsageError(f"{' and '.join(columns)} must be numbers: {error}.") from error
    if metric in ACCURACIES and ((values < 0) | (values > 1 + 1e-6)).any():
        raise UsageError("Accuracies must be fractions from 0 to 1. Divide percentages by 100.")

    runs = runs if "status" in runs else runs.assign(status="ok")
    unscored = ~np.isfinite(values).all(axis=1)
    if not unscored.any():
        return runs
    fix = "Give a diverged run the status 'diverged' and the scores of a constant predictor."
    # An accuracy has a worst value to fall back on. A loss has none.
    excused = (runs["status"].to_numpy() == "diverged") & (metric in ACCURACIES)
    if (unscored & ~excused).any():
        raise UsageError(f"The run {keys[(unscored & ~excused).argmax()]} has no finite {metric}. {fix}")
    warnings.warn(f"{unscored.sum()} diverged runs have no {metric} and count as 0. {fix}", stacklevel=3)
    return runs.assign(**dict(zip(columns, np.where(np.isfinite(values), values, 0).T, strict=True)))


def checked_terms(
    runs: pd.DataFrame,
    chosen: dict[str, np.ndarray],
    metric: str,
    scores: ArrayLike | Mapping[RunKey, ArrayLike],
    targets: ArrayLike | None,
) -> dict[str, np.ndarray]:
    """For each activation, the per-example terms (seeds, examples) of the rows at the positions `chosen`."""
    keys = run_keys(runs)
    form = "Give a row of scores for each row of `runs`, or a dict by (activation, learning_rate, seed)."
    try:
        by_key = scores if isinstance(scores, Mapping) else dict(zip(keys, np.asarray(scores), strict=True))
        stacks = {name: np.array([by_key[keys[i]] for i in at], float) for name, at in chosen.items()}
    except KeyError as error:
        raise UsageError(f"`scores` lacks the run {error}. {form}") from error
    except (TypeError, ValueError) as error:
        raise UsageError(f"`scores` does not fit the {len(runs)} runs. {form}") from error
    shape, *others = {stack.shape[1:] for stack in stacks.values()}
    if others or len(shape) != 1 or not shape[0]:
        raise UsageError(f"Every run needs one score for each of the same test examples. {form}")
    if metric == "balanced_accuracy" and (targets is None or np.size(targets) != shape[0]):
        raise UsageError(f"Balanced accuracy needs `targets=`, the classes of the {shape[0]} test examples.")

    terms, test = {}, runs[f"test_{metric}"].to_numpy(float)
    for name, at in chosen.items():
        stacks[name][np.isnan(stacks[name]) & (test[at, None] == 0)] = 0  # diverged, and counted as 0
        terms[name] = per_example_terms(stacks[name], metric, targets)
        means = terms[name].mean(axis=1)
        wrong = ~(np.abs(means - test[at]) <= 1e-3 * np.maximum(np.abs(test[at]), 1))
        if wrong.any():
            row = wrong.argmax()
            raise UsageError(
                f"The per-example scores of the run {keys[at[row]]} give a test {metric} of "
                f"{means[row]:.4g}, but the table says {test[at[row]]:.4g}. Check that they belong together."
            )
    return terms
