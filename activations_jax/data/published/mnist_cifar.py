"""MNIST, Fashion-MNIST, CIFAR-10 and CIFAR-100 from their publishers' files."""

import math
from pathlib import Path

import numpy as np

from activations_jax.data.published.locating import File, candidates, damaged, unzipped
from activations_jax.data.source import Source, consecutive
from activations_jax.errors import UsageError

_IDX = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
_FILES = {
    "mnist": _IDX,
    "fashion_mnist": _IDX,
    "cifar10": (*(f"data_batch_{i}.bin" for i in range(1, 6)), "test_batch.bin"),
    "cifar100": ("train.bin", "test.bin"),
}
_CREDITS = {
    "mnist": "MNIST is by LeCun, Cortes and Burges.",
    "fashion_mnist": "Fashion-MNIST is by Xiao, Rasul and Vollgraf.",
    "cifar10": "CIFAR-10 is by Krizhevsky, Nair and Hinton.",
    "cifar100": "CIFAR-100 is by Krizhevsky, Nair and Hinton.",
}
# The two sets share their file names, so their first training labels tell them apart.
_FIRST_LABELS = {(5, 0, 4, 1, 9, 2, 1, 3): "mnist", (9, 0, 0, 3, 0, 2, 7, 2): "fashion_mnist"}


class MissingFiles(UsageError):
    """Files are absent, not damaged, so a download would help."""


def read_published(name: str, path: Path) -> Source:
    files = _find(name, path)
    if name.startswith("cifar"):
        images, labels, test_size = _cifar(files, classes=int(name.removeprefix("cifar")))
    else:
        images, labels, test_size = _mnist(files)
    splits = consecutive({"train": len(labels) - test_size, "test": test_size})
    return Source(name, images, labels, splits, "classification", (_CREDITS[name],))


def _mnist(files: list[File]) -> tuple[np.ndarray, np.ndarray, int]:
    images = [_idx(file, (28, 28)) for file in files[::2]]
    labels = [_checked_labels(_idx(file, ()), 10, file) for file in files[1::2]]
    for file, x, y in zip(files[::2], images, labels, strict=True):
        if len(x) != len(y):
            raise damaged(file.path, f"it has {len(x):,} images for {len(y):,} labels")
    return np.concatenate(images)[..., None], np.concatenate(labels), len(labels[1])


def _idx(file: File, example_shape: tuple[int, ...]) -> np.ndarray:
    """An IDX file of bytes: a magic number, each axis's length, then the values."""
    content = unzipped(file)
    header = 8 + 4 * len(example_shape)
    shape = tuple(int.from_bytes(content[i : i + 4], "big") for i in range(4, header, 4))
    if content[:4] != bytes([0, 0, 8, len(shape)]) or shape[1:] != example_shape or not shape[0]:
        raise damaged(file.path, "it does not start as the IDX file of that name does")
    if len(content) != header + math.prod(shape):
        raise damaged(file.path, f"it has {len(content):,} bytes of {header + math.prod(shape):,}")
    return np.frombuffer(content, np.uint8, offset=header).reshape(shape)


def _cifar(files: list[File], classes: int) -> tuple[np.ndarray, np.ndarray, int]:
    """A record is its label (in CIFAR-100, coarse then fine) and three planes of 32 × 32 bytes."""
    label_bytes = 1 if classes == 10 else 2
    record = label_bytes + 3072
    contents = [unzipped(file) for file in files]
    # The files have no header. Their proportions show one that was cut between two records.
    shares = [1] * 6 if classes == 10 else [5, 1]
    test_size = max(1, *(-(-len(c) // (record * s)) for c, s in zip(contents, shares, strict=True)))
    planes, labels = [], []
    for file, content, share in zip(files, contents, shares, strict=True):
        if len(content) != share * test_size * record:
            raise damaged(file.path, f"it has {len(content):,} bytes of {share * test_size * record:,}")
        records = np.frombuffer(content, np.uint8).reshape(-1, record)
        labels.append(_checked_labels(records[:, label_bytes - 1], classes, file))
        planes.append(records[:, label_bytes:].reshape(-1, 3, 32, 32))
    images = np.empty((6 * test_size, 32, 32, 3), np.uint8)
    for channel in range(3):  # a plane at a time is several times faster than one transposed copy
        np.concatenate([batch[:, channel] for batch in planes], out=images[..., channel])
    return images, np.concatenate(labels), test_size


def _checked_labels(labels: np.ndarray, classes: int, file: File) -> np.ndarray:
    if labels.max() >= classes:
        raise damaged(file.path, f"example {labels.argmax() + 1:,} has the label {labels.max()}")
    return labels


def _find(name: str, path: Path) -> list[File]:
    """The data set's files in the order of `_FILES`, from the nearest folder or archive that has them all."""
    wanted = _FILES[name]
    missing, unknown_set, other_set = list(wanted), None, ""
    for found in candidates(name, wanted, path):
        missing = min(missing, [file for file in wanted if file not in found], key=len)
        if len(found) < len(wanted):
            continue
        files = [found[file] for file in wanted]
        holds = _FIRST_LABELS.get(tuple(_idx(files[1], ())[:8].tolist())) if wanted == _IDX else name
        if holds == name:
            return files
        if holds:
            other_set = holds
        else:
            unknown_set = unknown_set or files
    if unknown_set:
        return unknown_set
    if other_set:
        raise UsageError(f"{path} holds {other_set}, not {name}. Change data.name or data.path.")
    hint = "gzipped or not" if wanted == _IDX else "from the binary version; the Python one is pickled"
    raise MissingFiles(
        f"{path} lacks these files of {name}: {', '.join(missing)} ({hint}). "
        "Put them there, or leave data.path empty to download them."
    )
