"""Stride-1 convolution with fewer multiplications (Winograd; Lavin and Gray, arXiv 1509.09308).

Each tile of the image, and the kernel, is read as a polynomial and evaluated at a few points. There the
convolution is one matrix product over the channels per point, and a last transform brings it back.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from activations_jax.models.layers.patches import take_rows, windows

# More points save more work and round worse. These keep the error near 1e-5 of the norm.
MOST_POINTS = 10, 8  # of a tile's rows, and of its columns

Pads = Sequence[tuple[int, int]]


class Transforms(NamedTuple):
    """How one axis of the image is tiled, and the constant matrices for it."""

    tiles: int
    tile: int
    points: int
    input: np.ndarray  # (points, points)
    kernel: np.ndarray  # (points, kernel size)
    output: np.ndarray  # (tile, points)


def transforms(length: int, size: int, most_points: int) -> Transforms:
    """The tiling of `length` outputs, for a kernel of `size`, that needs the fewest points in all."""
    tile = min(
        range(1, most_points - size + 2), key=lambda tile: math.ceil(length / tile) * (tile + size - 1)
    )
    points = tile + size - 1
    # Points spread evenly round the projective line are well conditioned, and infinity is no special case.
    angles = np.pi * np.arange(points)[:, None] / points

    def evaluation(terms: int) -> np.ndarray:
        return np.sin(angles) ** np.arange(terms) * np.cos(angles) ** np.arange(terms)[::-1]

    interpolation = np.linalg.inv(evaluation(points))
    tiles = math.ceil(length / tile)
    return Transforms(tiles, tile, points, interpolation.T, evaluation(size), evaluation(tile).T)


def tiling(outputs: Sequence[int], size: int, most_points: Sequence[int]) -> tuple[Transforms, Transforms]:
    """Of the rows, and of the columns."""
    return transforms(outputs[0], size, most_points[0]), transforms(outputs[1], size, most_points[1])


def output_extent(x: jax.Array, size: int, pads: Pads) -> list[int]:
    return [length + sum(pad) - size + 1 for length, pad in zip(x.shape[:2], pads, strict=True)]


def convolve(x: jax.Array, kernel: jax.Array, pads: Pads) -> jax.Array:
    """Convolve (height, width, batch, channels) with a (size, size, channels, features) kernel."""
    size, _, channels, features = kernel.shape
    extent, batch = x.shape[:2], x.shape[2]
    height, width = output_extent(x, size, pads)
    rows, columns = tiling((height, width), size, MOST_POINTS)
    overhang = rows.tiles * rows.tile - height, columns.tiles * columns.tile - width
    pads = [(before, after + extra) for (before, after), extra in zip(pads, overhang, strict=True)]

    tiles = windows(extent, pads, (rows.points, columns.points), (rows.tile, columns.tile))
    x = take_rows(x.reshape(-1, batch * channels), tiles.transpose(2, 3, 0, 1))
    x = at_points(x.reshape(rows.points, columns.points, -1), rows.input, columns.input)
    y = product_of_tiles(x, kernel_at_points(kernel, rows, columns), rows, columns)
    y = y.reshape(rows.tile, columns.tile, rows.tiles, columns.tiles, -1).transpose(2, 0, 3, 1, 4)
    return y.reshape(rows.tiles * rows.tile, -1, batch, features)[:height, :width]


def at_points(tiles: jax.Array, for_rows: ArrayLike, for_columns: ArrayLike) -> jax.Array:
    """From (rows, columns, anything) to (row points, column points, anything)."""
    x = _left_multiply(for_rows, tiles.reshape(len(tiles), -1))
    return _left_multiply(for_columns, x.reshape(len(x), *tiles.shape[1:]))


def kernel_at_points(kernel: jax.Array, rows: Transforms, columns: Transforms) -> jax.Array:
    transformed = _left_multiply(np.kron(rows.kernel, columns.kernel), kernel.reshape(len(kernel) ** 2, -1))
    return transformed.reshape(-1, *kernel.shape[2:])


def product_of_tiles(x: jax.Array, kernel: jax.Array, rows: Transforms, columns: Transforms) -> jax.Array:
    """From both at the points, the output tiles as (rows, columns, examples × features)."""
    y = x.reshape(len(kernel), -1, kernel.shape[1]) @ kernel
    y = _left_multiply(columns.output, y.reshape(rows.points, columns.points, -1))
    return _left_multiply(rows.output, y.reshape(rows.points, -1)).reshape(rows.tile, columns.tile, -1)


def _product(matrix: ArrayLike, x: jax.Array) -> jax.Array:
    return jnp.broadcast_to(jnp.asarray(matrix, x.dtype), x.shape[:-2] + jnp.shape(matrix)) @ x


# `matrix @ x`, for a constant matrix. JAX's own gradient of this product would transpose the large operand.
_left_multiply = jax.custom_vjp(_product)
_left_multiply.defvjp(
    lambda matrix, x: (_product(matrix, x), matrix), lambda matrix, grad: (None, _product(matrix.T, grad))
)
