"""Writing a work folder, so that no finished run is ever lost, repeated or mixed with stale ones."""

import contextlib
import hashlib
import io
import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from flax.traverse_util import flatten_dict

from activations_jax.errors import UsageError
from activations_jax.study.atomic import write_atomically
from activations_jax.study.grid import Grid
from activations_jax.study.keys import KEY, RunKey, rows_of, run_keys, run_name
from activations_jax.study.results import read_info, read_rows, same_fingerprint
from activations_jax.study.tables import write_table
from activations_jax.training.outcomes import Outcome

WRITTEN_HERE = (
    "runs.csv", "history.csv", "arrays", "checkpoints",
    "report.html", "summary.*", "published.md", "published.tex", "figures",
)  # fmt: skip


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """The system releases the lock when its process dies, so a killed study leaves none behind."""
    lock = FileLock(path / ".lock", timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UsageError(
            f"Another process is working in {path}. Wait for it, or give another --workdir."
        ) from None
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise UsageError(
            f"Cannot use {path} as a work folder: {error.strerror}. Give another --workdir."
        ) from None
    try:
        yield
    finally:
        lock.release()


def weights_path(folder: Path, key: RunKey) -> Path:
    return folder / "checkpoints" / f"{run_name(*key)}.npz"


class WorkFolder:
    """Use it inside `locked`. Opening checks `info` against what the folder holds, and writes nothing."""

    def __init__(self, path: Path, info: dict[str, Any]):
        self.path, self.grid = path, Grid.of_config(info["config"])
        self.runs, self.history = pd.DataFrame(columns=KEY), pd.DataFrame(columns=KEY)
        self.info = {**info, "requests": [], "grouping": {}}
        if not (path / "study.json").exists():
            if foreign := [found.name for name in WRITTEN_HERE for found in path.glob(name)]:
                raise UsageError(
                    f"{path} has a {foreign[0]} that a study would replace. Give another --workdir."
                )
            return
        earlier = read_info(path)
        self.runs = read_rows(path / "runs.csv", [])
        self.history = rows_of(read_rows(path / "history.csv", []), self.finished)
        if self.finished or any(self._unfinished.glob("*")):
            _require_same_setting(path, earlier, info)
            self.info = {
                **earlier,
                **info,
                **{key: earlier[key] | info[key] for key in ("fingerprints", "parameters")},
            }

    @property
    def finished(self) -> list[RunKey]:
        return run_keys(self.runs)

    def pending(self, activation: str) -> list[list[RunKey]]:
        """The stages of an activation's runs that are not finished, in order."""
        done = set(self.finished)
        stages = self.grid.stages(activation, self.runs, self.info["metric"])
        return list(filter(None, ([key for key in stage if key not in done] for stage in stages)))

    def begin(self, sizes: dict[str, int], data: Mapping[str, np.ndarray]) -> dict[str, int]:
        """Record the request. Returns the group sizes: those of its first attempt, if this resumes one."""
        requests, machine = self.info["requests"], {key: self.info[key] for key in ("versions", "devices")}
        last = requests[-1] if requests else {}
        if not (machine.items() <= last.items() and Grid.of_request(last) == self.grid):
            requests.append({**vars(self.grid), **machine, "runs_before": len(self.runs), "grouping": sizes})
        sizes = sizes | requests[-1]["grouping"]
        self.info["grouping"] |= sizes
        self.write_info()
        _write_arrays(self.path / "arrays" / "data.npz", data)
        return sizes

    def write_info(self, **additions: Any) -> None:
        self.info |= additions
        write_atomically(self.path / "study.json", json.dumps(self.info, indent=1).encode())

    def checkpoints(self, group: Sequence[RunKey]) -> Path:
        """Where a group's checkpoints go. They fit only the same runs, with or without diagnostics alike."""
        identity = json.dumps(
            [group, self.info["config"]["train"]["diagnostics"], self.info["devices"]["count"]]
        )
        return self._unfinished / f"{run_name(*group[0])}.{hashlib.sha256(identity.encode()).hexdigest()[:8]}"

    def record(self, keys: Sequence[RunKey], outcomes: Sequence[Outcome]) -> None:
        """Add finished runs. runs.csv is written last: until then, they count as missing."""
        rows, curves = [], []
        for key, outcome in zip(keys, outcomes, strict=True):
            _write_arrays(self.path / "arrays" / f"{run_name(*key)}.npz", outcome.arrays)
            if outcome.variables:
                _write_arrays(weights_path(self.path, key), flatten_dict(outcome.variables, sep="/"))
            named = dict(zip(KEY, key, strict=True))
            rows.append(named | outcome.row)
            curves.append(pd.DataFrame(named | outcome.history))
        self.history, self.runs = _joined([self.history, *curves]), _joined([self.runs, pd.DataFrame(rows)])
        write_table(self.history, self.path / "history.csv")
        write_table(self.runs, self.path / "runs.csv")
        finished = {run_name(*key) for key in self.finished}
        for folder in self._unfinished.glob("*"):
            if folder.stem in finished:
                shutil.rmtree(folder)

    @property
    def _unfinished(self) -> Path:
        return self.path / "checkpoints" / "unfinished"


def _require_same_setting(path: Path, earlier: dict[str, Any], info: dict[str, Any]) -> None:
    differences = [
        "the data has changed"
        if key == "data.checksum"
        else f"{key} was {earlier['setting'].get(key)!r} and is {now!r}"
        for key, now in info["setting"].items()
        if earlier["setting"].get(key) != now
    ]
    differences += [
        f"the body of {name} has changed"
        for name, now in info["fingerprints"].items()
        if not same_fingerprint(earlier["fingerprints"].get(name, now), now)
    ]
    if differences:
        raise UsageError(
            f"{path} holds runs that cannot be compared with these: {'; '.join(differences)}. "
            "Undo the change, or give another --workdir."
        )


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)] or tables[-1:], ignore_index=True)


def _write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    write_atomically(path, content.getvalue())
