"""A user's own loss, and the constant that does best under any loss."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy import optimize

from activations_jax.analysis.sampling import what_it_raises
from activations_jax.errors import UsageError
from activations_jax.functions import load_from_file, split_arguments
from activations_jax.functions.user_functions import name_of


@dataclass(frozen=True)
class OwnLoss:
    name: str
    function: Callable

    @classmethod
    def of(cls, given: str | Callable) -> "OwnLoss | None":
        """None if `train.loss` names a built-in one."""
        if callable(given):
            return cls(name_of(given), given)
        if ".py" not in given.lower():
            return None
        reference, arguments = split_arguments(given)
        if not callable(function := load_from_file(reference)):
            raise UsageError(f"train.loss is {given}, which is not a function.")
        return cls(given, functools.partial(function, **arguments))

    def __call__(self, outputs: jax.Array, targets: jax.Array) -> jax.Array:
        """A loss for each example. Where each label gets one, it is their mean."""
        try:
            losses = jnp.asarray(self.function(outputs, targets))
        except Exception as error:
            raise UsageError(
                f"The loss {self.name}, given outputs {outputs.shape} and targets {targets.shape}, "
                f"{what_it_raises(error)}."
            ) from error
        allowed = (len(outputs),), (len(outputs), 1), outputs.shape[:-1]
        if losses.shape not in allowed or not jnp.issubdtype(losses.dtype, jnp.floating):
            raise UsageError(
                f"The loss {self.name} must return a real number for each example, here shape {allowed[0]}, "
                f"and returned {losses.dtype} of shape {losses.shape}."
            )
        return losses.reshape(len(outputs), -1).mean(-1)

    def require_finite(self, constant_losses: np.ndarray) -> None:
        if not np.isfinite(constant_losses).all():
            raise UsageError(
                f"The loss {self.name} is not finite for a constant prediction. It gets logits for classes "
                "and tokens, and amounts in your own units."
            )


def sampled(losses_of: Callable[[jax.Array], jax.Array], shape: tuple[int, ...]) -> Any:
    """Losses and their gradients, at fixed predictions of many sizes."""
    random = np.random.RandomState(0)  # which promises the same stream in every NumPy version
    sizes = np.geomspace(0.01, 100, shape[0]).reshape(-1, *[1] * (len(shape) - 1))
    losses, pull_back = jax.vjp(losses_of, jnp.asarray(sizes * random.standard_normal(shape)))
    return losses, jnp.abs(pull_back(jnp.ones_like(losses))[0])


def best_constant(loss_of: Callable[[jax.Array], jax.Array], start: np.ndarray) -> np.ndarray:
    value_and_gradient = jax.jit(jax.value_and_grad(loss_of))
    first = float(value_and_gradient(start)[0])

    def in_proportion(constant: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = value_and_gradient(constant.astype(np.float32))
        return float(value) / abs(first), np.array(gradient, float) / abs(first)

    if not 0 < abs(first) < np.inf:
        return start
    found = optimize.minimize(in_proportion, start, jac=True, method="L-BFGS-B", options={"maxfun": 200})
    return found.x.astype(np.float32) if found.fun < np.sign(first) else start
