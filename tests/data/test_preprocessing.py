import json

import jax
import numpy as np
import pytest
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from activations_jax.data import Preprocessing
from activations_jax.errors import UsageError


@pytest.fixture
def features(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal([0, 500, 7], [1, 30, 0], (200, 3))
    np.savez(tmp_path / "features.npz", x=x, y=rng.normal([100, -1], [20, 0.1], (200, 2)))
    return tmp_path / "features.npz"


@pytest.fixture
def images(tmp_path):
    x = np.random.default_rng(0).integers(0, [256, 100, 30], (40, 6, 5, 3)).astype(np.uint8)
    np.savez(tmp_path / "images.npz", x=x, y=["dog", "cat"] * 20)
    return tmp_path / "images.npz"


@pytest.mark.parametrize(
    ("method", "scaler"),
    [("standard", StandardScaler()), ("unit", MinMaxScaler()), ("symmetric", MinMaxScaler((-1, 1)))],
)
def test_columns_are_scaled_as_by_scikit_learn_on_the_training_split(features, load_file, method, scaler):
    data = load_file(features, normalize=method)
    expected = scaler.fit(data.train.inputs).transform(data.test.inputs)
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        np.testing.assert_allclose(
            jax.jit(data.preprocessing.normalize)(data.test.inputs), expected, atol=1e-5
        )


@pytest.mark.parametrize(
    ("method", "reference"),
    [
        ("standard", lambda x: (x - x.mean((0, 1, 2))) / x.std((0, 1, 2))),
        ("unit", lambda x: x / 255),
        ("symmetric", lambda x: x / 127.5 - 1),
        ("per_image", lambda x: np.stack([(image - image.mean()) / image.std() for image in x])),
        ("none", lambda x: x),
    ],
)
def test_images(images, load_file, method, reference):
    data = load_file(images, normalize=method)
    normalized = jax.jit(data.preprocessing.normalize)(data.train.inputs)
    assert normalized.dtype == np.float32
    np.testing.assert_allclose(normalized, reference(data.train.inputs.astype(float)), atol=1e-5)


def test_a_blank_image_standardises_to_zero(images, load_file):
    normalize = load_file(images, normalize="per_image").preprocessing.normalize
    np.testing.assert_allclose(normalize(np.full((1, 6, 5, 3), 9, np.uint8)), 0, atol=1e-4)


def test_decode_gives_the_users_labels_and_units(images, features, load_file):
    assert load_file(images).preprocessing.decode([[0.1, 2.0], [3.0, -1.0]]).tolist() == ["dog", "cat"]
    data = load_file(features)
    standardised = StandardScaler().fit(data.train.targets).transform(data.test.targets)
    np.testing.assert_allclose(data.preprocessing.decode(standardised), data.test.targets, rtol=1e-5)


def test_json_round_trip(images, features, tmp_path, load_file):
    (tmp_path / "t.csv").write_text("a,b,label\n" + "1.5,x,0\n,y,1\n" * 10, encoding="utf-8")
    for path in (images, features, tmp_path / "t.csv"):
        preprocessing = load_file(path).preprocessing
        saved = json.loads(json.dumps(preprocessing.to_json(), allow_nan=False))
        assert saved == preprocessing.to_json()
        assert {Preprocessing.from_json(saved)} == {preprocessing}


def test_encode_takes_arrays_as_users_lay_them_out(images, load_file):
    data = load_file(images)
    x = data.test.inputs
    for raw, expected in [(x.tolist(), x), (x.astype(float), x), (x.transpose(0, 3, 1, 2), x), (x[0], x[:1])]:
        np.testing.assert_array_equal(data.preprocessing.encode(raw), expected, strict=True)


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (np.zeros((2, 5, 6, 3)), r"shape \(2, 5, 6, 3\), and the model takes \(N, 6, 5, 3\)"),
        (np.full((2, 6, 5, 3), 0.5), "trained on pixels from 0 to 255"),
        (np.full((2, 6, 5, 3), 40000), "trained on pixels from 0 to 255"),
        (np.full((2, 6, 5, 3), np.nan), r"inputs\[0\] holds nan"),
        ("absent.png", "absent.png does not exist"),
    ],
)
def test_encode_refuses(images, load_file, raw, message):
    with pytest.raises(UsageError, match=message):
        load_file(images).preprocessing.encode(raw)


def test_new_inputs_that_cannot_be_read_are_refused_by_name(tmp_path, load_file):
    rows = "".join(f"{i / 7},{'ab'[i % 2]}\n" for i in range(40))
    (tmp_path / "old.csv").write_text(f"x,label\n{rows}", encoding="utf-8")
    (tmp_path / "new.csv.bz2").write_bytes(b"x\n0.5\n")
    with pytest.raises(UsageError, match=r"new\.csv\.bz2"):
        load_file(tmp_path / "old.csv").preprocessing.encode(tmp_path / "new.csv.bz2")
