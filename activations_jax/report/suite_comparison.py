"""Several settings' results, with everything that is concluded from them together."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from activations_jax.errors import UsageError
from activations_jax.report.comparison import Comparison, conclude, labels_of
from activations_jax.study.cautions import written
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
        """Whatever qualifies a difference between these."""
        refusals = [
            f"{name} could not be started. {self.not_started[name]}"
            for name in names
            if name in self.not_started
        ]
        found = self.comparison
        clauses = written(found.cautions, found.names, names) if found else []
        return [clause.removesuffix(".") for clause in dict.fromkeys(refusals + clauses)]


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
    def summary(self) -> pd.DataFrame:
        """A row for each setting and activation, against the baseline."""

        def contest(setting: Setting, name: str) -> Contest | None:
            return Contest(setting.evidence, name, self.baseline) if self.baseline in setting.names else None

        return self._table(contest)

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

    def _table(self, contest: Callable[[Setting, str], Contest | None]) -> pd.DataFrame:
        differences = {}
        for name in self.specs:
            held = {
                each: found for each in self.settings if name in each.names and (found := contest(each, name))
            }
            for (setting, found), row in zip(held.items(), judged(list(held.values())), strict=True):
                differences[setting, name] = row | {"against": found.baseline}
        rows = [
            self._row(each, name, differences.get((each, name)))
            for each in self.settings
            for name in self.specs
        ]
        return pd.DataFrame(rows, columns=["setting", *self.settings[0].values, *COLUMNS, "against"])

    def _row(self, setting: Setting, name: str, difference: dict[str, Any] | None) -> dict[str, Any]:
        row = {
            "setting": setting.name,
            **setting.values,
            "activation": name,
            "spec": self.specs[name],
            "against": "",
        }
        if setting.comparison and name in setting.names:
            row |= setting.comparison.row(name).drop(list(DIFFERENCE_COLUMNS)).to_dict()
            row |= difference or {"verdict": "untested"}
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
    labels, keys = _labels(studies), varied_keys([each.values for each in members])
    settings = [_setting(member, keys, labels) for member in members]
    specs = {label: spec for spec, label in labels.items()}
    refused = [name for each in settings for name in each.not_started]
    specs = {
        name: specs.get(name, "") for name in (*order, *specs, *refused) if name in specs or name in refused
    }
    trained = [name for name in specs if any(name in each.names for each in settings)]
    if baseline is None:
        baseline = trained[0]
    else:
        by_either = {name: name for name in specs} | labels
        baseline = by_either[find_activation(baseline, list(by_either))]
    if baseline not in trained:
        raise UsageError(f"The baseline {baseline!r} has no finished run in any setting. Name another.")
    for member, setting in zip(members, settings, strict=True):
        if (
            member.results
            and specs[baseline] not in member.results.entries
            and baseline not in setting.not_started
        ):
            raise UsageError(
                f"{member.results.workdir} did not try the baseline {baseline!r}. "
                "Name one that every folder has with --baseline, or leave that folder out."
            )
    return SuiteComparison(settings, specs, baseline)


def _labels(studies: Sequence[Results]) -> dict[str, str]:
    """By spec. An activation has one label in all settings, whatever each folder calls it."""
    entries: dict[str, Any] = {}
    for study in studies:
        entries |= {spec: entry for spec, entry in study.entries.items() if spec not in entries}
    return labels_of(dataclasses.replace(studies[0], entries=entries))


def _setting(member: Member, keys: list[str], labels: dict[str, str]) -> Setting:
    values, results = {key: member.values[key] for key in keys}, member.results
    if results is None:
        return Setting(member.name, values, None, {})
    entries = {
        spec: dataclasses.replace(entry, label=labels[spec]) for spec, entry in results.entries.items()
    }
    comparison = conclude(dataclasses.replace(results, entries=entries)) if results.counted else None
    refused = {name: why for each in results.folders for name, why in each.record.request.not_started.items()}
    return Setting(member.name, values, comparison, refused)
