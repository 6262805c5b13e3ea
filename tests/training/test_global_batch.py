import flax.linen as nn
import jax
import numpy as np
import pytest
from scipy import stats

import activations_jax as aj
from activations_jax.training.devices import AXIS
from activations_jax.training.global_batch import GlobalBatch


class TwoDropouts(nn.Module):
    @nn.compact
    def __call__(self, x):
        return [nn.Dropout(0.3)(x, deterministic=False) for _ in range(2)]


def on_devices(module, x, devices, seed=0):
    batch = GlobalBatch(devices)

    def apply(x):
        variables = module.init({"params": jax.random.key(0), "dropout": jax.random.key(0)}, x)
        with nn.intercept_methods(batch.intercept):
            return module.apply(variables, x, rngs=batch.random_streams(jax.random.key(seed)), mutable=True)[
                0
            ]

    shared = x.reshape(devices, -1, *x.shape[1:])
    return jax.tree.map(lambda y: np.reshape(np.asarray(y), x.shape), jax.pmap(apply, AXIS)(shared))


def test_dropout_masks_are_independent_and_do_not_depend_on_the_devices():
    x = np.ones((128, 2048), np.float32)
    first, second = on_devices(TwoDropouts(), x, 4)
    np.testing.assert_array_equal(on_devices(TwoDropouts(), x, 1), [first, second])
    np.testing.assert_allclose(np.unique(first), [0, 1 / 0.7], rtol=1e-6)
    assert (first == 0).mean() == pytest.approx(0.3, abs=0.004)
    # Between any two examples, of any layer or seed, as chance has it for 2,048 draws.
    correlations = np.corrcoef(np.vstack([first, second, on_devices(TwoDropouts(), x, 4, seed=1)[0]]))
    between = correlations[np.triu_indices(len(correlations), 1)] * np.sqrt(2048)
    assert np.abs(between).max() < 5.5
    assert between.std() == pytest.approx(1, abs=0.03)


def test_dropout_can_share_a_mask_along_axes():
    y = on_devices(
        nn.Dropout(0.5, broadcast_dims=(1, -2), deterministic=False), np.ones((8, 3, 3, 64), np.float32), 4
    )
    assert (y == y[:, :1, :1]).all()
    assert len(np.unique(y, axis=0)) == 8


def test_batch_norm_sees_the_global_batch():
    x = np.arange(24, dtype=np.float32).reshape(8, 3)
    y = on_devices(nn.BatchNorm(use_running_average=False), x, 4)
    np.testing.assert_allclose(y, (x - x.mean(0)) / x.std(0), atol=1e-5)


def test_a_random_activation_draws_alike_on_any_number_of_devices():
    x = -np.ones((8, 500), np.float32)
    slopes = -on_devices(aj.Layer("rrelu"), x, 4)
    np.testing.assert_array_equal(slopes, -on_devices(aj.Layer("rrelu"), x, 1))
    assert stats.kstest(slopes.ravel(), stats.uniform(1 / 8, 1 / 3 - 1 / 8).cdf).pvalue > 0.001
    assert len(np.unique(slopes, axis=0)) == 8
