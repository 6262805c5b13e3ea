"""Optimisers and schedules. The learning rate is an array, so that one compilation serves every rate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax

from activations_jax.errors import require, require_choice
from activations_jax.models.activation_layer import LEARNED


@dataclass(frozen=True)
class OptimizerSettings:
    """docs/config.md describes each field."""

    name: str = "adam"
    learning_rates: tuple[float, ...] = (3e-4, 1e-3, 3e-3, 1e-2)
    tuning_trials: int = 20
    tuning_seeds: int | Literal["auto"] = "auto"
    momentum: float = 0.9
    betas: tuple[float, ...] = (0.9, 0.999)
    clip: float = 0.0
    weight_decay: float = 0.0
    schedule: str = "constant"
    warmup: float = 0.0
    final_rate: float = 0.0

    def __post_init__(self) -> None:
        rates = self.learning_rates
        require_choice("optimizer.name", self.name, ("sgd", "adam", "adamw", "rmsprop", "rprop"))
        require_choice("optimizer.schedule", self.schedule, ("constant", "cosine"))
        require(
            bool(rates) and min(rates) > 0, "optimizer.learning_rates", rates, "one or more rates above 0"
        )
        require(len(set(rates)) == len(rates), "optimizer.learning_rates", rates, "free of repeats")
        require(self.tuning_trials >= 0, "optimizer.tuning_trials", self.tuning_trials, "at least 0")
        seeds, betas = self.tuning_seeds, self.betas
        require(seeds == "auto" or seeds >= 0, "optimizer.tuning_seeds", seeds, "auto, a count, or 0 for all")
        valid = len(betas) == 2 and all(0 <= beta < 1 for beta in betas)
        require(valid, "optimizer.betas", betas, "two numbers, each at least 0 and below 1")
        require(self.clip >= 0, "optimizer.clip", self.clip, "a gradient norm, or 0 for none")
        require(0 <= self.final_rate <= 1, "optimizer.final_rate", self.final_rate, "a share, from 0 to 1")
        require(0 <= self.momentum < 1, "optimizer.momentum", self.momentum, "at least 0 and below 1")
        require(self.weight_decay >= 0, "optimizer.weight_decay", self.weight_decay, "at least 0")
        require(
            0 <= self.warmup < 1, "optimizer.warmup", self.warmup, "a share of the steps, from 0 to below 1"
        )

    def idle_keys(self) -> list[str]:
        """The fields that this optimiser does not read."""
        used = {
            "momentum": self.name == "sgd",
            "betas": "adam" in self.name,
            "final_rate": self.schedule == "cosine",
        }
        return [key for key in used if not used[key]]


def make_optimizer(settings: OptimizerSettings, rate: jax.Array, steps: int) -> optax.GradientTransformation:
    decay = (
        optax.add_decayed_weights(settings.weight_decay, _decays)
        if settings.weight_decay
        else optax.identity()
    )
    adam = optax.scale_by_adam(b1=settings.betas[0], b2=settings.betas[1])
    directions = {
        "sgd": [decay, optax.trace(settings.momentum) if settings.momentum else optax.identity()],
        "adam": [decay, adam],
        "adamw": [adam, decay],
        "rmsprop": [decay, optax.scale_by_rms(eps_in_sqrt=False)],
        "rprop": [decay, scale_by_rprop(rate)],
    }
    warmup = round(settings.warmup * steps)
    cosine = optax.cosine_decay_schedule(1.0, max(steps - warmup, 1), settings.final_rate)

    def scheduled_rate(step: Any) -> jax.Array:
        factor: Any = jnp.minimum((step + 1) / warmup, 1) if warmup else 1
        if settings.schedule == "cosine":
            factor *= cosine(jnp.maximum(step - warmup, 0))
        return rate * factor

    clip = optax.clip_by_global_norm(settings.clip) if settings.clip else optax.identity()
    return optax.chain(clip, *directions[settings.name], optax.scale_by_learning_rate(scheduled_rate))


def in_units(
    optimizer: optax.GradientTransformation, units: Mapping[tuple[str, ...], float]
) -> optax.GradientTransformation:
    """Steps each parameter as if measured in its unit, so that one rate suits layers of unlike sizes."""

    def times(tree: Any, power: int) -> Any:
        return jax.tree.map_with_path(
            lambda path, x: (
                x * units.get(tuple(each.key for each in path if hasattr(each, "key")), 1) ** power
            ),
            tree,
        )

    def update(gradients: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
        updates, state = optimizer.update(times(gradients, 1), state, times(params, -1))
        return times(updates, 1), state

    return optax.GradientTransformation(optimizer.init, update) if units else optimizer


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
