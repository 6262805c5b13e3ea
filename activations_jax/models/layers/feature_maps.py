"""The layout that our convolutional models keep between their layers."""

import functools

import jax
import jax.numpy as jnp
import joblib

# Feature maps are (height, width, batch, channels): a pixel of the whole batch is then one run of memory.
BATCH_AXIS = 2


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


@functools.cache
def cores() -> int:
    """Those that this process may use, by its affinity and its container's quota."""
    return joblib.cpu_count()


def to_feature_map(images: jax.Array) -> jax.Array:
    return jnp.moveaxis(images, 0, BATCH_AXIS)


def flatten(feature_map: jax.Array) -> jax.Array:
    return jnp.moveaxis(feature_map, BATCH_AXIS, 0).reshape(feature_map.shape[BATCH_AXIS], -1)


def stored(x: jax.Array) -> jax.Array:
    """Have x and its gradient computed once. XLA on a CPU would compute them again for each reader."""
    return jax.lax.optimization_barrier(x) if on_cpu() else x
