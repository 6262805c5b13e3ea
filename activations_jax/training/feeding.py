"""A task's data on the devices: all of it if it fits, or else what each call needs, a call ahead."""

import weakref
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from activations_jax.data.rows import is_large
from activations_jax.models.layers.feature_maps import on_cpu
from activations_jax.tasks import Task
from activations_jax.training import devices
from activations_jax.training.capacity import device_memory, tree_bytes

CHUNK_BYTES = 2**26

_ON_DEVICES = weakref.WeakKeyDictionary[Task, Any]()  # each task's data, which all its models share

Fed = tuple[Any, Any]  # data, and examples that pick from it


class Feeder:
    """Either way a step sees the same examples, so the choice changes no result."""

    def __init__(self, task: Task):
        self.task, size = task, tree_bytes(task.data)
        # On a CPU a device's memory is the process's own, which a mapped file does not take up.
        self.is_whole = not is_large(size) if on_cpu() else size <= device_memory() / 4
        self.is_whole &= all(len(each) < 2**31 for each in jax.tree.leaves(task.data))  # JAX indexes in int32

    def most_batches(self, examples: np.ndarray, wanted: int) -> int:
        """How many batches like this one a call can take. Not just 1, which would round differently."""
        if self.is_whole:
            return wanted
        size = tree_bytes(self.task.excerpt(examples)[0])
        return min(wanted, max(CHUNK_BYTES // max(size, 1), 2))

    def on_host(self, examples: np.ndarray) -> Fed:
        return (self.task.data, examples) if self.is_whole else self.task.excerpt(examples)

    def on_devices(self, examples: np.ndarray) -> Fed:
        if not self.is_whole:
            return devices.replicate(self.task.excerpt(examples))
        if self.task not in _ON_DEVICES:
            _ON_DEVICES[self.task] = devices.replicate(jax.tree.map(lambda x: x[:], self.task.data))
        return _ON_DEVICES[self.task], devices.replicate(examples)

    def each(self, calls: Iterable[np.ndarray]) -> Iterator[Fed]:
        """While one call runs, a thread reads the next one's examples."""
        if self.is_whole:
            yield from map(self.on_devices, calls)
            return
        with ThreadPoolExecutor(1) as reader:
            read = None
            for examples in calls:
                ready, read = read, reader.submit(self.task.excerpt, examples)
                if ready:
                    yield devices.replicate(ready.result())
            if read:
                yield devices.replicate(read.result())
