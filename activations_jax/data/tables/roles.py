"""Columns that say which row this is, whose it is, or when it was made. Each can give the target away."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from activations_jax.data.leaks import joined
from activations_jax.data.names import listed, spelling
from activations_jax.data.source import Columns, Key, Values
from activations_jax.data.tables.literals import TIME_NAME
from activations_jax.data.tables.sheet import Sheet
from activations_jax.errors import UsageError

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid)$|^id[\W_]|^(index|idx|unnamed: 0)$)|[a-z]I[dD]$")
_SERIAL_NAME = re.compile(r"(?i)(^|[\W_])(id|no|nr|number|code|key)\.?$")
_SUBJECT_NAME = re.compile(
    r"(?i)(patient|subj(ect)?|participant|person|individual|user|customer|client|student|speaker|writer|player"
    r"|animal|mouse|session|recording|[psu](?=id))[\W_]*(id|no|nr|num(ber)?|code|name)?\W*"
)
_FEW_IDS = 20  # a store_id with a dozen values is not a row's name
_FEWEST_GROUPS = 5
_FEWEST_ROWS = 10  # fewer may be sorted, or all different, by chance


def unnamed_ids(columns: Columns, labels: np.ndarray, sheet: Sheet, exempt: Collection[str]) -> list[str]:
    """The index columns that pandas and R write without a header. An ID that has a name is refused."""
    unnamed = sheet.unnamed if sheet.has_header else ()
    reasons = {
        name: _why_an_id(name, columns, labels, name in unnamed)
        for name in columns
        if name not in exempt or name in unnamed
    }
    ids = [name for name, reason in reasons.items() if reason]
    if named := [name for name in ids if name not in unnamed]:
        raise UsageError(
            f"{sheet.origin}: the column {named[0]!r} looks like an ID, as {reasons[named[0]]}. "
            f"A model could memorise it. Add {listed(named, 30)} to data.ignore. If it holds times, "
            "name it in data.order, and write any dates as 2024-12-31."
        )
    return ids


def group_columns(
    columns: Columns, labels: np.ndarray, sheet: Sheet, rows: np.ndarray, ignored: Collection[str]
) -> list[str]:
    """The columns that look like IDs, and whose values repeat in `rows`."""
    features = [name for name in columns if name not in ignored]
    found, row_names = [], []
    for name, column in columns.items():
        is_text, filled = column.kind == "category", rows[column.present[rows]]
        values = column.values[filled]
        if features == [name] or not (is_text or (column.kind == "number" and (values % 1 == 0).all())):
            continue
        is_rounded = not is_text and (values > 2**53).any()
        codes, distinct = pd.factorize(_as_written(sheet, name)[filled] if is_rounded else values)
        if not _FEWEST_GROUPS <= len(distinct) < len(values):
            continue
        many, mostly_once = len(distinct) > _FEW_IDS, 2 * len(distinct) > len(values)
        label_of = np.empty(len(distinct), labels.dtype)
        label_of[codes] = labels[filled]
        fixes_label = not mostly_once and (label_of[codes] == labels[filled]).all()
        if fixes_label and _are_class_names(label_of):
            continue
        is_numbered = not is_text or all(re.search(r"\d", text) for text in distinct)
        if _SUBJECT_NAME.fullmatch(name):  # P1 and P2 are one kind of subject, and Latin and maths another
            is_group = many or is_numbered
        elif _ID_NAME.search(name):
            is_group = many or name in ignored or fixes_label
        elif is_text or _SERIAL_NAME.search(name):
            is_group = many and (fixes_label or (name in ignored and is_numbered and not mostly_once))
            row_names += [(len(distinct), name)] * (many and mostly_once and name in ignored)
        else:
            is_set_apart = name in ignored or name == next(iter(sheet.cells))
            is_group = many and fixes_label and is_set_apart and _runs(codes) == len(distinct)
        found += [name] * bool(is_group)
    # First and last names together would chain strangers into one group, so only the finest counts.
    return found or [name for _, name in sorted(row_names)[-1:]]


def groups_of(names: list[str], sheet: Sheet, columns: Columns) -> Key:
    """Rows that share a value in any of these columns are one group. A row without one stands alone."""
    alone = np.arange(len(sheet.places))
    parts = [np.where(columns[name].present, _as_written(sheet, name), alone) for name in names]
    return Key(listed(names), joined(*parts))


def time_column(columns: Columns, in_stretches: bool) -> str | None:
    """The finest column of times by which the rows are sorted, rising or falling.

    `in_stretches` lets dates start afresh now and then, as they do for one town after another.
    """
    found = []
    for name, column in columns.items():
        if column.is_date or (column.kind == "number" and TIME_NAME.search(name)):
            times = column.values[column.present]
            steps = np.sign(np.diff(times))
            along, against = sorted([np.sum(steps > 0), np.sum(steps < 0)], reverse=True)
            if along >= 2 and len(times) >= max(_FEWEST_ROWS, len(column.values) / 2):
                allowed = along / 9 if in_stretches and column.is_date and np.ptp(times) > 1 else 0
                found += [(against == 0, along, name)] * bool(against <= allowed)
    return max(found)[-1] if found else None


def times_of(name: str, column: Values, origin: str) -> Key:
    """A row without a time counts as the earliest, so it is trained on."""
    if column.values.dtype == object:
        raise UsageError(f"{origin}: data.order needs numbers or dates, and the column {name!r} holds text.")
    return Key(listed([name]), np.where(column.present, column.values, -np.inf))


def _why_an_id(name: str, columns: Columns, labels: np.ndarray, unnamed: bool) -> str | None:
    column = columns[name]
    is_text, present = column.values.dtype == object, column.values[column.present]
    is_first = name == next(iter(columns))
    if unnamed and is_first and not is_text and (column.is_date or not (present % 1).any()):
        return "it is an index"
    if len(present) < _FEWEST_ROWS or column.is_date or (not is_text and (present % 1).any()):
        return None
    distinct = len(set(present.tolist()))
    nearly_unique = distinct > 0.9 * len(present)
    if (_ID_NAME.search(name) and distinct > _FEW_IDS) or (_SERIAL_NAME.search(name) and nearly_unique):
        return "its name and its many values suggest"
    if is_text and distinct > max(5, len(present) / 2):
        return f"it has {distinct:,} different texts in {len(present):,} rows"
    # A lone counter is the x of a curve.
    if not is_text and len(columns) > 1 and distinct == len(present):
        steps, is_even = np.diff(present), np.ptp(np.diff(np.sort(present))) == 0
        is_sorted = (steps > 0).all() or (steps < 0).all()
        in_order = labels[column.present][np.argsort(present)]
        sorts_classes = _runs(in_order) <= min(2 * len(set(labels.tolist())), len(labels) / 5)
        # A measurement may show any one of these three signs.
        if (
            np.ptp(present) < 1.5 * distinct
            or (is_first and (steps > 0).all())
            or sum(map(int, (is_even, is_sorted, sorts_classes))) > 1
        ):
            return "it numbers the rows"
    return None


def _are_class_names(labels: np.ndarray) -> bool:
    """Whether each value of a column has a class to itself, as those of a species_id do."""
    is_code = labels.dtype == object or ((labels % 1 == 0).all() and np.ptp(labels) < 1.5 * len(labels))
    return bool(is_code) and len(set(labels.tolist())) == len(labels)


def _as_written(sheet: Sheet, name: str) -> np.ndarray:
    """IDs are compared as text, since float64 cannot tell long ones apart."""
    return np.array(list(map(spelling, sheet.cells[name])), object)


def _runs(values: np.ndarray) -> int:
    return 1 + int(np.sum(values[1:] != values[:-1]))
