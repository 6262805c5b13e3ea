"""vmap over a group of runs, pmap over the devices, and moving arrays to and from those."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from activations_jax.errors import UsageError

AXIS = "devices"


def prepare(function: Callable, *arguments: Any, donate_first: bool = False) -> Callable[[], Any]:
    """pmap `function` for replicated arguments shaped like these. Calling the result compiles it."""
    parallel = jax.pmap(function, axis_name=AXIS, donate_argnums=(0,) if donate_first else ())
    if jax.process_count() > 1:
        return lambda: parallel  # across hosts, pmap can only compile on its first call
    return parallel.lower(*stacked_shapes(arguments, jax.local_device_count())).compile


def scratch_bytes(program: Any) -> int:
    """What a compiled program needs besides its arguments; 0 where that is not known yet."""
    analysis = program.memory_analysis() if isinstance(program, jax.stages.Compiled) else None
    return analysis.temp_size_in_bytes if analysis else 0


def over_runs(function: Callable, runs: int, in_axes: tuple[int | None, ...]) -> Callable:
    """`jax.vmap`, but a lone run is unwrapped: an axis of size 1 makes XLA transpose large gradients."""

    def alone(*arguments: Any) -> Any:
        unwrapped = (
            argument if axis is None else jax.tree.map(lambda x: x[0], argument)
            for argument, axis in zip(arguments, in_axes, strict=True)
        )
        return jax.tree.map(lambda x: x[None], function(*unwrapped))

    return alone if runs == 1 else jax.vmap(function, in_axes)


def stacked_shapes(tree: Any, count: int) -> Any:
    return jax.tree.map(
        lambda x: jax.ShapeDtypeStruct((count, *x.shape), jax.dtypes.canonicalize_dtype(x.dtype)), tree
    )


def replicate(tree: Any) -> Any:
    """A copy of each array on each of this host's devices, along the leading axis that pmap maps."""
    count = jax.local_device_count()
    return jax.device_put(
        jax.tree.map(lambda x: np.broadcast_to(x, (count, *x.shape)), tree), _on_each_device()
    )


@functools.cache
def _on_each_device() -> NamedSharding:
    return NamedSharding(Mesh(jax.local_devices(), (AXIS,)), PartitionSpec(AXIS))


def fetch(tree: Any) -> Any:
    """The first device's copy of each array, in NumPy."""
    # A copy, because a view would keep the device from reusing the buffer.
    return jax.tree.map(lambda x: np.array(x.addressable_data(0)).reshape(x.shape[1:]), tree)


def own_share(batch: jax.Array) -> jax.Array:
    """Inside pmap: this device's part of the global batch."""
    return batch.reshape(jax.device_count(), -1, *batch.shape[1:])[jax.lax.axis_index(AXIS)]


def mean(tree: Any) -> Any:
    """Inside pmap: the mean over all devices. On one device XLA would still copy everything."""
    return jax.lax.pmean(tree, AXIS) if jax.device_count() > 1 else tree


def require_even_split(batch: int, is_full_batch: bool) -> None:
    count = jax.device_count()
    if batch % count:
        key = "data.train_size" if is_full_batch else "train.batch_size"
        raise UsageError(
            f"A batch of {batch} cannot be shared equally among {count} devices. "
            f"Set {key} to a multiple of {count}, such as {max(batch // count, 1) * count}."
        )
