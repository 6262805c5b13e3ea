"""How much work goes into one call: devices, runs in a vmap, steps in a loop, examples in an evaluation.

All of it follows from the config, the model's size and the devices' total memory, never from a timing or from
what is free just now, so that a study is grouped, and rounded, the same way every time.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import jax.extend.core
import numpy as np

from activations_jax.data.memory_guard import total_memory
from activations_jax.errors import UsageError
from activations_jax.models.initializers import Variables
from activations_jax.models.layers.feature_maps import on_cpu
from activations_jax.models.seeds import fixed_streams
from activations_jax.tasks import Task
from activations_jax.training.devices import Layout

CPU_CACHE_BYTES = 48e6  # a group of runs that outgrows the cache is slower than its runs one by one
HEADROOM = 3  # a run may need this many times the estimate, with its scratch memory and copies on the host
LEAST_SHARE = 1e9  # operations in a device's share of a step; less would not pay for exchanging gradients
MOST_RUNS = 64
MOST_STEPS = 1000
MOST_EVALUATED = 512
# While every core is busy, XLA keeps some 20 kB for each product until the call ends. Gradients triple them.
MOST_PRODUCTS = 3000


@dataclass(frozen=True)
class Capacity:
    runs: int  # the most that share a vmap
    steps: int  # the most in one call; 1 means no loop on the device
    evaluation_batch: int  # on each device
    devices: int  # the most that may be used
    splits_batch: bool
    operations: int  # in the products of one step of one run

    def layouts(self) -> dict[int, Layout]:
        """For each size that a group of runs can have, the layout that gives it the most devices."""
        is_fixed = self.splits_batch or jax.process_count() > 1
        counts = range(self.devices if is_fixed else 1, self.devices + 1)
        each = (
            Layout(count, runs, self.splits_batch) for count in counts for runs in range(1, self.runs + 1)
        )
        return {layout.runs: layout for layout in each}

    def group_size(self, stages: Sequence[int]) -> int:
        """The one size for all groups that gets soonest through stages of so many runs."""
        # What a group costs beyond its runs, in runs: little on a CPU, and nearly all on an accelerator.
        overhead, layouts = self.runs / 16 if on_cpu() else self.runs, self.layouts()

        def cost(size: int) -> float:
            return (layouts[size].runs_per_device + overhead) * sum(math.ceil(runs / size) for runs in stages)

        return min(sorted(layouts), key=cost)


def measure_capacity(model: nn.Module, task: Task, shapes: Variables, runs_at_once: int) -> Capacity:
    products = _products_of_loss(model, task, shapes)
    # Weights come with gradients and two moments; a product's result, with an activation and gradients.
    weight_bytes = 4 * tree_bytes(shapes)
    batch_bytes = 4 * sum(times * tree_bytes(each.outvars[0].aval) for each, times in products) + 1
    operations = 3 * sum(times * _operations(each) for each, times in products) + 1
    devices, splits_batch = _use_of_devices(
        task.batch_size, weight_bytes + batch_bytes, operations, runs_at_once
    )
    sharers = devices if splits_batch else 1
    # On a CPU, lax.conv is 30 times slower under grad in a loop, and twice as slow under vmap.
    stepped = on_cpu() and any(each.primitive.name == "conv_general_dilated" for each, _ in products)

    room = CPU_CACHE_BYTES if on_cpu() else device_memory(devices) / 4
    runs = 1 if stepped else int(np.clip(room // (weight_bytes + batch_bytes / sharers), 1, MOST_RUNS))
    # A call of a few seconds pays for the scratch memory that it maps afresh, and SIGTERM can wait for it.
    steps = (5e11 if on_cpu() else 5e13) * sharers / (runs * operations)
    steps = min(steps, MOST_PRODUCTS / (len(products) + 1)) if on_cpu() else steps
    steps = 1 if stepped else int(np.clip(steps, 2, MOST_STEPS))
    fitting = int(4 * room / runs * task.batch_size / batch_bytes)
    evaluated = min(max(task.batch_size // sharers, fitting), MOST_EVALUATED)
    return Capacity(runs, steps, evaluated, devices, splits_batch, operations)


def _use_of_devices(batch: int, run_bytes: int, operations: int, runs_at_once: int) -> tuple[int, bool]:
    """How many devices may be used, and whether they split each batch in place of taking whole runs."""
    devices, is_one_host = jax.device_count(), jax.process_count() == 1
    if on_cpu() and is_one_host:
        # These share one memory, and the threads of a device that is left out serve the others.
        devices = int(np.clip(total_memory() // (HEADROOM * run_bytes), 1, devices))
    counts = range(1, devices + 1) if is_one_host else (1, devices)
    sharers = max(count for count in counts if batch % count == 0)
    too_large = HEADROOM * run_bytes > device_memory(devices)
    too_few = runs_at_once == 1 or (2 * runs_at_once <= sharers and operations >= LEAST_SHARE * sharers)
    return (sharers, True) if sharers > 1 and (too_large or too_few) else (devices, False)


def _products_of_loss(model: nn.Module, task: Task, shapes: Variables) -> list[tuple[Any, int]]:
    """Traces the loss once, which also shows whether the model keeps to the interface."""

    def forward(variables: Variables, x: jax.Array) -> jax.Array:
        outputs = model.apply(variables, x, True, mutable=True, rngs=fixed_streams())[0]
        if (returned := [each.shape for each in jax.tree.leaves(outputs)]) != [(len(x), *task.output_shape)]:
            raise UsageError(
                f"{type(model).__name__} must return one array of shape (batch, outputs), here "
                f"{(len(x), *task.output_shape)}, and returned {', '.join(map(str, returned))}."
            )
        return outputs

    def loss(variables: Variables, *arguments: Any) -> jax.Array:
        return task.loss(functools.partial(forward, variables), *arguments)

    examples, bits = task.batches(0, 0)[0], np.zeros(task.batch_size, np.uint32)
    return list(_products(jax.make_jaxpr(loss)(shapes, *task.excerpt(examples), bits).jaxpr))


def require_memory(weights: int, step: int, diagnostics: int, data: int, task: Task, layout: Layout) -> None:
    """Refuse a study that needs more bytes than a device has, naming what takes the most."""
    needed, available = weights + max(step, diagnostics) + data, device_memory(layout.local_devices)
    if needed <= available:
        return
    if weights + step + data <= available:
        fix = "Set train.diagnostics=False"
    elif weights > step:
        fix = "Lower model.hidden, model.width or model.size"
    else:
        fix = f"Lower train.batch_size (now {task.batch_size})"
        if task.batch_size % (count := jax.device_count()) and not on_cpu():
            fix += f", or make it a multiple of {count} so that the devices can split it"
    raise UsageError(
        f"Training needs {needed / 1e9:,.1f} GB on each device ({weights / 1e9:,.1f} for weights, "
        f"{step / 1e9:,.1f} for a step or {diagnostics / 1e9:,.1f} for diagnostics, {data / 1e9:,.1f} for "
        f"data), and a device has {available / 1e9:,.1f} GB. {fix}."
    )


def tree_bytes(tree: Any) -> int:
    return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(tree))


def device_memory(devices: int) -> int:
    """What each has, when so many are in use."""
    statistics = jax.local_devices()[0].memory_stats()
    return (
        statistics["bytes_limit"] if statistics else total_memory() // min(devices, jax.local_device_count())
    )


def _products(jaxpr: jax.extend.core.Jaxpr, times: int = 1) -> Iterator[tuple[Any, int]]:
    """Each matrix product or convolution, and how often the loops around it repeat it."""
    for each in jaxpr.eqns:
        if each.primitive.name in ("dot_general", "conv_general_dilated"):
            yield each, times
        for inner in jax.extend.core.jaxprs_in_params(each.params):
            yield from _products(inner, times * each.params.get("length", 1))


def _operations(product: Any) -> int:
    kernel = product.invars[1].aval
    if product.primitive.name == "dot_general":
        summed = math.prod(kernel.shape[axis] for axis in product.params["dimension_numbers"][0][1])
    else:
        summed = kernel.size // kernel.shape[product.params["dimension_numbers"].rhs_spec[0]]
    return 2 * summed * product.outvars[0].aval.size
