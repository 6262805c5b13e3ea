"""Batch norm, layer norm and local response normalisation, over the last axis."""

import math
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.models.layers.feature_maps import stored

ROW_LENGTH = 512


class BatchNorm(nn.Module):
    """`flax.linen.BatchNorm`, with the same variables, as one multiply-add over long rows."""

    use_running_average: bool
    momentum: float = 0.9
    epsilon: float = 1e-5
    axis_name: str | None = None

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        channels = x.shape[-1]
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, (channels,))
        running_variance = self.variable("batch_stats", "var", jnp.ones, (channels,))
        # Loops over a few channels would waste the vector units, so a row holds several examples.
        together = math.gcd(x.shape[-2], 1 << (ROW_LENGTH // channels // 2).bit_length())
        rows = stored(x).reshape(-1, together * channels) if x.ndim > 2 else x
        rows = rows.astype(jnp.promote_types(x.dtype, jnp.float32))

        mean, variance = running_mean.value, running_variance.value
        if not self.use_running_average:
            moments = [power.mean(0).reshape(-1, channels).mean(0) for power in (rows, rows * rows)]
            mean, square = jax.lax.pmean(moments, self.axis_name) if self.axis_name else moments
            variance = jnp.maximum(square - mean * mean, 0)
            if not self.is_initializing():
                for running, value in ((running_mean, mean), (running_variance, variance)):
                    running.value = self.momentum * running.value + (1 - self.momentum) * value

        scale = self.param("scale", nn.initializers.ones, (channels,)) * jax.lax.rsqrt(
            variance + self.epsilon
        )
        shift = self.param("bias", nn.initializers.zeros, (channels,)) - mean * scale
        scale, shift = (stored(jnp.tile(each, (1, rows.shape[1] // channels))) for each in (scale, shift))
        return (rows * scale + shift).reshape(x.shape).astype(x.dtype)


def normalised(x: jax.Array, norm: str, train: bool) -> jax.Array:
    """With what `model.norm` puts before an activation."""
    if norm == "layer":
        return nn.LayerNorm(1e-5)(x)
    return BatchNorm(not train)(x) if norm == "batch" else x


def normalised_activation(activation: Callable, x: jax.Array, norm: str, train: bool) -> jax.Array:
    """The activation, with the normalisation on the side that `model.norm` names."""
    x = activation(normalised(x, norm, train))
    return BatchNorm(not train)(x) if norm == "batch_after" else x


def local_response_norm(x: jax.Array, radius: int = 5) -> jax.Array:
    """x / √(1 + the sum of squares over the channels within `radius`), TensorFlow's default."""
    channel = np.arange(x.shape[-1])
    neighbours = np.abs(channel[:, None] - channel) <= radius
    return x * jax.lax.rsqrt(1 + (x * x) @ neighbours.astype(x.dtype))
