import gzip
import shutil

import numpy as np
import pytest

from activations_jax.data import DataSettings, load
from activations_jax.data.published.mnist_cifar import read_published
from activations_jax.errors import UsageError


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return str(folder)


def with_first_labels(files, labels):
    content = bytearray(gzip.decompress(files["train-labels-idx1-ubyte.gz"]))
    content[8:16] = labels
    return files | {"train-labels-idx1-ubyte.gz": gzip.compress(content)}


def test_mnist_in_every_form_on_disk(tmp_path, small_mnist):
    images, labels, files = small_mnist
    plain = {name.removesuffix(".gz"): gzip.decompress(content) for name, content in files.items()}
    clean = load(DataSettings("mnist", write(tmp_path / "gz", files)))
    np.testing.assert_array_equal(clean.test.inputs[..., 0], images[100:])
    np.testing.assert_array_equal(clean.test.targets, labels[100:])

    np.savez(
        tmp_path / "keras.npz",
        x_train=images[:100],
        y_train=labels[:100],
        x_test=images[100:],
        y_test=labels[100:],
    )
    (tmp_path / "packed").mkdir()
    shutil.make_archive(tmp_path / "packed/mnist", "gztar", tmp_path, "gz")
    for path in [
        write(tmp_path / "plain", plain),
        write(tmp_path / "torchvision", {f"MNIST/raw/{name}": c for name, c in (files | plain).items()}),
        write(tmp_path / "dotted", {name.replace("-idx", ".idx").upper(): c for name, c in plain.items()}),
        write(tmp_path / "misnamed", {f"{name}.gz": c for name, c in plain.items()}),
        shutil.make_archive(tmp_path / "archive", "zip", tmp_path / "plain"),
        tmp_path / "packed",
        tmp_path / "gz/train-images-idx3-ubyte.gz",
        tmp_path / "keras.npz",
    ]:
        assert load(DataSettings("mnist", str(path))).checksum == clean.checksum, path


def test_mnist_and_fashion_mnist_are_told_apart(tmp_path, small_mnist):
    first = {"mnist": [5, 0, 4, 1, 9, 2, 1, 3], "fashion_mnist": [9, 0, 0, 3, 0, 2, 7, 2]}
    for name, labels in first.items():
        write(tmp_path / name / "raw", with_first_labels(small_mnist[2], labels))
    for name, labels in first.items():
        data = load(DataSettings(name, str(tmp_path), validation_from="first", validation_size=8))
        assert data.validation.targets.tolist() == labels
    with pytest.raises(UsageError, match="holds fashion_mnist, not mnist"):
        load(DataSettings("mnist", str(tmp_path / "fashion_mnist")))


@pytest.mark.parametrize(
    "damage",
    [
        lambda c: c[:-500],
        lambda c: gzip.decompress(c)[:-784],
        lambda c: b"",
        lambda c: b"<html>Not found</html>",
    ],
)
def test_a_damaged_mnist_file_is_named(tmp_path, small_mnist, damage):
    files, name = small_mnist[2], "t10k-images-idx3-ubyte.gz"
    with pytest.raises(UsageError, match=f"{name} is truncated or damaged"):
        load(DataSettings("mnist", write(tmp_path, files | {name: damage(files[name])})))


def test_a_missing_file_is_named(tmp_path, small_mnist):
    del small_mnist[2]["t10k-labels-idx1-ubyte.gz"]
    with pytest.raises(UsageError, match=r"lacks these files of mnist: t10k-labels-idx1-ubyte \("):
        load(DataSettings("mnist", write(tmp_path, small_mnist[2])))


def small_cifar(name):
    images = np.random.default_rng(0).integers(0, 256, (60, 32, 32, 3), np.uint8)
    labels = np.arange(60) % 10 + (90 if name == "cifar100" else 0)
    coarse = b"\x13" if name == "cifar100" else b""
    records = [
        coarse + bytes([label]) + b"".join(image[..., channel].tobytes() for channel in range(3))
        for image, label in zip(images, labels, strict=True)
    ]
    if name == "cifar100":
        return images, labels, {"train.bin": b"".join(records[:50]), "test.bin": b"".join(records[50:])}
    names = [f"data_batch_{i}.bin" for i in range(1, 6)] + ["test_batch.bin"]
    return images, labels, {name: b"".join(records[10 * i : 10 * i + 10]) for i, name in enumerate(names)}


