"""Which runs a work folder needs next, stage by stage of each activation's tuning."""

import itertools
from typing import NamedTuple

import pandas as pd

from activations_jax.study.plan import Plan
from activations_jax.study.trials import RunKey, best_trial, keys_of, rows_of
from activations_jax.study.tuning import Tuner
from activations_jax.study.workfolder import WorkFolder
from activations_jax.training.devices import Layout
from activations_jax.training.loop import Cutoff


class Stage(NamedTuple):
    keys: list[RunKey]  # none once an activation is finished
    cutoff: Cutoff | None
    likely: list[RunKey]  # what later stages will probably need, for devices that this one leaves idle

    @classmethod
    def from_lists(cls, keys: list, cutoff: list | None, likely: list) -> "Stage":
        """As another host receives one."""
        return cls(
            [RunKey(*key) for key in keys],
            Cutoff(*cutoff) if cutoff else None,
            [RunKey(*key) for key in likely],
        )


class Schedule:
    def __init__(self, plan: Plan, folder: WorkFolder):
        self.plan, self.folder, self.request = plan, folder, folder.record.request

    def next_stage(self, spec: str) -> Stage:
        """The runs that can start now. Each decision is recorded first, so that a kill never undoes one."""
        folder, record, tuning, search = (
            self.folder,
            self.folder.record,
            self.request.tunings[spec],
            self.request.search,
        )
        tuner = Tuner(search, record.metric, record.constant, record.config.train.epochs)
        while True:
            tried: list[RunKey] = []
            for stage in tuning.stages:
                rivals = [trial for trial in stage if trial != tuning.chosen]
                if keys := folder.lacking(keys_of(spec, rivals, search.seeds)):
                    runs = rows_of(folder.runs, tried)
                    cutoff = tuner.cutoff(runs, rows_of(folder.history, tried))
                    return Stage(keys, cutoff, self._likely(spec, tuner, runs) if tried else [])
                tried += keys_of(spec, stage, search.seeds)
            runs = rows_of(folder.runs, tried)
            if tuning.chosen or not (trials := tuner.next_trials(runs)):
                break
            folder.drop_stopped(keys_of(spec, trials, search.seeds))
            tuning.stages.append(trials)
            folder.write_record()
        tuning.chosen = tuning.chosen or best_trial(runs, record.metric)
        final = keys_of(spec, [tuning.chosen], self.request.seeds)
        folder.drop_stopped(final)
        folder.write_record()
        return Stage(folder.lacking(final), None, [])

    def expected_runs(self, spec: str) -> list[int]:
        """How many an activation still needs, stage by stage, if its tuning goes as most do."""
        tuning, search = self.request.tunings[spec], self.request.search
        known = len(self.folder.lacking(self.request.keys(spec)))
        if tuning.chosen:
            return [known]
        later = [trials * search.seed_count for trials in search.usual_stages[max(len(tuning.stages), 1) :]]
        return [known, *later, self.request.seed_count - search.seed_count]

    def layout(self, spec: str) -> Layout:
        """That of the request's first attempt, if this resumes one, since it can change rounding."""
        capacity, kept = self.plan.candidates[spec].capacity, self.request.grouping.get(spec, 0)
        layouts = capacity.layouts()
        return layouts[kept if kept in layouts else capacity.group_size(self.expected_runs(spec))]

    def _likely(self, spec: str, tuner: Tuner, runs: pd.DataFrame) -> list[RunKey]:
        best, seeds = best_trial(runs, tuner.metric), tuner.search.seeds
        trials = tuner.likely_trials(best, set(itertools.chain(*self.request.tunings[spec].stages)))
        return self.folder.lacking(keys_of(spec, trials, seeds) + keys_of(spec, [best], self.request.seeds))
