"""A search from its config to its finalists, and the ordinary study that confirms them."""

import contextlib
import dataclasses
import functools
import math
import numbers
from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from activations_jax.analysis.likeness import SHAPE_POINTS, nearest_in_catalogue
from activations_jax.errors import UsageError, require
from activations_jax.functions import get
from activations_jax.functions.formulas.evaluation import on_numbers
from activations_jax.functions.formulas.reading import template
from activations_jax.study import identity, storage
from activations_jax.study.config import Settings
from activations_jax.study.description import describe_study
from activations_jax.study.extending import folder_for
from activations_jax.study.migration import migrate
from activations_jax.study.plan import make_plan
from activations_jax.study.progress_bar import ProgressBar
from activations_jax.study.runner import Runner
from activations_jax.study.search.rounds import GENERATION, Attempt, Rounds, expected_epochs
from activations_jax.study.search.screening import Screen
from activations_jax.study.search.search_folder import (
    CANDIDATES,
    CURVE_POINTS,
    FILES,
    Confirmation,
    Finalist,
    RunLog,
    SearchRecord,
)
from activations_jax.study.search.sieve import Contender
from activations_jax.study.workfolder import locked

MOST_CANDIDATES = 200_000
NAME = "search"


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
            finalists = self._search()
            if not finalists:
                raise UsageError(
                    f"None of the {self.candidates:,} candidates trained and differs from the config's activations. "
                    "Give more --candidates, or other optimizer.learning_rates."
                )
            command = self.setting.command.replace(" run", " search", 1) + f" --candidates={self.candidates}"
            confirmation = Confirmation(self.candidates, list(map(_finalist, finalists)), command)
            # Before the study, so that no kill can hide a look at the test split.
            if [each.candidates for each in record.confirmations[-1:]] == [self.candidates]:
                record.confirmations.pop()
            record.confirmations.append(confirmation)
            record.write(self.workdir)
        asked = self.plan.asked
        activations = (*asked.activations, *(each.formula for each in finalists))
        Runner(make_plan(dataclasses.replace(asked, activations=activations)), self.workdir).run(until_done)

    def _open(self) -> SearchRecord:
        """Refuse a folder that the search or its study could not continue, before either starts."""
        folder_for(self.plan, describe_study(self.plan), self.workdir)
        if not (record := SearchRecord.read(self.workdir)):
            if foreign := [name for name in FILES if (self.workdir / name).exists()]:
                raise UsageError(
                    f"{self.workdir} has a {foreign[0]} that a search would replace. Give another --workdir."
                )
            record = SearchRecord(self.setting.to_json())
            record.write(self.workdir)
        earlier = migrate(record.setting, pd.DataFrame())
        old, new = _choices(earlier.config), _choices(self.setting.config)
        found = [f"{key} was {old[key]!r} and is {new[key]!r}" for key in old if old[key] != new[key]]
        if found := found + list(identity.differences(earlier, self.setting).values()):
            raise UsageError(
                f"{self.workdir} holds another search: {'; '.join(found)}. Undo the change, or give another --workdir."
            )
        return record

    def _search(self) -> list[Contender]:
        log, screen = RunLog(self.workdir), functools.cache(lambda: Screen(self.plan, GENERATION))
        metric, best = self.plan.task.metric, dict[int, tuple[float, str]]()

        def scorer(runs: Sequence[tuple[Contender, Attempt]]) -> np.ndarray:
            keys = [(contender.formula, *attempt) for contender, attempt in runs]
            lacking = [place for place, key in enumerate(keys) if key not in log.scores]
            while lacking:
                with bar.paused():
                    size = screen().layout.runs
                places, lacking = lacking[:size], lacking[size:]
                contenders, attempts = zip(*(runs[place] for place in places), strict=True)
                number, _, seed, epochs = attempts[0]
                scores = screen().scores(contenders, [each.learning_rate for each in attempts], seed, epochs)
                log.add([keys[place] for place in places], scores)
                for contender, score in zip(
                    contenders, np.nan_to_num(metric.direction * scores[:, 1], nan=-math.inf), strict=True
                ):
                    best[number] = max(best.get(number, (-math.inf, "")), (score, contender.formula))
                bar.describe(
                    f"round {number}, best {metric.direction * best[number][0]:.4g}", best[number][1]
                )
                bar.advance(NAME, len(places) * epochs)
            return np.array([log.scores[key] for key in keys]).reshape(-1, 2)

        with ProgressBar() as bar:
            done = sum(key[-1] for key in log.scores)
            bar.expect(NAME, max(expected_epochs(self.plan, self.candidates) - done, 0))
            rounds = Rounds(self.plan, scorer)
            finalists = rounds.finalists(self.candidates)
            bar.expect(NAME, 0)
        storage.write_table(_table(rounds, finalists), self.workdir / CANDIDATES)
        return finalists


def _choices(settings: Settings) -> dict[str, object]:
    """What a search depends on besides the setting."""
    return {
        "first_seed": settings.first_seed,
        "optimizer.learning_rates": sorted(settings.optimizer.learning_rates),
    }


def _table(rounds: Rounds, finalists: Sequence[Contender]) -> pd.DataFrame:
    """A row for each distinct candidate, in the order drawn, with its score in the last round that it reached."""
    column = f"validation_{rounds.plan.task.metric.name}"
    rows = {
        each.formula: {
            "formula": each.formula,
            "round": 0,
            "status": each.fault,
            column: math.nan,
            "operations": each.size,
        }
        for each in rounds.drawn
    }
    for number, standings in rounds.standings.items():
        for contender, _, score in standings:
            status = "diverged" if math.isnan(score) else "finalist" if contender in finalists else "ok"
            rows[contender.formula] |= {
                "round": number,
                "status": status,
                column: score,
                f"round_{number}": score,
            }
    return pd.DataFrame(rows.values()).reindex(
        columns=[
            "formula",
            "round",
            "status",
            column,
            "operations",
            *(f"round_{n}" for n in rounds.standings),
        ]
    )


def _finalist(contender: Contender) -> Finalist:
    def values(formula: str, x: np.ndarray) -> np.ndarray:
        return on_numbers(template(formula), {"x": x})

    name, distance = nearest_in_catalogue(values(contender.formula, SHAPE_POINTS))
    curves = (np.float32(values(each, CURVE_POINTS)).tolist() for each in (contender.formula, name))
    return Finalist(contender.formula, get(contender.formula).spec, name, distance, *curves)
