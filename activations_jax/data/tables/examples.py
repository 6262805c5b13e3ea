"""A table with a target column: one file, or a folder of files named for their splits."""

import dataclasses
from pathlib import Path

import numpy as np

from activations_jax.data.data_settings import DataSettings
from activations_jax.data.images.class_folders import visible
from activations_jax.data.names import SPLIT_NAMES, listed, split_named
from activations_jax.data.source import Source
from activations_jax.data.tables.cells import parse
from activations_jax.data.tables.roles import unnamed_ids
from activations_jax.data.tables.sheet import SUFFIXES, Sheet, read_sheet
from activations_jax.errors import UsageError

_USUAL_TARGETS = ("target", "label")


def split_files(folder: Path) -> dict[str, Path]:
    """The tables in `folder` that are named for a split, such as train.csv or wine_test.tsv."""
    tables = [path for path in visible(folder) if path.suffix.lower() in SUFFIXES]
    found = [(split, path) for path in tables if (split := split_named(path.stem))]
    if len(dict(found)) < len(found):
        raise UsageError(f"{folder} needs one table per split, and has {listed(p.name for _, p in found)}.")
    return dict(found)


def read_table(files: dict[str, Path], settings: DataSettings) -> Source:
    expected = (settings.target,) if settings.target else _USUAL_TARGETS
    sheets = {split: read_sheet(path, expected) for split, path in files.items()}
    first = sheets["train"]
    target = _target(first, settings.target)
    ignored = {first.column(name, "data.ignore") for name in settings.ignore}
    names = [name for name in first.cells if name == target or name not in ignored]
    sheet = _joined(sheets, names)
    features = [name for name in names if name != target and any(map(str.strip, sheet.cells[name]))]

    notes = []
    split_of = np.repeat(list(sheets), [len(part.places) for part in sheets.values()])
    if len(sheets) == 1 and (split_column := _split_column(sheet, features)):
        split_of = np.array([SPLIT_NAMES[text.strip().lower()] for text in sheet.cells[split_column]])
        features.remove(split_column)
        notes.append(f"The column {split_column!r} gives each row's split.")

    columns = parse(sheet, [*features, target])
    labels = columns.pop(target)
    labelled = labels != "" if labels.dtype == object else ~np.isnan(labels)
    if not labelled.all():
        notes.append(f"Rows without a value for {target!r} were left out: {np.sum(~labelled):,}.")
    split_of = split_of[labelled]
    splits = {str(split): np.flatnonzero(split_of == split) for split in np.unique(split_of)}
    if "train" not in splits:
        raise UsageError(f"{sheet.origin} has no training row with a value for {target!r}.")
    columns = {name: values[labelled] for name, values in columns.items()}
    for name in unnamed_ids({name: values[splits["train"]] for name, values in columns.items()}, sheet):
        del columns[name]
        notes.append(f"The row names in the unnamed {name} were left out.")
    if not columns:
        raise UsageError(f"{sheet.origin} has no column to learn from besides {target!r}. Check data.ignore.")
    return Source(sheet.origin, columns, labels[labelled], splits, notes=tuple(notes), from_table=True)


def _target(sheet: Sheet, name: str) -> str:
    if name:
        return sheet.column(name, "data.target")
    usual = [found for name in _USUAL_TARGETS if (found := sheet.find(name))]
    if len(usual) != 1:
        raise UsageError(
            f"Set data.target to the column of {sheet.origin} to predict: {listed(sheet.cells, 30)}."
        )
    return usual[0]


def _joined(sheets: dict[str, Sheet], names: list[str]) -> Sheet:
    first = sheets["train"]
    cells: dict[str, list[str]] = {name: [] for name in names}
    for sheet in sheets.values():
        for name in names:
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
            raise UsageError(
                f"{sheet.where(sheet.cells[name].index(odd))}: {odd!r} in column {name!r} is not train, "
                "validation or test. Correct it, or add the column to data.ignore."
            )
    return None
