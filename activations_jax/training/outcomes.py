"""The scores of a trained group, run by run. This is the only place that looks at the test split."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from activations_jax.models.initializers import Variables
from activations_jax.training import devices
from activations_jax.training.programs import Programs
from activations_jax.training.progress import Arrays, Progress
from activations_jax.training.task import SPLITS, Task

Evaluated = dict[str, tuple[np.ndarray, np.ndarray]]  # each split's predictions and losses


@dataclass(frozen=True)
class Outcome:
    row: dict[str, Any]  # of runs.csv, without the run's key
    history: dict[str, np.ndarray]  # columns of history.csv, likewise
    arrays: Arrays
    variables: Variables | None  # None for a run that diverged


def constant_predictor(task: Task) -> Evaluated:
    prediction = task.objective.constant(task.dataset.train.targets)
    targets = np.concatenate([split.targets for split in task.splits.values()])
    predictions = np.broadcast_to(prediction, (len(targets), len(prediction)))
    losses = np.asarray(jax.jit(task.objective.losses)(predictions, targets))
    return {name: (predictions[task.rows(name)], losses[task.rows(name)]) for name in task.splits}


def scores(task: Task, evaluated: Evaluated) -> tuple[dict[str, float], np.ndarray]:
    """`SPLIT_loss` and `SPLIT_METRIC` for each split, and the score of each test example."""
    objective, columns, examples = task.objective, {}, {}
    for name in SPLITS:
        (predictions, losses), targets = evaluated[name], task.splits[name].targets
        examples[name] = objective.example_scores(predictions, losses, targets)
        columns[f"{name}_loss"] = float(losses.mean(dtype=float))
        columns[f"{name}_{objective.metric}"] = float(objective.score(examples[name], targets))
    return columns, examples["test"]


def outcomes(programs: Programs, progress: Progress, constant: Evaluated, count: int) -> list[Outcome]:
    """Of the group's first `count` runs; any others only fill it up."""
    task = programs.task
    variables = devices.replicate(progress.selected_variables)
    group = {name: programs.evaluate(variables, name) for name in task.splits}
    results = []
    for run in range(count):
        history = progress.history[np.isfinite(progress.history[:, run, 0]), run]
        ok = len(history) == task.train.epochs
        evaluated = {
            name: _or_constant(p[run], loss[run], constant[name], ok) for name, (p, loss) in group.items()
        }
        columns, test_scores = scores(task, evaluated)
        arrays = {
            "test_scores": test_scores,
            **(programs.probe.arrays(progress.probes, run) if programs.probe else {}),
        }
        if picture := task.dataset.picture:
            pixels = task.dataset.preprocessing.decode(evaluated["picture"][0]).reshape(picture.pixels.shape)
            arrays["picture"] = (255 * pixels.clip(0, 1)).round().astype(np.uint8)
        row = {
            "status": "ok" if ok else "diverged",
            "epoch": int(progress.selected_epoch[run] if ok else len(history)) + 1,
            "seconds": progress.seconds / count,
            **columns,
        }
        curves = {
            "epoch": np.arange(len(history)) + 1,
            "seconds": history[:, 0] / count,
            "train_loss": history[:, 1],
            "validation_loss": history[:, 2],
            f"validation_{task.objective.metric}": history[:, 3],
        }
        weights = jax.tree.map(lambda x, run=run: x[run], progress.selected_variables)
        results.append(Outcome(row, curves, arrays, weights if ok else None))
    return results


def _or_constant(
    predictions: np.ndarray, losses: np.ndarray, constant: tuple[np.ndarray, np.ndarray], ok: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A diverged run is scored as the constant predictor, and so is any example whose loss is not finite."""
    usable = ok & np.isfinite(losses)
    return np.where(usable[:, None], predictions, constant[0]), np.where(usable, losses, constant[1])
