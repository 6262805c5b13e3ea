import gzip

import numpy as np
import pytest

from activations_jax.data import DataSettings, load


@pytest.fixture(autouse=True)
def _own_tfds_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tensorflow_datasets"))


@pytest.fixture
def load_file():
    return lambda path, **settings: load(DataSettings("file", str(path), **settings))


@pytest.fixture
def small_mnist():
    """Random images in MNIST's format: the arrays, and each published file's name with its content."""
    images = np.random.default_rng(0).integers(0, 256, (120, 28, 28), np.uint8)
    labels = np.arange(120, dtype=np.uint8) % 10

    def idx(array):
        return gzip.compress(
            bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()
        )

    return (
        images,
        labels,
        {
            "train-images-idx3-ubyte.gz": idx(images[:100]),
            "train-labels-idx1-ubyte.gz": idx(labels[:100]),
            "t10k-images-idx3-ubyte.gz": idx(images[100:]),
            "t10k-labels-idx1-ubyte.gz": idx(labels[100:]),
        },
    )


@pytest.fixture
def little_memory(monkeypatch):
    """A machine with 10 kB free."""
    import psutil

    memory = psutil.virtual_memory()._replace(available=10_000)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)


@pytest.fixture
def load_frame():
    return lambda frame, **settings: load(DataSettings("file", frame, **settings))
