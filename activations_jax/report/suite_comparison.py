"""Several settings' results, with everything that is concluded from them together."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from activations_jax.errors import UsageError
from activations_jax.report.comparison import Comparison, conclude, labels_of
from activations_jax.study.cautions import gathered, written
from activations_jax.study.given_runs import find_activation
from activations_jax.study.results import Results
from activations_jax.study.statistics import COLUMNS, DIFFERENCE_COLUMNS, Contest, Evidence, judged
from activations_jax.study.suite_folder import Member
from activations_jax.study.trials import best_activation, seeds_tuned_on
from activations_jax.study.variation import Values, varied_keys

CANNOT_SERVE, NO_RUNS = "cannot serve", "no runs"
COUNTED = ("better", "inconclusive", "worse", "untested", CANNOT_SERVE)


@dataclass(frozen=True, eq=False)
class Setting:
    """Activations go by their labels here."""

    name: str
    values: Values  # of the varied keys
    comparison: Comparison | None  # None until a run has finished. Its verdicts are not the suite's
    not_started: dict[str, str]  # why each cannot serve here

    @property
    def names(self) -> list[str]:
        return self.comparison.names if self.comparison else []

    @cached_property
    def evidence(self) -> Evidence:
        found = self.comparison
        assert found
        return Evidence(found.counted, found.terms, found.metric, seeds_tuned_on(found.runs))

    def best_rival(self, name: str) -> str | None:
        runs = self.evidence.runs[self.evidence.runs["activation"] != name]
        return best_activation(runs, self.evidence.metric) if len(runs) else None

    def cautions(self, *names: str) -> list[str]:
        """Whatever qualifies a difference between these. A clause says whom it is about, unless all."""
        found = self.comparison
        return self._refusals(names) + (written(found.cautions, found.names, names) if found else [])

    def own_cautions(self, name: str) -> list[str]:
        """Those on one activation, worded as for any other."""
        found = self.comparison.cautions if self.comparison and name in self.names else {}
        return self._refusals([name]) + [clause for clause, about in found.items() if name in about]

    def _refusals(self, names: Sequence[str]) -> list[str]:
        return [
            f"{name} could not be started. {why.removesuffix('.')}"
            for name, why in self.not_started.items()
            if name in names
        ]


@dataclass(frozen=True, eq=False)
class SuiteComparison:
    settings: list[Setting]
    specs: dict[str, str]  # by label, in the order asked for; empty for one that no setting could start
    baseline: str

    @property
    def names(self) -> list[str]:
        return list(self.specs)

    @property
    def rivals(self) -> list[str]:
        return [name for name in self.specs if name != self.baseline]

    @cached_property
    def by_name(self) -> dict[str, Setting]:
        return {each.name: each for each in self.settings}

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        return {each.name: each.comparison for each in self.settings if each.comparison}

    @cached_property
    def objections(self) -> dict[str, list[str]]:
        """What was known against a function before any training, and the settings in which it holds."""
        found = (
            (clause, name)
            for name, each in self.comparisons.items()
            for folder in each.results.folders
            for clauses in folder.record.cautions.values()
            for clause in clauses
        )
        return gathered(dict.fromkeys(found))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each setting and activation, against the baseline."""

        def contest(setting: Setting, name: str) -> Contest | None:
            return Contest(setting.evidence, name, self.baseline) if self.baseline in setting.names else None

        return self._table(contest, self.baseline)

    @cached_property
    def against_rivals(self) -> pd.DataFrame:
        """The same against the best of the other activations on validation."""

        def contest(setting: Setting, name: str) -> Contest | None:
            rival = setting.best_rival(name)
            return Contest(setting.evidence, name, rival, len(setting.names) - 1) if rival else None

        return self._table(contest)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """By test score, in each setting that has an outcome for all. Those that cannot serve come last."""
        errors = {
            each.name: {
                name: -each.comparison.metric.direction * each.comparison.row(name)["mean"]
                for name in each.names
            }
            for each in self.settings
            if each.comparison and {*each.names, *each.not_started} >= set(self.specs)
        }
        return pd.DataFrame(errors, index=self.names, dtype=float).rank(na_option="bottom")

    @cached_property
    def counts(self) -> pd.DataFrame:
        """For each activation, its mean rank and the number of settings with each verdict."""
        tally = pd.crosstab(self.summary["activation"], self.summary["verdict"])
        tally = tally.reindex(index=self.names, columns=COUNTED, fill_value=0)
        tally.columns = [verdict.replace(" ", "_") for verdict in COUNTED]
        return tally.assign(mean_rank=self.ranks.mean(axis=1)).reset_index(names="activation")

    def _table(self, contest: Callable[[Setting, str], Contest | None], absent: str = "") -> pd.DataFrame:
        """An activation that has no contest in a setting is untested there, against the `absent` one."""
        differences = {}
        for name in self.specs:
            held = {
                each: found for each in self.settings if name in each.names and (found := contest(each, name))
            }
            for (setting, found), row in zip(held.items(), judged(list(held.values())), strict=True):
                differences[setting, name] = row | {"against": found.baseline}
        rows = [
            self._row(each, name, differences.get((each, name), {"verdict": "untested", "against": absent}))
            for each in self.settings
            for name in self.specs
        ]
        return pd.DataFrame(rows, columns=["setting", *COLUMNS, "against", *self.settings[0].values])

    def _row(self, setting: Setting, name: str, difference: dict[str, Any]) -> dict[str, Any]:
        row = {
            "setting": setting.name,
            **setting.values,
            "activation": name,
            "spec": self.specs[name],
            "against": "",
        }
        if setting.comparison and name in setting.names:
            row |= setting.comparison.row(name).drop(list(DIFFERENCE_COLUMNS)).to_dict() | difference
        else:
            row["verdict"] = CANNOT_SERVE if name in setting.not_started else NO_RUNS
        return row | {"cautions": "; ".join(setting.cautions(name, row["against"] or name))}


