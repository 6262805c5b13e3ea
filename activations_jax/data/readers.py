"""Which reader a name and a path call for."""

import dataclasses
from pathlib import Path

import pandas as pd

from activations_jax.data.arrays import holds_arrays, read_arrays
from activations_jax.data.data_settings import PUBLISHED, DataSettings
from activations_jax.data.file_bytes import reading
from activations_jax.data.images.class_folders import read_folder
from activations_jax.data.names import visible
from activations_jax.data.published.download import download, download_folder
from activations_jax.data.published.embedded import read_digits, read_photograph
from activations_jax.data.published.mnist_cifar import MissingFiles, read_published
from activations_jax.data.published.tfds_sets import read_prepared
from activations_jax.data.source import Source
from activations_jax.data.tables.examples import read_table
from activations_jax.data.tables.formats import tables_among
from activations_jax.errors import UsageError, unknown

DATA_SETS = ("digits", *PUBLISHED, "photograph", "file")


def read(settings: DataSettings) -> Source:
    name = str(settings.name)
    if name not in DATA_SETS and not name.startswith("tfds:"):
        raise unknown("data.name of examples with targets", name, (*DATA_SETS, "tfds:NAME"))
    if isinstance(settings.path, pd.DataFrame):
        return read_table(settings.path, settings)
    if name == "digits":
        return read_digits()
    if name == "photograph":
        return read_photograph(settings.image_size)
    if name.startswith("tfds:"):
        return read_prepared(settings)
    if name == "file" and not settings.path:
        raise UsageError("data.name=file needs data.path: a table, arrays, or a folder.")
    if not settings.path:
        return _read_downloaded(name)
    path = settings.existing_path()
    with reading(path):
        if name == "file":
            return _read_own(path, settings)
        if path.suffix.lower() == ".npz":  # as Keras keeps MNIST
            return dataclasses.replace(read_arrays(path), task="classification")
        return read_published(name, path)


def _read_downloaded(name: str) -> Source:
    folder = download_folder(name)
    try:
        return read_published(name, folder)  # without importing TFDS, which takes seconds
    except MissingFiles:
        download(name, folder)
    return read_published(name, folder)


def _read_own(path: Path, settings: DataSettings) -> Source:
    if holds_arrays(path) and not (path.is_dir() and settings.target):
        return read_arrays(path)
    if path.is_dir():
        # A train.txt beside folders of images lists those images.
        may_be_tables = settings.target or not any(entry.is_dir() for entry in visible(path))
        if not (may_be_tables and tables_among(visible(path))):
            return read_folder(path, settings)
    return read_table(path, settings)
