"""NumPy's .npz files, under whatever names and in whatever layout their arrays were saved."""

import itertools
import re
import zipfile
import zlib
from pathlib import Path

import numpy as np

from activations_jax.data.memory_guard import require_memory
from activations_jax.data.names import SPLIT_NAMES, listed
from activations_jax.data.source import Source, Values, consecutive
from activations_jax.errors import UsageError

_CHANNELS = (1, 3, 4)
_OTHER_UNITS = 30  # bytes are 255 times fractions, and about 90 times standardised pixels
_COPIES = 3  # as read, joined, and split
_SMALLER = "Set data.path to a file with fewer examples, or with uint8 images."
_ROLES = {
    **dict.fromkeys(("x", "input", "image", "img", "feature", "data", "arr0"), "x"),
    **dict.fromkeys(("y", "label", "target", "arr1"), "y"),
}
_SPLIT_WORD = re.compile("|".join(sorted(SPLIT_NAMES, key=len, reverse=True)))


def read_npz(path: Path) -> Source:
    arrays = _load(path)
    inputs: dict[str, np.ndarray] = {}
    labels: dict[str, np.ndarray] = {}
    notes = []
    for split in dict.fromkeys(split for split, _ in arrays):
        (x_name, x), (y_name, y) = arrays[split, "x"], arrays[split, "y"]
        if x.ndim == 0 or y.ndim not in (1, 2) or len(x) != len(y) or not x.size or not y.size:
            raise UsageError(
                f"{path}: {x_name} has the shape {x.shape} and {y_name} has {y.shape}. "
                "Both need one example per row, and at least one row."
            )
        if x.ndim == 4 and _has_channels_first(*x.shape[1:]):
            notes = [f"The images, of the shape {x.shape[1:]}, were read with their channels first."]
            x = x.transpose(0, 2, 3, 1)
        inputs[split] = as_inputs(x, f"{path}: {x_name}")
        labels[split] = y.reshape(len(y), -1)
        if y.dtype.kind not in "US":
            check_numbers(y, f"{path}: {y_name}")
    for what, parts in (("inputs", inputs), ("labels", labels)):
        forms = {
            name: (a.shape[1:], "text" if a.dtype.kind in "US" else "numbers") for name, a in parts.items()
        }
        if len(set(forms.values())) > 1:
            raise UsageError(f"{path}: the {what} of each example differ between the splits: {forms}.")
    _check_units({arrays[split, "x"][0]: part for split, part in inputs.items()}, path)

    x, y = (np.concatenate(list(parts.values())) for parts in (inputs, labels))
    splits = consecutive({split: len(part) for split, part in labels.items()})
    if x.ndim == 2 and np.isnan(x).any():  # a table without names, whose gaps get a table's treatment
        columns = {str(i): Values(column.astype(float), "number") for i, column in enumerate(x.T)}
        return Source(str(path), columns, y, splits)
    integers = x.ndim == 2 and all(arrays[split, "x"][1].dtype.kind in "iu" for split in splits)
    return Source(str(path), x, y, splits, notes=tuple(notes), integers=integers and fits_int32(x))


def as_inputs(array: np.ndarray, where: str) -> np.ndarray:
    """(N, features) floats, or NHWC images: uint8 where that loses nothing. Only features may be NaN."""
    check_numbers(array, where, allow_nan=array.ndim <= 2)
    if array.ndim <= 2:
        return _as_floats(array.reshape(len(array), -1), np.promote_types(array.dtype, np.float32), where)
    if array.ndim > 4:
        raise UsageError(
            f"{where} has the shape {array.shape}, which is neither images nor rows of features."
        )
    if array.ndim == 3:
        array = array[..., None]
    if (
        array.min() >= 0
        and array.max() <= 255
        and np.array_equal(as_bytes := array.astype(np.uint8, copy=False), array)
    ):
        return as_bytes
    return _as_floats(array, np.dtype(np.float32), where)


