"""One study's results, with everything that is concluded from them."""

import shlex
from dataclasses import dataclass

import numpy as np
import pandas as pd

from activations_jax.errors import UsageError
from activations_jax.study.cautions import Cautions
from activations_jax.study.given_runs import find_activation
from activations_jax.study.results import Results
from activations_jax.study.statistics import beats_constant, independent_terms, qualified, summarise
from activations_jax.study.trials import RunKey, Trial, best_activation, rows_of, run_keys, seeds_tuned_on
from activations_jax.study.uncertainty import ALPHA, holm
from activations_jax.tasks import Metric


@dataclass(frozen=True, eq=False)
class Comparison:
    """Activations go by their labels here."""

    results: Results
    runs: pd.DataFrame
    """All of them, each with finite scores."""
    counted: pd.DataFrame
    """One for each activation and seed, in the order asked for."""
    terms: np.ndarray
    """A row of `independent_terms` for each of those."""
    baseline: str
    summary: pd.DataFrame
    cautions: Cautions
    trained: list[str]
    """Those shown to beat the constant predictor."""
    winner: str | None
    """Of those shown to beat the baseline, the best on validation."""
    against_winner: dict[str, str]
    """The verdict on every other activation, with the winner in the baseline's place."""

    @property
    def metric(self) -> Metric:
        return self.results.metric

    @property
    def names(self) -> list[str]:
        return self.summary["activation"].tolist()

    def row(self, name: str) -> pd.Series:
        return self.summary.iloc[self.names.index(name)]

    def trial(self, name: str) -> Trial:
        return Trial(*self.row(name)[["learning_rate", "init_scale"]])

    def constant(self, column: str) -> float:
        return float(self.results.record.constant[column])

    def tried(self, name: str) -> pd.DataFrame:
        return self.runs[self.runs["activation"] == name]

    def chosen(self, name: str) -> pd.DataFrame:
        """An activation's runs at its chosen trial."""
        return self.counted[self.counted["activation"] == name]

    def example(self, name: str) -> RunKey:
        """The run that illustrates an activation: its first seed that did not diverge, not its luckiest."""
        runs = self.chosen(name)
        return run_keys(runs)[(runs["status"] != "diverged").argmax()]


def conclude(results: Results, baseline: str | None = None) -> Comparison:
    """`baseline` is a spec or a label."""
    if not results.counted:
        raise UsageError(
            f"No run has finished in {results.workdir} yet. Carry on with: {results.record.command} "
            f"--workdir={shlex.quote(str(results.workdir))}"
        )
    labels = labels_of(results)
    if baseline is not None:
        baseline = labels[find_spec(baseline, results)]
    results, metric = results.under(labels), results.metric
    runs, counted, terms, constant = _scored(results)
    names = list(counted["activation"].unique())
    if baseline not in (None, *names):
        raise UsageError(
            f"The baseline {baseline!r} has no finished run in {results.workdir} yet. Name another."
        )
    baseline = baseline or names[0]

    def beats(name: str, family: int) -> bool:
        return beats_constant(terms[counted["activation"] == name], constant, metric, family)

    # That any beat the constant is one claim among many, and that a given one did is a claim of its own.
    trained = (
        [name for name in names if beats(name, 1)] if any(beats(name, len(names)) for name in names) else []
    )
    cautions = results.cautions | _of_the_whole(
        results, counted, [name for name in names if name not in trained]
    )
    specs, tuning_seeds = {label: spec for spec, label in labels.items()}, seeds_tuned_on(runs)
    summary = qualified(
        summarise(counted, terms, baseline, metric, tuning_seeds), runs, baseline, cautions
    ).assign(
        parameters=[results.entries[name].parameters for name in names], spec=[specs[name] for name in names]
    )
    better = summary["activation"][(summary["verdict"] == "better") & summary["activation"].isin(trained)]
    winner, verdicts = None, {}
    if len(better):
        winner = best_activation(counted[counted["activation"].isin(better)], metric)
        # The pair with the baseline was planned, and keeps the table's verdict.
        verdicts = _among_all_pairs(summarise(counted, terms, winner, metric, tuning_seeds)) | {
            baseline: "worse"
        }
    return Comparison(results, runs, counted, terms, baseline, summary, cautions, trained, winner, verdicts)


def labels_of(results: Results) -> dict[str, str]:
    """By spec. Merged folders may give one label to two functions, which then go by their specs."""
    given = [entry.label for entry in results.entries.values()]
    return {
        spec: label if given.count(label) == 1 and label not in results.entries else spec
        for spec, label in zip(results.entries, given, strict=True)
    }


def find_spec(name: str, results: Results) -> str:
    """The spec of the activation that has this label or spec."""
    specs = {label: spec for spec, label in labels_of(results).items()} | {
        spec: spec for spec in results.entries
    }
    return specs[find_activation(name, list(specs))]


def _scored(results: Results) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray, np.ndarray]:
    """All runs, those that count, a row of terms for each of those, and the constant predictor's terms."""
    metric, runs = results.metric, results.runs.copy()
    data = results.data_arrays("test_targets", "test_groups", "constant_scores")
    # A run may train with finite losses and still overflow on a held-out example.
    overflowed = set(run_keys(runs[~np.isfinite(runs[f"test_{metric.name}"])]))
    for column in (f"validation_{metric.name}", f"test_{metric.name}"):
        unscored = ~np.isfinite(runs[column])
        runs.loc[unscored, column] = results.record.constant[column]
        runs.loc[unscored, "status"] = "diverged"
    counted, places = (
        rows_of(runs, results.counted),
        {name: place for place, name in enumerate(results.entries)},
    )
    counted = counted.iloc[np.lexsort([counted["seed"], counted["activation"].map(places)])].reset_index(
        drop=True
    )
    scores = [
        data["constant_scores"] if key in overflowed else results.arrays(key, "test_scores")["test_scores"]
        for key in run_keys(counted)
    ]
    terms = independent_terms(
        np.array([*scores, data["constant_scores"]], float),
        metric,
        data.get("test_targets"),
        data.get("test_groups"),
    )
    return runs, counted, terms[:-1], terms[-1]


def _of_the_whole(results: Results, counted: pd.DataFrame, untrained: list[str]) -> Cautions:
    """The cautions that no single folder of a merged study can know."""
    found = {
        f"{name} did not beat a constant predictor": [name]
        for name in untrained
        if f"{name} diverged in every run" not in results.cautions
    }
    if len(untrained) == counted["activation"].nunique():
        found = {"no activation beat a constant predictor": untrained}
    if not counted["activation"].duplicated().any():
        found["one seed says nothing of how much runs vary"] = list(results.entries)
    return found


def _among_all_pairs(table: pd.DataFrame) -> dict[str, str]:
    """Any activation could have come out best, so every pair belongs to the family of tests."""
    others, tested = table[table["verdict"] != "baseline"], table[table["p_unadjusted"].notna()]
    unsure = holm(tested["p_unadjusted"].to_numpy(), len(table) * (len(table) - 1) // 2) >= ALPHA
    verdicts = dict(zip(others["activation"], others["verdict"], strict=True))
    return verdicts | dict.fromkeys(tested["activation"][unsure], "inconclusive")
