import numpy as np
import pytest

from activations_jax.data import DataSettings, load
from activations_jax.errors import UsageError


@pytest.fixture
def numbered(tmp_path):
    """Sorted by class, 700 : 200 : 100. Each example's one feature is its row."""
    np.savez(tmp_path / "d.npz", x=np.arange(1000), y=np.repeat([0, 1, 2], [700, 200, 100]))
    return tmp_path / "d.npz"


def rows(split):
    return split.inputs[:, 0].astype(int).tolist()


def test_splits_are_disjoint_complete_and_stratified(numbered, load_file):
    data = load_file(numbered)
    assert sorted(rows(data.train) + rows(data.validation) + rows(data.test)) == list(range(1000))
    assert np.bincount(data.test.targets).tolist() == [140, 40, 20]
    assert np.bincount(data.validation.targets).tolist() == [112, 32, 16]
    assert data.train.targets.tolist() == np.digitize(rows(data.train), [700, 900]).tolist()
    assert data.imbalanced


def test_a_smaller_training_set_is_a_stratified_part_of_the_larger(numbered, load_file):
    whole, part = load_file(numbered), load_file(numbered, train_size=50)
    assert rows(part.train) == rows(whole.train)[:50]
    assert np.bincount(part.train.targets).tolist() == [35, 10, 5]
    assert (rows(part.validation), rows(part.test)) == (rows(whole.validation), rows(whole.test))


@pytest.mark.parametrize(("end", "expected"), [("first", range(10)), ("last", range(40, 50))])
def test_validation_from_one_end(tmp_path, load_file, end, expected):
    x, y = np.arange(60), np.arange(60) % 2
    np.savez(tmp_path / "d.npz", x_train=x[:50], y_train=y[:50], x_test=x[50:], y_test=y[50:])
    data = load_file(tmp_path / "d.npz", validation_from=end, validation_size=10)
    assert rows(data.validation) == list(expected)
    assert sorted(rows(data.train)) == sorted(set(range(50)) - set(expected))
    assert rows(data.test) == list(range(50, 60))


def test_test_labels_change_neither_training_nor_validation(tmp_path, load_file):
    x, y = np.arange(90), np.arange(90) % 3
    loaded = []
    for y_test in (y[60:], np.zeros(30, int)):
        np.savez(tmp_path / "d.npz", x_train=x[:60], y_train=y[:60], x_test=x[60:], y_test=y_test)
        data = load_file(tmp_path / "d.npz")
        loaded.append((rows(data.train), rows(data.validation), data.preprocessing, data.imbalanced))
    assert loaded[0] == loaded[1]


def test_a_class_of_one_is_kept_for_training(tmp_path, load_file):
    np.savez(tmp_path / "d.npz", x=np.arange(41), y=["a", "b"] * 20 + ["c"])
    assert 40 in rows(load_file(tmp_path / "d.npz").train)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train_size": 641}, r"data.train_size is 641.* at most 640"),
        ({"validation_size": 800}, r"data.validation_size is 800.* at most 799"),
        ({"validation_from": "last"}, "class '2' has no example left for training"),
        ({"image_size": 8}, "data.image_size resizes image files only"),
        ({"normalize": "per_image"}, "needs images"),
    ],
)
def test_settings_that_the_data_cannot_meet(numbered, load_file, settings, message):
    with pytest.raises(UsageError, match=message):
        load_file(numbered, **settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "minst"}, "Did you mean mnist"),
        ({"normalize": "standardise"}, "Did you mean standard"),
        ({"train_size": -1}, "data.train_size is -1"),
        ({"name": "file"}, "needs data.path"),
        ({"path": "mine.csv"}, "Set data.name to file"),
        ({"name": "file", "path": "nowhere.csv"}, "nowhere.csv, which does not exist"),
        ({"name": "file", "path": __file__}, "not in a format"),
        ({"task": "regression"}, "is a classification data set"),
        ({"name": "photograph", "image_size": 9000}, "allows 2 to 427"),
    ],
)
def test_wrong_settings(settings, message):
    with pytest.raises(UsageError, match=message):
        load(DataSettings(**settings))
