import jax
import numpy as np
import pytest

from activations_jax.data import DataSettings, Preprocessing, load
from activations_jax.errors import UsageError

X = np.random.default_rng(0).integers(0, 256, (120, 6, 5, 1), np.uint8)
Y = np.arange(120) % 12
ROWS = X.reshape(120, -1)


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
        {"x": X, "y": 0.9 * np.eye(12)[Y] + 0.1 / 12},
        {"x": X, "y": 2 * np.eye(12)[Y] - 1},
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
    data = load_arrays(x_train=X[9:] / 255, y_train=Y[9:], x_test=X[:9] / 255, y_test=Y[:9])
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
        ({"x": X, "y": Y, "x_test": ~X, "y_test": Y + 1}, "class '12' has no example left for training"),
        ({"x": X, "y": Y, "x_test": X, "y_test": Y}, "test split copies its train split"),
        ({"x": X, "y": Y, "x_test": X, "y_test": Y[::-1]}, "test split copies its train split"),
        ({"x": X, "y": Y, "x_val": X[70:30:-1], "y_val": Y[70:30:-1]}, "validation split copies its train"),
        ({"x": X, "y": Y, "x_val": ~X, "y_val": Y, "x_test": ~X, "y_test": Y}, "copies its validation"),
        ({"x": X, "y": Y, "x_test": ~X / 255, "y_test": Y}, "x has values of about 24.* x_test of 0.9"),
        ({"x": ROWS / 255, "y": Y, "x_test": ~ROWS, "y_test": Y}, "different units"),
        ({"x": X, "y": np.where(np.arange(120) == 95, 1e12, np.arange(120) / 7)}, r"such as 1e\+12"),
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


RANDOM = np.random.default_rng(1)
DOUBTFUL = {
    "counts from 2": RANDOM.integers(2, 15, 400),
    "counts from 0": RANDOM.poisson(3, 400),
    "prices": 100 * RANDOM.integers(1, 20, 400),
    "scores in fives": 5 * RANDOM.integers(0, 12, 400),
    "100 classes of 4": np.arange(400) // 4,
    "soft labels": RANDOM.dirichlet([1, 1, 1], 400),
}


@pytest.mark.parametrize("kind", DOUBTFUL)
def test_targets_that_could_be_either_are_asked_about(load_arrays, kind):
    x, y = RANDOM.normal(size=(400, 2)), DOUBTFUL[kind]
    with pytest.raises(UsageError, match=r"classes or amounts\. Set data\.task"):
        load_arrays(x=x, y=y)
    assert load_arrays(x=x, y=y, task="regression").outputs == y[0].size
    assert load_arrays(x=x, y=y, task="classification").outputs == (3 if y.ndim == 2 else len(set(y)))


@pytest.mark.parametrize("shape", [(32, 32, 13), (12, 20, 5), (9, 9, 20), (20, 30, 2)])
def test_channels_come_first_or_last(load_arrays, shape):
    x = RANDOM.normal(size=(120, *shape)).astype(np.float32)
    first, last = load_arrays(x=x.transpose(0, 3, 1, 2), y=Y), load_arrays(x=x, y=Y)
    assert first.preprocessing.input_shape == shape
    assert first.checksum == last.checksum
    np.testing.assert_array_equal(first.preprocessing.encode(x[:2].transpose(0, 3, 1, 2)), x[:2])


@pytest.mark.parametrize(("normalize", "keep_integers"), [("standard", True), ("none", False)])
def test_token_ids_arrive_as_the_same_integers(tmp_path, normalize, keep_integers):
    ids = RANDOM.integers(2**24, 2**25, (120, 7))  # too large for float32
    np.savez(tmp_path / "d.npz", x=ids[:99], y=Y[:99], x_test=ids[99:], y_test=Y[99:])
    data = load(DataSettings("file", str(tmp_path / "d.npz"), normalize=normalize), keep_integers)
    saved = Preprocessing.from_json(data.preprocessing.to_json())
    for arrived in (data.test.inputs, jax.jit(saved.normalize)(saved.encode(ids[99:].tolist()))):
        np.testing.assert_array_equal(np.asarray(arrived), ids[99:].astype(np.int32), strict=True)
    assert saved.input_dtype == np.int32
    with pytest.raises(UsageError, match="trained on 32-bit integers"):
        saved.encode(ids + 0.5)


@pytest.mark.parametrize(("x", "keep_integers"), [(ROWS, False), (ROWS / 1, True), (X, True)])
def test_other_inputs_are_standardised(tmp_path, x, keep_integers):
    np.savez(tmp_path / "d.npz", x=x, y=Y)
    data = load(DataSettings("file", str(tmp_path / "d.npz")), keep_integers)
    normalized = data.preprocessing.normalize(data.train.inputs)
    assert normalized.dtype == data.preprocessing.input_dtype == np.float32
    assert normalized.std() == pytest.approx(1, abs=1e-4)