@pytest.mark.parametrize("name", ["cifar10", "cifar100"])
def test_cifar_unpacked_and_archived(tmp_path, name):
    images, labels, files = small_cifar(name)
    data = load(DataSettings(name, write(tmp_path / "batches", files)))
    np.testing.assert_array_equal(data.test.inputs, images[50:])
    assert [data.preprocessing.classes[i] for i in data.test.targets] == labels[50:].tolist()
    archive = shutil.make_archive(tmp_path / name, "gztar", tmp_path, "batches")
    assert load(DataSettings(name, archive)).checksum == data.checksum
    write(tmp_path, {"cut.tar.gz": (tmp_path / archive).read_bytes()[:100_000]})
    with pytest.raises(UsageError, match=r"cut\.tar\.gz is truncated"):
        load(DataSettings(name, str(tmp_path / "cut.tar.gz")))


def test_cifar100_is_read_as_its_authors_lay_it_out(tmp_path):
    """https://www.cs.toronto.edu/~kriz/cifar.html, with the names that TFDS's Cifar100 builder unpacks.

    A record is a coarse label, a fine label, and 1024 bytes each of red, green and blue, row by row.
    """
    files = {"coarse_label_names.txt": b"fish\n", "fine_label_names.txt": b"apple\n"}
    fine = {"train": [37 * i % 100 for i in range(500)], "test": [91 * i % 100 for i in range(100)]}
    for seed, (split, labels) in enumerate(fine.items()):
        pixels = np.random.default_rng(seed).bytes
        files[f"{split}.bin"] = b"".join(bytes([label // 5, label]) + pixels(3072) for label in labels)
    write(tmp_path / "cifar-100-binary", files)
    (tmp_path / "downloads").mkdir()
    shutil.make_archive(tmp_path / "downloads/cifar-100-binary", "gztar", tmp_path, "cifar-100-binary")

    source = read_published("cifar100", tmp_path / "downloads")
    row, column, colour = np.indices((32, 32, 3))
    for split, labels in fine.items():
        assert source.labels[source.splits[split]].tolist() == labels
        content = np.frombuffer(files[f"{split}.bin"], np.uint8)
        expected = [content[3074 * i + 2 + 1024 * colour + 32 * row + column] for i in range(len(labels))]
        np.testing.assert_array_equal(source.inputs[source.splits[split]], expected)


@pytest.mark.parametrize("length", [0, 5 * 3073, 10 * 3073 - 1])
def test_a_cut_cifar_batch_is_named_even_between_two_records(tmp_path, length):
    files = small_cifar("cifar10")[2]
    files["data_batch_3.bin"] = files["data_batch_3.bin"][:length]
    with pytest.raises(UsageError, match=r"data_batch_3\.bin is truncated"):
        load(DataSettings("cifar10", write(tmp_path, files)))


def test_pickled_cifar_is_not_read(tmp_path):
    with pytest.raises(UsageError, match="binary version"):
        load(DataSettings("cifar10", write(tmp_path, {"cifar-10-batches-py/data_batch_1": b"\x80\x02"})))


@pytest.mark.parametrize(
    ("name", "sizes", "first_test_labels", "mean", "deviation"),
    [
        ("mnist", [54000, 6000, 10000], [7, 2, 1, 0, 4], [0.1307], [0.3081]),
        (
            "cifar10",
            [45000, 5000, 10000],
            [3, 8, 8, 0, 6],
            [0.4914, 0.4822, 0.4465],
            [0.2470, 0.2435, 0.2616],
        ),
    ],
)
def test_real_data_has_its_well_known_statistics(real_data, name, sizes, first_test_labels, mean, deviation):
    data = load(DataSettings(name, str(real_data / name)))
    assert [len(split.inputs) for split in (data.train, data.validation, data.test)] == sizes
    assert data.test.targets[:5].tolist() == first_test_labels
    np.testing.assert_allclose(np.divide(data.preprocessing.offset, 255), mean, atol=1e-3)
    np.testing.assert_allclose(np.divide(data.preprocessing.scale, 255), deviation, atol=1e-3)
    assert not data.imbalanced
