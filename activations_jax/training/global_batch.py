"""Batch norm, dropout and random activations over the global batch, so that no result depends on devices.

Models, a user's too, are written as for one device. These layers are adjusted while the model is traced.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from activations_jax.models.activation_layer import Layer
from activations_jax.models.layers.normalization import BatchNorm
from activations_jax.training.devices import AXIS

SHARED_STREAM = "shared_by_devices"


def random_streams(key: jax.Array) -> dict[str, jax.Array]:
    """A model that draws from "dropout" by itself gets other numbers on each device."""
    return {SHARED_STREAM: key, "dropout": jax.random.fold_in(key, jax.lax.axis_index(AXIS))}


def over_global_batch(call: Callable, args: Sequence, kwargs: dict, context: Any) -> Any:
    """An interceptor for `flax.linen.intercept_methods`."""
    module = context.module
    if context.method_name == "__call__" and isinstance(module, BatchNorm | nn.BatchNorm):
        object.__setattr__(module, "axis_name", AXIS)  # modules are frozen
    elif context.method_name == "__call__" and type(module) is nn.Dropout and 0 < module.rate < 1:
        return _dropout(module, *args, **kwargs)
    elif context.method_name == "example_keys" and isinstance(module, Layer):
        (count,) = args
        return call(count, jax.lax.axis_index(AXIS) * count, SHARED_STREAM)
    return call(*args, **kwargs)


def _dropout(
    module: nn.Dropout, inputs: jax.Array, deterministic: bool | None = None, rng: jax.Array | None = None
) -> jax.Array:
    if nn.merge_param("deterministic", module.deterministic, deterministic):
        return inputs
    shared = {axis % inputs.ndim for axis in module.broadcast_dims}
    shape = [1 if axis in shared else size for axis, size in enumerate(inputs.shape)]
    size = math.prod(shape)
    first = jax.lax.axis_index(AXIS).astype(jnp.uint32) * (0 if 0 in shared else size)
    key = module.make_rng(SHARED_STREAM) if rng is None else rng
    bits = random_bits(key, first + jnp.arange(size, dtype=jnp.uint32)).reshape(shape)
    return jnp.where(bits >= jnp.uint32(int(module.rate * 2**32)), inputs / (1 - module.rate), 0)


def random_bits(key: jax.Array, positions: jax.Array) -> jax.Array:
    """32 bits for each position, from two keyed rounds of MurmurHash3's finaliser.

    These fuse into the loop that uses them, which JAX's generator does not do on a CPU.
    """
    bits = positions
    for word in jax.random.key_data(key)[:2]:
        bits ^= word
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
            bits = (bits ^ (bits >> shift)) * jnp.uint32(factor)
        bits ^= bits >> 16
    return bits
