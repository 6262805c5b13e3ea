"""The CIFAR ResNets of He et al. (arXiv 1512.03385, section 4.2), whose shortcuts have no parameters."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from activations_jax.functions import Activation
from activations_jax.models.activation_layer import Layer
from activations_jax.models.layers.convolution import Conv
from activations_jax.models.layers.feature_maps import BATCH_AXIS, to_feature_map
from activations_jax.models.layers.normalization import normalised

VARIANTS = ("20", "32", "56")


def channels(variant: str) -> tuple[int, ...]:
    """Of each convolution at width 1: the first, then three stages of equally many blocks of two."""
    return (16, *(size for size in (16, 32, 64) for _ in range(int(variant) // 3)))


class ResNet(nn.Module):
    sizes: tuple[int, ...]  # the channels of each convolution
    activations: tuple[Activation, ...]  # one per convolution
    outputs: int
    norm: str = "batch"
    dropout: float = 0.0

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        activations, sizes = iter(self.activations), iter(self.sizes)

        def activate(x: jax.Array) -> jax.Array:
            return Layer(next(activations), batch_axis=BATCH_AXIS)(x)

        def convolve(x: jax.Array, stride: int = 1) -> jax.Array:
            x = Conv(next(sizes), stride=stride, use_bias=self.norm != "batch")(x)
            return normalised(x, self.norm, train)

        x = activate(convolve(to_feature_map(x)))
        for stage in range(3):
            for block in range(len(self.sizes) // 6):
                stride = 2 if stage > 0 and block == 0 else 1
                residual = convolve(activate(convolve(x, stride)))
                x = activate(_shortcut(x, stride, residual.shape[-1]) + residual)
        x = nn.Dropout(self.dropout, deterministic=not train)(x.mean(axis=(0, 1)))
        return nn.Dense(self.outputs)(x)


def _shortcut(x: jax.Array, stride: int, channels: int) -> jax.Array:
    x = jax.lax.slice(x, (0, 0, 0, 0), x.shape, (stride, stride, 1, 1))
    return jnp.pad(x, [(0, 0), (0, 0), (0, 0), (0, channels - x.shape[-1])])
