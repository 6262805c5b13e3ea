"""New inputs for a trained model, as a user has them, put into the form that it was trained on."""

import dataclasses
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from activations_jax.data.arrays import as_inputs, check_numbers
from activations_jax.data.file_bytes import reading
from activations_jax.data.images.class_folders import image_paths
from activations_jax.data.images.decoding import ImageFile, read_images_as
from activations_jax.data.tables.cells import parse
from activations_jax.data.tables.columns import Column, encode_columns
from activations_jax.data.tables.formats import read_sheet
from activations_jax.data.tables.sheet import Sheet, from_frame, numbered
from activations_jax.errors import UsageError


def encode_table(raw: Any, columns: tuple[Column, ...]) -> np.ndarray:
    names = [column.name for column in columns]
    if _is_path(raw):
        with reading(raw):
            sheet = read_sheet(_existing(raw), names)
    else:
        sheet = _sheet_in_memory(raw, names)
    if not sheet.has_header and len(sheet.cells) == len(names):  # the features alone, in training's order
        found = dict(zip(names, sheet.cells, strict=True))
    else:
        found = {name: sheet.column(name, "which the model was trained on") for name in names}
    parsed = parse(sheet, {found[column.name]: column.kind for column in columns})
    return encode_columns({name: parsed[found[name]] for name in names}, columns)


def encode_array(raw: Any, shape: tuple[int, ...], byte_pixels: bool) -> np.ndarray:
    """`byte_pixels` says that the model was trained on images from 0 to 255, as image files hold them."""
    raw = list(raw) if isinstance(raw, Iterator) else raw  # such as Path.glob's
    paths = [raw] if _is_path(raw) else raw
    if isinstance(paths, list | tuple) and paths and all(map(_is_path, paths)):
        if not byte_pixels or shape[-1] not in (1, 3):
            raise UsageError(
                f"This model takes arrays of the shape {_batch(shape)} as in its data, not files."
            )
        with reading(paths[0]):
            return _read_files([_existing(path) for path in paths], shape)

    array = _as_batch(raw, shape)
    check_numbers(array, "inputs")
    inputs = as_inputs(array, "inputs")[:]
    if byte_pixels and inputs.dtype != np.uint8 and not 1 < (largest := np.abs(inputs).max()) < 2 * 255:
        raise UsageError(
            f"The model was trained on pixels from 0 to 255, and these reach {largest:g}. Rescale them."
        )
    return inputs


def _as_batch(raw: Any, shape: tuple[int, ...]) -> np.ndarray:
    """One example or many; grey images may lack their channel axis or be flat, and any may be NCHW."""
    try:
        array = np.asarray(raw)
    except ValueError as error:
        raise UsageError(f"The inputs differ in shape, and the model takes {_batch(shape)}.") from error
    layouts = [shape, shape[:-1], (math.prod(shape),)] if shape[-1] == 1 else [shape]
    if array.size:
        if any(layout in (array.shape[1:], array.shape) for layout in layouts):
            return array.reshape(-1, *shape)
        if len(shape) == 3 and array.ndim <= 4 and array.shape[-3:] == (shape[2], *shape[:2]):
            return np.moveaxis(array, -3, -1).reshape(-1, *shape)
    raise UsageError(f"The inputs have the shape {array.shape}, and the model takes {_batch(shape)}.")


def _read_files(paths: list[Path], shape: tuple[int, ...]) -> np.ndarray:
    files = [file for path in paths for file in (image_paths(path) if path.is_dir() else [path])]
    if not files:
        raise UsageError(f"{paths[0]} holds no images.")
    return read_images_as([ImageFile(str(file), file) for file in files], shape)


def _sheet_in_memory(raw: Any, names: list[str]) -> Sheet:
    """Anything that makes a DataFrame."""
    raw = [raw] if isinstance(raw, pd.Series) and len(names) > 1 else raw  # one row of a DataFrame
    try:
        frame = pd.DataFrame(np.atleast_2d(raw) if isinstance(raw, np.ndarray) else raw)
    except ValueError as error:
        raise UsageError(
            f"The inputs are not a table: {error}. Give a DataFrame or a file's path."
        ) from error
    labels = list(frame.columns)
    if labels == list(range(len(labels))) and not set(names) <= set(map(str, labels)):
        frame = frame.set_axis([numbered(i + 1) for i in labels], axis=1)
        return dataclasses.replace(from_frame("The table of inputs", frame), has_header=False)
    return from_frame("The table of inputs", frame)


def _is_path(raw: object) -> bool:
    return isinstance(raw, str | os.PathLike)


def _existing(raw: Any) -> Path:
    if not (path := Path(raw).expanduser()).exists():
        raise UsageError(f"{path} does not exist.")
    return path


def _batch(shape: tuple[int, ...]) -> str:
    return f"(N, {', '.join(map(str, shape))})"
