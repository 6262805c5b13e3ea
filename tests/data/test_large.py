"""Data that stays on disk. The limit is lowered, so that small files count as large."""

import shutil
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from activations_jax.data import DataSettings, load, rows
from activations_jax.data.images import decoding
from activations_jax.errors import UsageError

RANDOM = np.random.default_rng(0)
BYTES = RANDOM.integers(0, 256, (300, 6, 5, 3), np.uint8)
FEATURES = RANDOM.standard_normal((300, 3)) + np.array([0, 1e9, 0])
FEATURES[7, 0] = 999999
LABELS = np.arange(300) % 3
INPUTS = {
    "bytes": BYTES,
    "copies": np.concatenate([BYTES[:200], BYTES[:99], BYTES[:1]]),
    "bytes as floats, channels first": BYTES.transpose(0, 3, 1, 2).astype(float),
    "grey fractions": np.asfortranarray(BYTES[..., 0] / 255),
    "a stray value and a far origin": FEATURES,
    "missing values": np.where(FEATURES > 1e9 + 1, np.nan, FEATURES),
    "integers": BYTES.reshape(300, -1).astype(">i8"),
}


@pytest.fixture
def as_large(monkeypatch):
    def loaded(path, **keys):
        with monkeypatch.context() as patch:
            patch.setattr(rows, "LARGE_BYTES", 0)
            patch.setattr(rows, "PIECE_BYTES", 1000)
            return load(DataSettings("file", str(path), **keys))

    return loaded


def assert_same(large, small):
    assert (large.checksum, large.preprocessing) == (small.checksum, small.preprocessing)
    assert large.notes == small.notes
    np.testing.assert_array_equal(large.test.inputs[:], small.test.inputs)
    np.testing.assert_array_equal(large.test_groups, small.test_groups)


@pytest.mark.parametrize("normalize", ["standard", "unit", "none"])
@pytest.mark.parametrize("name", INPUTS)
def test_mapped_arrays_give_what_an_npz_in_memory_gives(tmp_path, as_large, name, normalize):
    x = INPUTS[name]
    arrays = {"x_train": x[:250], "y_train": LABELS[:250], "X_Test": x[250:], "test_labels": LABELS[250:]}
    arrays = {"x": x, "y": LABELS} if name == "copies" else arrays
    np.savez_compressed(tmp_path / "all.npz", **arrays)
    for stem, array in arrays.items():
        np.save(tmp_path / f"{stem}.npy", array)
    small = load(DataSettings("file", str(tmp_path / "all.npz"), normalize=normalize))
    assert_same(load(DataSettings("file", str(tmp_path), normalize=normalize)), small)
    for path in (tmp_path, tmp_path / f"{next(iter(arrays))}.npy", tmp_path / "all.npz"):
        large = as_large(path, normalize=normalize)
        assert isinstance(large.train.inputs, rows.Rows) == (name != "missing values")
        assert_same(large, small)


def test_reading_takes_a_small_part_of_the_files_size(tmp_path, monkeypatch):
    np.save(tmp_path / "x.npy", RANDOM.integers(0, 256, (8000, 64, 64, 3), np.uint8))
    np.save(tmp_path / "y.npy", np.arange(8000) % 2)
    monkeypatch.setattr(rows, "LARGE_BYTES", 2**20)
    monkeypatch.setattr(rows, "PIECE_BYTES", 2**20)
    tracemalloc.start()
    load(DataSettings("file", str(tmp_path)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "x.npy").stat().st_size / 2


def test_images_are_decoded_once_and_again_after_a_change_or_an_interruption(tmp_path, as_large, monkeypatch):
    for number, pixels in enumerate(BYTES[:30]):
        (folder := tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        Image.fromarray(pixels if number > 5 else pixels[1:, :, 0]).save(folder / f"{number:02}.png")
    first = as_large(tmp_path)
    assert_same(first, load(DataSettings("file", str(tmp_path))))

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(decoding, "_decode", interrupt)
        assert as_large(tmp_path).checksum == first.checksum
        Image.fromarray(BYTES[99]).save(tmp_path / "a" / "00.png")
        with pytest.raises(KeyboardInterrupt):
            as_large(tmp_path)
    assert_same(changed := as_large(tmp_path), load(DataSettings("file", str(tmp_path))))
    assert changed.checksum != first.checksum


def test_mistakes_are_named(tmp_path, as_large, monkeypatch):
    np.save(tmp_path / "x.npy", np.where(np.arange(300)[:, None] == 250, np.inf, FEATURES))
    with pytest.raises(UsageError, match="one array of inputs and one of labels"):
        as_large(tmp_path / "x.npy")
    np.save(tmp_path / "y.npy", LABELS)
    with pytest.raises(UsageError, match=r"x\[250\] holds inf"):
        as_large(tmp_path)
    np.save(tmp_path / "other.npy", BYTES)
    with pytest.raises(UsageError, match="not named as inputs or labels"):
        as_large(tmp_path / "other.npy")
    (tmp_path / "x.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-8])
    with pytest.raises(UsageError, match="truncated"):
        as_large(tmp_path)
    np.save(tmp_path / "x.npy", np.array([{}] * 300))
    with pytest.raises(UsageError, match="never unpickled"):
        as_large(tmp_path)
    np.savez(tmp_path / "all.npz", x=BYTES, y=LABELS)
    full = shutil.disk_usage(tmp_path)._replace(free=10)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: full)
    with pytest.raises(UsageError, match="XDG_CACHE_HOME"):
        as_large(tmp_path / "all.npz")
