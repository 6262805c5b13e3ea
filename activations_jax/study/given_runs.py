"""Checking the table and the scores that `compare` is given, which may come from anywhere."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from activations_jax.errors import UsageError, unknown
from activations_jax.study.trials import KEY, RunKey, run_keys
from activations_jax.tasks import Metric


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


def checked_runs(runs: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """The table with the columns `init_scale` and `status`, and a finite score for every run."""
    if not isinstance(runs, pd.DataFrame) or runs.empty:
        raise UsageError("`runs` must be a pandas table with a row per run, such as load_study(DIR).runs.")
    runs = runs if "init_scale" in runs else runs.assign(init_scale=1.0)
    columns = [f"validation_{metric.name}", f"test_{metric.name}"]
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
        raise UsageError(
            f"The run {_named(twice)} is in the table twice. Keep one: a repeat is no new evidence."
        )
    try:
        values = np.column_stack([runs[name].to_numpy(float, na_value=np.nan) for name in columns])
    except (TypeError, ValueError) as error:
        raise UsageError(f"{' and '.join(columns)} must be numbers: {error}.") from error
    if metric.is_share and ((values < 0) | (values > 1 + 1e-6)).any():
        raise UsageError("Accuracies must be fractions from 0 to 1. Divide percentages by 100.")

    runs = runs if "status" in runs else runs.assign(status="ok")
    unscored = ~np.isfinite(values).all(axis=1)
    if not unscored.any():
        return runs
    fix = "Give a diverged run the status 'diverged' and the scores of a constant predictor."
    # An accuracy has a worst value to fall back on. A loss has none.
    excused = (runs["status"].to_numpy() == "diverged") & metric.is_share
    if (unscored & ~excused).any():
        raise UsageError(
            f"The run {_named(keys[(unscored & ~excused).argmax()])} has no finite {metric.name}. {fix}"
        )
    warnings.warn(f"{unscored.sum()} diverged runs have no {metric.name} and count as 0. {fix}", stacklevel=3)
    return runs.assign(**dict(zip(columns, np.where(np.isfinite(values), values, 0).T, strict=True)))


def checked_scores(
    runs: pd.DataFrame,
    rows: np.ndarray,
    metric: Metric,
    scores: ArrayLike | Mapping[tuple, ArrayLike],
    targets: ArrayLike | None,
    groups: ArrayLike | None,
) -> np.ndarray:
    """The per-example scores (runs, examples) of the runs at the positions `rows`."""
    keys = run_keys(runs)
    form = (
        "Give a row of scores for each row of `runs`, or a dict by (activation, learning_rate, seed), "
        "with the init_scale as a fourth part where it varies."
    )
    try:
        by_key: Mapping[Any, Any] = (
            scores if isinstance(scores, Mapping) else dict(zip(keys, np.asarray(scores), strict=True))
        )
        found = [
            np.asarray(by_key[keys[row]] if keys[row] in by_key else by_key[keys[row][:3]], float)
            for row in rows
        ]
    except KeyError as error:
        raise UsageError(f"`scores` lacks the run {error}. {form}") from error
    except (TypeError, ValueError) as error:
        raise UsageError(f"`scores` does not fit the {len(runs)} runs. {form}") from error
    shape, *others = {each.shape for each in found}
    if others or len(shape) != 1 or not shape[0]:
        raise UsageError(f"Every run needs one score for each of the same test examples. {form}")
    if metric.average == "balanced" and (targets is None or np.size(targets) != shape[0]):
        raise UsageError(f"Balanced accuracy needs `targets=`, the classes of the {shape[0]} test examples.")
    if groups is not None and np.size(groups) != shape[0]:
        raise UsageError(f"`groups` needs a value for each of the {shape[0]} test examples.")

    stack, test = np.array(found), runs[f"test_{metric.name}"].to_numpy(float)[rows]
    stack[np.isnan(stack) & (test[:, None] == 0)] = 0  # diverged, and counted as 0
    means = metric.of(stack, targets)
    wrong = ~(np.abs(means - test) <= 1e-3 * np.maximum(np.abs(test), 1))
    if wrong.any():
        row = wrong.argmax()
        raise UsageError(
            f"The per-example scores of the run {_named(keys[rows[row]])} give a test {metric.name} of "
            f"{means[row]:.4g}, but the table says {test[row]:.4g}. Check that they belong together."
        )
    return stack


def _named(key: RunKey) -> tuple:
    return key[:3] if key.init_scale == 1 else tuple(key)
