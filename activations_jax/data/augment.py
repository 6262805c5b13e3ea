"""Random flips and crops, on the device."""

import jax
import jax.numpy as jnp


def flip_and_crop(images: jax.Array, bits: jax.Array) -> jax.Array:
    """Mirror half of the NHWC images, and shift each by up to an eighth of its side, filling with zeros.

    `bits` holds a random uint32 per image.
    """
    _, height, width, _ = images.shape
    down, across = max(height // 8, 1), max(width // 8, 1)

    def one(image: jax.Array, bits: jax.Array) -> jax.Array:
        flip, row, column = bits & 1, (bits >> 1) & 0x7FFF, bits >> 16
        image = jnp.pad(jnp.where(flip == 1, image[:, ::-1], image), [(down, down), (across, across), (0, 0)])
        image = jax.lax.dynamic_slice_in_dim(image, row % (2 * down + 1), height, axis=0)
        return jax.lax.dynamic_slice_in_dim(image, column % (2 * across + 1), width, axis=1)

    return jax.vmap(one)(images, bits)
