"""`tfds:NAME`: any image classification set of TensorFlow Datasets. Only preparing one needs TensorFlow."""

import contextlib
import functools
import re
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from activations_jax.data.data_settings import DataSettings
from activations_jax.data.images.decoding import ImageFile, read_images
from activations_jax.data.names import SPLIT_NAMES, listed, visible
from activations_jax.data.published.download import import_tfds, tfds_folder
from activations_jax.data.rows import is_large
from activations_jax.data.source import Source, consecutive
from activations_jax.errors import UsageError

# TFDS would look a namespace, as in kaggle:name, up on a remote host.
_LOCAL_NAME = re.compile(r"[^:]+(:\d+\.[\d*]+\.[\d*]+)?")
_RECORDS_AT_ONCE = 1024


def read_prepared(settings: DataSettings) -> Source:
    tfds, origin = import_tfds(), str(settings.name)
    builder = _builder(settings)
    info = builder.info
    image = _feature(info, tfds.features.Image, "", origin)
    label = _feature(info, tfds.features.ClassLabel, settings.target, origin)
    names = {SPLIT_NAMES[name]: name for name in info.splits if name in SPLIT_NAMES}
    if "train" not in names:
        raise UsageError(f"{origin} has no train split, only {listed(info.splits)}.")
    is_kept = not is_large(sum(info.splits[name].num_bytes for name in names.values()))

    # The images stay encoded, so that they go the same way as those of a folder.
    decoders = {
        name: tfds.decode.SkipDecoding()
        for name, feature in info.features.items()
        if isinstance(feature, tfds.features.Image)
    }

    def parsed(record: bytes) -> dict[str, Any]:
        return info.features.deserialize_example_np(record, decoders=decoders)

    def image_in(read_again: Callable[[], bytes]) -> bytes:
        return parsed(read_again())[image]

    files, labels, sizes = list[ImageFile](), [], Counter[str]()
    for split, name in names.items():
        count = 0
        try:
            for record, read_again in _records(builder, name):
                count, example = count + 1, parsed(record)
                if example[label] >= 0:  # sets with a secret test split label its examples -1
                    sizes[split] += 1
                    content = example[image] if is_kept else functools.partial(image_in, read_again)
                    files.append(ImageFile(f"{origin}, {name} image {sizes[split]}", content))
                    labels.append(example[label])
        except ImportError as error:
            raise UsageError(
                f"{origin} is stored as ArrayRecord, which cannot be read here ({error}). Delete "
                f"{builder.data_dir}, and it is prepared again in a format that can."
            ) from error
        except Exception as error:  # each file format has its own errors
            raise _damaged(builder, name, str(error)) from error
        if count != info.splits[name].num_examples:
            raise _damaged(builder, name, f"it has {count:,} examples")
    if "train" not in sizes:
        raise UsageError(f"{origin} has no labelled training example.")

    folder = Path(builder.data_dir)
    images, notes = read_images(files, settings.image_size, folder, visible(folder))
    if unused := [name for name in info.splits if name not in map(names.get, sizes)]:
        notes.append(f"These splits are not used: {listed(unused)}.")
    notes.insert(0, f"The data is {info.full_name} from TensorFlow Datasets.")
    splits = consecutive(sizes)
    return Source(
        origin, images, np.array(labels), splits, "classification", tuple(notes), from_image_files=True
    )


def _builder(settings: DataSettings) -> Any:
    tfds, name = import_tfds(), str(settings.name).removeprefix("tfds:")
    folder = Path(settings.path).expanduser() if settings.path else tfds_folder()
    try:
        if (folder / "dataset_info.json").is_file():
            return tfds.builder_from_directory(folder)
        if not _LOCAL_NAME.fullmatch(name):
            raise ValueError("the name must be NAME, NAME/CONFIG or NAME:1.0.0, without a namespace")
        builder = tfds.builder(name, data_dir=folder, try_gcs=False)
    except tfds.core.DatasetNotFoundError as error:
        raise UsageError(
            f"TensorFlow Datasets has no data set {name!r}, and none is prepared in {folder}. "
            "Check data.name and data.path."
        ) from error
    except Exception as error:  # a wrong config or version, or damaged metadata
        raise UsageError(f"{settings.name} cannot be opened in {folder}: {error}") from error
    if not builder.is_prepared():
        _prepare(builder, str(settings.name), folder)
    return builder


def _prepare(builder: Any, origin: str, folder: Path) -> None:
    try:
        import tensorflow
    except Exception as error:  # it is absent, or does not suit the NumPy that is installed
        raise UsageError(
            f"{origin} is not prepared in {folder}, and preparing it needs TensorFlow ({error}). "
            "Install activations_jax[tensorflow], or set data.path to a folder where it is prepared."
        ) from error
    # TensorFlow would take nearly all of a GPU's memory. It refuses once the user's own code has started it.
    with contextlib.suppress(RuntimeError):
        tensorflow.config.set_visible_devices([], "GPU")
    try:
        config = import_tfds().download.DownloadConfig(try_download_gcs=False)
        # TFDS installs ArrayRecord, its other format, only on Linux.
        builder.download_and_prepare(download_config=config, file_format="tfrecord")
    except Exception as error:  # each builder runs its own code
        raise UsageError(f"Preparing {origin} in {folder} failed: {error}") from error


def _feature(info: Any, kind: type, chosen: str, origin: str) -> str:
    """The name of the feature of this kind: the user's choice, the data set's own, or the only one."""
    names = [name for name, feature in info.features.items() if isinstance(feature, kind)]
    preferred = [name for name in names if name in (info.supervised_keys or ())]
    candidates = [name for name in names if name == chosen] if chosen else preferred or names
    if len(candidates) != 1:
        raise UsageError(
            f"{origin} needs one image and one class label, which data.target can name. "
            f"Its {kind.__name__} features: {listed(names) or 'none'}."
        )
    return candidates[0]


def _records(builder: Any, split: str) -> Iterator[tuple[bytes, Callable[[], bytes]]]:
    """Each one, and a way to read it again."""
    tfds = import_tfds()
    if builder.info.file_format in tfds.core.FileFormat.with_random_access():
        source = builder.as_data_source(split, deserialize_method=tfds.decode.DeserializeMethod.RAW_BYTES)
        for first in range(0, len(source), _RECORDS_AT_ONCE):
            places = range(len(source))[first : first + _RECORDS_AT_ONCE]
            for place, record in zip(places, source.__getitems__(places), strict=True):
                yield record, functools.partial(source.__getitem__, place)
        return
    # TFDS reads its default format, TFRecord, only through TensorFlow: length, CRC, record, CRC.
    for path in builder.info.splits[split].filepaths:
        with Path(path).open("rb") as shard:
            while header := shard.read(12):
                start, length = shard.tell(), struct.unpack("<QI", header)[0]
                yield shard.read(length), functools.partial(_bytes_at, path, start, length)
                shard.read(4)


def _bytes_at(path: Any, start: int, length: int) -> bytes:
    return np.fromfile(Path(path), np.uint8, length, offset=start).tobytes()


def _damaged(builder: Any, split: str, cause: str) -> UsageError:
    return UsageError(
        f"The {split} split in {builder.data_dir} is truncated or damaged: {cause}. "
        "Delete that folder and prepare the data set again."
    )
