"""A task's data on the devices: all of it if it fits, or else what each call needs, a call ahead."""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from activations_jax.data.rows import is_large
from activations_jax.models.layers.feature_maps import on_cpu
from activations_jax.tasks import Task
from activations_jax.training.capacity import device_memory, tree_bytes
from activations_jax.training.devices import Layout

CHUNK_BYTES = 2**26

# Each task's data, which all its models share, and how many devices have it.
_ON_DEVICES = weakref.WeakKeyDictionary[Task, tuple[int, Any]]()

Fed = tuple[Any, Any]  # data, and examples that pick from it
Call = Sequence[np.ndarray]  # the examples of each of this host's devices


class Feeder:
    """Either way a step sees the same examples, so the choice changes no result."""

    def __init__(self, task: Task, layout: Layout):
        self.task, self.layout, size = task, layout, tree_bytes(task.data)
        # On a CPU a device's memory is the process's own, which a mapped file does not take up.
        self.is_whole = size <= device_memory(layout.local_devices) / 4 and not (on_cpu() and is_large(size))
        self.is_whole &= all(len(each) < 2**31 for each in jax.tree.leaves(task.data))  # JAX indexes in int32

    def most_batches(self, examples: np.ndarray, wanted: int) -> int:
        """How many batches like this one a call can take. Not just 1, which would round differently."""
        if self.is_whole:
            return wanted
        size = tree_bytes(self.task.excerpt(examples)[0])
        return min(wanted, max(CHUNK_BYTES // max(size, 1), 2))

    def for_one_device(self, examples: np.ndarray) -> Fed:
        return (self.task.data, examples) if self.is_whole else self.task.excerpt(examples)

    def each(self, calls: Iterable[Call]) -> Iterator[Fed]:
        """While one call runs, a thread reads the next one's examples."""
        if self.is_whole:
            yield from ((self._whole_data(), self.layout.put(np.stack(call))) for call in calls)
            return
        with ThreadPoolExecutor(1) as reader:
            read = None
            for call in calls:
                ready, read = read, reader.submit(self._excerpts, call)
                if ready:
                    yield self.layout.put(ready.result())
            if read:
                yield self.layout.put(read.result())

    def _whole_data(self) -> Any:
        if _ON_DEVICES.get(self.task, [0])[0] != self.layout.devices:
            data = self.layout.replicate(jax.tree.map(lambda x: x[:], self.task.data))
            _ON_DEVICES[self.task] = self.layout.devices, data
        return _ON_DEVICES[self.task][1]

    def _excerpts(self, call: Call) -> Fed:
        if all(examples is call[0] for examples in call):
            return jax.tree.map(
                lambda x: np.broadcast_to(x, (len(call), *x.shape)), self.task.excerpt(call[0])
            )
        return jax.tree.map(lambda *each: np.stack(each), *map(self.task.excerpt, call))
