"""The finished runs of a study, from one work folder or from several of one setting."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from activations_jax.errors import UsageError
from activations_jax.study import identity
from activations_jax.study.cautions import Cautions, of_folder
from activations_jax.study.learned_table import from_weights, learned_table
from activations_jax.study.record import Entry, Record
from activations_jax.study.storage import read_arrays
from activations_jax.study.trials import KEY, RunKey, best_trial, joined, keys_of, rows_of, run_keys
from activations_jax.study.workfolder import WorkFolder
from activations_jax.tasks import Metric
from activations_jax.training.learned_parameters import ARRAYS


@dataclass(frozen=True, eq=False)
class Results:
    folders: list[WorkFolder]
    entries: dict[str, Entry]
    """Every activation asked for, in order."""
    runs: pd.DataFrame
    history: pd.DataFrame
    counted: list[RunKey]
    """For each activation and seed, the run at the trial that its folder chose."""
    files: dict[RunKey, Path]
    cautions: Cautions

    @classmethod
    def of(cls, folder: WorkFolder) -> "Results":
        """The study last asked of a folder, as far as it has come."""
        record, request = folder.record, folder.record.request
        runs, counted = rows_of(folder.runs, request.all_keys()), []
        for spec, own in runs.groupby("activation", sort=False):
            trial = request.tunings[spec].chosen or best_trial(own, record.metric)
            counted += keys_of(spec, [trial], request.seeds)
        files = {key: folder.arrays_file(key) for key in run_keys(runs)}
        return cls(
            [folder],
            {spec: record.activations[spec] for spec in request.tunings},
            runs,
            rows_of(folder.history, files),
            [key for key in counted if key in files],
            files,
            of_folder(record, runs),
        )

    @property
    def record(self) -> Record:
        """The first folder's, which stands for the setting."""
        return self.folders[0].record

    @property
    def workdir(self) -> Path:
        return self.folders[0].path

    @property
    def metric(self) -> Metric:
        return self.record.metric

    def arrays(self, key: RunKey, *names: str) -> dict[str, np.ndarray]:
        return read_arrays(self.files[key], names)

    def data_arrays(self, *names: str) -> dict[str, np.ndarray]:
        return read_arrays(self.folders[0].data_file, names)

    def diagnostics(self) -> pd.DataFrame:
        measures, tables = ("dead", "saturated", "gradient"), []
        for key in self.files:
            if probed := self.arrays(key, "probe_epochs", *measures):
                moment, layer = np.indices(probed["dead"].shape).reshape(2, -1)
                place = {"epoch": probed["probe_epochs"][moment], "layer": layer + 1}
                values = {name: probed[name].ravel() for name in measures}
                tables.append(pd.DataFrame(key._asdict() | place | values))
        return pd.concat(
            tables or [pd.DataFrame(columns=[*KEY, "epoch", "layer", *measures])], ignore_index=True
        )

    def learned(self) -> pd.DataFrame:
        runs = {key: self.arrays(key, *ARRAYS) for key in self.files}
        for folder in self.folders:
            lacking = [key for key in runs if not runs[key] and self.files[key] == folder.arrays_file(key)]
            runs |= from_weights(folder, lacking)
        return learned_table(runs)

    def under(self, labels: dict[str, str]) -> "Results":
        """With another name in place of each spec."""

        def renamed(key: RunKey) -> RunKey:
            return key._replace(activation=labels[key.activation])

        return dataclasses.replace(
            self,
            entries={labels[spec]: entry for spec, entry in self.entries.items()},
            runs=self.runs.assign(activation=self.runs["activation"].map(labels)),
            history=self.history.assign(activation=self.history["activation"].map(labels)),
            counted=list(map(renamed, self.counted)),
            files={renamed(key): file for key, file in self.files.items()},
            cautions={clause: [labels[spec] for spec in specs] for clause, specs in self.cautions.items()},
        )


def load_results(workdir: str | Path) -> Results:
    folder = WorkFolder.read(Path(workdir))
    folder.drop_damaged(lambda key, _: folder.arrays_file(key).exists())
    return Results.of(folder)


def merge_by_setting(studies: Sequence[Results]) -> list[Results]:
    """One study for each setting, in the order first met."""
    _check_names(studies)
    groups: list[list[Results]] = []
    for study in studies:
        same = (
            group
            for group in groups
            if not any(identity.differences(each.record, study.record) for each in group)
        )
        if (group := next(same, None)) is None:
            groups.append(group := [])
        group.append(study)
    return [_merge(group) if group[1:] else group[0] for group in groups]


def _check_names(studies: Sequence[Results]) -> None:
    first: dict[str, Results] = {}
    for study in studies:
        for spec in study.entries:
            other = first.setdefault(spec, study)
            if identity.changed_function(other.record, study.record, spec):
                raise UsageError(
                    f"{spec!r} is one function in {other.workdir} and another in {study.workdir}, or two "
                    "releases sampled it. Report on them separately, or run one again under a new name."
                )


def _merge(parts: list[Results]) -> Results:
    parts = sorted(parts, key=lambda part: not part.files)  # the first stands for them all
    files, runs, history, cautions = dict[RunKey, Path](), [], [], Cautions()
    for part in parts:
        # A run that two folders share is the same experiment, and counts once.
        new = {key: file for key, file in part.files.items() if key not in files}
        files |= new
        runs.append(rows_of(part.runs, new))
        history.append(rows_of(part.history, new))
        for clause, specs in part.cautions.items():
            cautions[clause] = list(dict.fromkeys([*cautions.get(clause, []), *specs]))
    all_runs, all_history = joined(runs), joined(history)

    # Where two folders have a seed at different trials, validation decides between those.
    claims: dict[tuple[str, int], set[RunKey]] = {}
    for key in (key for part in parts for key in part.counted):
        claims.setdefault((key.activation, key.seed), set()).add(key)
    counted: list[RunKey] = []
    for (spec, seed), keys in claims.items():
        if len(keys) > 1:
            rivals = keys_of(spec, (key.trial for key in keys), sorted(set(all_runs["seed"])))
            keys = set(keys_of(spec, [best_trial(rows_of(all_runs, rivals), parts[0].metric)], [seed]))
        counted += keys
    entries = {spec: entry for part in parts for spec, entry in part.entries.items()}
    folders = [folder for part in parts for folder in part.folders]
    return Results(folders, entries, all_runs, all_history, counted, files, cautions)
