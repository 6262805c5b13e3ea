"""An activation as a Linen module, which owns the parameters that the activation learns."""

import math
from collections.abc import Mapping

import flax.linen as nn
import jax
import jax.numpy as jnp

from activations_jax.functions import Activation, Learn, get

LEARNED = "learned_"  # starts the names of these parameters, so that weight decay can leave them alone


class Layer(nn.Module):
    """Applies an activation, given as a spec or an `Activation`. Channels are the last axis.

    With `forward_mode=True` it serves `jvp`, `jacfwd` and `linearize` too.
    """

    spec: str | Activation
    forward_mode: bool = False
    batch_axis: int = 0  # matters only to parameters learned per element

    @property
    def activation(self) -> Activation:
        return get(self.spec)

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        activation = self.activation
        raw, shape = {}, jnp.shape(x)
        for name, learn in activation.learned.items():
            example = shape[: self.batch_axis] + shape[self.batch_axis + 1 :] if len(shape) > 1 else shape
            sizes = {"layer": (), "channel": shape[-1:], "element": example}[learn.per]
            raw[LEARNED + name] = self.param(
                LEARNED + name, nn.initializers.constant(_raw_start(learn)), sizes
            )
        values = learned_values(activation, raw, self.batch_axis)
        return (activation.forward_mode if self.forward_mode else activation)(x, **values)


def learned_values(
    activation: Activation, raw: Mapping[str, jax.Array], batch_axis: int
) -> dict[str, jax.Array]:
    """A layer's stored parameters as the activation takes them: bounded, and broadcasting against a batch."""
    values = {}
    for name, learn in activation.learned.items():
        value = raw[LEARNED + name]
        if learn.above is not None:
            value = learn.above + jax.nn.softplus(value)
        values[name] = jnp.expand_dims(value, batch_axis) if value.ndim > 1 else value
    return values


def _raw_start(learn: Learn) -> float:
    if learn.above is None:
        return learn.start
    gap = learn.start - learn.above
    return gap + math.log(-math.expm1(-gap))  # the inverse of softplus
