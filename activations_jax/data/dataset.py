"""From settings to arrays: read, split, then fit the preprocessing on the training rows alone."""

import dataclasses
import hashlib
from typing import NamedTuple

import numpy as np

from activations_jax.data.data_settings import DataSettings
from activations_jax.data.leaks import with_units
from activations_jax.data.names import listed
from activations_jax.data.preprocessing import Preprocessing
from activations_jax.data.readers import read
from activations_jax.data.rows import Examples, column, converted, pieces, subset
from activations_jax.data.scaling import (
    clipped,
    from_origin,
    input_scaling,
    mean_and_deviation,
    origin_of,
    stray_cells,
)
from activations_jax.data.source import Picture, Source
from activations_jax.data.splits import split
from activations_jax.data.tables.columns import Column, encode_columns, fit_columns, one_hot_features
from activations_jax.data.targets import is_imbalanced, read_targets
from activations_jax.errors import UsageError


class Split(NamedTuple):
    inputs: Examples  # (N, H, W, C) uint8 or float32, or (N, features) float32 or int32; not normalised
    targets: np.ndarray  # (N,) int32 class indices, or (N, outputs) float32: user's units, less their origin


@dataclasses.dataclass(frozen=True)
class Dataset:
    train: Split
    validation: Split
    test: Split
    task: str
    outputs: int
    imbalanced: bool
    checksum: str
    notes: tuple[str, ...]
    preprocessing: Preprocessing
    picture: Picture | None = None
    test_groups: np.ndarray | None = None  # equal for test examples that are not independent; None if all are


def load(settings: DataSettings, keep_integers: bool = False) -> Dataset:
    """The data set that `settings` describes. The same settings always give the same splits.

    With `keep_integers`, rows of integers from an .npz stay as they are, as token ids must.
    """
    source = read(settings)
    _check_keys_apply(settings, source)
    targets = read_targets(source, settings.task)
    values, classes, target_notes = targets
    source = with_units(source, targets, settings)
    rows, split_note = split(source, targets, settings)
    inputs, notes = source.inputs, [*source.notes, split_note, *target_notes]
    if settings.name == "file":
        task = f"classification into {listed(classes)}" if classes else "regression"
        notes.append(f"The task is {task}.")
    columns: tuple[Column, ...] = ()
    if isinstance(inputs, dict):
        columns, column_notes = fit_columns(inputs, rows["train"])
        inputs = encode_columns(inputs, columns)
        notes += column_notes
    input_origin, target_origin = np.zeros((2, 0))
    limits: tuple[tuple[int, float, float], ...] = ()
    integers = source.integers and (keep_integers or settings.normalize == "none")
    if integers:
        inputs = converted(inputs, lambda x: x.astype(np.int32))
    elif inputs.ndim == 2:
        if settings.normalize != "none":
            limits, limit_notes = _fit_limits(inputs, rows["train"], columns)
            inputs, notes = converted(inputs, lambda x: clipped(x, limits)), notes + limit_notes
        input_origin = origin_of(subset(inputs, rows["train"]))
        inputs = converted(inputs, lambda x: from_origin(x, input_origin))
    if not classes:
        target_origin = origin_of(values[rows["train"]])
        values = from_origin(values, target_origin)
    train, validation, test = (Split(subset(inputs, part), values[part]) for part in rows.values())

    offset, scale = input_scaling(train.inputs, "none" if integers else settings.normalize)
    if columns and settings.normalize == "standard":
        # Dividing a rare category's column by its tiny deviation would make its few ones huge.
        one_hot = one_hot_features(columns)
        offset[one_hot], scale[one_hot] = 0, 1
    target_mean, target_scale = np.zeros((2, 0)) if classes else mean_and_deviation(train.targets)
    preprocessing = Preprocessing(
        input_shape=train.inputs.shape[1:],
        offset=tuple(offset.tolist()),
        scale=tuple(scale.tolist()),
        per_image=settings.normalize == "per_image",
        byte_pixels=source.from_image_files or _has_high_bytes(train.inputs),
        columns=columns,
        classes=classes,
        input_origin=tuple(input_origin.tolist()),
        target_origin=tuple(target_origin.tolist()),
        target_mean=tuple(target_mean.tolist()),
        target_scale=tuple(target_scale.tolist()),
        limits=limits,
        integers=integers,
    )
    arrays = [*train, *validation, *test]
    if integers and settings.normalize == "none":  # a model sees the same values, so this is the same data
        arrays[::2] = [converted(array, lambda x: x.astype(np.float32)) for array in arrays[::2]]
    return Dataset(
        train,
        validation,
        test,
        task="classification" if classes else "regression",
        outputs=len(classes) or values.shape[1],
        imbalanced=bool(classes) and is_imbalanced(np.append(train.targets, validation.targets)),
        checksum=_checksum(*arrays),
        notes=tuple(notes),
        preprocessing=preprocessing,
        picture=source.picture,
        test_groups=None if source.units is None else _if_repeated(source.units[rows["test"]]),
    )


def _check_keys_apply(settings: DataSettings, source: Source) -> None:
    names = {"ignore": settings.ignore, "categorical": settings.categorical}
    names |= {key: (getattr(settings, key),) for key in ("group", "order", "target")}
    for key, value in names.items():
        is_label_feature = key == "target" and str(settings.name).startswith("tfds:")
        if set(value) - {"", "auto", "none"} and not source.from_table and not is_label_feature:
            raise UsageError(
                f"data.{key} names a table's columns, and {source.origin} has none. Leave it out."
            )
    if settings.image_size and not (source.from_image_files or source.picture):
        raise UsageError(f"data.image_size resizes image files only, so set it to 0 for {source.origin}.")


def _fit_limits(
    inputs: Examples, train: np.ndarray, columns: tuple[Column, ...]
) -> tuple[tuple[tuple[int, float, float], ...], list[str]]:
    """The range of the ordinary training values, for each feature that has stray ones."""
    names = [each.name for each in columns for _ in range(each.width)]
    limits, cells = [], []
    for place, rows in stray_cells(inputs).items():
        values = column(inputs, place)
        if len(ordinary := values[np.setdiff1d(train, rows)]):
            limits.append((place, float(ordinary.min()), float(ordinary.max())))
            name = names[place] if names else f"feature {place}"
            cells += [f"{name} = {values[row]:g} in example {row + 1}" for row in rows]
    note = f"Values far from all others were clipped to their range: {listed(cells)}."
    return tuple(limits), [note] * bool(cells)


def _has_high_bytes(inputs: Examples) -> bool:
    return inputs.dtype == np.uint8 and any(piece.max() > 127 for piece in pieces(inputs))


def _if_repeated(units: np.ndarray) -> np.ndarray | None:
    distinct, numbers = np.unique(units, return_inverse=True)
    return numbers if len(distinct) < len(units) else None


def _checksum(*arrays: Examples) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        for piece in pieces(array):
            digest.update(np.ascontiguousarray(piece).data)
    return digest.hexdigest()
