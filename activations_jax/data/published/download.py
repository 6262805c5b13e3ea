"""The publishers' files, fetched and verified by TensorFlow Datasets and then kept in a plain folder."""

import os
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

from activations_jax.data.published.locating import SCRATCH
from activations_jax.errors import UsageError


def import_tfds() -> ModuleType:
    # Without this, Google's client libraries probe for a cloud metadata server.
    os.environ.setdefault("NO_GCE_CHECK", "true")
    import tensorflow_datasets

    return tensorflow_datasets


def tfds_folder() -> Path:
    return Path(os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets").expanduser()


def download_folder(name: str) -> Path:
    return tfds_folder() / "activations_jax" / name


def published_files(name: str) -> dict[str, Any]:
    """Each file's address, with the size, SHA-256 and file name that TFDS has on record."""
    return import_tfds().builder_cls(name).url_infos


def download(name: str, folder: Path) -> None:
    """Puts the files that `folder` lacks there. A file appears only whole and verified."""
    import requests

    tfds = import_tfds()
    files = {
        url: info for url, info in published_files(name).items() if not (folder / info.filename).exists()
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=SCRATCH, ignore_cleanup_errors=True) as scratch:
            manager = tfds.download.DownloadManager(
                download_dir=scratch, url_infos=files, force_checksums_validation=True
            )
            for url, info in files.items():
                requests.head(url, timeout=15)  # offline, TFDS would retry in silence for minutes
                Path(manager.download(url)).replace(folder / info.filename)
    except (
        OSError,
        tfds.download.DownloadError,
        tfds.download.download_manager.NonMatchingChecksumError,
    ) as error:
        cause = "a file has the wrong checksum" if "checksum" in str(error) else str(error)
        addresses = "".join(
            f"\n  {url}" for url, info in files.items() if not (folder / info.filename).exists()
        )
        raise UsageError(
            f"Downloading {name} failed: {cause}\n"
            f"Put these files in {folder}, or set data.path to a folder with the whole data set:{addresses}"
        ) from error
