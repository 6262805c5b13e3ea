"""CSV files that keep numbers exact and names as text, in pandas and in a spreadsheet."""

import contextlib
import re
from pathlib import Path

import pandas as pd

from activations_jax.errors import UsageError
from activations_jax.study.atomic import write_atomically

# Text that a reader would take for a formula, a number, a date, a truth value or a missing value.
# It is written after an apostrophe, the spreadsheets' mark for text.
_MISREAD = re.compile(
    r"""[=+\-@#'\s].*
      | (?=.*\d) [\d\s.,:/()%$e_+\-]+
      | true|false|na|n/a|<na>|nan|null|none|inf|infinity""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def _mark(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _MISREAD.fullmatch(cell) else cell


def _parse(cells: pd.Series) -> pd.Series:
    # Python's own conversion is exact; in some versions, pandas's parser is a bit off.
    for kind in (int, float):
        with contextlib.suppress(ValueError, OverflowError):
            return cells.astype(kind)
    return cells.map(lambda cell: cell.removeprefix("'"), na_action="ignore")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    # pandas prints a float32 with only the digits that a float32 needs, which read back as another float64.
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("float32"), "float64"))
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].map(_mark)
    write_atomically(Path(path), frame.to_csv(index=False, lineterminator="\n").encode("utf-8"))


def read_table(path: Path) -> pd.DataFrame:
    """The columns come back as integers, floats or text. An empty cell is NaN."""
    try:
        cells = pd.read_csv(path, encoding="utf-8", dtype=object, keep_default_na=False, na_values=[""])
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read the table {path}: {error}. Restore it from a copy.") from error
    return pd.DataFrame({name: _parse(cells[name]) for name in cells})
