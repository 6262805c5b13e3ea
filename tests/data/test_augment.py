import jax
import numpy as np

from activations_jax.data.augment import flip_and_crop


def test_every_flip_and_shift_is_equally_likely_and_nothing_else_occurs():
    image = np.arange(1, 1 + 16 * 8 * 2).reshape(16, 8, 2).astype(np.float32)
    padded = [np.pad(each, [(2, 2), (1, 1), (0, 0)]) for each in (image, image[:, ::-1])]
    expected = {each[i : i + 16, j : j + 8].tobytes() for each in padded for i in range(5) for j in range(3)}
    bits = np.random.default_rng(0).integers(2**32, size=9000, dtype=np.uint32)
    results = np.asarray(jax.jit(flip_and_crop)(np.broadcast_to(image, (9000, *image.shape)), bits))
    found, counts = np.unique(results, axis=0, return_counts=True)
    assert {each.tobytes() for each in found} == expected
    assert counts.min() > 230 and counts.max() < 370
