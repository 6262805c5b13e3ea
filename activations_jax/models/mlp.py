"""The multilayer perceptron, which is also the end of every AlexNet."""

import flax.linen as nn
import jax

from activations_jax.functions import Activation
from activations_jax.models.layer import Layer
from activations_jax.models.normalization import normalised_activation


class MLP(nn.Module):
    hidden: tuple[int, ...]
    activations: tuple[Activation, ...]  # one per hidden layer
    outputs: int
    norm: str = "none"
    dropout: float = 0.0

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        x = x.reshape(len(x), -1)
        for features, activation in zip(self.hidden, self.activations, strict=True):
            x = nn.Dense(features, use_bias=self.norm != "batch")(x)
            x = normalised_activation(Layer(activation), x, self.norm, train)
            x = nn.Dropout(self.dropout, deterministic=not train)(x)
        return nn.Dense(self.outputs)(x)