def conclude_suite(
    members: Sequence[Member], baseline: str | None = None, order: Sequence[str] = ()
) -> SuiteComparison:
    """`order` has the labels of a suite's activations. By default the first with a run is the baseline."""
    studies = [each.results for each in members if each.results]
    if not any(study.counted for study in studies):
        raise UsageError("No run of the suite has finished yet. Carry on with the command that began it.")
    labels = _labels(studies)
    known = {label: "" for study in studies for label in _not_started(study)}
    known |= {label: spec for spec, label in labels.items()}
    specs = {name: known[name] for name in (*order, *labels.values(), *known) if name in known}
    trained = {key.activation for study in studies for key in study.counted}
    if baseline is None:
        baseline = next(name for name in specs if specs[name] in trained)
    else:
        by_either = {name: name for name in specs} | labels
        baseline = by_either[find_activation(baseline, list(by_either))]
    if specs[baseline] not in trained:
        raise UsageError(f"The baseline {baseline!r} has no finished run in any setting. Name another.")
    for study in studies:
        if specs[baseline] not in study.entries and baseline not in _not_started(study):
            raise UsageError(
                f"{study.workdir} did not try the baseline {baseline!r}. "
                "Name one that every folder has with --baseline, or leave that folder out."
            )
    keys = varied_keys([each.values for each in members])
    settings = [
        Setting(
            each.name,
            {key: each.values[key] for key in keys},
            _concluded(each.results, labels, specs[baseline]) if each.results else None,
            _not_started(each.results) if each.results else {},
        )
        for each in members
    ]
    return SuiteComparison(settings, specs, baseline)


def _labels(studies: Sequence[Results]) -> dict[str, str]:
    """By spec. An activation has one label in all settings, whatever each folder calls it."""
    entries: dict[str, Any] = {}
    for study in studies:
        entries |= {spec: entry for spec, entry in study.entries.items() if spec not in entries}
    return labels_of(dataclasses.replace(studies[0], entries=entries))


def _not_started(study: Results) -> dict[str, str]:
    return {name: why for each in study.folders for name, why in each.record.request.not_started.items()}


def _concluded(study: Results, labels: dict[str, str], baseline: str) -> Comparison | None:
    if not study.counted:
        return None
    entries = {spec: dataclasses.replace(entry, label=labels[spec]) for spec, entry in study.entries.items()}
    has_baseline = any(key.activation == baseline for key in study.counted)
    return conclude(dataclasses.replace(study, entries=entries), baseline if has_baseline else None)
