"""Optimisers and schedules. The learning rate is an array, so that one compilation serves every rate."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from activations_jax.errors import require, require_choice
from activations_jax.models.layer import LEARNED


@dataclass(frozen=True)
class OptimizerSettings:
    """docs/config.md describes each field."""

    name: str = "adam"
    learning_rates: tuple[float, ...] = (3e-4, 1e-3, 3e-3, 1e-2)
    tuning_seeds: int = 0
    momentum: float = 0.9
    weight_decay: float = 0.0
    schedule: str = "constant"
    warmup: float = 0.0

    def __post_init__(self) -> None:
        rates = self.learning_rates
        require_choice("optimizer.name", self.name, ("sgd", "adam", "adamw", "rmsprop", "rprop"))
        require_choice("optimizer.schedule", self.schedule, ("constant", "cosine"))
        require(
            bool(rates) and min(rates) > 0, "optimizer.learning_rates", rates, "one or more rates above 0"
        )
        require(len(set(rates)) == len(rates), "optimizer.learning_rates", rates, "free of repeats")
        require(self.tuning_seeds >= 0, "optimizer.tuning_seeds", self.tuning_seeds, "a count, or 0 for all")
        require(0 <= self.momentum < 1, "optimizer.momentum", self.momentum, "at least 0 and below 1")
        require(self.weight_decay >= 0, "optimizer.weight_decay", self.weight_decay, "at least 0")
        require(
            0 <= self.warmup < 1, "optimizer.warmup", self.warmup, "a share of the steps, from 0 to below 1"
        )


def make_optimizer(settings: OptimizerSettings, rate: jax.Array, steps: int) -> optax.GradientTransformation:
    decay = (
        optax.add_decayed_weights(settings.weight_decay, _decays)
        if settings.weight_decay
        else optax.identity()
    )
    directions = {
        "sgd": [decay, optax.trace(settings.momentum) if settings.momentum else optax.identity()],
        "adam": [decay, optax.scale_by_adam()],
        "adamw": [optax.scale_by_adam(), decay],
        "rmsprop": [decay, optax.scale_by_rms(eps_in_sqrt=False)],
        "rprop": [decay, scale_by_rprop(rate)],
    }
    warmup = round(settings.warmup * steps)

    def scheduled_rate(step: Any) -> jax.Array:
        factor: Any = jnp.minimum((step + 1) / warmup, 1) if warmup else 1
        if settings.schedule == "cosine":
            factor *= optax.cosine_decay_schedule(1.0, max(steps - warmup, 1))(jnp.maximum(step - warmup, 0))
        return rate * factor

    return optax.chain(*directions[settings.name], optax.scale_by_learning_rate(scheduled_rate))


def _decays(parameters: Any) -> Any:
    """Weights decay. Biases, batch norm and what an activation learns do not."""
    return jax.tree.map_with_path(
        lambda path, x: x.ndim > 1 and not path[-1].key.startswith(LEARNED), parameters
    )


class RPropState(NamedTuple):
    step_sizes: Any  # as multiples of the learning rate
    signs: Any


def scale_by_rprop(rate: jax.Array) -> optax.GradientTransformation:
    """RProp without backtracking (iRprop−). `optax.rprop` applies each update a step late."""

    def init(parameters: Any) -> RPropState:
        return RPropState(optax.tree.ones_like(parameters), optax.tree.zeros_like(parameters))

    def resize(size: jax.Array, agreement: jax.Array) -> jax.Array:
        factor = jnp.where(agreement > 0, 1.2, jnp.where(agreement < 0, 0.5, 1))
        return jnp.clip(size * factor, 1e-6 / rate, 50 / rate)

    def update(gradients: Any, state: Any, params: Any = None) -> tuple[Any, RPropState]:
        # Signs are compared, because the product of two tiny gradients would underflow.
        signs = jax.tree.map(jnp.sign, gradients)
        agreements = jax.tree.map(jnp.multiply, signs, state.signs)
        sizes = jax.tree.map(resize, state.step_sizes, agreements)
        signs = jax.tree.map(lambda sign, agreement: jnp.where(agreement < 0, 0, sign), signs, agreements)
        return jax.tree.map(jnp.multiply, sizes, signs), RPropState(sizes, signs)

    return optax.GradientTransformation(init, update)
