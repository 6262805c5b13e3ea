"""An activation as a Linen module, which owns the parameters that the activation learns."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from activations_jax.functions import Activation, Learn, get

LEARNED = "learned_"  # starts the names of these parameters, so that weight decay can leave them alone


class Layer(nn.Module):
    """Applies an activation, given as a spec or an `Activation`. Channels are the last axis.

    With `forward_mode=True` it serves `jvp`, `jacfwd` and `linearize` too. A random activation draws from the
    "dropout" stream: when called with `train=True`, or without `train` whenever `apply` is given that stream.
    """

    spec: str | Activation
    forward_mode: bool = False
    batch_axis: int = 0  # matters only to random activations, and to parameters learned per element

    @property
    def activation(self) -> Activation:
        return get(self.spec)

    @nn.compact
    def __call__(self, x: jax.Array, train: bool | None = None) -> jax.Array:
        activation = self.activation
        raw, shape = {}, jnp.shape(x)
        for name, learn in activation.learned.items():
            example = shape[: self.batch_axis] + shape[self.batch_axis + 1 :] if len(shape) > 1 else shape
            sizes = {"layer": (), "channel": shape[-1:], "element": example}[learn.per]
            raw[LEARNED + name] = self.param(
                LEARNED + name, nn.initializers.constant(_raw_start(learn)), sizes
            )
        values = learned_values(activation, raw, self.batch_axis)
        function = functools.partial(activation.forward_mode if self.forward_mode else activation, **values)
        if not (activation.random and (self.has_rng("dropout") if train is None else train)):
            return function(x)
        if len(shape) < 2:
            return function(x, key=self.make_rng("dropout"))

        def on_example(x: jax.Array, key: jax.Array) -> jax.Array:
            return function(jnp.expand_dims(x, self.batch_axis), key=key).squeeze(self.batch_axis)

        keys = self.example_keys(shape[self.batch_axis])
        return jax.vmap(on_example, (self.batch_axis, 0), self.batch_axis)(x, keys)

    def example_keys(self, count: int, first: Any = 0, stream: str = "dropout") -> jax.Array:
        """A key for each example by its place, so that sharing a batch among devices changes no draw."""
        return jax.vmap(jax.random.fold_in, (None, 0))(self.make_rng(stream), first + jnp.arange(count))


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
