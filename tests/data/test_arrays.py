import numpy as np
import pytest

from activations_jax.errors import UsageError

X = np.random.default_rng(0).integers(0, 256, (120, 6, 5, 1), np.uint8)
Y = np.arange(120) % 12


@pytest.fixture
def load_arrays(tmp_path, load_file):
    def load(task="auto", **arrays):
        np.savez_compressed(tmp_path / "d.npz", **arrays)
        return load_file(tmp_path / "d.npz", task=task)

    return load


@pytest.mark.parametrize(
    "arrays",
    [
        {"images": X[..., 0], "labels": Y[:, None], "class_names": np.array([{}])},
        {"X": X.astype(float), "Y": Y.astype(float)},
        {"arr_0": X.transpose(0, 3, 1, 2), "arr_1": Y + 1},
        {"data": X.astype(int), "target": 7 * Y - 3},
        {"x": X, "y": np.eye(12)[Y]},
        {"x": X, "y": Y.astype(str)},
        {"x": X, "y": np.char.add(b"class ", (Y + 10).astype(bytes))},
    ],
)
def test_other_spellings_give_the_same_data(load_arrays, arrays):
    assert load_arrays(**arrays).checksum == load_arrays(x=X, y=Y).checksum


@pytest.mark.parametrize("form", ["{role}_{split}", "{split}_{role}", "{role}{split}"])
def test_the_users_splits_are_kept(load_arrays, form):
    rows = {"train": slice(80), "val": slice(80, 100), "Test": slice(100, 120)}
    data = load_arrays(
        **{form.format(role=role, split=s): a[rows[s]] for s in rows for role, a in {"x": X, "y": Y}.items()}
    )
    np.testing.assert_array_equal(data.test.inputs, X[100:])
    assert sorted(map(bytes, data.validation.inputs)) == sorted(map(bytes, X[80:100]))
    assert len(data.train.inputs) == 80


def test_fractional_pixels_stay_as_they_are(load_arrays):
    data = load_arrays(x_train=X / 255, y_train=Y, x_test=X[:9] / 255, y_test=Y[:9])
    np.testing.assert_array_equal(data.test.inputs, np.float32(X[:9] / 255), strict=True)
    with pytest.raises(UsageError, match="not files"):
        data.preprocessing.encode("cat.png")


def test_missing_features_are_imputed(load_arrays):
    data = load_arrays(x=np.array([[1.0, 7.0], [2.0, np.nan]] * 60), y=Y)
    assert set(data.train.inputs[:, 1]) == {7}
    assert data.preprocessing.encode(np.array([[5, np.nan]])).tolist() == [[5, 7]]


@pytest.mark.parametrize(
    ("y", "task", "outputs"),
    [
        (Y > 3, "classification", 2),
        (np.arange(120) % 24, "classification", 24),
        (Y / 7, "regression", 1),
        (np.arange(120) * 1000, "regression", 1),
        (np.stack([Y, -Y], axis=1), "regression", 2),
    ],
)
def test_the_task_is_inferred(load_arrays, y, task, outputs):
    data = load_arrays(x=X, y=y)
    assert (data.task, data.outputs) == (task, outputs)


def test_an_ambiguous_task_must_be_named(load_arrays):
    counts = np.minimum(np.arange(120), 22)
    with pytest.raises(UsageError, match=r"Set data\.task"):
        load_arrays(x=X, y=counts)
    data = load_arrays(x=X, y=counts, task="regression")
    assert (data.train.targets.dtype, data.train.targets.max(), data.imbalanced) == (np.float32, 22, False)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"pictures": X, "y": Y}, "holds 'pictures', 'y'. It needs"),
        ({"x": X, "y": Y, "x_test": X}, "It needs one array of inputs and one of labels"),
        ({"x": X, "images": X, "y": Y}, "It needs one array"),
        ({"x": X, "y": Y[:-1]}, r"y has \(119,\)"),
        ({"x": X, "y": Y.astype(object)}, "never unpickled"),
        ({"x": X, "y": np.where(Y == 5, np.nan, Y)}, r"y\[5\] holds nan"),
        ({"x": np.where(Y == 7, 1e300, Y), "y": Y}, r"x\[7\] holds 1e\+300"),
        ({"x": X, "y": Y, "x_test": X[:, :4], "y_test": Y}, "differ between the splits"),
        ({"x": X, "y": Y, "x_test": X, "y_test": Y + 1}, "class '12' has no example left for training"),
        ({"x": X, "y": 0 * Y}, "the one class '0'"),
        ({"x": X[:2], "y": Y[:2]}, "too few examples"),
        ({"x": X, "y": Y.astype(str), "task": "regression"}, "the targets are text"),
        ({"x": X, "y": np.arange(120) / 7, "task": "classification"}, "120 classes among 120"),
    ],
)
def test_refusals(load_arrays, arrays, message):
    with pytest.raises(UsageError, match=message):
        load_arrays(**arrays)


def test_a_truncated_file_is_refused(tmp_path, load_file):
    np.savez(path := tmp_path / "d.npz", x=X, y=Y)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(UsageError, match=r"d\.npz is truncated"):
        load_file(path)


def test_too_large_for_memory(load_arrays, little_memory):
    with pytest.raises(UsageError, match=r"Set data\.path to a file with fewer examples"):
        load_arrays(x=X, y=Y)
