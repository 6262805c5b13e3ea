import numpy as np
from sklearn.datasets import load_digits, load_sample_image

from activations_jax.data import DataSettings, load


def test_digits_are_scikit_learns(tmp_path, load_file):
    digits, data = load_digits(), load(DataSettings())
    np.savez(tmp_path / "digits.npz", x=digits.images, y=digits.target)
    assert data.checksum == load_file(tmp_path / "digits.npz").checksum
    assert (data.test.inputs.shape, data.test.inputs.dtype) == ((360, 8, 8, 1), np.uint8)
    assert (data.task, data.outputs, data.imbalanced) == ("classification", 10, False)
    np.testing.assert_array_equal(data.preprocessing.encode(digits.data)[..., 0], digits.images)


def test_the_photograph_is_the_centre_of_the_original():
    picture = load(DataSettings("photograph", image_size=61)).picture
    block_means = load_sample_image("china.jpg")[:, 106:533].reshape(61, 7, 61, 7, 3).mean((1, 3)) / 255
    assert np.abs(picture.pixels - block_means).mean() < 0.02


def test_each_pixel_is_in_one_split_at_its_coordinates():
    data = load(DataSettings("photograph", image_size=9, normalize="none"))
    inputs, targets = map(np.concatenate, zip(data.train, data.validation, data.test, strict=True))
    column, row = np.rint((inputs.T + 1) * 4).astype(int)
    assert sorted(9 * row + column) == list(range(81))
    np.testing.assert_array_equal(targets, data.picture.pixels[row, column])
    np.testing.assert_array_equal(inputs, data.picture.coordinates[9 * row + column])
    np.testing.assert_array_equal(data.preprocessing.normalize(inputs), inputs)
    assert (data.task, data.outputs) == ("regression", 3)
