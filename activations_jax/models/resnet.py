"""The CIFAR ResNets of He et al. (arXiv 1512.03385, section 4.2), whose shortcuts have no parameters."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from activations_jax.functions import Activation
from activations_jax.models.convolution import Conv
from activations_jax.models.feature_maps import BATCH_AXIS, to_feature_map
from activations_jax.models.layer import Layer
from activations_jax.models.normalization import BatchNorm

VARIANTS = ("20", "32", "56")


class ResNet(nn.Module):
    activations: tuple[Activation, ...]  # one per convolution: 6n + 1 of them give n blocks a stage
    outputs: int
    width: float = 1.0
    batch_norm: bool = True
    dropout: float = 0.0

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        activations = iter(self.activations)

        def activate(x: jax.Array) -> jax.Array:
            return Layer(next(activations), batch_axis=BATCH_AXIS)(x)

        def convolve(x: jax.Array, channels: int, stride: int = 1) -> jax.Array:
            x = Conv(max(1, round(channels * self.width)), stride=stride, use_bias=not self.batch_norm)(x)
            return BatchNorm(not train)(x) if self.batch_norm else x

        x = activate(convolve(to_feature_map(x), 16))
        for stage, channels in enumerate((16, 32, 64)):
            for block in range(len(self.activations) // 6):
                stride = 2 if stage > 0 and block == 0 else 1
                residual = convolve(activate(convolve(x, channels, stride)), channels)
                x = activate(_shortcut(x, stride, residual.shape[-1]) + residual)
        x = nn.Dropout(self.dropout, deterministic=not train)(x.mean(axis=(0, 1)))
        return nn.Dense(self.outputs)(x)


def _shortcut(x: jax.Array, stride: int, channels: int) -> jax.Array:
    x = jax.lax.slice(x, (0, 0, 0, 0), x.shape, (stride, stride, 1, 1))
    return jnp.pad(x, [(0, 0), (0, 0), (0, 0), (0, channels - x.shape[-1])])
