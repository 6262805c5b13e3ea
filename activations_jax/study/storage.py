"""Files as bytes: writes that are whole, CSV that keeps numbers exact and names as text, and arrays."""

import contextlib
import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import cattrs
import numpy as np
import pandas as pd

from activations_jax.errors import UsageError

IF_FULL = "If the disk is full, make room, or move the work folder and give its new place as --workdir."
# Text that a reader would take for a formula, a number, a date, a truth value or a missing value.
# It is written after an apostrophe, the spreadsheets' mark for text.
_MISREAD = re.compile(
    r"""[=+\-@#'\s].*
      | (?=.*\d) [\d\s.,:/()%$e_+\-]+
      | true|false|na|n/a|<na>|nan|null|(?-i:None)|inf|infinity""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_BROKEN_ARCHIVE = (EOFError, ValueError, FileNotFoundError, zipfile.BadZipFile, zlib.error)


def write_atomically(path: Path, content: bytes) -> None:
    """A crash or a full disk leaves the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        _write_to_disk(partial, "wb", content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_table(frame: pd.DataFrame, path: Path) -> None:
    write_atomically(Path(path), _as_csv(frame, header=True))


def append_rows(frame: pd.DataFrame, path: Path) -> None:
    """A crash may leave part of a row, which `read_table` passes over."""
    _write_to_disk(path, "ab", _as_csv(frame, header=False))


def read_table(path: Path) -> pd.DataFrame:
    """The columns come back as integers, floats or text. An empty cell is NaN."""
    content = Path(path).read_bytes()
    whole_lines = content[: max(content.rfind(b"\n"), content.rfind(b"\r"), 0)]
    if not whole_lines:
        return pd.DataFrame()
    try:
        cells = pd.read_csv(io.BytesIO(whole_lines), dtype=object, keep_default_na=False, na_values=[""])
    except ValueError as error:
        raise UsageError(f"Cannot read the table {path}: {error}. Restore it from a copy.") from error
    return pd.DataFrame({name: _parse(cells[name]) for name in cells})


def read_record[T](path: Path, kind: type[T], newest_format: int, fix: str) -> T:
    """A dataclass or a dict, from a JSON file that has a `format_version`. `fix` is for a damaged one."""
    try:
        saved = json.loads(path.read_text(encoding="utf-8"))
        if saved["format_version"] <= newest_format:
            return cattrs.Converter(detailed_validation=False).structure(saved, kind)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise UsageError(f"{path} is damaged: {error!r}. {fix}") from error
    raise UsageError(
        f"{path.parent} is in format {saved['format_version']}, from a later version of activations_jax. "
        f"This one reads up to {newest_format}. Upgrade activations_jax."
    )


def as_archive(arrays: Mapping[str, Any]) -> bytes:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    return content.getvalue()


def read_arrays(path: Path, names: Sequence[str] = ()) -> dict[str, np.ndarray]:
    """Those of the named arrays that the file has; all of them if none is named."""
    with _opened(path) as archive:
        return {name: archive[name] for name in names or archive.files if name in archive.files}


def array_names(path: Path) -> list[str]:
    with _opened(path) as archive:
        return archive.files


def is_whole_archive(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except _BROKEN_ARCHIVE:
        return False


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            yield archive
    except _BROKEN_ARCHIVE as error:
        raise UsageError(f"{path} is damaged: {error}. Run the study again, which makes it anew.") from error


def _write_to_disk(path: Path, mode: str, content: bytes) -> None:
    with path.open(mode) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _as_csv(frame: pd.DataFrame, header: bool) -> bytes:
    # pandas prints a float32 with only the digits that a float32 needs, which read back as another float64.
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("float32"), "float64"))
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].map({cell: _mark(cell) for cell in frame[name].unique()})
    return frame.to_csv(index=False, header=header, lineterminator="\n").encode("utf-8")


def _mark(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _MISREAD.fullmatch(cell) else cell


def _parse(cells: pd.Series) -> pd.Series:
    # Python's own conversion is exact; in some versions, pandas's parser is a bit off.
    for kind in (int, float):
        with contextlib.suppress(ValueError, OverflowError):
            return cells.astype(kind)
    return cells.map(lambda cell: cell.removeprefix("'"), na_action="ignore")
