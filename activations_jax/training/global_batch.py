"""A batch that devices may split: each one's share, and batch norm and random draws over the whole of it.

Models, a user's too, are written as for one device. Their layers are adjusted while the model is traced.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from activations_jax.models.activation_layer import Layer
from activations_jax.models.layers.normalization import BatchNorm
from activations_jax.training.devices import AXIS

SHARED_STREAM = "shared_by_devices"


@dataclass(frozen=True)
class GlobalBatch:
    """Its methods are called inside pmap. Where a device has the batch to itself, none uses a collective."""

    devices: int = 1

    def own_share(self, batch: jax.Array) -> jax.Array:
        return batch.reshape(self.devices, -1, *batch.shape[1:])[self._place()]

    def mean(self, tree: Any) -> Any:
        return jax.lax.pmean(tree, AXIS) if self.devices > 1 else tree

    def gathered(self, tree: Any) -> Any:
        return jax.lax.all_gather(tree, AXIS, tiled=True) if self.devices > 1 else tree

    def random_streams(self, key: jax.Array) -> dict[str, jax.Array]:
        """A model that draws from "dropout" by itself gets other numbers for each share."""
        return {SHARED_STREAM: key, "dropout": jax.random.fold_in(key, self._place())}

    def intercept(self, call: Callable, args: Sequence, kwargs: dict, context: Any) -> Any:
        """For `flax.linen.intercept_methods`."""
        module = context.module
        if context.method_name == "__call__" and isinstance(module, BatchNorm | nn.BatchNorm):
            object.__setattr__(module, "axis_name", AXIS if self.devices > 1 else None)  # modules are frozen
        elif context.method_name == "__call__" and type(module) is nn.Dropout and 0 < module.rate < 1:
            return self._dropout(module, *args, **kwargs)
        elif context.method_name == "example_keys" and isinstance(module, Layer):
            (count,) = args
            return call(count, self._place() * count, SHARED_STREAM)
        return call(*args, **kwargs)

    def _dropout(
        self,
        module: nn.Dropout,
        inputs: jax.Array,
        deterministic: bool | None = None,
        rng: jax.Array | None = None,
    ) -> jax.Array:
        if nn.merge_param("deterministic", module.deterministic, deterministic):
            return inputs
        shared = {axis % inputs.ndim for axis in module.broadcast_dims}
        shape = [1 if axis in shared else size for axis, size in enumerate(inputs.shape)]
        size = math.prod(shape)
        first = jnp.uint32(self._place()) * (0 if 0 in shared else size)
        key = module.make_rng(SHARED_STREAM) if rng is None else rng
        bits = random_bits(key, first + jnp.arange(size, dtype=jnp.uint32)).reshape(shape)
        return jnp.where(bits >= jnp.uint32(int(module.rate * 2**32)), inputs / (1 - module.rate), 0)

    def _place(self) -> jax.Array | int:
        return jax.lax.axis_index(AXIS) if self.devices > 1 else 0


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
