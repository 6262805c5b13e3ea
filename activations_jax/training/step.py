"""The training step and the evaluation step, written for one run on one device.

`programs.py` vmaps them over runs and pmaps them over devices, and `loop.py` feeds them.
"""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from activations_jax.models.activation_layer import LEARNED
from activations_jax.models.initializers import Initializer, Variables
from activations_jax.models.layers.feature_maps import on_cpu
from activations_jax.models.seeds import as_key
from activations_jax.tasks import Model, Scored, Task, TrainSettings
from activations_jax.tasks.recipe import PRECISIONS
from activations_jax.training.global_batch import GlobalBatch, random_bits
from activations_jax.training.optimizers import OptimizerSettings, in_units, make_optimizer


class State(NamedTuple):
    """Everything about one run that a step needs."""

    variables: Variables
    optimizer_state: Any
    rate: jax.Array
    key: jax.Array
    loss_sum: jax.Array  # over this epoch's steps so far


@dataclass(frozen=True)
class Learner:
    """A model and its start, what it learns, and how."""

    module: nn.Module
    initializer: Initializer
    task: Task
    optimizer: OptimizerSettings
    train: TrainSettings
    global_batch: GlobalBatch

    @property
    def steps(self) -> int:
        return self.train.epochs * self.task.steps_per_epoch

    def start(self, variables: Variables, rate: jax.Array, scale: jax.Array, key: jax.Array) -> State:
        """`variables` are a seed's start at scale 1."""
        variables = self.initializer.at_scale(variables, scale)
        optimizer = make_optimizer(self.optimizer, rate, self.steps)
        return State(variables, optimizer.init(variables["params"]), rate, key, jnp.zeros((), jnp.float32))

    def train_step(self, state: State, data: Any, batch: jax.Array, step: jax.Array) -> State:
        """One update on `batch`. Where devices split it, this one takes its share."""
        key = jax.random.fold_in(as_key(state.key), step)
        examples, places = map(self.global_batch.own_share, (batch, jnp.arange(len(batch), dtype=jnp.uint32)))
        bits, parameters = random_bits(key, places), state.variables["params"]

        def batch_loss(
            parameters: Variables, examples: jax.Array, bits: jax.Array
        ) -> tuple[jax.Array, Variables]:
            variables = {**state.variables, "params": parameters}
            statistics = {name: variables[name] for name in variables if name != "params"}

            def model(x: jax.Array) -> jax.Array:
                options = {"mutable": list(statistics), "rngs": self.global_batch.random_streams(key)}
                with nn.intercept_methods(self.global_batch.intercept):
                    outputs, changed = apply(self.module, self.train.precision, variables, x, True, **options)
                statistics.update(changed)
                return outputs

            return self.task.loss(model, data, examples, bits), statistics

        with_gradients = functools.partial(jax.value_and_grad(batch_loss, has_aux=True), parameters)
        with products_in(self.train.precision):
            (loss, statistics), gradients = in_pieces(with_gradients, self.task.piece_size, examples, bits)
        loss, gradients = self.global_batch.mean((loss, gradients))

        optimizer = in_units(make_optimizer(self.optimizer, state.rate, self.steps), self.initializer.units)
        updates, optimizer_state = optimizer.update(gradients, state.optimizer_state, parameters)
        return state._replace(
            variables={**statistics, "params": optax.apply_updates(parameters, updates)},
            optimizer_state=optimizer_state,
            loss_sum=jnp.where(step % self.task.steps_per_epoch == 0, 0, state.loss_sum) + loss,
        )

    def evaluation_step(self, variables: Variables, data: Any, examples: jax.Array) -> Scored:
        """The loss and the score of each example."""
        model = as_function(self.module, self.train.precision, variables)
        with products_in(self.train.precision):
            scored = self.task.score(model, data, self.global_batch.own_share(examples))
        return self.global_batch.gathered(Scored(*map(jnp.float32, scored)))


def in_pieces(mean_over: Callable, size: int | None, *batch: jax.Array) -> Any:
    """`mean_over(*batch)`. A CPU goes through equal pieces of at least `size`, which stay in its cache."""
    length = len(batch[0])
    counts = range(2, length // size + 1) if size and on_cpu() else ()
    count = max((count for count in counts if length % count == 0), default=1)
    if count == 1:
        return mean_over(*batch)
    means = jax.lax.map(lambda piece: mean_over(*piece), [x.reshape(count, -1, *x.shape[1:]) for x in batch])
    return jax.tree.map(lambda each: each.mean(0).astype(each.dtype), means)


def products_in(precision: str) -> AbstractContextManager:
    """Left alone, an accelerator would round the factors of a float32 product to 10 or 7 bits."""
    return jax.default_matmul_precision(PRECISIONS[precision].products)


def as_function(module: nn.Module, precision: str, variables: Variables) -> Model:
    """The model in evaluation mode."""
    return lambda x: apply(module, precision, variables, x, False, mutable=[])[0]


def apply(
    module: nn.Module, precision: str, variables: Variables, x: jax.Array, train: bool, **options: Any
) -> tuple[jax.Array, Variables]:
    """The outputs, and the collections that `mutable` lets change.

    Inputs and weights are cast to `precision`. Indices, statistics and learned activations are not.
    """

    dtype = PRECISIONS[precision].dtype

    def cast(path: tuple, weights: jax.Array) -> jax.Array:
        return weights if path[-1].key.startswith(LEARNED) else jnp.asarray(weights, dtype)

    variables = {**variables, "params": jax.tree.map_with_path(cast, variables["params"])}
    x = x.astype(dtype) if jnp.issubdtype(x.dtype, jnp.floating) else x
    with products_in(precision):
        outputs, changed = module.apply(variables, x, train, **options)
    return outputs.astype(jnp.float32), dict(changed)
