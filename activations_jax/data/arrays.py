"""NumPy's .npz and .npy files, under whatever names and in whatever layout their arrays were saved."""

import itertools
import re
import shutil
import zipfile
import zlib
from pathlib import Path

import numpy as np

from activations_jax.data.cache import cached, require_disk
from activations_jax.data.memory_guard import require_memory
from activations_jax.data.names import SPLIT_NAMES, listed, visible
from activations_jax.data.rows import Examples, Rows, converted, end_to_end, is_large, left_on_disk, pieces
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

Part = tuple[str, str]  # a split, and x or y


def holds_arrays(path: Path) -> bool:
    """An .npz, a .npy, or a folder whose .npy files are its inputs and labels, or all that it has."""
    if path.is_dir():
        names = list(_npy_files(path))
        roles = {role for (_, role), _ in _named_parts(names)}
        return roles == {"x", "y"} or 0 < len(names) == len(visible(path))
    return path.suffix.lower() in (".npz", ".npy")


def read_arrays(path: Path) -> Source:
    arrays = _load(path)
    inputs: dict[str, Examples] = {}
    labels: dict[str, np.ndarray] = {}
    notes = []
    for split in (split for split in ("train", "validation", "test") if (split, "x") in arrays):
        (x_name, x), (y_name, y) = arrays[split, "x"], arrays[split, "y"]
        if x.ndim == 0 or y.ndim not in (1, 2) or len(x) != len(y) or not x.size or not y.size:
            raise UsageError(
                f"{path}: {x_name} has the shape {x.shape} and {y_name} has {y.shape}. "
                "Both need one example per row, and at least one row."
            )
        if x.ndim == 4 and _has_channels_first(*x.shape[1:]):
            notes = [f"The images, of the shape {x.shape[1:]}, were read with their channels first."]
            x = x.transpose(0, 2, 3, 1)
        inputs[split] = as_inputs(left_on_disk(x), f"{path}: {x_name}")
        labels[split] = np.array(y).reshape(len(y), -1)
        if y.dtype.kind not in "US":
            check_numbers(y, f"{path}: {y_name}")
    for what, parts in (("inputs", inputs), ("labels", labels)):
        forms = {
            name: (a.shape[1:], "text" if a.dtype.kind in "US" else "numbers") for name, a in parts.items()
        }
        if len(set(forms.values())) > 1:
            raise UsageError(f"{path}: the {what} of each example differ between the splits: {forms}.")
    _check_units({arrays[split, "x"][0]: part for split, part in inputs.items()}, path)

    rows, y = end_to_end(list(inputs.values())), np.concatenate(list(labels.values()))
    splits = consecutive({split: len(part) for split, part in labels.items()})
    if rows.ndim == 2 and any(np.isnan(piece).any() for piece in pieces(rows)):
        # A table without names, whose gaps get a table's treatment.
        require_memory(_COPIES * 8 * rows.size, f"{path}, which has missing values,", "Fill those in.")
        columns = {str(i): Values(column.astype(float), "number") for i, column in enumerate(rows[:].T)}
        return Source(str(path), columns, y, splits)
    integers = rows.ndim == 2 and all(arrays[split, "x"][1].dtype.kind in "iu" for split in splits)
    return Source(str(path), rows, y, splits, notes=tuple(notes), integers=integers and fits_int32(rows))


def as_inputs(array: Examples, where: str) -> Examples:
    """(N, features) floats, or NHWC images: uint8 where that loses nothing. Only features may be NaN."""
    check_numbers(array, where, allow_nan=array.ndim <= 2)
    if array.ndim <= 2:
        rows = converted(array, lambda x: x.reshape(len(x), -1))
        return _as_floats(rows, np.promote_types(array.dtype, np.float32), where)
    if array.ndim > 4:
        raise UsageError(
            f"{where} has the shape {array.shape}, which is neither images nor rows of features."
        )
    if array.ndim == 3:
        array = converted(array, lambda x: x[..., None])
    if array.dtype == np.uint8 or all(map(_are_bytes, pieces(array))):
        return converted(array, lambda x: x.astype(np.uint8, copy=False))
    return _as_floats(array, np.dtype(np.float32), where)


def _are_bytes(array: np.ndarray) -> bool:
    return array.min() >= 0 and array.max() <= 255 and np.array_equal(array.astype(np.uint8), array)


def fits_int32(array: Examples) -> bool:
    return all(np.abs(piece).max() < 2**31 and not (piece % 1).any() for piece in pieces(array))


def _has_channels_first(first: int, middle: int, last: int) -> bool:
    """As PyTorch has them. Images are mostly square, or else larger than their number of channels."""
    if last <= max(_CHANNELS) or first in _CHANNELS:
        return last > max(_CHANNELS)
    return first != middle and (middle == last or 2 * first <= min(middle, last))


