"""The scores of a trained group, run by run. This is the only place that looks at the test split."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from activations_jax.models.initializers import Variables
from activations_jax.tasks import SPLITS, Metric, Scored, Task
from activations_jax.training.checkpoints import Arrays
from activations_jax.training.learned_parameters import learned_arrays
from activations_jax.training.loop import Cutoff, Progress
from activations_jax.training.programs import Programs


@dataclass(frozen=True)
class Outcome:
    row: dict[str, Any]  # of runs.csv, without the run's key
    history: dict[str, np.ndarray]  # columns of history.csv, likewise
    arrays: Arrays
    variables: Variables | None  # None for a run that diverged

    @property
    def is_whole(self) -> bool:
        return self.row["status"] == "ok"

    def passes(self, cutoff: Cutoff | None, metric: Metric) -> bool:
        """Whether this cutoff would have let the run go on."""
        losses, scores = (self.history[f"validation_{name}"] for name in ("loss", metric.name))
        return not (cutoff and cutoff.stops(losses, scores, metric.direction))


def constant_columns(task: Task) -> dict[str, float]:
    measured = (task.measure(split, task.score_constant(split)) for split in SPLITS)
    return {name: float(value) for columns in measured for name, value in columns.items()}


def outcomes(programs: Programs, progress: Progress, cutoff: Cutoff | None, count: int) -> list[Outcome]:
    """Of the group's first `count` runs."""
    task, epochs_done = programs.task, np.isfinite(progress.history[..., 0]).sum(axis=0)
    stopped = progress.stopped(cutoff, task.metric.direction)
    diverged = ~stopped & (epochs_done < len(progress.history))

    variables, scored, columns = programs.layout.spread(progress.selected_variables), {}, dict[str, Any]()
    for split in SPLITS:
        # A diverged run is scored as the constant predictor, and so is any example whose loss is not finite.
        constant = np.array(task.score_constant(split))[:, None]
        found = constant if diverged[:count].all() else programs.evaluate(variables, task.examples(split))
        usable = ~diverged[:, None] & np.isfinite(found).all(axis=0)
        scored[split] = Scored(*np.where(usable, found, constant))
        columns |= task.measure(split, scored[split])

    def outcome(run: int) -> Outcome:
        history = progress.history[: epochs_done[run], run]
        weights = jax.tree.map(lambda x: x[run], progress.selected_variables)
        arrays = {"test_scores": task.in_users_units(scored["test"].scores[run])}
        arrays |= learned_arrays(progress.learned, programs.learner.initializer.wiring, run, len(history))
        if programs.probe:
            arrays |= programs.probe.arrays(progress.probes, run, len(history) + diverged[run])
        if task.exhibits and not diverged[run]:
            arrays |= task.exhibit(programs.model(weights))
        row = {
            "status": "diverged" if diverged[run] else "stopped" if stopped[run] else "ok",
            "epoch": int(len(history) if diverged[run] else progress.selected_epoch[run]) + 1,
            "seconds": progress.seconds / programs.layout.runs,
            **{name: float(values[run]) for name, values in columns.items()},
        }
        curves = {
            "epoch": np.arange(len(history)) + 1,
            "seconds": history[:, 0] / programs.layout.runs,
            "train_loss": history[:, 1],
            "validation_loss": history[:, 2],
            f"validation_{task.metric.name}": history[:, 3],
        }
        return Outcome(row, curves, arrays, None if diverged[run] else weights)

    return [outcome(run) for run in range(count)]
