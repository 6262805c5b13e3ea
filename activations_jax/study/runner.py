"""Training the runs of a plan that a work folder still lacks."""

import contextlib
import itertools
import logging
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
import platformdirs
from tqdm.auto import tqdm

from activations_jax.study.description import describe_study
from activations_jax.study.extending import folder_for
from activations_jax.study.identity import default_folder_name
from activations_jax.study.plan import Plan
from activations_jax.study.schedule import Schedule
from activations_jax.study.trials import RunKey
from activations_jax.study.workfolder import WorkFolder, locked
from activations_jax.training import checkpoints, hosts
from activations_jax.training.loop import Cutoff, Progress, Stopwatch, train
from activations_jax.training.outcomes import outcomes
from activations_jax.training.programs import Programs
from activations_jax.training.termination import Terminated, Termination

CACHE_BYTES = 2**30


class Runner:
    """`folder` and `schedule` exist on the first host only, which tells the others what to train."""

    def __init__(self, plan: Plan, workdir: Path | None):
        self.plan, self.record, self.timed = plan, describe_study(plan), Stopwatch()
        self.workdir = workdir or Path("runs") / default_folder_name(self.record)
        self.folder: WorkFolder
        self.schedule: Schedule
        self.termination: Termination

    def run(self, until_done: contextlib.ExitStack) -> None:
        """The folder stays locked, and SIGTERM is put off, until the caller closes `until_done`."""
        self.termination = until_done.enter_context(Termination())
        sizes, expected = hosts.from_first(lambda: self._open(until_done))
        with _progress_bar(sum(expected.values())) as bar:
            for spec in self.plan.candidates:
                del expected[spec]
                self._train_activation(spec, sizes[spec], bar, sum(expected.values()))
            bar.total = bar.n
        if self.timed.seconds and hosts.is_first():
            self.folder.record.seconds = dict(self.timed.seconds)
            self.folder.write_record()

    def _open(self, until_done: contextlib.ExitStack) -> tuple[dict[str, int], dict[str, int]]:
        """Record the request. For each activation, returns the size of its groups and its expected runs."""
        until_done.enter_context(locked(self.workdir))
        self.folder = folder_for(self.plan, self.record, self.workdir)
        until_done.callback(self.folder.wait)
        self.schedule, record = Schedule(self.plan, self.folder), self.folder.record
        expected = {spec: sum(self.schedule.expected_runs(spec)) for spec in self.plan.candidates}
        sizes = {spec: self.schedule.group_size(spec) for spec in expected}
        for grouping in (record.grouping, record.request.grouping):
            grouping |= {spec: sizes[spec] for spec in expected if expected[spec]}
        self.folder.write_record()
        self.folder.write_data(self.plan.task)
        for clause in itertools.chain.from_iterable(
            record.cautions[spec] for spec in expected if expected[spec]
        ):
            logging.getLogger(__name__).warning("Note: %s.", clause)
        return sizes, expected

    def _train_activation(self, spec: str, size: int, bar: tqdm, runs_after: int) -> None:
        candidate, programs = self.plan.candidates[spec], None
        bar.set_description(candidate.activation.label[:30], refresh=False)
        while True:
            keys, cutoff = hosts.from_first(lambda: self.schedule.next_stage(spec))
            if not keys:
                return
            if any(hosts.on_any(self.termination.asked)):
                raise Terminated
            keys, cutoff = [RunKey(*key) for key in keys], cutoff and Cutoff(*cutoff)
            started = time.time()
            if programs is None:
                with self.timed("compilation"):
                    programs = Programs(candidate.learner, candidate.capacity, size)
            if not bar.disable:
                bar.last_print_t = started
                bar.unpause()  # so that the estimate leaves out the time since then, which was compilation
                bar.total = bar.n + sum(self.schedule.expected_runs(spec)) + runs_after
            for first in range(0, len(keys), size):
                self._train_group(programs, keys[first : first + size], cutoff, bar)

    def _train_group(
        self, programs: Programs, keys: Sequence[RunKey], cutoff: Cutoff | None, bar: tqdm
    ) -> None:
        group = [*keys] + [keys[-1]] * (programs.runs - len(keys))  # a short one is filled with its last run
        (_, rates, seeds, scales), learner = zip(*group, strict=True), programs.learner
        with self.timed("initialisation"):
            progress = Progress.at_start(
                programs.start(rates, scales, seeds), learner.train.epochs, len(group)
            )
        if saved := hosts.from_first(lambda: checkpoints.restore(self.folder.checkpoints(group, cutoff))):
            progress = progress.resumed(saved)
        before, last_saved = bar.n, time.monotonic()
        for _ in train(programs, seeds, progress, cutoff, self.timed):
            bar.update(before + len(keys) * progress.step / learner.steps - bar.n)
            is_due = time.monotonic() - last_saved >= learner.train.checkpoint_seconds
            is_due, must_stop = hosts.on_any(is_due, self.termination.asked)
            if is_due or must_stop:
                self._save(
                    lambda: checkpoints.save(
                        self.folder.checkpoints(group, cutoff), progress.step, progress.to_arrays()
                    )
                )
                last_saved = time.monotonic()
            if must_stop:
                raise Terminated
        bar.update(before + len(keys) - bar.n)

        with self.timed("evaluation"):
            results = outcomes(programs, progress, cutoff, len(keys))
        self._save(lambda: self.folder.add(keys, results))

    def _save(self, write: Callable[[], None]) -> None:
        """The other hosts wait for the first, so that a full disk stops them too."""
        with self.timed("saving"):
            hosts.from_first(write)


def use_compilation_cache() -> None:
    """Keep compiled programs between processes, unless the user has set up JAX's cache already."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("activations_jax"))
        jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


def _progress_bar(runs: int) -> tqdm:
    interval = 0.2 if sys.stderr.isatty() else 5  # a log file needs few lines
    shown = "{l_bar}{bar}| {elapsed} of training so far, {remaining} left"
    hidden = not runs or not hosts.is_first()
    return tqdm(total=runs, bar_format=shown, smoothing=0, mininterval=interval, disable=hidden)
