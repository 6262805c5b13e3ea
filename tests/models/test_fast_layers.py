"""Our convolution, pooling and batch norm against JAX's and Flax's own, in value and gradients."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from jax import lax

from activations_jax.models.layers import convolution, pooling, tile_by_tile
from activations_jax.models.layers.normalization import BatchNorm, local_response_norm

quick = settings(max_examples=16, deadline=None, derandomize=True, database=None)
sides = st.integers(1, 19)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def value_and_gradients(function, *arguments, dtype=jnp.float32, returns=None):
    def both(*arguments):
        y, pull_back = jax.vjp(function, *(each.astype(dtype) for each in arguments))
        assert y.dtype == (returns or dtype)
        return y, *pull_back(jnp.asarray(normal(*y.shape, seed=1), jnp.bfloat16).astype(y.dtype))

    return [np.asarray(each, float) for each in jax.tree.leaves(jax.jit(both)(*arguments))]


def errors(results, references):
    assert [each.shape for each in results] == [each.shape for each in references]
    return np.array(
        [np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(results, references, strict=True)]
    )


def stock_convolution(x, kernel, stride, padding):
    images = jnp.moveaxis(x, 2, 0)
    y = lax.conv_general_dilated(
        images, kernel, (stride,) * 2, padding, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )
    return jnp.moveaxis(y, 0, 2)


def stock_pool(x, size, stride):
    return jnp.moveaxis(nn.max_pool(jnp.moveaxis(x, 2, 0), (size, size), (stride, stride)), 0, 2)


@quick
@given(
    sides, sides, st.integers(1, 5), st.sampled_from([1, 3, 5, 16]), st.sampled_from([3, 3, 5, 1, 2, 4, 11]),
    st.sampled_from([1, 1, 2, 4]), st.sampled_from(["SAME", "VALID"]),
)  # fmt: skip
@example(32, 32, 2, 16, 3, 1, "SAME")
@example(8, 6, 2, 192, 3, 1, "SAME")  # the most points on both axes, so the worst rounding
@example(27, 27, 2, 8, 5, 1, "SAME")
@example(9, 14, 3, 8, 3, 1, "VALID")
@example(35, 35, 2, 3, 11, 4, "VALID")
@example(16, 15, 2, 16, 3, 2, "SAME")
@example(1, 1, 2, 16, 3, 4, "SAME")
def test_convolution(height, width, batch, channels, size, stride, padding):
    if padding == "VALID":
        height, width = max(height, size), max(width, size)
    arguments = normal(height, width, batch, channels), normal(size, size, channels, 7, seed=2)
    ours, stock = (
        value_and_gradients(functools.partial(function, stride=stride, padding=padding), *arguments)
        for function in (convolution.convolve, stock_convolution)
    )
    assert errors(ours, stock).max() < 1e-4


@settings(quick, max_examples=8)
@given(sides, sides, st.integers(3, 5), st.sampled_from(["SAME", "VALID"]))
@example(32, 32, 3, "SAME")
@example(27, 13, 5, "SAME")
@example(2, 2, 3, "SAME")
def test_convolution_tile_by_tile(height, width, size, padding):
    if padding == "VALID":
        height, width = max(height, size), max(width, size)
    arguments = normal(height, width, 3, 5), normal(size, size, 5, 7, seed=2)
    pads = tuple(lax.padtype_to_pads((height, width), (size, size), (1, 1), padding))
    ours = value_and_gradients(lambda x, kernel: tile_by_tile.convolve(x, kernel, pads), *arguments)
    stock = value_and_gradients(functools.partial(stock_convolution, stride=1, padding=padding), *arguments)
    assert errors(ours, stock).max() < 1e-4


@settings(quick, max_examples=5)
@given(sides, sides, st.sampled_from([3, 16]), st.sampled_from([3, 5]), st.sampled_from([1, 1, 2]))
@example(8, 8, 32, 3, 1)
def test_convolution_in_bfloat16(height, width, channels, size, stride):
    arguments = normal(height, width, 4, channels), normal(size, size, channels, 8, seed=2)
    ours, stock = (
        functools.partial(function, stride=stride, padding="SAME")
        for function in (convolution.convolve, stock_convolution)
    )
    exact = value_and_gradients(stock, *arguments)
    our_error = errors(value_and_gradients(ours, *arguments, dtype=jnp.bfloat16, returns=jnp.float32), exact)
    stock_error = errors(value_and_gradients(stock, *arguments, dtype=jnp.bfloat16), exact)
    assert (our_error <= 2 * stock_error).all()


@quick
@given(sides, sides, st.sampled_from([(2, 2), (3, 2), (3, 1), (2, 3)]), st.booleans())
def test_pooling(height, width, window, ties):
    size, stride = window
    x = normal(max(height, size), max(width, size), 3, 4)
    x = np.maximum(x.round(), 0) if ties else x
    ours, stock = (
        value_and_gradients(functools.partial(function, size=size, stride=stride), x)
        for function in (pooling.max_pool, stock_pool)
    )
    np.testing.assert_array_equal(ours[0], stock[0])
    np.testing.assert_allclose(ours[1], stock[1], atol=1e-6)


@pytest.mark.parametrize("size", [2, 3])
def test_pooling_in_bfloat16(size):
    x = np.asarray(jnp.asarray(normal(11, 12, 3, 4), jnp.bfloat16), np.float32)
    ours, stock = (functools.partial(each, size=size, stride=2) for each in (pooling.max_pool, stock_pool))
    exact = value_and_gradients(stock, x)
    our_error, stock_error = (
        errors(value_and_gradients(each, x, dtype=jnp.bfloat16), exact) for each in (ours, stock)
    )
    assert (our_error <= 2 * stock_error).all()


def test_pooling_passes_a_nan_on():
    x = normal(2, 2, 1, 1)
    x[1, 0] = np.nan
    assert np.isnan(value_and_gradients(lambda x: pooling.max_pool(x, 2, 2), x)[0]).all()


def test_accelerators_use_their_own_layers(monkeypatch):
    def layers(x, kernel):
        return pooling.max_pool(convolution.convolve(x, kernel, 1, "SAME"), 3, 2)

    arguments = normal(9, 8, 2, 6), normal(3, 3, 6, 5)
    on_cpu = value_and_gradients(layers, *arguments)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    traced = str(jax.make_jaxpr(lambda *each: layers(*each))(*arguments))
    assert "conv_general_dilated" in traced and "reduce_window" in traced
    assert errors(value_and_gradients(lambda *each: layers(*each), *arguments), on_cpu).max() < 1e-4


@pytest.mark.parametrize("shape", [(12, 5), (4, 3, 6, 16), (3, 3, 5, 600)])
@pytest.mark.parametrize("train", [True, False])
def test_batch_norm(shape, train):
    x, (scale, bias, mean, variance) = 2 * normal(*shape) + 1, normal(4, shape[-1], seed=3)

    def apply(layer, x, scale, bias):
        variables = {
            "params": {"scale": scale, "bias": bias},
            "batch_stats": {"mean": mean, "var": variance**2},
        }
        y, changed = layer(not train, momentum=0.9).apply(variables, x, mutable=["batch_stats"])
        return jnp.concatenate([y.ravel(), *jax.tree.leaves(lax.stop_gradient(changed))])

    ours, stock = (
        value_and_gradients(functools.partial(apply, layer), x, scale, bias)
        for layer in (BatchNorm, nn.BatchNorm)
    )
    assert errors(ours, stock).max() < 1e-4


def test_local_response_norm():
    x = normal(2, 20)
    sums = np.stack([np.square(x[:, max(channel - 5, 0) : channel + 6]).sum(1) for channel in range(20)], 1)
    np.testing.assert_allclose(local_response_norm(x), x / np.sqrt(1 + sums), rtol=1e-5)