def _check_units(inputs: dict[str, Examples], path: Path) -> None:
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


def _as_floats(array: Examples, dtype: np.dtype, where: str) -> Examples:
    if not isinstance(array, Rows):
        require_memory(_COPIES * dtype.itemsize * array.size, where, _SMALLER)
    return converted(array, lambda x: x.astype(dtype, copy=False))


def check_numbers(array: Examples, where: str, allow_nan: bool = False) -> None:
    if array.dtype.kind not in "biuf":
        raise UsageError(f"{where} holds {array.dtype} values, not real numbers.")
    first = 0
    for piece in pieces(array) if array.dtype.kind == "f" else ():
        with np.errstate(over="ignore"):
            single = piece.astype(np.float32, copy=False)
        bad = np.isinf(single) if allow_nan else ~np.isfinite(single)
        if bad.any():
            index = np.unravel_index(bad.argmax(), bad.shape)
            raise UsageError(
                f"{where}[{first + index[0]}] holds {piece[index]}. Correct or remove that example."
            )
        first += len(piece)


def _load(path: Path) -> dict[Part, tuple[str, np.ndarray]]:
    """Each array that has a part to play, with its name. Large ones are mapped."""
    try:
        if path.is_dir() or path.suffix.lower() == ".npy":
            folder = path if path.is_dir() else path.parent
            files = _npy_files(folder)
            names = _parts(list(files), folder)
            if path != folder and path.stem not in names.values():
                raise UsageError(f"{path} is not named as inputs or labels are, such as x.npy or y_test.npy.")
            is_mapped = _must_map(sum(files[name].stat().st_size for name in names.values()), path)
            return {part: (name, _read_npy(files[name], is_mapped)) for part, name in names.items()}
        with zipfile.ZipFile(path) as archive:
            stored = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
            names = _parts(list(stored), path)
            is_mapped = _must_map(sum(stored[name].file_size for name in names.values()), path)
            return {
                part: (name, _read_member(archive, stored[name], is_mapped)) for part, name in names.items()
            }
    except UsageError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        if "allow_pickle" in str(error) or "Python objects" in str(error):
            raise UsageError(
                f"{path} holds Python objects, which are never unpickled. "
                "Save numbers with .astype(float), and text labels with .astype(str)."
            ) from error
        raise UsageError(
            f"{path} is truncated or not an .npz or .npy file: {error}. Save it again with NumPy."
        ) from error


def _must_map(size: int, path: Path) -> bool:
    if not is_large(size):
        require_memory(_COPIES * size, str(path), _SMALLER)
    return is_large(size)


def _npy_files(folder: Path) -> dict[str, Path]:
    return {file.stem: file for file in visible(folder) if file.suffix.lower() == ".npy"}


def _read_npy(file: Path, is_mapped: bool) -> np.ndarray:
    mapped = np.lib.format.open_memmap(file, "r")
    return mapped if is_mapped else np.array(mapped)


def _read_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, is_mapped: bool) -> np.ndarray:
    if not is_mapped:
        with archive.open(entry) as packed:
            return np.lib.format.read_array(packed)

    def unpack(folder: Path) -> None:
        require_disk(entry.file_size, entry.filename, folder)
        with archive.open(entry) as packed, (folder / "array.npy").open("wb") as file:
            shutil.copyfileobj(packed, file, 2**24)

    source = Path(str(archive.filename)).resolve(), entry.filename
    return _read_npy(cached(source, (entry.file_size, entry.CRC), unpack) / "array.npy", is_mapped=True)


def _named_parts(names: list[str]) -> list[tuple[Part, str]]:
    """Reads x_train, train_images, Xtest, y_val and the like. A name without a split is for training."""
    found = []
    for name in names:
        word = _SPLIT_WORD.search(name.lower())
        role = re.sub(r"[\W_]", "", _SPLIT_WORD.sub("", name.lower())).removesuffix("s")
        if role in _ROLES:
            found.append(((SPLIT_NAMES[word[0]] if word else "train", _ROLES[role]), name))
    return found


def _parts(names: list[str], path: Path) -> dict[Part, str]:
    found = _named_parts(names)
    parts = dict(found)
    splits = {"train", *(split for split, _ in parts)}
    if len(found) > len(parts) or len(parts) < 2 * len(splits) or "arr_2" in names:
        raise UsageError(
            f"{path} holds {listed(names) or 'no arrays'}. It needs one array of inputs and one of labels "
            "per split: x and y, or x_train and y_train with, optionally, x_val, y_val, x_test and y_test."
        )
    return parts
