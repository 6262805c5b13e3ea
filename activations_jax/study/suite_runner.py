"""A suite as one job: every setting is checked, and then each is trained in turn."""

import contextlib
import gc
import itertools
import json
import logging
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path

import jax

from activations_jax.errors import UsageError
from activations_jax.functions import get
from activations_jax.study.config import Settings
from activations_jax.study.extending import folder_for
from activations_jax.study.identity import setting
from activations_jax.study.plan import make_plan, with_activations
from activations_jax.study.progress_bar import ProgressBar
from activations_jax.study.record import Record
from activations_jax.study.runner import Runner
from activations_jax.study.schedule import Schedule
from activations_jax.study.suite_config import naming
from activations_jax.study.suite_folder import SuiteRecord, require_free, setting_folder
from activations_jax.study.variation import as_asked
from activations_jax.study.workfolder import locked
from activations_jax.training import hosts


class SuiteRunner:
    def __init__(self, suite: dict[str, Settings], workdir: Path | None):
        self.suite = suite
        self.record = SuiteRecord(_shared_labels(suite), {name: as_asked(suite[name]) for name in suite})
        name, *other_names = {settings.name for settings in suite.values()}
        self.workdir = workdir or self.record.default_folder("suite" if other_names else name)

    def run(self, until_done: contextlib.ExitStack) -> None:
        """The folder stays locked until the caller closes `until_done`."""
        expected = self.survey(lambda runner: hosts.from_first(lambda: _expected_runs(runner)))
        hosts.from_first(lambda: self._open(until_done))
        with ProgressBar() as bar:
            for name, runs in expected.items():
                bar.expect(name, runs)
            for name in self.suite:
                with _alone(name):
                    self._train(name, bar)

    def survey[T](self, look: Callable[[Runner], T]) -> dict[str, T]:
        """Plan each setting, which finds any mistake in it, and `look` at it. Nothing is written."""
        hosts.from_first(lambda: require_free(self.workdir))
        found, seen = {}, dict[Hashable, str]()
        for number, name in enumerate(self.suite, 1):
            if hosts.is_first():
                logging.getLogger(__name__).warning("Checking %d of %d: %s", number, len(self.suite), name)
            with _alone(name):
                runner = self._planned(name)
                if (twin := seen.setdefault(_experiment(runner.record), name)) != name:
                    raise UsageError(
                        f"It would repeat the runs of {twin!r}, as nothing that differs between them bears "
                        "on training. Leave one out; a dict of configs can hold any part of a grid."
                    )
                for clause in itertools.chain.from_iterable(runner.record.cautions.values()):
                    logging.getLogger(__name__).warning("Note: %s.", clause)
                found[name] = look(runner)
                del runner
        return found

    def _planned(self, name: str) -> Runner:
        return Runner(make_plan(self.suite[name]), setting_folder(self.workdir, name))

    def _open(self, until_done: contextlib.ExitStack) -> None:
        until_done.enter_context(locked(self.workdir))
        self.record.write(self.workdir)

    def _train(self, name: str, bar: ProgressBar) -> None:
        # The survey gave these notices, and they would break the bar.
        with _without_notices("activations_jax"):
            runner = self._planned(name)
        with _without_notices("activations_jax.study"), contextlib.ExitStack() as until_trained:
            runner.run(until_trained, bar, name)


def _shared_labels(suite: dict[str, Settings]) -> list[str]:
    compared = {}
    for name, settings in suite.items():
        with naming(name):
            compared[name] = [
                (each.label, each.spec) for each in map(get, with_activations(settings).activations)
            ]
    labels = {name: [label for label, _ in pairs] for name, pairs in compared.items()}
    first, *others = compared
    for other in others:
        if compared[other] != compared[first]:
            raise UsageError(
                f"The settings of a suite need the same activations, but {first!r} has "
                f"{','.join(labels[first])} and {other!r} has {','.join(labels[other])}. "
                "Set them for all with --config.activations."
            )
    return labels[first]


def _expected_runs(runner: Runner) -> int:
    schedule = Schedule(runner.plan, folder_for(runner.plan, runner.record, runner.workdir))
    return sum(sum(schedule.expected_runs(spec)) for spec in runner.plan.candidates)


def _experiment(record: Record) -> Hashable:
    """Equal for two settings with the same runs, which would count one result twice."""
    code = record.model_fingerprint, record.task_fingerprint, *record.fingerprints.values()
    return json.dumps(setting(record), sort_keys=True), record.request.search, record.request.seed_count, code


@contextlib.contextmanager
def _alone(name: str) -> Iterator[None]:
    """Afterwards the setting's data is freed, which JAX's caches and cycles of references would keep."""
    with naming(name):
        yield
    jax.clear_caches()
    gc.collect()


@contextlib.contextmanager
def _without_notices(package: str) -> Iterator[None]:
    logger = logging.getLogger(package)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
