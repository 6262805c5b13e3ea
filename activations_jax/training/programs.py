"""The steps of `loop.py`, compiled once for every group of runs of one model."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.data import Split
from activations_jax.models.initializers import Initializer, Variables, seed_key
from activations_jax.training import devices, loop
from activations_jax.training.capacity import Capacity
from activations_jax.training.diagnostics import Probe
from activations_jax.training.memory import require_memory, tree_bytes
from activations_jax.training.task import Task


class Programs:
    """Arrays have a leading axis over the `runs` of a group."""

    def __init__(self, model: nn.Module, task: Task, initializer: Initializer, capacity: Capacity, runs: int):
        self.model, self.task, self.initializer, self.runs = model, task, initializer, runs
        self.steps_per_call = min(capacity.steps, task.steps_per_epoch)
        self._evaluation_rows = _evaluation_rows(task, capacity)
        count = jax.device_count()
        self.probe = (
            Probe(model, task, capacity.evaluation_batch // count) if task.train.diagnostics else None
        )

        variables = devices.stacked_shapes(initializer.shapes, runs)
        self._start = jax.jit(jax.vmap(functools.partial(loop.start, task)))
        state = self._start.eval_shape(variables, np.zeros(runs, np.float32), np.zeros((runs, 2), np.uint32))
        rows, number = np.zeros((self.steps_per_call, runs, task.batch_size), np.int32), np.int32(0)
        evaluated = np.zeros(self._evaluation_rows, np.int32)
        compilers = [
            devices.prepare(
                self._train_steps, state, task.data_shapes, rows, number, number, donate_first=True
            ),
            devices.prepare(self._evaluation_steps, variables, task.data_shapes, evaluated, number),
            *([self.probe.lower(variables).compile] if self.probe else []),
        ]
        with ThreadPoolExecutor() as threads:
            self._train, self._evaluate, *self._probe = threads.map(operator.call, compilers)
        # The host holds the starting weights, the best so far and a copy to compare.
        weights = tree_bytes(state) + 3 * tree_bytes(variables)
        require_memory(weights, devices.scratch_bytes(self._train), tree_bytes(task.data_shapes), task)

    def start(self, rates: Sequence[float], seeds: Sequence[int]) -> loop.State:
        by_seed = {seed: self.initializer(seed) for seed in set(seeds)}
        variables = jax.tree.map(lambda *each: np.stack(each), *(by_seed[seed] for seed in seeds))
        keys = np.stack([seed_key(seed) for seed in seeds])
        return devices.replicate(self._start(variables, np.array(rates, np.float32), keys))

    def train(self, state: loop.State, rows: np.ndarray, step: int) -> loop.State:
        """Take a step for each of `rows`, (steps, runs, batch), of which the first is number `step`."""
        padded = np.resize(rows, (self.steps_per_call, *rows.shape[1:]))
        arguments = devices.replicate((padded, np.int32(step), np.int32(len(rows))))
        return jax.block_until_ready(self._train(state, self.task.device_data, *arguments))

    def evaluate(self, variables: Variables, split: str) -> tuple[np.ndarray, np.ndarray]:
        """Predictions (runs, examples, outputs) and losses (runs, examples), from replicated variables."""
        rows, (batches, batch) = self.task.rows(split), self._evaluation_rows
        parts = []
        for first in range(0, len(rows), batches * batch):
            part = rows[first : first + batches * batch]
            arguments = np.resize(part, (batches, batch)), np.int32(math.ceil(len(part) / batch))
            parts.append(
                devices.fetch(self._evaluate(variables, self.task.device_data, *devices.replicate(arguments)))
            )
        predictions, losses = (
            np.concatenate(each, axis=1)[:, : len(rows)] for each in zip(*parts, strict=True)
        )
        return predictions, losses

    def diagnose(self, variables: Variables) -> dict[str, np.ndarray]:
        return jax.device_get(self._probe[0](variables, *self.probe.batch)) if self.probe else {}

    def _train_steps(
        self, state: loop.State, data: Split, rows: jax.Array, first: jax.Array, count: jax.Array
    ) -> loop.State:
        step = devices.over_runs(
            functools.partial(loop.train_step, self.model, self.task), self.runs, (0, None, 0, None)
        )
        return _repeat(
            lambda index, state: step(state, data, rows[index], first + index), state, count, len(rows)
        )

    def _evaluation_steps(self, variables: Variables, data: Split, rows: jax.Array, count: jax.Array) -> Any:
        step = devices.over_runs(
            functools.partial(loop.evaluation_step, self.model, self.task), self.runs, (0, None, None)
        )

        def fill(index: jax.Array, results: Any) -> Any:
            write = functools.partial(
                jax.lax.dynamic_update_slice_in_dim, start_index=index * rows.shape[1], axis=1
            )
            return jax.tree.map(write, results, step(variables, data, rows[index]))

        shapes = (self.runs, rows.size, self.task.dataset.outputs), (self.runs, rows.size)
        return _repeat(fill, tuple(jnp.zeros(shape, jnp.float32) for shape in shapes), count, len(rows))


def _evaluation_rows(task: Task, capacity: Capacity) -> tuple[int, int]:
    """The most batches in a call, and their size: one that leaves little padding on the validation split."""
    train = len(task.dataset.train.targets)
    # Batch norm packs a power of two of examples into a row, and is several times slower on an odd batch.
    multiple = jax.device_count() * (16 if capacity.evaluation_batch >= 32 * jax.device_count() else 1)
    examples = max(len(task.dataset.validation.targets), train // 16)
    batch = math.ceil(examples / math.ceil(examples / capacity.evaluation_batch) / multiple) * multiple
    return min(math.ceil(train / batch), capacity.steps, 32), batch


def _repeat(body: Callable, carry: Any, count: jax.Array, most: int) -> Any:
    """A scan whose length is an argument, so that an epoch's shorter last call needs no compilation."""
    return body(np.int32(0), carry) if most == 1 else jax.lax.fori_loop(0, count, body, carry)
