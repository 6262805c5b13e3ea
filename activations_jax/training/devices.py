"""pmap over all devices, which always split the batch, and moving arrays to and from them."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from activations_jax.errors import UsageError

AXIS = "devices"


def lower(function: Callable, *arguments: Any, donate_first: bool = False) -> Any:
    """pmap `function` for replicated arguments shaped like these. `.compile()` then gives the program."""
    parallel = jax.pmap(function, axis_name=AXIS, donate_argnums=(0,) if donate_first else ())
    return parallel.lower(*stacked_shapes(arguments, jax.local_device_count()))


def stacked_shapes(tree: Any, count: int) -> Any:
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct((count, *x.shape), x.dtype), tree)


def replicate(tree: Any) -> Any:
    """A copy of each array on each of this host's devices, along the leading axis that pmap maps."""
    sharding = NamedSharding(Mesh(jax.local_devices(), (AXIS,)), PartitionSpec(AXIS))
    count = jax.local_device_count()
    return jax.device_put(jax.tree.map(lambda x: np.broadcast_to(x, (count, *x.shape)), tree), sharding)


def fetch(tree: Any) -> Any:
    """The first device's copy of each array, in NumPy."""
    # A copy, because a view would keep the device from reusing the buffer.
    return jax.tree.map(lambda x: np.array(x.addressable_data(0)).reshape(x.shape[1:]), tree)


def own_share(batch: jax.Array) -> jax.Array:
    """Inside pmap: this device's part of the global batch."""
    return batch.reshape(jax.device_count(), -1, *batch.shape[1:])[jax.lax.axis_index(AXIS)]


def require_even_split(batch: int, is_full_batch: bool) -> None:
    count = jax.device_count()
    if batch % count:
        key = "data.train_size" if is_full_batch else "train.batch_size"
        raise UsageError(
            f"A batch of {batch} cannot be shared equally among {count} devices. "
            f"Set {key} to a multiple of {count}, such as {max(batch // count, 1) * count}."
        )
