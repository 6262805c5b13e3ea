"""A study and its report, from Python."""

import contextlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from ml_collections import ConfigDict

from activations_jax.functions import Activation, get
from activations_jax.models.build import ModelName
from activations_jax.report.report import Report, build_report, write_report
from activations_jax.study.config import resolve
from activations_jax.study.given_runs import find_activation
from activations_jax.study.plan import make_plan
from activations_jax.study.results import load_results, run_keys
from activations_jax.study.runner import Runner, use_compilation_cache
from activations_jax.study.selection import chosen_activation, chosen_rates
from activations_jax.study.trained import TrainedModel, load_model
from activations_jax.training import hosts

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Study:
    """The results in a work folder. As the last line of a notebook cell, it shows the report."""

    def __init__(self, workdir: str | Path):
        self._results = load_results(workdir)
        self.workdir = self._results.workdir
        self.info: dict[str, Any] = self._results.info
        self.runs: pd.DataFrame = self._results.runs
        self.history: pd.DataFrame = self._results.history

    @cached_property
    def report(self) -> Report:
        return build_report(self._results)

    @property
    def summary(self) -> pd.DataFrame:
        return self.report.summary

    @cached_property
    def scores(self) -> np.ndarray:
        """A row for each of `runs` and a column for each test example, as `compare` takes them."""
        return np.array(
            [self._results.arrays(key, "test_scores")["test_scores"] for key in run_keys(self.runs)]
        )

    @property
    def figures(self) -> dict[str, "Figure"]:
        return self.report.figures

    def model(
        self,
        activation: str | Activation | None = None,
        learning_rate: float | None = None,
        seed: int | None = None,
        *,
        module: ModelName | None = None,
        functions: Sequence[str | Activation] = (),
    ) -> TrainedModel:
        """A finished run's model: by default, the first seed of what was best on validation.

        A work folder holds no code. Give your own model as `module`, and your own activations as `activation`
        or among `functions`, unless they are still at the relative path that the config named.
        """
        own = {each.spec: each for each in map(get, functions)}
        metric, known = self._results.metric, list(self.info["parameters"])
        if activation is None:
            activation = chosen_activation(self.runs, metric)
        elif activation not in known:
            given = get(activation)
            own[given.spec], activation = given, given.spec
        spec = find_activation(str(activation), known)
        if learning_rate is None:
            learning_rate = chosen_rates(self.runs, metric).get(spec, float("nan"))
        seed = self.info["config"]["first_seed"] if seed is None else seed
        return load_model(self._results, (spec, learning_rate, seed), own, module)

    def __repr__(self) -> str:
        return self.report.text

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def run_study(
    config: ConfigDict | Mapping[str, Any], workdir: str | Path | None = None, *, report: bool = True
) -> Study | None:
    """Train the runs that `workdir` lacks, then write the report there unless `report` is false.

    Among several hosts, only the first gets the study; the others get None.
    """
    settings = resolve(config)
    use_compilation_cache()
    runner = Runner(make_plan(settings), Path(workdir).expanduser() if workdir else None)
    with contextlib.ExitStack() as until_done:
        runner.run(until_done)
        if not hosts.is_first():
            return None
        study = Study(runner.workdir)
        if report:
            study.report = write_report(runner.workdir)
        return study


def load_study(workdir: str | Path) -> Study:
    """Open a work folder, finished or not. This writes nothing, and runs no code of yours."""
    return Study(Path(workdir).expanduser())
