"""AlexNet: a small one for 28 and 32 pixel images, and the two inferred from arXiv 2211.06878."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from activations_jax.functions import Activation
from activations_jax.models.activation_layer import Layer
from activations_jax.models.layers.convolution import Conv
from activations_jax.models.layers.feature_maps import BATCH_AXIS, flatten, to_feature_map
from activations_jax.models.layers.normalization import (
    BatchNorm,
    local_response_norm,
    normalised,
    normalised_activation,
)
from activations_jax.models.layers.pooling import max_pool
from activations_jax.models.mlp import MLP

PAPER_KERNELS = (11, 5, 3, 3, 3)


class AlexNet(nn.Module):
    """Five convolutions, which each variant spells out, then two dense layers."""

    sizes: tuple[int, ...]  # the channels or features of those seven layers
    activations: tuple[Activation, ...]
    outputs: int
    norm: str = "none"
    dropout: float = 0.0

    @nn.nowrap
    def activation(self, layer: int) -> Layer:
        return Layer(self.activations[layer], batch_axis=BATCH_AXIS)

    @nn.nowrap
    def classify(self, x: jax.Array, train: bool) -> jax.Array:
        dense = MLP(self.sizes[5:], self.activations[5:], self.outputs, dropout=self.dropout)
        return dense(flatten(x), train)


class SmallAlexNet(AlexNet):
    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        x = to_feature_map(x)
        for layer, channels in enumerate(self.sizes[:5]):
            x = Conv(channels, use_bias=self.norm != "batch")(x)
            x = normalised_activation(self.activation(layer), x, self.norm, train)
            if layer in (0, 1, 4):
                x = max_pool(x, size=2, stride=2)
        return self.classify(x, train)


class PaperCifar10AlexNet(AlexNet):
    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        x = _resize(to_feature_map(x), 227)
        for layer, (channels, size) in enumerate(zip(self.sizes, PAPER_KERNELS, strict=False)):
            stride, padding = (4, "VALID") if layer == 0 else (1, "SAME")
            x = Conv(channels, size, stride, padding)(x)
            x = self.activation(layer)(x)
            if self.norm != "none":
                x = BatchNorm(not train, momentum=0.99, epsilon=1e-3)(x)
            if layer in (0, 1, 4):
                x = max_pool(x, size=3, stride=2)
        return self.classify(x, train)


class PaperMnistAlexNet(AlexNet):
    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        margins = [(max(0, 32 - length) // 2,) * 2 for length in x.shape[1:3]]
        x = _resize(to_feature_map(jnp.pad(x, [(0, 0), *margins, (0, 0)])), 224)
        if x.shape[-1] == 1:
            x = jnp.repeat(x, 3, axis=-1)
        for layer, (channels, size) in enumerate(zip(self.sizes, PAPER_KERNELS, strict=False)):
            x = Conv(channels, size, stride=4)(x)
            x = normalised(x, self.norm, train)
            x = self.activation(layer)(local_response_norm(x) if layer < 2 else x)
            if layer < 2:
                x = max_pool(x, size=3, stride=2)
        return self.classify(x, train)


def _resize(x: jax.Array, side: int) -> jax.Array:
    return jax.image.resize(x, (side, side, *x.shape[2:]), "bilinear", antialias=False)


# Each variant's class, its channels at width 1, and the features of its dense layers.
VARIANTS = {
    "small": (SmallAlexNet, (64, 192, 384, 256, 256), (1024, 1024)),
    "paper_cifar10": (PaperCifar10AlexNet, (96, 256, 384, 384, 256), (4096, 4096)),
    "paper_mnist": (PaperMnistAlexNet, (96, 256, 384, 384, 256), (4096, 4096)),
}
