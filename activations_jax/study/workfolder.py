"""A work folder, kept so that no finished run is ever lost or repeated. Reading runs no user's code."""

import contextlib
import hashlib
import json
import re
import shutil
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from flax.traverse_util import flatten_dict

from activations_jax.errors import UsageError
from activations_jax.study import storage
from activations_jax.study.folder_reader import RECORD, read_checked
from activations_jax.study.record import Record
from activations_jax.study.trials import KEY, RunKey, joined, rows_of, run_keys
from activations_jax.study.tuning import stopping_epoch
from activations_jax.tasks import Task
from activations_jax.training.devices import Layout
from activations_jax.training.loop import Cutoff
from activations_jax.training.outcomes import Outcome

WRITTEN_HERE = (
    "runs.csv", "history.csv", "arrays", "checkpoints",
    "report.html", "summary.*", "published.md", "published.tex", "figures",
)  # fmt: skip
_WRITER = ThreadPoolExecutor(1)


class WorkFolder:
    """Write to it only inside `locked`."""

    def __init__(self, path: Path, record: Record, runs: pd.DataFrame, history: pd.DataFrame):
        self.path, self.record = path, record
        self.runs, self._history = runs, [history]
        self._in_step = False  # whether the two tables on disk hold these rows and no others
        self._saving: Future | None = None

    @classmethod
    def read(cls, path: Path) -> "WorkFolder":
        return cls(path, *read_checked(path))

    @classmethod
    def empty(cls, path: Path, record: Record) -> "WorkFolder":
        return cls(path, record, pd.DataFrame(columns=[*KEY, "status"]), pd.DataFrame(columns=KEY))

    @property
    def history(self) -> pd.DataFrame:
        self._history = [joined(self._history)]
        return self._history[0]

    @property
    def is_begun(self) -> bool:
        return bool(len(self.runs)) or any(self._unfinished.glob("*"))

    @property
    def data_file(self) -> Path:
        return self.path / "arrays" / "data.npz"

    def arrays_file(self, key: RunKey) -> Path:
        return self.path / "arrays" / f"{self._name(key)}.npz"

    def weights_file(self, key: RunKey) -> Path:
        return self.path / "checkpoints" / f"{self._name(key)}.npz"

    def checkpoints(self, keys: Sequence[RunKey], cutoff: Cutoff | None, layout: Layout) -> Path:
        """Where a group's checkpoints go. They fit only the same runs, trained and probed alike."""
        group = [*keys] + [keys[-1]] * (layout.runs - len(keys))
        made_by = [list(map(self._named_parts, group)), self.record.config.train.diagnostics, layout.sharers]
        return self._unfinished / f"{self._name(group[0])}.{_digest(made_by + list(cutoff or ()))[:8]}"

    def lacking(self, keys: Iterable[RunKey]) -> list[RunKey]:
        finished = set(run_keys(self.runs))
        return [key for key in keys if key not in finished]

    def drop_damaged(self, is_whole: Callable[[RunKey, str], bool]) -> int:
        """Count as missing each run of this request that lacks history or fails `is_whole(key, status)`."""
        runs, epochs = rows_of(self.runs, self.record.request.all_keys()), self.record.config.train.epochs
        rows, needed = Counter(run_keys(self.history)), {"ok": epochs, "stopped": stopping_epoch(epochs)}
        damaged = {
            key
            for key, status, epoch in zip(run_keys(runs), runs["status"], runs["epoch"], strict=True)
            if rows[key] < needed.get(status, epoch - 1) or not is_whole(key, status)
        }
        if damaged:
            self._drop(damaged)
        return len(damaged)

    def reads_back(self, key: RunKey, status: str) -> bool:
        has_weights = status == "diverged" or zipfile.is_zipfile(self.weights_file(key))
        return has_weights and storage.is_whole_archive(self.arrays_file(key))

    def drop_stopped(self, keys: Iterable[RunKey]) -> None:
        """A run that was stopped early stands only for the stage of tuning that stopped it."""
        if stopped := set(run_keys(self.runs[self.runs["status"] == "stopped"])) & set(keys):
            self._drop(stopped)
            self.wait()
            storage.write_table(self.runs, self.path / "runs.csv")

    def write_record(self) -> None:
        self.wait()  # so that the record never rests on runs that the disk lacks
        storage.write_atomically(self.path / RECORD, json.dumps(self.record.to_json(), indent=1).encode())

    def write_data(self, task: Task) -> None:
        """What a report needs of the task."""
        arrays = {
            "constant_scores": task.in_users_units(task.score_constant("test").scores),
            "test_targets": task.classes("test"),
            "test_groups": task.test_groups,
            **task.exhibits,
        }
        given = {name: array for name, array in arrays.items() if array is not None}
        storage.write_atomically(self.data_file, storage.as_archive(given))
        (self.path / "checkpoints").mkdir(exist_ok=True)

    def add(self, keys: Sequence[RunKey], outcomes: Sequence[Outcome]) -> None:
        """Add finished runs. They are saved while the next ones train."""
        named, histories = pd.DataFrame(keys), [outcome.history for outcome in outcomes]
        rows = named.join(pd.DataFrame([outcome.row for outcome in outcomes]))
        curves = named.loc[named.index.repeat([len(each["epoch"]) for each in histories])].assign(
            **{name: np.concatenate([each[name] for each in histories]) for name in histories[0]}
        )
        self.runs = joined([self.runs, rows])
        self._history.append(curves)
        if self._in_step:
            tables = curves.reindex(columns=self._history[0].columns), rows.reindex(columns=self.runs.columns)
            write_table = storage.append_rows
        else:
            tables, write_table = (self.history, self.runs), storage.write_table
        self.wait()
        self._saving = _WRITER.submit(self._save, keys, outcomes, write_table, *tables)
        self._in_step = self._in_step or bool(len(self.history))

    def wait(self) -> None:
        """Until all that was added is saved. An error in saving it is raised here."""
        if saving := self._saving:
            self._saving = None
            saving.result()

    def _save(
        self,
        keys: Sequence[RunKey],
        outcomes: Sequence[Outcome],
        write_table: Callable,
        history: pd.DataFrame,
        runs: pd.DataFrame,
    ) -> None:
        """runs.csv is written last: until then, the runs count as missing."""
        names = set(map(self._name, keys))
        checkpoints = [folder for folder in self._unfinished.glob("*") if folder.stem in names]
        # Waiting for the disk takes longer than training a small run again, should the power fail.
        write: Callable = storage.write_atomically if checkpoints else Path.write_bytes
        for key, outcome in zip(keys, outcomes, strict=True):
            write(self.arrays_file(key), storage.as_archive(outcome.arrays))
            if outcome.variables:
                write(self.weights_file(key), storage.as_archive(flatten_dict(outcome.variables, sep="/")))
            else:
                self.weights_file(key).unlink(missing_ok=True)  # those of an attempt that was stopped early
        write_table(history, self.path / "history.csv")
        write_table(runs, self.path / "runs.csv")
        for folder in checkpoints:
            shutil.rmtree(folder)

    def _drop(self, keys: set[RunKey]) -> None:
        kept = set(run_keys(self.runs)) - keys
        self.runs, self._history = rows_of(self.runs, kept), [rows_of(self.history, kept)]
        self._in_step = False

    def _name(self, key: RunKey) -> str:
        """The hash tells apart keys that differ only in letter case or punctuation."""
        activation, rate, seed, *scale = parts = self._named_parts(key)
        words = f"{activation[:40]} lr{rate:g} {''.join(f'scale{each:g}' for each in scale)} seed{seed}"
        return f"{re.sub('[^a-z0-9]+', '_', words.lower()).strip('_')}-{_digest(parts)[:12]}"

    def _named_parts(self, key: RunKey) -> list[Any]:
        scale = [] if key.init_scale == self.record.unnamed_scale else [float(key.init_scale)]
        return [key.activation, float(key.learning_rate), int(key.seed), *scale]

    @property
    def _unfinished(self) -> Path:
        return self.path / "checkpoints" / "unfinished"


def require_none_of(patterns: Iterable[str], path: Path, writer: str) -> None:
    """Refuse a folder in which a new study, suite or search would replace a file of the user's."""
    if foreign := [found.name for pattern in patterns for found in path.glob(pattern)]:
        raise UsageError(f"{path} has a {foreign[0]} that a {writer} would replace. Give another --workdir.")


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """The system releases the lock when its process dies, so a killed study leaves none behind.

    Without flock the file itself is the lock, and only the host that made it can tell that it is stale.
    """
    lock = FileLock(path / ".lock", timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UsageError(
            f"Another process is working in {path}. Wait for it, or give another --workdir. "
            f"If none is, on any host, a killed one has left its lock: delete {lock.lock_file}."
        ) from None
    except OSError as error:
        raise UsageError(
            f"Cannot use {path} as a work folder: {error.strerror}. Give another --workdir."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
