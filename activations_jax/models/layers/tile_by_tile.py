"""Winograd's convolution a tile at a time, for narrow layers.

Those do so little arithmetic on each value that they wait for memory, and one tile stays in a core's cache.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from activations_jax.models.layers import winograd
from activations_jax.models.layers.feature_maps import stored
from activations_jax.models.layers.winograd import Pads, Transforms

MOST_POINTS = 10, 10


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def convolve(x: jax.Array, kernel: jax.Array, pads: Pads) -> jax.Array:
    """As `winograd.convolve`."""
    return _sweep(x, kernel, pads)[0]


def _backward(pads: Pads, saved: tuple[jax.Array, jax.Array], grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The gradient in x is a convolution with the mirrored kernel. Its product with x is linear in that
    kernel, and has the kernel's gradient as its slope. So one sweep gives both, and no tile is kept."""
    x, kernel = saved
    pads = [(len(kernel) - 1 - before, len(kernel) - 1 - after) for before, after in pads]
    in_x, in_kernel = _sweep(grad, _mirrored(kernel), pads, x)
    return in_x, _mirrored(in_kernel)


convolve.defvjp(lambda x, kernel, pads: (convolve(x, kernel, pads), (x, kernel)), _backward)


def _mirrored(kernel: jax.Array) -> jax.Array:
    return kernel[::-1, ::-1].swapaxes(2, 3)


def _sweep(
    x: jax.Array, kernel: jax.Array, pads: Pads, weights: jax.Array | None = None
) -> tuple[jax.Array, jax.Array]:
    """The convolution, and the gradient in the kernel of its sum under `weights`, if there are any."""
    (height, width), batch = winograd.output_extent(x, len(kernel), pads), x.shape[2]
    rows, columns = winograd.tiling((height, width), len(kernel), MOST_POINTS)
    transformed, to_kernel = jax.vjp(lambda kernel: winograd.kernel_at_points(kernel, rows, columns), kernel)
    x = stored(x).reshape(*x.shape[:2], -1)

    def add_tile(sums: tuple[jax.Array, jax.Array], places: list) -> tuple[tuple[jax.Array, jax.Array], None]:
        (y, gradient), ((top, row, for_rows), (left, column, for_columns)) = sums, places
        tile = _slice(x, (top, left, 0), (for_rows.shape[1], for_columns.shape[1], x.shape[2]))
        tile = winograd.at_points(tile, for_rows, for_columns)
        outputs, pull_back = jax.vjp(
            lambda each: winograd.product_of_tiles(tile, each, rows, columns), transformed
        )
        if weights is not None:
            gradient += pull_back(_slice(y, (row, column, 0), outputs.shape))[0]
        return (
            lax.dynamic_update_slice(y, outputs, (row, column, 0), allow_negative_indices=False),
            gradient,
        ), None

    # Each tile of the weights is overwritten once read. Any filling will do, if XLA cannot share and copy it.
    y = jnp.full((height, width, batch, kernel.shape[3]), kernel[0, 0, 0, 0]) if weights is None else weights
    overhang = [(0, rows.tiles * rows.tile - height), (0, columns.tiles * columns.tile - width), (0, 0)]
    y = jnp.pad(y.reshape(height, width, -1), overhang)
    axes = zip((rows, columns), x.shape, pads, np.indices((rows.tiles, columns.tiles)), strict=False)
    places = [_places(along, length, pad[0], tiles.ravel()) for along, length, pad, tiles in axes]
    (y, gradient), _ = lax.scan(add_tile, (y, jnp.zeros_like(transformed)), places)
    return y[:height, :width].reshape(height, width, batch, -1), to_kernel(gradient)[0]


def _places(along: Transforms, length: int, padding: int, tiles: np.ndarray) -> tuple[np.ndarray, ...]:
    """Along one axis, where each tile is read and written, and its input transform.

    A tile on the edge is read further in, and its transform shifted to match, so that nothing is padded.
    """
    read = min(along.points, length)
    written = np.int32(tiles * along.tile)
    first = np.clip(written - padding, 0, length - read)
    wanted = (written - padding - first)[:, None, None] + np.arange(along.points)[:, None]
    return first, written, along.input @ (wanted == np.arange(read))


_slice = functools.partial(lax.dynamic_slice, allow_negative_indices=False)
