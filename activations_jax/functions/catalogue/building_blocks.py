"""Pieces that the formulas share. Each is accurate in the tails and can be differentiated to any order.

Branches use `where` and never `abs`, `sign` or `maximum`: each side is then an exact smooth formula, so
autodiff is right at the join too. A branch's input is made harmless wherever the branch is not taken,
because an overflow there would turn the gradient into NaN.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

# exp(-750) is 0 even in float64, so nothing that decays exponentially changes beyond it.
SATURATED = 750.0


def clamp(x: Array, limit: float = SATURATED) -> Array:
    return jnp.clip(x, -limit, limit)


def finite(x: Array) -> Array:
    """x, kept far enough from infinity that small multiples of it are finite too."""
    return clamp(x, float(jnp.finfo(x.dtype).max) / 16)


def magnitude(x: Array) -> Array:
    return jnp.where(x < 0, -x, x)


def positive_part(x: Array) -> Array:
    return jnp.where(x <= 0, 0, x)


def negative_part(x: Array) -> Array:
    return jnp.where(x > 0, 0, x)


def gate(x: Array, opening: Array) -> Array:
    """x·opening, which is 0 where the gate is shut even if x is infinite."""
    return jnp.where(opening == 0, 0, x) * opening


def polynomial(x: Array, coefficients: Sequence[Any]) -> Array:
    """Horner's rule, with the constant term first."""
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def nearest(x: Array) -> Array:
    return jax.lax.round(x, jax.lax.RoundingMethod.TO_NEAREST_EVEN)
