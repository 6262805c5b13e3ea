"""An activation as a NumPy function in float64, compiled once whatever the size of its input."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from activations_jax.functions import Activation

_BLOCK = 4096


def curve(activation: Activation, x: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The values and slopes of an element-wise activation at `x`."""
    x = np.asarray(x, np.float64)
    blocks = np.resize(x, (x.size // _BLOCK + 1, _BLOCK))
    samples = np.concatenate([value_and_gradient(activation, block) for block in blocks], axis=1)
    return samples[0, : x.size].reshape(x.shape), samples[1, : x.size].reshape(x.shape)


def value_and_gradient(activation: Activation, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """f(x), and the gradient that flows back from ones, or from random signs if f works over an axis.

    Either way the squares of the gradient add up to those of the Jacobian, on average.
    """
    with jax.enable_x64(True):
        value, gradient = _compiled(activation, x.shape)(x)
    return np.asarray(value, np.float64), np.asarray(gradient, np.float64)


@functools.lru_cache(maxsize=256)
def _compiled(activation: Activation, shape: tuple[int, ...]) -> Callable:
    def both(x: jax.Array) -> tuple[jax.Array, jax.Array]:
        y, pullback = jax.vjp(activation, x)
        if activation.elementwise:
            return y, pullback(jnp.ones_like(y))[0]
        return y, pullback(jnp.asarray(np.random.default_rng(0).choice([-1, 1], y.shape), y.dtype))[0]

    # Compiled ahead of time, a call returns numbers even while a model's initialiser is being traced.
    return jax.jit(both).lower(jax.ShapeDtypeStruct(shape, np.float64)).compile()
