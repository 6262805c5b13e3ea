"""Max pooling over a feature map, with a gradient that is fast on a CPU."""

import functools
import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from activations_jax.models.layers.feature_maps import on_cpu, stored
from activations_jax.models.layers.patches import PADDING, copies, take_rows, windows


def max_pool(x: jax.Array, size: int, stride: int) -> jax.Array:
    """Pool (height, width, batch, channels) without padding. Of equal values the first wins, as in Flax."""
    if not on_cpu():
        return lax.reduce_window(x, -np.inf, lax.max, (size, size, 1, 1), (stride, stride, 1, 1), "VALID")
    return _max_pool(stored(x), size, stride, x.shape[:2])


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
    return best, stored(winner)


def _backward(
    size: int, stride: int, extent: tuple[int, ...], winner: jax.Array, grad: jax.Array
) -> tuple[jax.Array]:
    """Each pixel asks the few windows over it whether it won them."""
    under_windows = windows(extent, [(0, 0), (0, 0)], (size, size), (stride, stride))
    shape, pixels = (*extent, *grad.shape[2:]), math.prod(extent)
    winner, grad = (each.reshape(math.prod(each.shape[:2]), -1) for each in (winner, grad))
    total = jnp.zeros((), grad.dtype)
    for found in copies(under_windows.ravel(), pixels):
        window, place = np.divmod(np.maximum(found, 0), size * size)
        place = np.where(found == PADDING, PADDING, place).astype(np.int8)
        total += jnp.where(take_rows(winner, window) == place[:, None], take_rows(grad, window), 0)
    return (total.reshape(shape),)


_max_pool.defvjp(_forward, _backward)
