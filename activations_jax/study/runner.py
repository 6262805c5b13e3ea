"""Training the runs of a plan that a work folder still lacks."""

import contextlib
import itertools
import logging
import math
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import platformdirs
from tqdm.auto import tqdm

from activations_jax.study.description import default_folder_name, describe_study
from activations_jax.study.keys import RunKey
from activations_jax.study.plan import Plan
from activations_jax.study.workfolder import WorkFolder, locked
from activations_jax.training import checkpoints, hosts
from activations_jax.training.driver import Stopwatch, train
from activations_jax.training.outcomes import constant_predictor, outcomes, scores
from activations_jax.training.programs import Programs
from activations_jax.training.progress import Progress

CACHE_BYTES = 2**30


def use_compilation_cache() -> None:
    """Keep compiled programs between processes, unless the user has set up JAX's cache already."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("activations_jax"))
        jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


class Runner:
    """`folder` exists on the first host only."""

    def __init__(self, plan: Plan, workdir: Path | None):
        self.plan, self.timed = plan, Stopwatch()
        self.constant = constant_predictor(plan.task)
        columns, self.constant_scores = scores(plan.task, self.constant)
        self.info = describe_study(plan, columns)
        self.workdir = workdir or Path("runs") / default_folder_name(self.info)
        self.folder: WorkFolder

    def run(self, until_done: contextlib.ExitStack) -> None:
        """The folder stays locked until the caller closes `until_done`."""
        groups, sizes = hosts.from_first(lambda: self._open(until_done))
        if groups and hosts.is_first():
            for clause in itertools.chain.from_iterable(self.info["cautions"].values()):
                logging.getLogger(__name__).warning("Note: %s.", clause)
        task = self.plan.task
        with _progress_bar(task.steps * sum(groups.values())) as bar:
            for spec in filter(groups.get, self.plan.candidates):
                bar.set_description(spec[:30])
                each = self.plan.candidates[spec]
                with self.timed("compilation"):
                    programs = Programs(each.model, task, each.initializer, each.capacity, sizes[spec])
                while keys := self._next_stage(spec):
                    for group in _in_groups(keys, sizes[spec]):
                        self._train_group(programs, group, bar)
        if groups and hosts.is_first():
            self.folder.write_info(seconds=self.timed.seconds)

    def _open(self, until_done: contextlib.ExitStack) -> list[Any]:
        """For each activation that lacks runs, how many groups they make, and of what size."""
        until_done.enter_context(locked(self.workdir))
        self.folder = WorkFolder(self.workdir, self.info)
        pending = {spec: stages for spec in self.plan.candidates if (stages := self.folder.pending(spec))}
        sizes = {
            spec: _group_size(len(stages[0]), self.plan.candidates[spec].capacity.runs)
            for spec, stages in pending.items()
        }
        dataset = self.plan.task.dataset
        arrays = {"test_targets": dataset.test.targets, "constant_scores": self.constant_scores}
        if dataset.picture:
            arrays["picture"] = dataset.picture.pixels
        sizes = self.folder.begin(sizes, arrays)
        groups = {
            spec: sum(len(_in_groups(keys, sizes[spec])) for keys in stages)
            for spec, stages in pending.items()
        }
        return [groups, sizes]

    def _next_stage(self, spec: str) -> list[RunKey]:
        """The runs that can start now, or none once the activation is finished."""
        keys = hosts.from_first(
            lambda: [list(key) for stage in self.folder.pending(spec)[:1] for key in stage]
        )
        return list(map(tuple, keys))

    def _train_group(self, programs: Programs, group: Sequence[RunKey], bar: tqdm) -> None:
        task, (_, rates, seeds) = self.plan.task, zip(*group, strict=True)
        with self.timed("initialisation"):
            progress = Progress.at_start(programs.start(rates, seeds), task.train.epochs, len(group))
        if saved := hosts.from_first(lambda: checkpoints.restore(self.folder.checkpoints(group))):
            progress = progress.resumed(saved)
        before, last_saved = bar.n, time.monotonic()
        for _ in train(programs, seeds, progress, self.timed):
            bar.update(before + progress.step - bar.n)
            if hosts.is_first() and time.monotonic() - last_saved >= task.train.checkpoint_seconds:
                with self.timed("saving"):
                    checkpoints.save(self.folder.checkpoints(group), progress.step, progress.to_arrays())
                last_saved = time.monotonic()
        bar.update(before + task.steps - bar.n)

        keys = list(dict.fromkeys(group))
        with self.timed("evaluation"):
            results = outcomes(programs, progress, self.constant, len(keys))
        if hosts.is_first():
            with self.timed("saving"):
                self.folder.record(keys, results)


def _progress_bar(steps: int) -> tqdm:
    interval = 0.2 if sys.stderr.isatty() else 5  # a log file needs few lines
    hidden = not steps or not hosts.is_first()
    shown = (
        "{l_bar}{bar}| {elapsed} so far, {remaining} left"  # a step of a group of runs means little to a user
    )
    return tqdm(total=steps, bar_format=shown, smoothing=0.02, mininterval=interval, disable=hidden)


def _group_size(runs: int, most: int) -> int:
    """Equal groups, so that one compilation serves all of them with little padding."""
    return math.ceil(runs / math.ceil(runs / most))


def _in_groups(keys: list[RunKey], size: int) -> list[list[RunKey]]:
    """A short last group is filled up with its last run."""
    padded = keys + keys[-1:] * (-len(keys) % size)
    return [padded[first : first + size] for first in range(0, len(padded), size)]
