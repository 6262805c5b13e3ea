"""How much work goes into one call: runs in a vmap, steps in a loop, examples in an evaluation batch.

All of it follows from the model's size and the device's total memory, never from a timing or from what is
free just now, so that a study is grouped, and rounded, the same way every time.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import jax.extend.core
import numpy as np

from activations_jax.errors import UsageError
from activations_jax.models.feature_maps import on_cpu
from activations_jax.models.initializers import Variables, fixed_streams
from activations_jax.training.memory import device_memory, tree_bytes
from activations_jax.training.task import Task

CPU_CACHE_BYTES = 48e6  # a group of runs that outgrows the cache is slower than its runs one by one
MOST_RUNS = 64
MOST_STEPS = 1000
MOST_EVALUATED = 512


@dataclass(frozen=True)
class Capacity:
    runs: int  # the most that share a vmap
    steps: int  # the most in one call; 1 means no loop on the device
    evaluation_batch: int


def measure_capacity(model: nn.Module, task: Task, shapes: Variables) -> Capacity:
    """Traces the model once, which also shows whether it keeps to the interface."""
    batch = task.batch_size // jax.device_count()

    def forward(variables: Variables, x: jax.Array) -> jax.Array:
        return model.apply(variables, x, True, mutable=True, rngs=fixed_streams())[0]

    traced = jax.make_jaxpr(forward)(shapes, jax.ShapeDtypeStruct((batch, *task.input_shape), np.float32))
    if (returned := [each.shape for each in traced.out_avals]) != [(batch, task.dataset.outputs)]:
        raise UsageError(
            f"{type(model).__name__} must return one array of shape (batch, outputs), here "
            f"{(batch, task.dataset.outputs)}, and returned {', '.join(map(str, returned))}."
        )
    products = list(_products(traced.jaxpr))
    # Weights come with gradients and two moments; a product's result, with an activation and gradients.
    weight_bytes = 4 * tree_bytes(shapes)
    batch_bytes = 4 * sum(tree_bytes(each.outvars[0].aval) for each in products) + 1
    # On a CPU, lax.conv is 30 times slower under grad in a loop, and twice as slow under vmap.
    stepped = on_cpu() and any(each.primitive.name == "conv_general_dilated" for each in products)

    room = CPU_CACHE_BYTES if on_cpu() else device_memory() / 4
    runs = 1 if stepped else int(np.clip(room // (weight_bytes + batch_bytes), 1, MOST_RUNS))
    # A call of a few seconds pays for the scratch memory that each call maps afresh.
    operations = runs * 3 * sum(map(_operations, products)) + 1
    steps = int(np.clip((1e12 if on_cpu() else 1e14) // operations, 2, MOST_STEPS))
    evaluated = min(max(batch, int(4 * room / runs * batch / batch_bytes)), MOST_EVALUATED)
    return Capacity(runs, 1 if stepped else steps, evaluated * jax.device_count())


def _products(jaxpr: jax.extend.core.Jaxpr) -> Iterator[Any]:
    yield from (each for each in jaxpr.eqns if each.primitive.name in ("dot_general", "conv_general_dilated"))
    for inner in jax.extend.core.subjaxprs(jaxpr):
        yield from _products(inner)


def _operations(product: Any) -> int:
    kernel = product.invars[1].aval
    if product.primitive.name == "dot_general":
        summed = math.prod(kernel.shape[axis] for axis in product.params["dimension_numbers"][0][1])
    else:
        summed = kernel.size // kernel.shape[product.params["dimension_numbers"].rhs_spec[0]]
    return 2 * summed * product.outvars[0].aval.size
