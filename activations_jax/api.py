"""A study, a suite or a search, and its report, from Python."""

import abc
import contextlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from activations_jax.data.memory_guard import refusing_exhaustion
from activations_jax.errors import UsageError
from activations_jax.functions import Activation, get
from activations_jax.models.build import ModelName
from activations_jax.report.document import Document
from activations_jax.report.report import build_report
from activations_jax.report.suite_comparison import conclude_suite
from activations_jax.report.suite_report import SuiteReport
from activations_jax.study.compiler import use_compilation_cache
from activations_jax.study.config import resolve
from activations_jax.study.config_files import load_config
from activations_jax.study.given_runs import find_activation
from activations_jax.study.plan import make_plan
from activations_jax.study.results import Results, load_results
from activations_jax.study.runner import Runner
from activations_jax.study.search.search_runner import SearchRunner
from activations_jax.study.storage import IF_FULL
from activations_jax.study.suite_config import Config, is_suite, resolve_suite
from activations_jax.study.suite_folder import holds_suite, read_suite
from activations_jax.study.suite_runner import SuiteRunner
from activations_jax.study.trained import TrainedModel, find_run, load_model
from activations_jax.study.trials import KEY, best_activation, rows_of, run_keys
from activations_jax.training import hosts

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Reported(abc.ABC):
    """As the last line of a notebook cell, it shows the report."""

    @cached_property
    @abc.abstractmethod
    def report(self) -> Document: ...

    @property
    def summary(self) -> pd.DataFrame:
        return self.report.summary

    @property
    def figures(self) -> dict[str, "Figure"]:
        return self.report.figures

    def __repr__(self) -> str:
        return self.report.text

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


class Study(_Reported):
    """The results in a work folder."""

    def __init__(self, results: Results, baseline: str | None = None):
        self._results, self._baseline = results, baseline
        self.workdir = self._results.workdir
        self.info: dict[str, Any] = self._results.record.to_json()
        self.runs: pd.DataFrame = self._results.runs
        self.history: pd.DataFrame = self._results.history

    @cached_property
    def report(self) -> Document:
        return build_report(self._results, self._baseline)

    @cached_property
    def scores(self) -> np.ndarray:
        """A row for each of `runs` and a column for each test example, as `compare` takes them."""
        return np.array(
            [self._results.arrays(key, "test_scores")["test_scores"] for key in run_keys(self.runs)]
        )

    @property
    def groups(self) -> np.ndarray | None:
        """Equal for test examples that are not independent of each other, as `compare` takes them."""
        return self._results.data_arrays("test_groups").get("test_groups")

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """A row for each run, probed epoch and activation layer, with `dead`, `saturated` and `gradient`."""
        return self._results.diagnostics()

    @cached_property
    def learned(self) -> pd.DataFrame:
        """The activations' learned parameters, by run, epoch and layer."""
        return self._results.learned()

    def model(
        self,
        activation: str | Activation | None = None,
        learning_rate: float | None = None,
        seed: int | None = None,
        init_scale: float | None = None,
        *,
        module: ModelName | None = None,
        functions: Sequence[str | Activation] = (),
    ) -> TrainedModel:
        """A finished run's model: by default, the first seed of what was best on validation.

        Given only a rate or only a start scale, the other is the best for it.

        A work folder holds no code. Give your own model as `module`, and your own activations as `activation`
        or among `functions`, unless they are still at the relative path that the config named.
        """
        own = {each.spec: each for each in map(get, functions)}
        (folder,), results = self._results.folders, self._results
        specs = {
            name: spec for spec, entry in folder.record.activations.items() for name in (entry.label, spec)
        }
        if activation is None:
            counted = rows_of(self.runs, results.counted)
            activation = (
                best_activation(counted, results.metric) if len(counted) else next(iter(results.entries))
            )
        elif activation not in specs:
            given = get(activation)
            own[given.spec], activation = given, given.spec
        spec = specs[find_activation(str(activation), list(specs))]
        # An activation from an earlier request is still in the folder.
        runs = self.runs if spec in set(self.runs.activation) else folder.runs
        return load_model(folder, find_run(folder, runs, spec, learning_rate, seed, init_scale), own, module)


class Suite(_Reported):
    """The results in a suite's folder."""

    def __init__(self, workdir: str | Path, baseline: str | None = None):
        self.workdir, self._baseline = Path(workdir), baseline
        self._members, self._order = read_suite(self.workdir)
        self.settings = {each.name: Study(each.results) for each in self._members if each.results}

    @cached_property
    def report(self) -> SuiteReport:
        return SuiteReport(conclude_suite(self._members, self._baseline, self._order))

    @cached_property
    def runs(self) -> pd.DataFrame:
        return self._joined(lambda study: study.runs)

    @cached_property
    def history(self) -> pd.DataFrame:
        return self._joined(lambda study: study.history)

    @cached_property
    def learned(self) -> pd.DataFrame:
        return self._joined(lambda study: study.learned)

    def _joined(self, table_of: Callable[[Study], pd.DataFrame]) -> pd.DataFrame:
        tables = {name: table for name, study in self.settings.items() if len(table := table_of(study))}
        if not tables:
            return pd.DataFrame(columns=["setting", *KEY])
        return pd.concat(tables, names=["setting"]).reset_index("setting").reset_index(drop=True)


def run_study(
    config: Config | str | Path, workdir: str | Path | None = None, *, report: bool = True
) -> Study | Suite | None:
    """Train the runs that `workdir` lacks, then write the report there unless `report` is false.

    A dict of configs is a suite. Among several hosts, only the first gets the results; the others get None.
    """
    with refusing_exhaustion():
        return _finished(make_runner(config, workdir), report)


def search(
    config: Config | str | Path, workdir: str | Path | None = None, *, candidates: int, report: bool = True
) -> Study:
    """Screen so many formulas in the config's setting, and study the best beside the config's activations."""
    loaded, path = _opened(config, workdir)
    if is_suite(loaded):
        raise UsageError("A search needs one setting, and this is a suite. Give the config of one of them.")
    with refusing_exhaustion():
        return cast(Study, _finished(SearchRunner(resolve(loaded), path, candidates), report))


def make_runner(config: Config | str | Path, workdir: str | Path | None) -> Runner | SuiteRunner:
    loaded, path = _opened(config, workdir)
    if is_suite(loaded):
        return SuiteRunner(resolve_suite(loaded), path)
    return Runner(make_plan(resolve(loaded)), path)


def _opened(config: Config | str | Path, workdir: str | Path | None) -> tuple[Any, Path | None]:
    loaded = load_config(config) if isinstance(config, str | Path) else config
    path = Path(workdir).expanduser() if workdir else None
    if path and holds_suite(path) and not is_suite(loaded):
        raise UsageError(f"{path} holds a suite, and this is one study. Give another --workdir.")
    use_compilation_cache()
    return loaded, path


def _finished(runner: Runner | SuiteRunner | SearchRunner, report: bool) -> Study | Suite | None:
    with contextlib.ExitStack() as until_done:
        runner.run(until_done)
        if not hosts.is_first():
            return None
        study = load_study(runner.workdir)
        if report:
            study.report.write(runner.workdir, f"The runs are saved. {IF_FULL}")
        return study


def load_study(workdir: str | Path, *, baseline: str | None = None) -> Study | Suite:
    """Open a study's or a suite's folder, finished or not. This writes nothing, and runs no code of yours."""
    path = Path(workdir).expanduser()
    return Suite(path, baseline) if holds_suite(path) else Study(load_results(path), baseline)
