"""The multilayer perceptron, which is also the end of every AlexNet."""

import flax.linen as nn
import jax

from activations_jax.functions import Activation
from activations_jax.models.activation_layer import Layer
from activations_jax.models.layers.normalization import normalised_activation

SELU_FLOOR = -1.7580993408473766  # its limit at −∞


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
            dropout = nn.Dropout(self.dropout, deterministic=not train)
            x = _alpha_dropout(dropout, x) if train and self.dropout and is_selu(activation) else dropout(x)
        return nn.Dense(self.outputs)(x)


def is_selu(activation: Activation) -> bool:
    return activation.name == "selu" and not activation.definition.from_user


def _alpha_dropout(dropout: nn.Dropout, x: jax.Array) -> jax.Array:
    """Dropped units go to SELU's floor, and mean 0 and variance 1 are restored (arXiv 1706.02515)."""
    dropped, kept = dropout.rate, 1 - dropout.rate
    x = kept * dropout(x - SELU_FLOOR) + SELU_FLOOR
    return (x - dropped * SELU_FLOOR) * (kept + SELU_FLOOR**2 * dropped * kept) ** -0.5
