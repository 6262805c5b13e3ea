"""Cutting an image into overlapping windows, which convolution and pooling on a CPU start from."""

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.models.layers.feature_maps import stored

PADDING = -1


def windows(
    extent: tuple[int, ...], pads: list[tuple[int, int]], shape: tuple[int, int], strides: tuple[int, int]
) -> np.ndarray:
    """The number of the pixel at each [window row, window column, row within, column within]."""
    pixels = np.pad(np.arange(np.prod(extent), dtype=np.int32).reshape(extent), pads, constant_values=PADDING)
    return np.lib.stride_tricks.sliding_window_view(pixels, shape)[:: strides[0], :: strides[1]]


def take_rows(x: jax.Array, index: np.ndarray) -> jax.Array:
    """`x[index.ravel()]` for a matrix, with zeros for PADDING.

    JAX's gradient of this is a scatter, which runs on one core. Ours is again a few gathers.
    """
    index, rows = index.ravel(), len(x)

    def forward(x: jax.Array) -> jax.Array:
        return _take(x, index)

    def backward(_: None, grad: jax.Array) -> tuple[jax.Array]:
        first, *others = (_take(grad, places) for places in copies(index, rows))
        return (sum(others, first),)

    take = jax.custom_vjp(forward)
    take.defvjp(lambda x: (forward(x), None), backward)
    return take(stored(x))


def _take(x: jax.Array, index: np.ndarray) -> jax.Array:
    taken = jnp.asarray(x).at[np.maximum(index, 0)].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return jnp.where(index[:, None] == PADDING, 0, taken) if PADDING in index else taken


def copies(index: np.ndarray, rows: int) -> np.ndarray:
    """Where in `index` each row stands for the first time, the second time, and so on."""
    places = np.argsort(index, kind="stable")[np.count_nonzero(index == PADDING) :]
    row = index[places]
    occurrence = np.arange(len(row)) - np.searchsorted(row, row)
    found = np.full((occurrence.max() + 1, rows), PADDING, np.int32)
    found[occurrence, row] = places
    return found
