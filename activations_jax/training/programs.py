"""The steps of `step.py`, compiled once for every group of runs of one model."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.models.initializers import Variables, seed_words
from activations_jax.tasks import Model, Scored, Task
from activations_jax.training import devices
from activations_jax.training.capacity import Capacity, require_memory, tree_bytes
from activations_jax.training.diagnostics import Probe
from activations_jax.training.feeding import Feeder
from activations_jax.training.step import Learner, State, as_function


class Programs:
    """Arrays have a leading axis over the `runs` of a group."""

    def __init__(self, learner: Learner, capacity: Capacity, runs: int):
        task = learner.task
        self.learner, self.task, self.runs, self._feeder = learner, task, runs, Feeder(task)
        batches = np.stack([task.batches(0, 0)[: capacity.steps]] * runs, axis=1)
        self.steps_per_call = self._feeder.most_batches(batches[0], len(batches))
        self._evaluated = _evaluation_batches(task, capacity, self._feeder)
        probed = capacity.evaluation_batch // jax.device_count()
        self.probe = Probe(learner, probed) if learner.train.diagnostics else None

        self._apply = jax.jit(lambda v, x: as_function(learner.module, learner.train.precision, v)(x))
        self._start = jax.jit(jax.vmap(learner.start))
        variables, number = devices.stacked_shapes(learner.initializer.shapes, runs), np.int32(0)
        numbers = np.zeros(runs, np.float32)
        state = self._start.eval_shape(variables, numbers, numbers, np.zeros((runs, 2), np.uint32))
        trained = self._feeder.on_host(batches[: self.steps_per_call])
        evaluated = self._feeder.on_host(_filled(task.examples("validation"), self._evaluated))
        compilers = [
            devices.prepare(self._train_steps, state, *trained, number, number, donate_first=True),
            devices.prepare(self._evaluation_steps, variables, *evaluated, number),
            *([self.probe.lower(variables).compile] if self.probe else []),
        ]
        with ThreadPoolExecutor() as threads:
            self._train, self._evaluate, *self._probe = threads.map(operator.call, compilers)
        require_memory(
            # The host holds the starting weights, the best so far and a copy to compare.
            weights=tree_bytes(state) + 3 * tree_bytes(variables),
            step=max(map(devices.scratch_bytes, (self._train, self._evaluate))),
            diagnostics=sum(map(devices.scratch_bytes, self._probe)),
            data=tree_bytes(trained),
            task=task,
        )

        # A first call is slow, and would count against whichever run came first.
        state, _ = next(self.train(self.start([0.0] * runs, [1.0] * runs, [0] * runs), batches[:1], 0))
        self.evaluate(state.variables, task.examples("validation")[:1])

    def start(self, rates: Sequence[float], scales: Sequence[float], seeds: Sequence[int]) -> State:
        by_seed = {seed: self.learner.initializer(seed) for seed in set(seeds)}
        variables = jax.tree.map(lambda *each: np.stack(each), *(by_seed[seed] for seed in seeds))
        keys = np.stack([seed_words(seed) for seed in seeds])
        return devices.replicate(self._start(variables, np.float32(rates), np.float32(scales), keys))

    def train(self, state: State, batches: np.ndarray, step: int) -> Iterator[tuple[State, int]]:
        """Steps through `batches`, (steps, runs, batch, ...). After each call, yields the state and step."""
        parts = _in_parts(batches, self.steps_per_call)
        filled = (_filled(part, (self.steps_per_call,)) for part in parts)
        for part, fed in zip(parts, self._feeder.each(filled), strict=True):
            counts = devices.replicate((np.int32(step), np.int32(len(part))))
            state, step = jax.block_until_ready(self._train(state, *fed, *counts)), step + len(part)
            yield state, step

    def evaluate(self, variables: Variables, examples: np.ndarray) -> Scored:
        """Losses and scores (runs, examples), from replicated variables."""
        parts, found = _in_parts(examples, math.prod(self._evaluated)), []
        filled = (_filled(part, self._evaluated) for part in parts)
        for part, fed in zip(parts, self._feeder.each(filled), strict=True):
            batches = devices.replicate(np.int32(math.ceil(len(part) / self._evaluated[1])))
            found.append(devices.fetch(self._evaluate(variables, *fed, batches)))
        return jax.tree.map(lambda *each: np.concatenate(each, axis=1)[:, : len(examples)], *found)

    def diagnose(self, variables: Variables) -> dict[str, np.ndarray]:
        assert self.probe
        return jax.device_get(self._probe[0](variables, *self.probe.excerpt))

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


def _evaluation_batches(task: Task, capacity: Capacity, feeder: Feeder) -> tuple[int, int]:
    """The most batches in a call, and their size: one that leaves little padding on the validation split."""
    train = len(task.examples("train"))
    # Batch norm packs a power of two of examples into a row, and is several times slower on an odd batch.
    multiple = jax.device_count() * (16 if capacity.evaluation_batch >= 32 * jax.device_count() else 1)
    examples = max(len(task.examples("validation")), train // 16)
    batch = math.ceil(examples / math.ceil(examples / capacity.evaluation_batch) / multiple) * multiple
    wanted = min(math.ceil(train / batch), capacity.steps, 32)
    return feeder.most_batches(_filled(task.examples("validation"), (batch,)), wanted), batch


def _in_parts(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[first : first + size] for first in range(0, len(rows), size)]


def _filled(rows: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`rows`, repeated or cut to fill the leading axes that a compiled program expects."""
    return np.resize(rows, (*shape, *rows.shape[1:]))


def _repeat(body: Callable, carry: Any, count: jax.Array, most: int) -> Any:
    """A scan whose length is an argument, so that an epoch's shorter last call needs no compilation."""
    return body(np.int32(0), carry) if most == 1 else jax.lax.fori_loop(0, count, body, carry)
