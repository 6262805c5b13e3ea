"""Training one group of runs, epoch by epoch."""

import contextlib
import functools
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import jax
import numpy as np

from activations_jax.models.initializers import Variables
from activations_jax.training import devices
from activations_jax.training.metrics import direction
from activations_jax.training.programs import Programs
from activations_jax.training.progress import Progress

Weights = Callable[[], Variables]  # copied from the devices only if they are needed


class Stopwatch:
    """Seconds spent, by kind of work."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextlib.contextmanager
    def __call__(self, work: str, progress: Progress | None = None) -> Iterator[None]:
        started = time.perf_counter()
        yield
        elapsed = time.perf_counter() - started
        self.seconds[work] += elapsed
        if progress:
            progress.seconds += elapsed


def train(programs: Programs, seeds: Sequence[int], progress: Progress, timed: Stopwatch) -> Iterator[None]:
    """Advance `progress` to the last epoch, pausing wherever it can be saved and resumed."""
    task = programs.task
    if progress.step == 0:
        _probe(programs, progress, 0, lambda: progress.selected_variables, timed)
    for epoch in range(progress.step // task.steps_per_epoch, task.train.epochs):
        if epoch > 0 and np.isnan(progress.history[epoch - 1]).all():
            return  # every run has diverged
        with timed("training", progress):
            batches = np.stack([task.batches(seed, epoch) for seed in seeds], axis=1)
        for first in range(progress.step % task.steps_per_epoch, len(batches), programs.steps_per_call):
            rows = batches[first : first + programs.steps_per_call]
            with timed("training", progress):
                progress.state = programs.train(progress.state, rows, progress.step)
            progress.step += len(rows)
            if progress.step % task.steps_per_epoch == 0:
                weights = functools.cache(lambda: devices.fetch(progress.state.variables))
                with timed("evaluation", progress):
                    _validate(programs, progress, epoch, weights)
                _probe(programs, progress, epoch + 1, weights, timed)
            yield


def _validate(programs: Programs, progress: Progress, epoch: int, weights: Weights) -> None:
    """Add the epoch to the history, and keep the weights of the runs for which it is the one to report."""
    task, history = programs.task, progress.history
    objective, targets = task.objective, task.dataset.validation.targets
    predictions, losses = programs.evaluate(progress.state.variables, "validation")
    with np.errstate(all="ignore"):
        score = objective.score(objective.example_scores(predictions, losses, targets), targets)
        loss = losses.mean(-1, dtype=float)
    train_loss = devices.fetch(progress.state.loss_sum) / task.steps_per_epoch
    row = np.stack([np.full(programs.runs, progress.seconds), train_loss, loss, score], axis=-1)
    healthy = np.isfinite(row).all(-1) & (epoch == 0 or np.isfinite(history[epoch - 1]).all(-1))
    history[epoch, healthy] = row[healthy]

    _, _, best_loss, best_score = history[progress.selected_epoch, np.arange(programs.runs)].T
    ahead = direction(objective.metric) * (score - best_score) > 0
    better = ahead | ((score == best_score) & (loss < best_loss))
    selected = healthy & (better | (epoch == 0) | (task.train.select == "last"))
    if selected.any():
        progress.selected_epoch[selected] = epoch
        progress.selected_variables = jax.tree.map(
            lambda new, old: np.where(selected.reshape(-1, *[1] * (new.ndim - 1)), new, old),
            weights(),
            progress.selected_variables,
        )


def _probe(
    programs: Programs, progress: Progress, epochs_done: int, weights: Weights, timed: Stopwatch
) -> None:
    if programs.probe and epochs_done in programs.probe.epochs:
        with timed("diagnostics"):
            progress.probes.append(programs.diagnose(weights()))
