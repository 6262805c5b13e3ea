"""Training the runs of a plan that a work folder still lacks."""

import contextlib
import dataclasses
import functools
import itertools
import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from activations_jax.study.compiler import Compiler
from activations_jax.study.description import describe_study
from activations_jax.study.extending import folder_for
from activations_jax.study.identity import default_folder_name
from activations_jax.study.plan import Candidate, Plan
from activations_jax.study.progress_bar import ProgressBar
from activations_jax.study.schedule import Schedule, Stage
from activations_jax.study.trials import RunKey
from activations_jax.study.workfolder import WorkFolder, locked
from activations_jax.training import checkpoints, hosts
from activations_jax.training.devices import Layout
from activations_jax.training.loop import Cutoff, Progress, Stopwatch, train
from activations_jax.training.outcomes import Outcome, outcomes
from activations_jax.training.programs import Programs
from activations_jax.training.termination import Terminated, Termination


class Runner:
    """`folder` and `schedule` exist on the first host only, which tells the others what to train."""

    def __init__(self, plan: Plan, workdir: Path | None):
        self.plan, self.record, self.timed = plan, describe_study(plan), Stopwatch()
        self.workdir = workdir or Path("runs") / default_folder_name(self.record)
        self.folder: WorkFolder
        self.schedule: Schedule
        self.termination: Termination
        self.bar: ProgressBar

    def run(self, until_done: contextlib.ExitStack, bar: ProgressBar | None = None, name: str = "") -> None:
        """The folder stays locked, and SIGTERM is put off, until the caller closes `until_done`.

        Several studies may share a `bar`, each under its own `name`.
        """
        self.termination = until_done.enter_context(Termination())
        layouts, expected = hosts.from_first(lambda: self._open(until_done))
        with contextlib.ExitStack() as until_trained:
            self.bar, self.name = bar or until_trained.enter_context(ProgressBar()), name
            self.bar.expect(name, sum(expected.values()))
            candidates = self.plan.candidates
            wanted = [(candidates[spec], Layout(*layouts[spec])) for spec in candidates]
            ahead = until_trained.enter_context(Compiler([each for each in wanted if expected[each[0].spec]]))
            for candidate, layout in wanted:
                del expected[candidate.spec]
                self.bar.describe(name, candidate.activation.label)
                compiled = functools.cache(functools.partial(self._compiled, ahead, candidate, layout))
                self._train_activation(candidate.spec, compiled, sum(expected.values()))
            self.bar.expect(name, 0)
        if self.timed.seconds and hosts.is_first():
            self.folder.record.seconds = dict(self.timed.seconds)
            self.folder.write_record()

    def _open(self, until_done: contextlib.ExitStack) -> tuple[dict[str, list], dict[str, int]]:
        """Record the request. For each activation, returns the fields of its layout and its expected runs."""
        until_done.enter_context(locked(self.workdir))
        self.folder = folder_for(self.plan, self.record, self.workdir)
        until_done.callback(self.folder.wait)
        self.schedule, record = Schedule(self.plan, self.folder), self.folder.record
        expected = {spec: sum(self.schedule.expected_runs(spec)) for spec in self.plan.candidates}
        layouts = {spec: self.schedule.layout(spec) for spec in expected}
        for grouping in (record.grouping, record.request.grouping):
            grouping |= {spec: layouts[spec].runs for spec in expected if expected[spec]}
        self.folder.write_record()
        self.folder.write_data(self.plan.task)
        for clause in itertools.chain.from_iterable(
            record.cautions[spec] for spec in expected if expected[spec]
        ):
            logging.getLogger(__name__).warning("Note: %s.", clause)
        return {spec: list(dataclasses.astuple(each)) for spec, each in layouts.items()}, expected

    def _compiled(self, compiler: Compiler, candidate: Candidate, layout: Layout) -> Programs:
        with self.timed("compilation"), self.bar.paused():
            return compiler.programs(candidate, layout)

    def _train_activation(self, spec: str, compiled: Callable[[], Programs], runs_after: int) -> None:
        early: dict[RunKey, Outcome] = {}  # trained on idle devices, and saved only if a stage asks for them
        while True:
            stage = Stage.from_lists(*hosts.from_first(lambda: self.schedule.next_stage(spec)))
            if not stage.keys:
                return
            if any(hosts.on_any(self.termination.asked)):
                raise Terminated
            if hosts.is_first():
                self.bar.expect(self.name, sum(self.schedule.expected_runs(spec)) + runs_after)
            metric = self.plan.task.metric
            ready = [key for key in stage.keys if key in early and early[key].passes(stage.cutoff, metric)]
            if ready:
                self._add(ready, [early.pop(key) for key in ready])
                self.bar.advance(self.name, len(ready))
            keys, programs = [key for key in stage.keys if key not in ready], compiled()
            for first in range(0, len(keys), size := programs.layout.runs):
                needed = keys[first : first + size]
                likely = [key for key in stage.likely if key not in early][: size - len(needed)]
                early |= self._train_group(programs, needed, likely, stage.cutoff)

    def _train_group(
        self, programs: Programs, keys: list[RunKey], likely: list[RunKey], cutoff: Cutoff | None
    ) -> dict[RunKey, Outcome]:
        """Train and save `keys`. Returns those of the `likely` runs, which fill the group, that finished."""
        layout, learner = programs.layout, programs.learner

        def folder() -> Path:
            return self.folder.checkpoints(keys, cutoff, layout)

        saved = hosts.from_first(lambda: checkpoints.restore(folder()))
        likely = [] if saved else likely  # other runs may have filled the group that was saved
        group = keys + likely + [keys[-1]] * (layout.runs - len(keys + likely))
        _, rates, seeds, scales = zip(*group, strict=True)
        with self.timed("initialisation"):
            progress = Progress.at_start(layout, programs.start(rates, scales, seeds), learner.train.epochs)
        progress = progress.resumed(saved) if saved else progress
        steps_shown, last_saved = 0, time.monotonic()
        for _ in train(programs, seeds, len(keys), progress, cutoff, self.timed):
            self.bar.advance(self.name, len(keys) * (progress.step - steps_shown) / learner.steps)
            steps_shown = progress.step
            is_due = time.monotonic() - last_saved >= learner.train.checkpoint_seconds
            is_due, must_stop = hosts.on_any(is_due, self.termination.asked)
            if is_due or must_stop:
                arrays = progress.to_arrays()
                self._save(lambda arrays=arrays: checkpoints.save(folder(), progress.step, arrays))
                last_saved = time.monotonic()
            if must_stop:
                raise Terminated
        self.bar.advance(self.name, len(keys) * (1 - steps_shown / learner.steps))

        with self.timed("evaluation"):
            results = outcomes(programs, progress, cutoff, len(keys + likely))
        self._add(keys, results[: len(keys)])
        return {key: each for key, each in zip(likely, results[len(keys) :], strict=True) if each.is_whole}

    def _add(self, keys: Sequence[RunKey], results: Sequence[Outcome]) -> None:
        self._save(lambda: self.folder.add(keys, results))

    def _save(self, write: Callable[..., None]) -> None:
        """The other hosts wait for the first, so that a full disk stops them too."""
        with self.timed("saving"):
            hosts.from_first(write)
