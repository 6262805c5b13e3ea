"""Stride-1 convolution with fewer multiplications (Winograd; Lavin and Gray, arXiv 1509.09308).

Each tile of the image, and the kernel, is read as a polynomial and evaluated at a few points. There the
convolution is one matrix product over the channels per point, and a last transform brings it back.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.models.layers.patches import take_rows, windows

# More points save more work and round worse. These keep the error near 1e-5 of the norm.
MOST_ROW_POINTS = 10
MOST_COLUMN_POINTS = 8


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


def convolve(x: jax.Array, kernel: jax.Array, pads: list[tuple[int, int]]) -> jax.Array:
    """Convolve (height, width, batch, channels) with a (size, size, channels, features) kernel."""
    size, _, channels, features = kernel.shape
    extent, batch = x.shape[:2], x.shape[2]
    height, width = (length + sum(pad) - size + 1 for length, pad in zip(extent, pads, strict=True))
    rows = transforms(height, size, MOST_ROW_POINTS)
    columns = transforms(width, size, MOST_COLUMN_POINTS)
    overhang = rows.tiles * rows.tile - height, columns.tiles * columns.tile - width
    pads = [(before, after + extra) for (before, after), extra in zip(pads, overhang, strict=True)]

    tiles = windows(extent, pads, (rows.points, columns.points), (rows.tile, columns.tile))
    x = take_rows(x.reshape(-1, batch * channels), tiles.transpose(2, 3, 0, 1))
    x = _left_multiply(rows.input, x.reshape(rows.points, -1))
    x = _left_multiply(columns.input, x.reshape(rows.points, columns.points, -1))
    kernel = _left_multiply(np.kron(rows.kernel, columns.kernel), kernel.reshape(size * size, -1))

    y = x.reshape(len(kernel), -1, channels) @ kernel.reshape(-1, channels, features)

    y = _left_multiply(columns.output, y.reshape(rows.points, columns.points, -1))
    y = _left_multiply(rows.output, y.reshape(rows.points, -1))
    y = y.reshape(rows.tile, columns.tile, rows.tiles, columns.tiles, -1).transpose(2, 0, 3, 1, 4)
    return y.reshape(rows.tiles * rows.tile, -1, batch, features)[:height, :width]


def _left_multiply(matrix: np.ndarray, x: jax.Array) -> jax.Array:
    """`matrix @ x`. JAX's own gradient of this product would transpose the large operand."""

    def product(matrix: np.ndarray, x: jax.Array) -> jax.Array:
        return jnp.broadcast_to(matrix.astype(x.dtype), x.shape[:-2] + matrix.shape) @ x

    multiply = jax.custom_vjp(functools.partial(product, matrix))
    multiply.defvjp(lambda x: (product(matrix, x), None), lambda _, grad: (product(matrix.T, grad),))
    return multiply(x)
