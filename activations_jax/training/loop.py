"""Training one group of runs, epoch by epoch. Only the validation split is looked at here."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from activations_jax.models.initializers import Variables
from activations_jax.training.checkpoints import Arrays
from activations_jax.training.devices import Layout
from activations_jax.training.learned_parameters import with_epoch
from activations_jax.training.programs import Programs
from activations_jax.training.step import State

HISTORY = ("seconds", "train_loss", "validation_loss", "validation_score")


class Cutoff(NamedTuple):
    """A run is stopped after `epoch` epochs unless its validation loss or its score has passed these."""

    epoch: int
    loss: float
    score: float

    def stops(self, losses: np.ndarray, scores: np.ndarray, direction: int) -> np.ndarray:
        """From the validations so far, along the first axis, with NaN for those to come."""
        short = (losses >= self.loss) & (direction * (scores - self.score) <= 0)
        return short[: self.epoch].all(axis=0)


@dataclass
class Progress:
    """How far a group of runs has come: all that a checkpoint must hold."""

    layout: Layout
    state: State  # on the devices
    selected_variables: Variables
    selected_epoch: np.ndarray  # per run, counted from 0
    history: np.ndarray  # (epochs, runs, HISTORY); NaN once a run has diverged or been stopped
    step: int = 0
    seconds: float = 0.0
    probes: list[Arrays] = field(default_factory=list)
    learned: np.ndarray | None = None  # as `with_epoch` makes it

    @classmethod
    def at_start(cls, layout: Layout, state: State, epochs: int) -> "Progress":
        history = np.full((epochs, layout.runs, len(HISTORY)), np.nan)
        return cls(layout, state, layout.fetch(state.variables), np.zeros(layout.runs, int), history)

    def stopped(self, cutoff: Cutoff | None, direction: int) -> np.ndarray:
        """Which runs came to the cutoff and fell short of it."""
        if cutoff is None:
            return np.zeros(self.history.shape[1], bool)
        _, _, losses, scores = self.history.transpose(2, 0, 1)
        return cutoff.stops(losses, scores, direction)

    def to_arrays(self) -> Arrays:
        trees = self.layout.fetch(self.state), self.selected_variables
        saved = {
            "leaves": {str(index): leaf for index, leaf in enumerate(jax.tree.leaves(trees))},
            "probes": {str(index): probe for index, probe in enumerate(self.probes)},
            **{
                name: np.array(getattr(self, name))
                for name in ("selected_epoch", "history", "step", "seconds", "learned")
                if getattr(self, name) is not None
            },
        }
        return flatten_dict(saved, sep="-")

    def resumed(self, arrays: Arrays) -> "Progress":
        """The progress that `to_arrays` saved, for a group like this one."""
        saved = unflatten_dict(arrays, sep="-")
        structure = jax.tree.structure((self.state, self.selected_variables))
        state, selected = jax.tree.unflatten(structure, _in_order(saved["leaves"]))
        # These are changed in place, and what was read may not be writable.
        selected, epochs, history = jax.tree.map(
            np.array, (selected, saved["selected_epoch"], saved["history"])
        )
        counts = int(saved["step"]), float(saved["seconds"])
        noted = _in_order(saved.get("probes", {})), saved.get("learned")
        return Progress(self.layout, self.layout.spread(state), selected, epochs, history, *counts, *noted)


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


def train(
    programs: Programs,
    seeds: Sequence[int],
    needed: int,
    progress: Progress,
    cutoff: Cutoff | None,
    timed: Stopwatch,
) -> Iterator[None]:
    """Advance `progress` until its first `needed` runs end, pausing wherever it can be saved and resumed."""
    task = programs.task
    if progress.step == 0:
        _note_learned(programs, progress, 0, progress.selected_variables)
        _probe(programs, progress, 0, timed)
    for epoch in range(progress.step // task.steps_per_epoch, programs.learner.train.epochs):
        going = ~progress.stopped(cutoff, task.metric.direction)
        going &= epoch == 0 or np.isfinite(progress.history[epoch - 1]).all(-1)
        if not going[:needed].any():
            return
        with timed("training", progress):
            by_seed = {seed: task.batches(seed, epoch) for seed in set(seeds)}
            batches = np.stack([by_seed[seed] for seed in seeds], axis=1)
        calls = programs.train(progress.state, batches[progress.step % task.steps_per_epoch :], progress.step)
        while progress.step < (epoch + 1) * task.steps_per_epoch:
            with timed("training", progress):
                progress.state, progress.step = next(calls)
            if progress.step % task.steps_per_epoch == 0:
                with timed("evaluation", progress):
                    _validate(programs, progress, epoch, going)
                _probe(programs, progress, epoch + 1, timed)
            yield


def _validate(programs: Programs, progress: Progress, epoch: int, going: np.ndarray) -> None:
    """Add the epoch to the history, and keep the weights of the runs for which it is the one to report."""
    task, history, runs = programs.task, progress.history, len(going)
    weights, loss_sum = progress.layout.fetch((progress.state.variables, progress.state.loss_sum))
    with np.errstate(all="ignore"):
        measured = task.measure(
            "validation", programs.evaluate(progress.state.variables, task.examples("validation"))
        )
    loss, score = measured["validation_loss"], measured[f"validation_{task.metric.name}"]
    row = np.stack([np.full(runs, progress.seconds), loss_sum / task.steps_per_epoch, loss, score], axis=-1)
    # Weights are checked too: a branch can turn their NaN into a finite loss.
    finite = [np.isfinite(each).reshape(runs, -1).all(-1) for each in (row, *jax.tree.leaves(weights))]
    healthy = going & np.all(finite, axis=0)
    history[epoch, healthy] = row[healthy]
    _note_learned(programs, progress, epoch + 1, weights)

    _, _, best_loss, best_score = history[progress.selected_epoch, np.arange(runs)].T
    ahead = task.metric.direction * (score - best_score) > 0
    better = ahead | ((score == best_score) & (loss < best_loss))
    selected = healthy & (better | (epoch == 0) | (programs.learner.train.select == "last"))
    progress.selected_epoch[selected] = epoch
    for kept, new in zip(*map(jax.tree.leaves, (progress.selected_variables, weights)), strict=True):
        kept[selected] = new[selected]


def _note_learned(programs: Programs, progress: Progress, epochs_done: int, weights: Variables) -> None:
    progress.learned = with_epoch(progress.learned, programs.learner.initializer.wiring, epochs_done, weights)


def _probe(programs: Programs, progress: Progress, epochs_done: int, timed: Stopwatch) -> None:
    if programs.probe and epochs_done in programs.probe.epochs:
        with timed("diagnostics"):
            progress.probes.append(programs.diagnose(progress.state.variables))


def _in_order(numbered: dict[str, Any]) -> list[Any]:
    return [numbered[key] for key in sorted(numbered, key=int)]
