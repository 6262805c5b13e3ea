"""A folder of images per class, with or without train, validation and test folders above them."""

from pathlib import Path

import numpy as np

from activations_jax.data.images import SUFFIXES, ImageFile, read_images
from activations_jax.data.source import SPLIT_NAMES, Source, consecutive, listed
from activations_jax.errors import UsageError

_SYSTEM_FILES = ("__macosx", "thumbs.db", "desktop.ini", "@eadir")


def read_folder(root: Path, side: int) -> Source:
    while len(inner := _subfolders(root)) == 1 and _subfolders(inner[0]):  # the wrapper that unzipping adds
        root = inner[0]
    named = [
        (SPLIT_NAMES[folder.name.lower()], folder) for folder in inner if folder.name.lower() in SPLIT_NAMES
    ]
    splits = dict(named)
    if len(splits) < len(named):
        raise UsageError(
            f"{root} has two folders for one split: {listed(f.name for _, f in named)}. Keep one."
        )
    if "train" not in splits:
        if any(_subfolders(folder) for folder in splits.values()):
            raise UsageError(f"{root} has the split {named[0][1].name!r}, but no folder named train.")
        splits = {"train": root}

    paths, labels, sizes = [], [], {}
    for split, folder in splits.items():
        classes = {class_folder.name: image_paths(class_folder) for class_folder in _subfolders(folder)}
        paths += [path for images in classes.values() for path in images]
        labels += [name for name, images in classes.items() for _ in images]
        if size := sum(map(len, classes.values())):
            sizes[split] = size
    if "train" not in sizes:
        raise UsageError(
            f"{root} has no images in class folders, such as cat/1.png or train/cat/1.png, and no tables "
            "named for their splits, such as train.csv. Arrange it so, or set data.path to one file."
        )

    images, notes = read_images([ImageFile(str(path), path) for path in paths], side)
    used = set(paths)
    if skipped := [path.relative_to(root).as_posix() for path in _files(root) if path not in used]:
        notes.append(f"These files are not images in a class folder, and were left out: {listed(skipped)}.")
    splits_rows = consecutive(sizes)
    return Source(
        str(root),
        images,
        np.array(labels),
        splits_rows,
        "classification",
        tuple(notes),
        from_image_files=True,
    )


def image_paths(folder: Path) -> list[Path]:
    """The images at any depth under `folder`, in order of their names."""
    return [path for path in _files(folder) if path.suffix.lower() in SUFFIXES]


def visible(folder: Path) -> list[Path]:
    """What a file manager shows, in an order that is the same on every system."""
    shown = (
        p
        for p in folder.iterdir()
        if not p.name.startswith((".", "~$")) and p.name.lower() not in _SYSTEM_FILES
    )
    return sorted(shown, key=lambda path: (path.name.casefold(), path.name))


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in visible(folder) if path.is_dir()]


def _files(folder: Path) -> list[Path]:
    return [file for path in visible(folder) for file in (_files(path) if path.is_dir() else [path])]
