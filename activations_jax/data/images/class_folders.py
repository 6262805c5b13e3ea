"""A folder of images per class, with or without train, validation and test folders above them."""

from pathlib import Path

import numpy as np

from activations_jax.data.data_settings import DataSettings
from activations_jax.data.images.decoding import SUFFIXES, ImageFile, read_images
from activations_jax.data.names import class_order, files_under, listed, split_named, visible
from activations_jax.data.source import Source, consecutive
from activations_jax.errors import UsageError


def read_folder(root: Path, settings: DataSettings) -> Source:
    splits = _split_folders(root)
    if settings.task == "auto" and len(splits) == 1:
        _check_class_level(splits["train"])
    paths, labels, sizes = [], [], {}
    for split, folder in splits.items():
        names = sorted((path.name for path in _subfolders(folder)), key=class_order)
        classes = {name: image_paths(folder / name) for name in names}
        paths += [path for images in classes.values() for path in images]
        labels += [name for name, images in classes.items() for _ in images]
        if size := sum(map(len, classes.values())):
            sizes[split] = size
    if "train" not in sizes:
        raise UsageError(
            f"{root} has no images in class folders, such as cat/1.png or train/cat/1.png, and no table. "
            "Arrange it so, or set data.path to one file."
        )

    files = [ImageFile(str(path), path) for path in paths]
    images, notes = read_images(files, settings.image_size, root, paths)
    used = set(paths)
    if skipped := [path.relative_to(root).as_posix() for path in files_under(root) if path not in used]:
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
    return [path for path in files_under(folder) if path.suffix.lower() in SUFFIXES]


def _split_folders(root: Path) -> dict[str, Path]:
    root = _unwrapped(root)
    named = [(split, folder) for folder in _subfolders(root) if (split := split_named(folder.name))]
    # A folder "train" with no folders inside is a class, as among vehicles.
    nested = [(split, _unwrapped(folder)) for split, folder in named if _subfolders(folder)]
    splits = dict(nested)
    if not splits and len(dict(named)) < 2:
        return {"train": root}
    if "train" not in splits or len(splits) < len(nested):
        raise UsageError(
            f"{root} has the folders {listed(folder.name for _, folder in named)}. It needs one for "
            "training and at most one each for validation and test, each with a folder per class."
        )
    return splits


def _check_class_level(folder: Path) -> None:
    """With learn/cat, learn/dog, exam/cat and exam/dog, either level could hold the classes."""
    upper = _subfolders(folder)
    lower = [{path.name for path in _subfolders(each) if image_paths(path)} for each in upper]
    if len(upper) > 1 and len(shared := set.intersection(*lower)) > 1:
        raise UsageError(
            f"{folder}: each of {listed(path.name for path in upper)} holds {listed(sorted(shared))}. "
            "If the first are splits, name them train, validation and test. "
            "If they are the classes, set data.task=classification."
        )


def _unwrapped(folder: Path) -> Path:
    """Unzipping often adds a folder that holds only the real one."""
    inner = _subfolders(folder)
    return _unwrapped(inner[0]) if len(inner) == 1 and _subfolders(inner[0]) else folder


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in visible(folder) if path.is_dir()]
