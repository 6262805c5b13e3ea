"""The steps of `step.py`, compiled once for every group of runs of one model."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.models.initializers import Variables
from activations_jax.models.seeds import seed_words
from activations_jax.tasks import Model, Scored, Task
from activations_jax.training.capacity import Capacity, require_memory, tree_bytes
from activations_jax.training.devices import Layout, scratch_bytes, stacked_shapes
from activations_jax.training.diagnostics import Probe
from activations_jax.training.feeding import Feeder
from activations_jax.training.step import Learner, State, as_function


class Programs:
    """Arrays on the host have a leading axis over the runs of a group, which `layout` spreads and fetches.

    Making one compiles, and neither runs anything nor talks to another host, so any thread may do it.
    """

    def __init__(self, learner: Learner, capacity: Capacity, layout: Layout):
        task, runs = learner.task, layout.runs_per_device
        self.learner, self.task, self.layout, self._feeder = learner, task, layout, Feeder(task, layout)
        batches = np.stack([task.batches(0, 0)[: capacity.steps]] * runs, axis=1)
        self.steps_per_call = self._feeder.most_batches(batches[0], len(batches))
        self._evaluated = _evaluation_batches(task, capacity, self._feeder)
        self.probe = Probe(learner, capacity.evaluation_batch) if learner.train.diagnostics else None

        self._apply = jax.jit(lambda v, x: as_function(learner.module, learner.train.precision, v)(x))
        variables, number = stacked_shapes(learner.initializer.shapes, runs), np.int32(0)
        start = variables, *np.zeros((2, runs), np.float32), np.zeros((runs, 2), np.uint32)
        state = jax.eval_shape(jax.vmap(learner.start), *start)
        trained = self._feeder.for_one_device(batches[: self.steps_per_call])
        evaluated = self._feeder.for_one_device(_filled(task.examples("validation"), self._evaluated))
        # XLA compiles each program in a thread of its own, while Python traces the next.
        with ThreadPoolExecutor() as threads:

            def compiled(function: Callable, *arguments: Any, **options: bool) -> Future:
                return threads.submit(layout.prepare(function, *arguments, **options))

            train = layout.over_runs(self._train_steps, (0, None, 1, None, None))
            evaluate = layout.over_runs(self._evaluation_steps, (0, None, None, None))
            programs = [
                compiled(train, state, *trained, number, number, donate_first=True),
                compiled(evaluate, variables, *evaluated, number),
                compiled(jax.vmap(learner.start), *start),
            ]
            if self.probe:
                probe = layout.over_runs(self.probe.measure, (0, None, None))
                programs.append(compiled(probe, variables, *self.probe.excerpt))
        self._train, self._evaluate, self._start, *self._probe = (each.result() for each in programs)
        require_memory(
            # The host holds the starting weights, the best so far and a copy to compare.
            weights=tree_bytes(state) + 3 * tree_bytes(variables),
            step=max(map(scratch_bytes, (self._train, self._evaluate))),
            diagnostics=sum(map(scratch_bytes, self._probe)),
            data=tree_bytes(trained),
            task=task,
            layout=layout,
        )

    def warm_up(self) -> None:
        """A first call is slow, and would count against whichever run came first."""
        runs = self.layout.runs
        batch = np.stack([self.task.batches(0, 0)[:1]] * runs, axis=1)
        state, _ = next(self.train(self.start([0.0] * runs, [1.0] * runs, [0] * runs), batch, 0))
        self.evaluate(state.variables, self.task.examples("validation")[:1])

    def start(self, rates: Sequence[float], scales: Sequence[float], seeds: Sequence[int]) -> State:
        by_seed = {seed: self.learner.initializer(seed) for seed in set(seeds)}
        variables = jax.tree.map(lambda *each: np.stack(each), *(by_seed[seed] for seed in seeds))
        keys = np.stack([seed_words(seed) for seed in seeds])
        return self._start(*self.layout.spread((variables, np.float32(rates), np.float32(scales), keys)))

    def train(self, state: State, batches: np.ndarray, step: int) -> Iterator[tuple[State, int]]:
        """Steps through `batches`, (steps, runs, batch, ...). After each call, yields the state and step."""
        parts = _in_parts(batches, self.steps_per_call)
        calls = (self.layout.shares(_filled(part, (self.steps_per_call,)), axis=1) for part in parts)
        for part, fed in zip(parts, self._feeder.each(calls), strict=True):
            counts = self.layout.replicate((np.int32(step), np.int32(len(part))))
            state, step = jax.block_until_ready(self._train(state, *fed, *counts)), step + len(part)
            yield state, step

    def evaluate(self, variables: Variables, examples: np.ndarray) -> Scored:
        """Losses and scores (runs, examples), from variables on the devices."""
        parts, found = _in_parts(examples, math.prod(self._evaluated)), []
        calls = ([_filled(part, self._evaluated)] * self.layout.local_devices for part in parts)
        for part, fed in zip(parts, self._feeder.each(calls), strict=True):
            batches = self.layout.replicate(np.int32(math.ceil(len(part) / self._evaluated[1])))
            found.append(self.layout.fetch(self._evaluate(variables, *fed, batches)))
        return jax.tree.map(lambda *each: np.concatenate(each, axis=1)[:, : len(examples)], *found)

    def diagnose(self, variables: Variables) -> dict[str, np.ndarray]:
        """From variables on the devices."""
        return self.layout.fetch(self._probe[0](variables, *self._probed))

    def model(self, variables: Variables) -> Model:
        """One run's, compiled."""
        return functools.partial(self._apply, jax.device_put(variables))

    @functools.cached_property
    def _probed(self) -> Any:
        assert self.probe
        return self.layout.replicate(self.probe.excerpt)

    def _train_steps(
        self, state: State, data: Any, batches: jax.Array, first: jax.Array, count: jax.Array
    ) -> State:
        def step(index: jax.Array, state: State) -> State:
            return self.learner.train_step(state, data, batches[index], first + index)

        return _repeat(step, state, count, len(batches))

    def _evaluation_steps(self, variables: Variables, data: Any, batches: jax.Array, count: jax.Array) -> Any:
        def fill(index: jax.Array, results: Scored) -> Scored:
            write = functools.partial(
                jax.lax.dynamic_update_slice_in_dim, start_index=index * batches.shape[1], axis=0
            )
            return jax.tree.map(write, results, self.learner.evaluation_step(variables, data, batches[index]))

        empty = jnp.zeros(math.prod(self._evaluated), jnp.float32)
        return _repeat(fill, Scored(empty, empty), count, len(batches))


def _evaluation_batches(task: Task, capacity: Capacity, feeder: Feeder) -> tuple[int, int]:
    """The most batches in a call, and their size: one that leaves little padding on the validation split."""
    train, sharers = len(task.examples("train")), feeder.layout.sharers
    # Batch norm packs a power of two of examples into a row, and is several times slower on an odd batch.
    multiple = sharers * (16 if capacity.evaluation_batch >= 32 else 1)
    examples = max(len(task.examples("validation")), train // 16)
    batches = math.ceil(examples / (capacity.evaluation_batch * sharers))
    batch = math.ceil(examples / batches / multiple) * multiple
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
