"""CSV files that keep numbers exact and names as text, in pandas and in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

from activations_jax.errors import UsageError
from activations_jax.study.atomic import write_atomically

# Text that a reader would take for a formula, a number, a date, a truth value or a missing value.
# It is written after an apostrophe, the spreadsheets' mark for text.
_MISREAD = re.compile(
    r"""[=+\-@#'\s].*
      | [\d\s.,:/()%$e+\-]*\d[\d\s.,:/()%$e+\-]*
      | true|false|na|n/a|<na>|nan|null|none|inf|infinity""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def _mark(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _MISREAD.fullmatch(cell) else cell


def _unmark(cell: object) -> object:
    return cell.removeprefix("'") if isinstance(cell, str) else cell


def _text_columns(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]


def write_table(frame: pd.DataFrame, path: Path) -> None:
    # pandas prints a float32 with only the digits that a float32 needs, which read back as another float64.
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("float32"), "float64"))
    for name in _text_columns(frame):
        frame[name] = frame[name].map(_mark)
    write_atomically(Path(path), frame.to_csv(index=False, lineterminator="\n").encode("utf-8"))


def read_table(path: Path) -> pd.DataFrame:
    try:
        frame = pd.read_csv(
            path,
            encoding="utf-8",
            float_precision="round_trip",
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read the table {path}: {error}. Restore it from a copy.") from error
    for name in _text_columns(frame):
        frame[name] = frame[name].map(_unmark)
    return frame
