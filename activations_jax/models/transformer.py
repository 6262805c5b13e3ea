"""A pre-norm transformer: causal over tokens, as in GPT-2, or over an image's patches. It has no biases."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp

from activations_jax.errors import UsageError
from activations_jax.functions import Activation
from activations_jax.models.activation_layer import Layer
from activations_jax.models.wiring import branch

WIDENING = 4  # of a feed-forward block, before any resizing for a gated unit
PATCHES_ACROSS = 8
EMBEDDING_START = nn.initializers.normal(0.02)


class Transformer(nn.Module):
    hidden: tuple[int, ...]  # the features of each block's feed-forward layer
    activations: tuple[Activation, ...]  # one per block
    outputs: int  # the classes, or the tokens of the vocabulary
    norm: str = "layer"
    dropout: float = 0.0
    size: int = 128
    heads: int = 4
    context: int = 64  # the most tokens in a window

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        if x.ndim == 4:
            x = _patches(x)
            x = _dense(self.size, "patches")(x) + self.positions(x.shape[1])
            return _dense(self.outputs, "head")(self.blocks(x, train, causal=False).mean(axis=1))
        if not jnp.issubdtype(x.dtype, jnp.integer):
            raise UsageError(
                "transformer needs text or images, and this data has neither. Set model.name=mlp."
            )
        tokens = nn.Embed(self.outputs, self.size, embedding_init=EMBEDDING_START, name="tokens")
        x = tokens(x) + self.positions(self.context)[:, : x.shape[1]]
        return tokens.attend(self.blocks(x, train, causal=True))

    @nn.nowrap
    def positions(self, count: int) -> jax.Array:
        return self.param("positions", EMBEDDING_START, (count, self.size))[None]

    @nn.nowrap
    def blocks(self, x: jax.Array, train: bool, causal: bool) -> jax.Array:
        x = nn.Dropout(self.dropout, deterministic=not train)(x)
        for features, activation in zip(self.hidden, self.activations, strict=True):
            x = Block(features, activation, self.heads, causal, self.norm, self.dropout)(x, train)
        return _normalised(x, self.norm)


class Block(nn.Module):
    features: int
    activation: Activation
    heads: int
    causal: bool
    norm: str
    dropout: float

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        batch, length, size = x.shape
        dropout = nn.Dropout(self.dropout, deterministic=not train)
        with branch():
            mixed = _dense(3 * size, "query_key_value")(_normalised(x, self.norm))
            query, key, value = jnp.split(mixed.reshape(batch, length, 3 * self.heads, -1), 3, axis=2)
            attended = jax.nn.dot_product_attention(query, key, value, is_causal=self.causal)
            x += dropout(_dense(size, "attention_out")(attended.reshape(x.shape)))
        with branch():
            wide = _dense(self.features, "up")(_normalised(x, self.norm))
            # A row for each token, so that nothing the activation learns or does depends on the position.
            wide = Layer(self.activation)(wide.reshape(batch * length, -1)).reshape(batch, length, -1)
            return x + dropout(_dense(size, "down")(wide))


def _dense(features: int, name: str) -> nn.Dense:
    return nn.Dense(features, use_bias=False, name=name)


def _normalised(x: jax.Array, norm: str) -> jax.Array:
    return nn.LayerNorm(1e-5, use_bias=False)(x) if norm == "layer" else x


def _patches(images: jax.Array) -> jax.Array:
    """(batch, patches, values), from squares of an eighth of the longer side. Zeros fill up the last."""
    batch, height, width, channels = images.shape
    side = math.ceil(max(height, width) / PATCHES_ACROSS)
    images = jnp.pad(images, [(0, 0), (0, -height % side), (0, -width % side), (0, 0)])
    squares = images.reshape(batch, -1, side, images.shape[2] // side, side, channels).swapaxes(2, 3)
    return squares.reshape(batch, -1, side * side * channels)
