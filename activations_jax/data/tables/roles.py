"""Columns that identify rows. A model can memorise them, and in a sorted file they give the class away."""

import re

import numpy as np

from activations_jax.data.names import listed
from activations_jax.data.source import Columns
from activations_jax.data.tables.sheet import Sheet
from activations_jax.errors import UsageError

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid)$|^id[\W_]|^(index|idx|unnamed: 0)$)|[a-z]I[dD]$")
_SERIAL_NAME = re.compile(r"(?i)(^|[\W_])(id|no|nr|number|code|key)\.?$")
_FEW_IDS = 20  # a store_id with a dozen values is not a row's name


def unnamed_ids(columns: Columns, sheet: Sheet) -> list[str]:
    """The index columns that pandas and R write without a header. An ID that has a name is refused."""
    reasons = {name: _reason(name, columns, name in sheet.unnamed) for name in columns}
    ids = [name for name, reason in reasons.items() if reason]
    if named := [name for name in ids if name not in sheet.unnamed]:
        raise UsageError(
            f"{sheet.origin}: the column {named[0]!r} looks like an ID, as {reasons[named[0]]}. "
            f"A model could memorise it. Add {listed(named, 30)} to data.ignore."
        )
    return ids


def _reason(name: str, columns: Columns, unnamed: bool) -> str | None:
    values = columns[name]
    is_text = values.dtype == object
    present = values[values != ""] if is_text else values[~np.isnan(values)]
    if not is_text and (present % 1).any():
        return None
    is_first = name == next(iter(columns))
    if unnamed and is_first and not is_text:
        return "it is an index"
    if len(present) < 10:
        return None
    distinct = len(set(present.tolist()))
    nearly_unique = distinct > 0.9 * len(present)
    if (_ID_NAME.search(name) and distinct > _FEW_IDS) or (_SERIAL_NAME.search(name) and nearly_unique):
        return "its name and its many values suggest"
    if is_text and distinct > max(5, len(present) / 2):
        return f"it has {distinct:,} different texts in {len(present):,} rows"
    # A lone counter is the x of a curve.
    if not is_text and len(columns) > 1 and distinct == len(present):
        counts_rows = np.ptp(present) < 1.5 * distinct or (is_first and (np.diff(present) > 0).all())
        return "it numbers the rows" if counts_rows else None
    return None
