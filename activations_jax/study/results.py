"""Reading a work folder. Nothing here runs a user's code or unpickles anything."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from activations_jax.errors import UsageError
from activations_jax.study.grid import Grid
from activations_jax.study.keys import KEY, RunKey, rows_of, run_keys, run_name
from activations_jax.study.tables import read_table

FORMAT_VERSION = 1

_INFO_KEYS = (
    "name", "config", "setting", "fingerprints", "metric", "data", "constant", "requests", "command",
    "versions", "devices", "grouping", "parameters",
)  # fmt: skip


def same_fingerprint(a: Sequence[float], b: Sequence[float]) -> bool:
    """Whether two lists of sampled values come from the same function, on whatever hardware."""
    first, second = np.asarray(a, float), np.asarray(b, float)
    return len(a) == len(b) and np.allclose(first, second, rtol=1e-5, atol=1e-7, equal_nan=True)


@dataclass(frozen=True, eq=False)
class Results:
    """The finished runs of one study."""

    workdir: Path
    info: dict[str, Any]
    runs: pd.DataFrame
    history: pd.DataFrame
    planned: list[RunKey]
    """Every run that was asked for, finished or not."""
    folders: dict[RunKey, Path]
    """Where each finished run lies; a merged study has several folders."""

    @property
    def metric(self) -> str:
        return self.info["metric"]

    @property
    def activations(self) -> list[str]:
        """In the order asked for."""
        return list(dict.fromkeys(activation for activation, _, _ in self.planned))

    @property
    def missing(self) -> list[RunKey]:
        return [key for key in self.planned if key not in self.folders]

    def arrays(self, key: RunKey, *names: str) -> dict[str, np.ndarray]:
        """Those of the named arrays that the run has; all of them if none is named."""
        return read_arrays(self.folders[key] / "arrays" / f"{run_name(*key)}.npz", names)

    def diagnostics(self) -> pd.DataFrame:
        measures, tables = ("dead", "saturated", "gradient"), []
        for key in self.folders:
            if probed := self.arrays(key, "probe_epochs", *measures):
                moment, layer = np.indices(probed["dead"].shape).reshape(2, -1)
                place = {"epoch": probed["probe_epochs"][moment], "layer": layer + 1}
                values = {name: probed[name].ravel() for name in measures}
                tables.append(pd.DataFrame(dict(zip(KEY, key, strict=True)) | place | values))
        return pd.concat(
            tables or [pd.DataFrame(columns=[*KEY, "epoch", "layer", *measures])], ignore_index=True
        )

    def data_arrays(self, *names: str) -> dict[str, np.ndarray]:
        return read_arrays(self.workdir / "arrays" / "data.npz", names)


def load_results(workdir: str | Path) -> Results:
    """The study last asked of a work folder, as far as it has come."""
    workdir = Path(workdir)
    info = read_info(workdir)
    try:
        grid = Grid.of_config(info["config"])
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged(workdir / "study.json", f"its config has no usable {error}") from error

    validation = list(dict.fromkeys(["validation_loss", f"validation_{info['metric']}"]))
    runs = read_rows(workdir / "runs.csv", ["status", "seconds", *validation, f"test_{info['metric']}"])
    planned = grid.runs(runs, info["metric"])
    runs = rows_of(runs, planned)
    finished = run_keys(runs)
    if len(set(finished)) < len(finished):
        raise _damaged(workdir / "runs.csv", "it lists a run twice")
    # A run counts once it is in runs.csv: history without such a row is from an interrupted write.
    history = read_rows(workdir / "history.csv", ["epoch", "seconds", "train_loss", *validation])
    history = rows_of(history, finished)
    return Results(workdir, info, runs, history, planned, dict.fromkeys(finished, workdir))


def _damaged(path: Path, cause: object) -> UsageError:
    return UsageError(
        f"{path} is damaged: {cause}. Restore it from a copy, or run the study again in a new folder."
    )


def read_info(workdir: Path) -> dict[str, Any]:
    path = workdir / "study.json"
    if not path.is_file():
        cause = "has no study.json" if workdir.is_dir() else "is not a folder"
        inside = sorted(str(found.parent) for found in workdir.glob("*/study.json"))
        hint = f"Did you mean {' or '.join(inside[:5])}?" if inside else "Give a study's work folder."
        raise UsageError(f"{workdir} {cause}. {hint}")
    try:
        info = json.loads(path.read_text(encoding="utf-8"))
        newer = info["format_version"] > FORMAT_VERSION
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path, repr(error)) from error
    if newer:
        raise UsageError(
            f"{workdir} is in format {info['format_version']}, and this version of activations_jax reads "
            f"up to {FORMAT_VERSION}. Upgrade activations_jax."
        )
    if absent := [key for key in _INFO_KEYS if key not in info]:
        raise _damaged(path, f"it lacks {', '.join(absent)}")
    return info


def read_rows(path: Path, columns: list[str]) -> pd.DataFrame:
    columns = [*KEY, *columns]
    table = read_table(path) if path.exists() else pd.DataFrame(columns=columns)
    if table.iloc[-1:, -1].hasnans and not path.read_bytes().endswith(b"\n"):
        raise _damaged(path, "its last row is cut short")
    if absent := [name for name in columns if name not in table]:
        raise _damaged(path, f"it lacks the column {', '.join(absent)}")
    types = {name: float for name in columns if name not in ("activation", "status", "seed", "epoch")}
    try:
        return table.astype({**types, "seed": int})
    except ValueError as error:
        raise _damaged(path, error) from error


def read_arrays(path: Path, names: Sequence[str]) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            return {name: archive[name] for name in names or archive.files if name in archive.files}
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise _damaged(path, error) from error
