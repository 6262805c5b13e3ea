"""Where a group of runs lies: vmap within a device, pmap over the devices, and moving arrays to and fro."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax.experimental.multihost_utils import process_allgather
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from activations_jax.models.layers.feature_maps import on_cpu

AXIS = "devices"
CPU_OPTIONS = {"xla_cpu_prefer_vector_width": 512}  # where there are such vectors, XLA would use half


@dataclass(frozen=True)
class Layout:
    """Either each device has whole runs of its own, or all have the same runs and split their batches."""

    devices: int  # over all hosts, which have equally many
    runs_per_device: int
    splits_batch: bool = False
    one_by_one: bool = False  # for runs that take different branches, all of which a vmap would compute

    @property
    def runs(self) -> int:
        return self.runs_per_device * self.devices // self.sharers

    @property
    def sharers(self) -> int:
        """How many devices work on one batch."""
        return self.devices if self.splits_batch else 1

    @property
    def local_devices(self) -> int:
        return self.devices // jax.process_count()

    def over_runs(self, function: Callable, in_axes: tuple[int | None, ...]) -> Callable:
        """`jax.vmap`, but a lone run is unwrapped: an axis of size 1 makes XLA transpose large gradients."""

        def one(run: Any, arguments: tuple) -> Any:
            def own(argument: Any, axis: int | None) -> Any:
                take = functools.partial(jax.lax.dynamic_index_in_dim, index=run, axis=axis, keepdims=False)
                return argument if axis is None else jax.tree.map(take, argument)

            return function(*map(own, arguments, in_axes))

        if self.runs_per_device == 1:
            return lambda *arguments: jax.tree.map(lambda x: x[None], one(0, arguments))
        if self.one_by_one:
            runs = np.arange(self.runs_per_device)
            return lambda *arguments: jax.lax.map(lambda run: one(run, arguments), runs)
        return jax.vmap(function, in_axes)

    def prepare(self, function: Callable, *arguments: Any, donate_first: bool = False) -> Callable[[], Any]:
        """pmap `function`, for arguments shaped like these on each device. Calling the result compiles it."""
        parallel = jax.pmap(function, axis_name=AXIS, donate_argnums=(0,) if donate_first else ())
        if jax.process_count() > 1:
            return lambda: parallel  # across hosts, pmap can only compile on its first call
        lowered = parallel.lower(*stacked_shapes(arguments, self.devices))
        return functools.partial(lowered.compile, CPU_OPTIONS if on_cpu() else None)

    def shares(self, x: np.ndarray, axis: int = 0) -> list[np.ndarray]:
        """For each of this host's devices, its own runs of those along `axis`."""
        if self.splits_batch:
            return [x] * self.local_devices
        first = jax.process_index() * self.local_devices
        return np.split(x, self.devices, axis)[first : first + self.local_devices]

    def spread(self, tree: Any) -> Any:
        """Give each device its runs, from arrays with a leading axis over the whole group."""
        return self.put(jax.tree.map(lambda x: np.stack(self.shares(x)), tree))

    def replicate(self, tree: Any) -> Any:
        """Give each device a copy."""
        return self.put(jax.tree.map(lambda x: np.broadcast_to(x, (self.local_devices, *x.shape)), tree))

    def put(self, tree: Any) -> Any:
        """From arrays with a leading axis over this host's devices, as pmap takes them."""
        return jax.device_put(tree, _one_on_each(self.local_devices))

    def fetch(self, tree: Any) -> Any:
        """The inverse of `spread`. Every host must call it, and gets the whole group."""

        def whole_group(x: jax.Array) -> np.ndarray:
            shards = sorted(x.addressable_shards, key=lambda shard: shard.index[0].start or 0)
            # Always a copy, because a view would keep the device from reusing the buffer.
            if self.splits_batch:
                return np.array(shards[0].data).reshape(x.shape[1:])
            local = np.concatenate([np.asarray(shard.data).reshape(x.shape[1:]) for shard in shards])
            return local if jax.process_count() == 1 else np.array(process_allgather(local, tiled=True))

        return jax.tree.map(whole_group, tree)


def scratch_bytes(program: Any) -> int:
    """What a compiled program needs besides its arguments; 0 where that is not known yet."""
    analysis = program.memory_analysis() if isinstance(program, jax.stages.Compiled) else None
    return analysis.temp_size_in_bytes if analysis else 0


def stacked_shapes(tree: Any, count: int) -> Any:
    return jax.tree.map(
        lambda x: jax.ShapeDtypeStruct((count, *x.shape), jax.dtypes.canonicalize_dtype(x.dtype)), tree
    )


@functools.cache
def _one_on_each(count: int) -> NamedSharding:
    return NamedSharding(Mesh(jax.local_devices()[:count], (AXIS,)), PartitionSpec(AXIS))
