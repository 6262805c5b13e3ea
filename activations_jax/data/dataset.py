"""From settings to arrays: read, split, then fit the preprocessing on the training rows alone."""

import dataclasses
import hashlib
from typing import NamedTuple

import numpy as np

from activations_jax.data.data_settings import DataSettings
from activations_jax.data.names import listed
from activations_jax.data.preprocessing import Preprocessing
from activations_jax.data.readers import read
from activations_jax.data.scaling import from_origin, input_scaling, mean_and_deviation, origin_of
from activations_jax.data.source import Picture
from activations_jax.data.splits import split
from activations_jax.data.tables.columns import Column, encode_columns, fit_columns, one_hot_features
from activations_jax.data.targets import is_imbalanced, read_targets
from activations_jax.errors import UsageError


class Split(NamedTuple):
    inputs: np.ndarray  # (N, H, W, C) uint8 or float32, or (N, features) float32; not normalised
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


def load(settings: DataSettings) -> Dataset:
    """The data set that `settings` describes. The same settings always give the same splits."""
    source = read(settings)
    for key in ("ignore",) if settings.name.startswith("tfds:") else ("ignore", "target"):
        if getattr(settings, key) and not source.from_table:
            raise UsageError(
                f"data.{key} names a table's columns, and {source.origin} has none. Leave it out."
            )
    if settings.image_size and not (source.from_image_files or source.picture):
        raise UsageError(f"data.image_size resizes image files only, so set it to 0 for {source.origin}.")
    targets = read_targets(source, settings.task)
    values, classes = targets
    rows, split_note = split(source, targets, settings)
    inputs, notes = source.inputs, [*source.notes, split_note]
    if settings.name == "file":
        task = f"classification into {listed(classes)}" if classes else "regression"
        notes.append(f"The task is {task}.")
    columns: tuple[Column, ...] = ()
    if isinstance(inputs, dict):
        columns, column_notes = fit_columns(inputs, rows["train"])
        inputs = encode_columns(inputs, columns)
        notes += column_notes
    input_origin, target_origin = np.zeros((2, 0))
    if inputs.ndim == 2:
        input_origin = origin_of(inputs[rows["train"]])
        inputs = from_origin(inputs, input_origin)
    if not classes:
        target_origin = origin_of(values[rows["train"]])
        values = from_origin(values, target_origin)
    train, validation, test = (Split(inputs[part], values[part]) for part in rows.values())

    offset, scale = input_scaling(train.inputs, settings.normalize)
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
        byte_pixels=source.from_image_files or bool(inputs.dtype == np.uint8 and train.inputs.max() > 127),
        columns=columns,
        classes=classes,
        input_origin=tuple(input_origin.tolist()),
        target_origin=tuple(target_origin.tolist()),
        target_mean=tuple(target_mean.tolist()),
        target_scale=tuple(target_scale.tolist()),
    )
    return Dataset(
        train,
        validation,
        test,
        task="classification" if classes else "regression",
        outputs=len(classes) or values.shape[1],
        imbalanced=bool(classes) and is_imbalanced(np.append(train.targets, validation.targets)),
        checksum=_checksum(*train, *validation, *test),
        notes=tuple(notes),
        preprocessing=preprocessing,
        picture=source.picture,
    )


def _checksum(*arrays: np.ndarray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
