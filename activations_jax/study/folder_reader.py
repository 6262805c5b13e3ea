"""Reading a work folder's record and its two tables, with a message for each way that they can be wrong."""

from pathlib import Path
from typing import Any

import pandas as pd

from activations_jax.errors import UsageError
from activations_jax.study import storage
from activations_jax.study.migration import migrate
from activations_jax.study.record import FORMAT_VERSION, Record
from activations_jax.study.trials import KEY, rows_of, run_keys

RECORD = "study.json"
IF_DAMAGED = "Restore it from a copy, or run the study again in a new folder."


def holds_study(workdir: Path) -> bool:
    return (workdir / RECORD).is_file()


def read_checked(workdir: Path) -> tuple[Record, pd.DataFrame, pd.DataFrame]:
    """The content of study.json, runs.csv and history.csv, in the current format."""
    runs_file, history_file = workdir / "runs.csv", workdir / "history.csv"
    saved, runs = _read_json(workdir), _read_rows(runs_file)
    try:
        record = migrate(saved, runs)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise _damaged(workdir / RECORD, cause) from error
    metric = record.metric.name
    shared = list(dict.fromkeys(["epoch", "seconds", "validation_loss", f"validation_{metric}"]))
    runs = _checked(runs, ["status", *shared, f"test_{metric}"], record, runs_file)
    if runs.duplicated(KEY).any():
        raise _damaged(runs_file, "it lists a run twice")
    history = _checked(_read_rows(history_file), [*shared, "train_loss"], record, history_file)
    # A run counts once it is in runs.csv: history without such a row is from an interrupted write.
    return record, runs, rows_of(history, run_keys(runs))


def _read_json(workdir: Path) -> dict[str, Any]:
    if not holds_study(workdir):
        cause = "has no study.json" if workdir.is_dir() else "is not a folder"
        inside = sorted(str(found.parent) for found in workdir.glob("*/study.json"))
        hint = f"Did you mean {' or '.join(inside[:5])}?" if inside else "Give a study's work folder."
        raise UsageError(f"{workdir} {cause}. {hint}")
    return storage.read_record(workdir / RECORD, dict, FORMAT_VERSION, IF_DAMAGED)


def _read_rows(path: Path) -> pd.DataFrame:
    table = storage.read_table(path) if path.exists() else pd.DataFrame()
    if absent := [name for name in KEY[:3] if name not in table and len(table.columns)]:
        raise _damaged(path, f"it lacks the column {', '.join(absent)}")
    return table if len(table) else pd.DataFrame(columns=KEY)


def _checked(table: pd.DataFrame, columns: list[str], record: Record, path: Path) -> pd.DataFrame:
    if table.empty:
        table = pd.DataFrame(columns=[*KEY, *columns])
    if "init_scale" not in table:
        table.insert(KEY.index("init_scale"), "init_scale", record.unnamed_scale)
    if absent := [name for name in columns if name not in table]:
        raise _damaged(path, f"it lacks the column {', '.join(absent)}")
    types = {
        name: int if name in ("seed", "epoch") else float for name in (*KEY[1:], *columns) if name != "status"
    }
    try:
        return table.astype(types)
    except ValueError as error:
        raise _damaged(path, error) from error


def _damaged(path: Path, cause: object) -> UsageError:
    return UsageError(f"{path} is damaged: {cause}. {IF_DAMAGED}")
