"""What a search adds to a work folder: its record, its candidates, and the runs from which it resumes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from activations_jax.errors import UsageError
from activations_jax.study import storage

RECORD, CANDIDATES, RUNS = FILES = "search.json", "search.csv", "search_runs.csv"
FORMAT_VERSION = 1
RUN_KEY = ["formula", "round", "learning_rate", "seed", "epochs"]


@dataclass(frozen=True)
class Finalist:
    formula: str
    spec: str
    score: float  # in the last round
    nearest: str  # a formula of one catalogue function
    distance: float
    curve: list[float]  # at `CURVE_POINTS`
    nearest_curve: list[float]


CURVE_POINTS = np.linspace(-5, 5, 201)


@dataclass(frozen=True)
class Confirmation:
    """A search that came as far as its study."""

    reached: list[int]  # how many candidates were in each round
    dropped: int  # before any training
    finalists: list[Finalist]
    command: str


@dataclass
class SearchRecord:
    setting: dict[str, Any]  # the record of the config's own study, as study.json would hold it
    confirmations: list[Confirmation] = field(default_factory=list)
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, workdir: Path) -> "SearchRecord | None":
        if not (workdir / RECORD).is_file():
            return None
        return storage.read_record(workdir / RECORD, cls, FORMAT_VERSION, "Restore it from a copy.")

    def add(self, confirmation: Confirmation) -> None:
        """The same search again, perhaps resumed, is no further look at the test split."""
        if self.confirmations and self.confirmations[-1].reached == confirmation.reached:
            self.confirmations.pop()
        self.confirmations.append(confirmation)

    def write(self, workdir: Path) -> None:
        storage.write_atomically(workdir / RECORD, json.dumps(asdict(self)).encode())


class RunLog:
    """The validation loss and score of every run that the search has made, by `RUN_KEY`."""

    def __init__(self, workdir: Path):
        self._path, self._columns = workdir / RUNS, [*RUN_KEY, "loss", "score"]
        saved = storage.read_table(self._path) if self._path.exists() else pd.DataFrame()
        if len(saved.columns) and list(saved) != self._columns:
            raise UsageError(
                f"{self._path} has other columns than a search writes. Restore it, or delete it."
            )
        saved = saved.reindex(columns=self._columns)
        self.scores = {tuple(row[:-2]): row[-2:] for row in saved.itertuples(index=False, name=None)}
        storage.write_table(saved, self._path)  # without a row that a kill cut short

    def add(self, keys: Sequence[tuple], scores: np.ndarray) -> None:
        rows = [(*key, *score) for key, score in zip(keys, scores.tolist(), strict=True)]
        storage.append_rows(pd.DataFrame(rows, columns=self._columns), self._path)
        self.scores |= {row[:-2]: row[-2:] for row in rows}
