"""A table's rows as examples: their features, target, split, group and time."""

import dataclasses
import itertools
from pathlib import Path

import numpy as np
import pandas as pd

from activations_jax.data.data_settings import DataSettings
from activations_jax.data.names import SPLIT_NAMES, listed
from activations_jax.data.source import Columns, Kind, Source
from activations_jax.data.tables import roles
from activations_jax.data.tables.cells import glance, parse
from activations_jax.data.tables.formats import read_sheets
from activations_jax.data.tables.sheet import Sheet, from_frame
from activations_jax.errors import UsageError

_USUAL_TARGETS = ("target", "label")


def read_table(table: Path | pd.DataFrame, settings: DataSettings) -> Source:
    if isinstance(table, Path):
        sheets = read_sheets(table, (settings.target,) if settings.target else _USUAL_TARGETS)
    else:
        sheets = {"train": from_frame("The DataFrame", table)}
    first = sheets["train"]
    notes = [note for sheet in sheets.values() for note in sheet.notes]
    target = _target(first, settings.target)
    for split in [split for split in sheets if _lacks_target(sheets[split], first, target)]:
        count = len(sheets.pop(split).places)
        notes.append(f"The {split} table has no {target!r}, so its {count:,} rows were left out.")
    if index := [name for name in first.index if name != target]:
        notes.append(f"The index {listed(index)} is not a feature.")
    ignored = {*index, *(first.column(name, "data.ignore") for name in settings.ignore)} - {target}
    categorical = {first.column(name, "data.categorical") for name in settings.categorical}
    sheet = _joined(sheets, ignored)
    names = [name for name, texts in sheet.cells.items() if name != target and any(map(str.strip, texts))]
    features = [name for name in names if name not in ignored]

    split_of = np.repeat(list(sheets), [len(part.places) for part in sheets.values()])
    if len(sheets) == 1 and (split_column := _split_column(sheet, features)):
        split_of = np.array([SPLIT_NAMES[text.strip().lower()] for text in sheet.cells[split_column]])
        features.remove(split_column)
        notes.append(f"The column {split_column!r} gives each row's split.")

    codes = {*categorical, *first.categorical}
    kinds: dict[str, Kind | None] = {name: "code" if name in codes else None for name in features}
    columns = parse(sheet, kinds | {target: None}, target)
    labels = columns.pop(target)
    # What is left out or made a category can still show a row's group or time.
    seen = columns | {name: glance(sheet, name) for name in names if name in ignored | codes}
    if not (labelled := labels.present).all():
        notes.append(f"Rows without a value for {target!r} were left out: {np.sum(~labelled):,}.")
        sheet = _only(sheet, labelled)
    splits = {
        str(split): np.flatnonzero(split_of[labelled] == split) for split in np.unique(split_of[labelled])
    }
    if "train" not in splits:
        raise UsageError(f"{sheet.origin} has no training row with a value for {target!r}.")
    task = "classification" if target in codes and settings.task == "auto" else "auto"
    source = Source(
        sheet.origin,
        _rows(columns, labelled),
        labels.values[labelled],
        splits,
        task,
        tuple(notes),
        from_table=True,
    )
    source = _with_roles(source, sheet, _rows(seen, labelled), ignored, categorical, settings)
    if not source.inputs:
        raise UsageError(f"{sheet.origin} has no column to learn from besides {target!r}. Check data.ignore.")
    return source


def _with_roles(
    source: Source,
    sheet: Sheet,
    seen: Columns,
    ignored: set[str],
    categorical: set[str],
    settings: DataSettings,
) -> Source:
    """Finds the groups and the times from the training rows, and takes IDs out of the features."""
    assert isinstance(source.inputs, dict)
    train = source.splits["train"]

    def chosen(key: str) -> list[str]:
        if getattr(settings, key) in ("auto", "none"):
            return []
        if (name := sheet.column(getattr(settings, key), f"data.{key}")) not in seen:
            raise UsageError(f"data.{key} is {name!r}, which is empty or holds the target or the splits.")
        return [name]

    groups, times = chosen("group"), chosen("order")
    if settings.group == "auto":
        index = sheet.unnamed if sheet.has_header else ()  # which repeats where tables were joined
        possible = {name: each for name, each in seen.items() if name not in {*categorical, *index, *times}}
        groups = roles.group_columns(possible, source.labels, sheet, train, ignored)
    if settings.order == "auto" and (found := roles.time_column(_rows(seen, train), in_stretches=not groups)):
        times = [found]
        groups = [name for name in groups if name != found or settings.group != "auto"]

    exempt = {*groups, *times, *categorical}
    ids = roles.unnamed_ids(_rows(source.inputs, train), source.labels[train], sheet, exempt)
    notes = [f"The row names in the unnamed {name} were left out." for name in ids]
    if left_out := [name for name in groups if name in source.inputs]:
        notes.append(f"A model could memorise the groups in {listed(left_out)}, so that is not a feature.")
    return dataclasses.replace(
        source,
        inputs={name: column for name, column in source.inputs.items() if name not in (*ids, *groups)},
        notes=(*source.notes, *notes),
        groups=roles.groups_of(groups, sheet, seen) if groups else None,
        times=roles.times_of(times[0], seen[times[0]], sheet.origin) if times else None,
    )


def _target(sheet: Sheet, name: str) -> str:
    if name:
        return sheet.column(name, "data.target")
    usual = [found for name in _USUAL_TARGETS if (found := sheet.find(name))]
    if len(usual) != 1:
        raise UsageError(f"Set data.target to the column of {sheet.origin} to predict. {sheet.choices()}")
    return usual[0]


def _lacks_target(sheet: Sheet, train: Sheet, target: str) -> bool:
    """As the test.csv of a contest does."""
    if not sheet.has_header:
        return len(sheet.cells) == len(train.cells) - 1
    return not sheet.find(target) and all(map(train.find, sheet.cells))


def _joined(sheets: dict[str, Sheet], optional: set[str]) -> Sheet:
    first = sheets["train"]
    if len({len(sheet.cells) for sheet in sheets.values()}) > 1 and not first.has_header:
        raise UsageError(
            f"{first.origin} and the other splits differ in their number of columns. Add headers."
        )
    cells: dict[str, list[str]] = {name: [] for name in first.cells}
    for sheet, name in itertools.product(sheets.values(), cells):
        if name in optional and not sheet.find(name):
            cells[name] += [""] * len(sheet.places)
        else:
            cells[name] += sheet.cells[sheet.column(name, "which the training table has")]
    places = [place for sheet in sheets.values() for place in sheet.places]
    return dataclasses.replace(first, cells=cells, places=places)


def _split_column(sheet: Sheet, names: list[str]) -> str | None:
    """A column that holds nothing but the names of splits. One called `split` must be such a column."""
    for name in names:
        odd = next((text for text in sheet.cells[name] if text.strip().lower() not in SPLIT_NAMES), None)
        if odd is None:
            return name
        if name.lower() == "split":
            raise sheet.refusal(
                name, odd, "is not train, validation or test. Correct it, or add the column to data.ignore."
            )
    return None


def _only(sheet: Sheet, kept: np.ndarray) -> Sheet:
    cells = {name: list(itertools.compress(texts, kept)) for name, texts in sheet.cells.items()}
    return dataclasses.replace(sheet, cells=cells, places=list(itertools.compress(sheet.places, kept)))


def _rows(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: column._replace(values=column.values[rows]) for name, column in columns.items()}
