"""The one convolution layer of our models, which picks its method by platform and shape."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from activations_jax.models.layers import tile_by_tile, winograd
from activations_jax.models.layers.feature_maps import BATCH_AXIS, cores, on_cpu, stored
from activations_jax.models.layers.patches import PADDING, take_rows, windows

FEW_CHANNELS = 4  # up to here, Winograd's transforms cost more than they save
NARROW_CHANNELS = 64


class Conv(nn.Module):
    """A square convolution over a feature map, with the parameters of `flax.linen.Conv`."""

    features: int
    size: int = 3
    stride: int = 1
    padding: str = "SAME"
    use_bias: bool = True
    kernel_init: nn.initializers.Initializer = nn.linear.default_kernel_init
    bias_init: nn.initializers.Initializer = nn.initializers.zeros

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        kernel = self.param("kernel", self.kernel_init, (self.size, self.size, x.shape[-1], self.features))
        y = convolve(x, kernel, self.stride, self.padding)
        return (
            y + self.param("bias", self.bias_init, (self.features,))[None, None, None] if self.use_bias else y
        )


def convolve(x: jax.Array, kernel: jax.Array, stride: int, padding: str) -> jax.Array:
    if not on_cpu():
        layout = ("HWNC", "HWIO", "HWNC")
        return lax.conv_general_dilated(x, kernel, (stride, stride), padding, dimension_numbers=layout)
    # On a CPU the gradient of lax.conv is 30 times slower inside a loop, so it is never used there.
    size, _, channels, features = kernel.shape
    pads = lax.padtype_to_pads(x.shape[:2], (size, size), (stride, stride), padding)
    # Winograd's transforms would magnify the rounding of a narrower type, and going back to it costs a fifth.
    wide = jnp.promote_types(x.dtype, jnp.float32)
    x, kernel = x.astype(wide), kernel.astype(wide)
    if not (stride == 1 and 3 <= size <= 5 and channels > FEW_CHANNELS and min(x.shape[:2]) > 1):
        return _convolve_patches(x, kernel, stride, pads)
    # A tile is too little work to share among cores, and each reads the whole kernel, which must be small.
    is_narrow = max(channels, features) <= min(x.shape[BATCH_AXIS] // 2, NARROW_CHANNELS)
    if is_narrow and 2 * jax.local_device_count() > cores():
        return tile_by_tile.convolve(x, kernel, tuple(pads))
    return winograd.convolve(x, kernel, pads)


def _convolve_patches(x: jax.Array, kernel: jax.Array, stride: int, pads: list[tuple[int, int]]) -> jax.Array:
    """Lay out the values under each tap of the kernel side by side, and multiply by the kernel."""
    size, _, channels, features = kernel.shape
    batch = x.shape[BATCH_AXIS]
    pixels = windows(x.shape[:2], pads, (size, size), (stride, stride))
    # On a small map, most taps only ever see padding.
    tap_rows, tap_columns = (slice(used.min(), used.max() + 1) for used in np.nonzero(pixels != PADDING)[2:])
    pixels, kernel = pixels[:, :, tap_rows, tap_columns], kernel[tap_rows, tap_columns]
    height, width = pixels.shape[:2]

    if channels <= FEW_CHANNELS:
        # With the batch last, what is copied is still long runs of memory.
        pixels = pixels[..., None]
        values = np.where(pixels == PADDING, PADDING, pixels * channels + np.arange(channels))
        patches = take_rows(x.swapaxes(2, 3).reshape(-1, batch), np.moveaxis(values, 1, -1))
        patches, order = patches.reshape(height, -1, width * batch), "hkn"
    else:
        patches = take_rows(x.reshape(-1, batch * channels), pixels)
        patches = patches.reshape(height, width, -1, batch, channels).swapaxes(2, 3)
        patches, order = patches.reshape(height, width * batch, -1), "hnk"
    # One product per row of the output: the kernel's gradient is then short sums, which share the cores.
    kernels = stored(jnp.broadcast_to(kernel, (height, *kernel.shape)).reshape(height, -1, features))
    return jnp.einsum(f"{order},hkf->hnf", patches, kernels).reshape(height, width, batch, features)