def fits_int32(array: np.ndarray) -> bool:
    return bool(np.abs(array).max() < 2**31 and not (array % 1).any())


def _has_channels_first(first: int, middle: int, last: int) -> bool:
    """As PyTorch has them. Images are mostly square, or else larger than their number of channels."""
    if last <= max(_CHANNELS) or first in _CHANNELS:
        return last > max(_CHANNELS)
    return first != middle and (middle == last or 2 * first <= min(middle, last))


def _check_units(inputs: dict[str, np.ndarray], path: Path) -> None:
    """A sample's percentile, so that a few stray values decide nothing."""
    samples = {name: x[:: max(1, len(x) // 100)].astype(float) for name, x in inputs.items()}
    sizes = {
        name: np.nanpercentile(np.abs(x), 95) for name, x in samples.items() if np.isfinite(x).sum() >= 20
    }
    for large, small in itertools.permutations(sizes, 2):
        if sizes[large] > _OTHER_UNITS * sizes[small] > 0:
            raise UsageError(
                f"{path}: {large} has values of about {sizes[large]:.3g} and {small} of {sizes[small]:.3g}, "
                "so they are in different units. Save every split scaled in the same way, or not at all."
            )


def _as_floats(array: np.ndarray, dtype: np.dtype, where: str) -> np.ndarray:
    require_memory(_COPIES * dtype.itemsize * array.size, where, _SMALLER)
    return array.astype(dtype, copy=False)


def check_numbers(array: np.ndarray, where: str, allow_nan: bool = False) -> None:
    if array.dtype.kind not in "biuf":
        raise UsageError(f"{where} holds {array.dtype} values, not real numbers.")
    if array.dtype.kind == "f":
        with np.errstate(over="ignore"):
            single = array.astype(np.float32, copy=False)
        bad = np.isinf(single) if allow_nan else ~np.isfinite(single)
        if bad.any():
            index = np.unravel_index(bad.argmax(), bad.shape)
            raise UsageError(f"{where}[{index[0]}] holds {array[index]}. Correct or remove that example.")


def _load(path: Path) -> dict[tuple[str, str], tuple[str, np.ndarray]]:
    """Each array that has a part to play, with its name, under its split and its role (x or y)."""
    try:
        with zipfile.ZipFile(path) as archive:
            stored = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
            names = _parts(list(stored), path)
            size = sum(stored[name].file_size for name in names.values())
            require_memory(_COPIES * size, str(path), _SMALLER)
        with np.load(path, allow_pickle=False) as arrays:
            return {part: (name, np.asarray(arrays[name])) for part, name in names.items()}
    except UsageError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        if "allow_pickle" in str(error):
            raise UsageError(
                f"{path} holds Python objects, which are never unpickled. "
                "Save numbers with .astype(float), and text labels with .astype(str)."
            ) from error
        raise UsageError(
            f"{path} is truncated or not an .npz file: {error}. Save it with numpy.savez."
        ) from error


def _parts(names: list[str], path: Path) -> dict[tuple[str, str], str]:
    """Reads x_train, train_images, Xtest, y_val and the like. A name without a split is for training."""
    found = []
    for name in names:
        word = _SPLIT_WORD.search(name.lower())
        role = re.sub(r"[\W_]", "", _SPLIT_WORD.sub("", name.lower())).removesuffix("s")
        if role in _ROLES:
            found.append(((SPLIT_NAMES[word[0]] if word else "train", _ROLES[role]), name))
    parts = dict(found)
    splits = {"train", *(split for split, _ in parts)}
    if len(found) > len(parts) or len(parts) < 2 * len(splits) or "arr_2" in names:
        raise UsageError(
            f"{path} holds {listed(names) or 'no arrays'}. It needs one array of inputs and one of labels "
            "per split: x and y, or x_train and y_train with, optionally, x_val, y_val, x_test and y_test."
        )
    return parts
