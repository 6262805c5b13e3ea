"""A search from its config to its finalists, and the ordinary study that confirms them."""

import contextlib
import dataclasses
import numbers
from pathlib import Path

import jax
import pandas as pd

from activations_jax.errors import UsageError, require
from activations_jax.study import identity, storage
from activations_jax.study.config import Settings
from activations_jax.study.description import describe_study
from activations_jax.study.extending import folder_for
from activations_jax.study.migration import migrate
from activations_jax.study.plan import make_plan
from activations_jax.study.progress_bar import ProgressBar
from activations_jax.study.runner import Runner
from activations_jax.study.search.findings import candidates_table, confirmation
from activations_jax.study.search.logged_scorer import LoggedScorer
from activations_jax.study.search.rounds import Rounds, expected_epochs
from activations_jax.study.search.search_folder import CANDIDATES, FILES, RunLog, SearchRecord
from activations_jax.study.workfolder import locked, require_none_of

MOST_CANDIDATES = 200_000
REPORT_FILES = "finalists.md", "finalists.tex"  # besides those of any study


class SearchRunner:
    def __init__(self, settings: Settings, workdir: Path | None, candidates: int):
        is_valid = isinstance(candidates, numbers.Integral) and 1 <= candidates <= MOST_CANDIDATES
        require(is_valid, "candidates", candidates, f"a whole number from 1 to {MOST_CANDIDATES:,}")
        if jax.process_count() > 1:
            raise UsageError("A search runs on the devices of one host. Start it without jax.distributed.")
        self.plan, self.candidates = make_plan(settings), int(candidates)
        self.setting = describe_study(self.plan)
        self.workdir = workdir or Path("runs") / identity.folder_name(
            f"search-{self.setting.name}", identity.setting(self.setting) | _choices(self.setting.config)
        )

    def run(self, until_done: contextlib.ExitStack) -> None:
        with locked(self.workdir):
            record = self._open()
            with ProgressBar() as bar:
                epochs = expected_epochs(self.plan, self.candidates)
                rounds = Rounds(self.plan, LoggedScorer(self.plan, RunLog(self.workdir), bar, epochs))
                finalists = rounds.finalists(self.candidates)
            if not finalists:
                raise UsageError(
                    f"None of the {self.candidates:,} candidates both trained and differs from the config's "
                    "activations. Give more --candidates, or other optimizer.learning_rates."
                )
            command = self.setting.command.replace(" run", " search", 1) + f" --candidates={self.candidates}"
            storage.write_table(candidates_table(rounds, finalists), self.workdir / CANDIDATES)
            # Before the study, so that no kill can hide a look at the test split.
            record.add(confirmation(rounds, finalists, command))
            record.write(self.workdir)
        asked = self.plan.asked
        activations = (*asked.activations, *(each.contender.formula for each in finalists))
        Runner(make_plan(dataclasses.replace(asked, activations=activations)), self.workdir).run(until_done)

    def _open(self) -> SearchRecord:
        """Refuse a folder that the search or its study could not continue, before either starts."""
        folder_for(self.plan, describe_study(self.plan), self.workdir)
        if not (record := SearchRecord.read(self.workdir)):
            require_none_of((*FILES, *REPORT_FILES), self.workdir, "search")
            record = SearchRecord(self.setting.to_json())
            record.write(self.workdir)
        earlier = migrate(record.setting, pd.DataFrame())
        old, new = _choices(earlier.config), _choices(self.setting.config)
        found = [f"{key} was {old[key]!r} and is {new[key]!r}" for key in old if old[key] != new[key]]
        if found := found + list(identity.differences(earlier, self.setting).values()):
            raise UsageError(
                f"{self.workdir} holds another search: {'; '.join(found)}. "
                "Undo the change, or give another --workdir."
            )
        return record


def _choices(settings: Settings) -> dict[str, object]:
    """What a search depends on besides the setting."""
    return {
        "first_seed": settings.first_seed,
        "optimizer.learning_rates": sorted(settings.optimizer.learning_rates),
    }
