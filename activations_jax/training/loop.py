"""The training step and the evaluation step, written for one run on one device.

`programs.py` vmaps them over runs and pmaps them over devices, and `driver.py` feeds them.
"""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from activations_jax.data import Split
from activations_jax.data.augment import flip_and_crop
from activations_jax.models.initializers import Variables
from activations_jax.models.layer import LEARNED
from activations_jax.training import devices
from activations_jax.training.global_batch import over_global_batch, random_bits, random_streams
from activations_jax.training.objective import Objective
from activations_jax.training.optimizers import make_optimizer
from activations_jax.training.task import Task


class State(NamedTuple):
    """Everything about one run that a step needs."""

    variables: Variables
    optimizer_state: Any
    rate: jax.Array
    key: jax.Array
    loss_sum: jax.Array  # over this epoch's steps so far


def start(task: Task, variables: Variables, rate: jax.Array, key: jax.Array) -> State:
    optimizer = make_optimizer(task.optimizer, rate, task.steps)
    return State(variables, optimizer.init(variables["params"]), rate, key, jnp.zeros((), jnp.float32))


def predict(
    model: nn.Module,
    objective: Objective,
    precision: str,
    variables: Variables,
    inputs: jax.Array,
    train: bool,
    **options: Any,
) -> tuple[jax.Array, Variables]:
    """The predictions for a batch of stored inputs, and the collections that `mutable` lets change."""
    x = objective.preprocessing.normalize(inputs).astype(precision)
    outputs, changed = model.apply(_in_precision(variables, precision), x, train, **options)
    return objective.predictions(outputs.astype(jnp.float32)), dict(changed)


def train_step(
    model: nn.Module, task: Task, state: State, data: Split, rows: jax.Array, step: jax.Array
) -> State:
    """One update on the global batch `data[rows]`, of which this device takes its share."""
    key = jax.random.fold_in(state.key, step)
    inputs, targets = _take(data, rows)
    if task.augment:
        inputs = flip_and_crop(
            inputs, random_bits(key, devices.own_share(jnp.arange(len(rows), dtype=jnp.uint32)))
        )
    parameters = state.variables["params"]
    mutable = [name for name in state.variables if name != "params"]

    def batch_loss(parameters: Variables) -> tuple[jax.Array, Variables]:
        variables = {**state.variables, "params": parameters}
        with nn.intercept_methods(over_global_batch):
            predictions, statistics = predict(
                model,
                task.objective,
                task.train.precision,
                variables,
                inputs,
                True,
                mutable=mutable,
                rngs=random_streams(key),
            )
        return task.objective.losses(predictions, targets).mean(), statistics

    (loss, statistics), gradients = jax.value_and_grad(batch_loss, has_aux=True)(parameters)
    loss, gradients = devices.mean((loss, gradients))

    optimizer = make_optimizer(task.optimizer, state.rate, task.steps)
    updates, optimizer_state = optimizer.update(gradients, state.optimizer_state, parameters)
    return state._replace(
        variables={**statistics, "params": optax.apply_updates(parameters, updates)},
        optimizer_state=optimizer_state,
        loss_sum=jnp.where(step % task.steps_per_epoch == 0, 0, state.loss_sum) + loss,
    )


def evaluation_step(
    model: nn.Module, task: Task, variables: Variables, data: Split, rows: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The prediction and the loss for each of `rows`, gathered from all devices."""
    inputs, targets = _take(data, rows)
    predictions, _ = predict(
        model, task.objective, task.train.precision, variables, inputs, False, mutable=[]
    )
    return jax.lax.all_gather(
        (predictions, task.objective.losses(predictions, targets)), devices.AXIS, tiled=True
    )


def _take(data: Split, rows: jax.Array) -> tuple[jax.Array, jax.Array]:
    return jax.tree.map(lambda x: x.at[devices.own_share(rows)].get(mode="promise_in_bounds"), data)


def _in_precision(variables: Variables, precision: str) -> Variables:
    """The weights as a model computes with them. Statistics and learned activations stay in float32."""

    def cast(path: tuple, x: jax.Array) -> jax.Array:
        return x if path[-1].key.startswith(LEARNED) else jnp.asarray(x, precision)

    return {**variables, "params": jax.tree.map_with_path(cast, variables["params"])}
