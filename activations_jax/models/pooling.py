"""Max pooling over a feature map, with a gradient that is fast on a CPU."""

import functools
import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from activations_jax.models.feature_maps import on_cpu


def max_pool(x: jax.Array, size: int, stride: int) -> jax.Array:
    """Pool (height, width, batch, channels) without padding. Of equal values the first wins, as in Flax."""
    if not on_cpu():
        return lax.reduce_window(x, -np.inf, lax.max, (size, size, 1, 1), (stride, stride, 1, 1), "VALID")
    return _max_pool(x, size, stride, x.shape[:2])


def _candidates(x: jax.Array, size: int, stride: int) -> list[jax.Array]:
    """For each place in the window, in reading order, the pixel that every window has there."""
    rows, columns = (length - size + 1 for length in x.shape[:2])
    return [
        lax.slice(x, (i, j, 0, 0), (i + rows, j + columns, *x.shape[2:]), (stride, stride, 1, 1))
        for i, j in itertools.product(range(size), repeat=2)
    ]


@functools.partial(jax.custom_vjp, nondiff_argnums=(1, 2, 3))
def _max_pool(x: jax.Array, size: int, stride: int, extent: tuple[int, ...]) -> jax.Array:
    return functools.reduce(jnp.maximum, _candidates(x, size, stride))


def _forward(x: jax.Array, size: int, stride: int, extent: tuple[int, ...]) -> tuple[jax.Array, jax.Array]:
    best, *others = _candidates(x, size, stride)
    winner = jnp.zeros(best.shape, jnp.int8)
    for place, candidate in enumerate(others, start=1):
        winner = jnp.where(candidate > best, jnp.int8(place), winner)
        best = jnp.maximum(best, candidate)
    return best, winner


def _backward(
    size: int, stride: int, extent: tuple[int, ...], winner: jax.Array, grad: jax.Array
) -> tuple[jax.Array]:
    """Cut the input into stride × stride blocks; each asks the few windows over it where they won."""
    rows, columns = (math.ceil(length / stride) for length in extent)
    total = jnp.zeros((), grad.dtype)
    for i, j in itertools.product(range(math.ceil(size / stride)), repeat=2):
        row, column = np.ogrid[i * stride : (i + 1) * stride, j * stride : (j + 1) * stride]
        places = np.where((row < size) & (column < size), row * size + column, -1).astype(np.int8)
        shift = [(i, rows - grad.shape[0] - i), (j, columns - grad.shape[1] - j), (0, 0), (0, 0)]
        shifted_winner, shifted_grad = (jnp.pad(each, shift)[:, None, :, None] for each in (winner, grad))
        total = total + jnp.where(shifted_winner == places[None, :, None, :, None, None], shifted_grad, 0)
    return (total.reshape(rows * stride, columns * stride, *grad.shape[2:])[: extent[0], : extent[1]],)


_max_pool.defvjp(_forward, _backward)
