"""The steps of `step.py`, compiled once for every group of runs of one model."""

import functools
import math
import operator
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.models.initializers import Variables, seed_key
from activations_jax.tasks import Model, Scored, Task
from activations_jax.training import devices
from activations_jax.training.capacity import Capacity, require_memory, tree_bytes
from activations_jax.training.diagnostics import Probe
from activations_jax.training.step import Learner, State, as_function

_ON_DEVICES = weakref.WeakKeyDictionary[Task, Any]()  # each task's data, which all its models share


class Programs:
    """Arrays have a leading axis over the `runs` of a group."""

    def __init__(self, learner: Learner, capacity: Capacity, runs: int):
        task = learner.task
        self.learner, self.task, self.runs = learner, task, runs
        self.steps_per_call = min(capacity.steps, task.steps_per_epoch)
        self._evaluated = _evaluation_batches(task, capacity)
        probed = capacity.evaluation_batch // jax.device_count()
        self.probe = Probe(learner, probed) if learner.train.diagnostics else None

        self._apply = jax.jit(lambda v, x: as_function(learner.module, learner.train.precision, v)(x))
        self._start = jax.jit(jax.vmap(learner.start))
        variables, number = devices.stacked_shapes(learner.initializer.shapes, runs), np.int32(0)
        numbers = np.zeros(runs, np.float32)
        state = self._start.eval_shape(variables, numbers, numbers, np.zeros((runs, 2), np.uint32))
        batches = np.stack([task.batches(0, 0)[: self.steps_per_call]] * runs, axis=1)
        examples = _filled(task.examples("validation"), self._evaluated)
        compilers = [
            devices.prepare(self._train_steps, state, task.data, batches, number, number, donate_first=True),
            devices.prepare(self._evaluation_steps, variables, task.data, examples, number),
            *([self.probe.lower(variables).compile] if self.probe else []),
        ]
        with ThreadPoolExecutor() as threads:
            self._train, self._evaluate, *self._probe = threads.map(operator.call, compilers)
        # The host holds the starting weights, the best so far and a copy to compare.
        weights = tree_bytes(state) + 3 * tree_bytes(variables)
        require_memory(weights, devices.scratch_bytes(self._train), task)

        if task not in _ON_DEVICES:
            _ON_DEVICES[task] = devices.replicate(task.data)
        self._data = _ON_DEVICES[task]
        # A first call is slow, and would count against whichever run came first.
        state = self.train(self.start([0.0] * runs, [1.0] * runs, [0] * runs), batches[:1], 0)
        self.evaluate(state.variables, task.examples("validation")[:1])

    def start(self, rates: Sequence[float], scales: Sequence[float], seeds: Sequence[int]) -> State:
        by_seed = {seed: self.learner.initializer(seed) for seed in set(seeds)}
        variables = jax.tree.map(lambda *each: np.stack(each), *(by_seed[seed] for seed in seeds))
        keys = np.stack([seed_key(seed) for seed in seeds])
        return devices.replicate(self._start(variables, np.float32(rates), np.float32(scales), keys))

    def train(self, state: State, batches: np.ndarray, step: int) -> State:
        """Take a step for each of `batches`, (steps, runs, batch, ...), from step number `step`."""
        padded = _filled(batches, (self.steps_per_call,))
        arguments = devices.replicate((padded, np.int32(step), np.int32(len(batches))))
        return jax.block_until_ready(self._train(state, self._data, *arguments))

    def evaluate(self, variables: Variables, examples: np.ndarray) -> Scored:
        """Losses and scores (runs, examples), from replicated variables."""
        (batches, batch), parts = self._evaluated, []
        for first in range(0, len(examples), batches * batch):
            part = examples[first : first + batches * batch]
            arguments = _filled(part, self._evaluated), np.int32(math.ceil(len(part) / batch))
            parts.append(devices.fetch(self._evaluate(variables, self._data, *devices.replicate(arguments))))
        return jax.tree.map(lambda *each: np.concatenate(each, axis=1)[:, : len(examples)], *parts)

    def diagnose(self, variables: Variables) -> dict[str, np.ndarray]:
        return jax.device_get(self._probe[0](variables, devices.first_copy(self._data)))

    def model(self, variables: Variables) -> Model:
        """One run's, compiled."""
        return functools.partial(self._apply, jax.device_put(variables))

    def _train_steps(
        self, state: State, data: Any, batches: jax.Array, first: jax.Array, count: jax.Array
    ) -> State:
        step = devices.over_runs(self.learner.train_step, self.runs, (0, None, 0, None))
        return _repeat(
            lambda index, state: step(state, data, batches[index], first + index), state, count, len(batches)
        )

    def _evaluation_steps(self, variables: Variables, data: Any, batches: jax.Array, count: jax.Array) -> Any:
        step = devices.over_runs(self.learner.evaluation_step, self.runs, (0, None, None))

        def fill(index: jax.Array, results: Scored) -> Scored:
            write = functools.partial(
                jax.lax.dynamic_update_slice_in_dim, start_index=index * batches.shape[1], axis=1
            )
            return jax.tree.map(write, results, step(variables, data, batches[index]))

        empty = jnp.zeros((self.runs, math.prod(self._evaluated)), jnp.float32)
        return _repeat(fill, Scored(empty, empty), count, len(batches))


def _evaluation_batches(task: Task, capacity: Capacity) -> tuple[int, int]:
    """The most batches in a call, and their size: one that leaves little padding on the validation split."""
    train = len(task.examples("train"))
    # Batch norm packs a power of two of examples into a row, and is several times slower on an odd batch.
    multiple = jax.device_count() * (16 if capacity.evaluation_batch >= 32 * jax.device_count() else 1)
    examples = max(len(task.examples("validation")), train // 16)
    batch = math.ceil(examples / math.ceil(examples / capacity.evaluation_batch) / multiple) * multiple
    return min(math.ceil(train / batch), capacity.steps, 32), batch


def _filled(rows: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`rows`, repeated or cut to fill the leading axes that a compiled program expects."""
    return np.resize(rows, (*shape, *rows.shape[1:]))


def _repeat(body: Callable, carry: Any, count: jax.Array, most: int) -> Any:
    """A scan whose length is an argument, so that an epoch's shorter last call needs no compilation."""
    return body(np.int32(0), carry) if most == 1 else jax.lax.fori_loop(0, count, body, carry)
