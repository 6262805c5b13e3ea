"""The logistic function and its relatives, all built on exp(−|x|), which cannot overflow.

On their narrow ranges, float32 polynomials are as accurate as XLA's exp and log1p and quicker. XLA also
recomputes them in the backward pass, where it would store the result of its own exp as one more array.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array

from activations_jax.functions.catalogue.building_blocks import nearest, polynomial

# Minimax fits of (exp(r) − 1)/r for |r| ≤ ln(2)/2, and of ln(1 + t)/t for 0 ≤ t ≤ 1.
_EXPM1 = (1.0, 0.499999982, 0.166665435, 0.0416672008, 0.00836653325, 0.00138824726)
_LOG1P = (
    1.0,
    -0.499996479,
    0.333213199,
    -0.248571415,
    0.191535665,
    -0.137536111,
    0.0792022395,
    -0.0300643533,
    0.00536445697,
)
# The first has so few bits that its multiples are exact.
_LN2_PARTS = (0.693359375, math.log(2) - 0.693359375)


def _split_exp(x: Array) -> tuple[Array, Array]:
    """A power of two and a small growth, such that exp(x) = power·(1 + growth)."""
    x = jnp.where(x < -88, -88, x)  # gives the exponent −127, whose bits are those of 0.0
    exponent = nearest(x * (1 / math.log(2)))
    rest = x - exponent * _LN2_PARTS[0] - exponent * _LN2_PARTS[1]
    # Adding 2²³ leaves the biased exponent in the lowest bits, from where it is shifted into place.
    bits = jax.lax.bitcast_convert_type(exponent + (2**23 + 127), jnp.int32) << 23
    return jax.lax.bitcast_convert_type(bits, jnp.float32), rest * polynomial(rest, _EXPM1)


@jax.custom_jvp
def exp_of_negative(x: Array) -> Array:
    if x.dtype != jnp.float32:
        return jnp.exp(x)
    power, growth = _split_exp(x)
    return power * (1 + growth)


@jax.custom_jvp
def expm1_of_negative(x: Array) -> Array:
    if x.dtype != jnp.float32:
        return jnp.expm1(x)
    power, growth = _split_exp(x)
    return power * growth + (power - 1)


@jax.custom_jvp
def log1p_of_fraction(x: Array) -> Array:
    return x * polynomial(x, _LOG1P) if x.dtype == jnp.float32 else jnp.log1p(x)


exp_of_negative.defjvps(lambda dx, y, _: dx * y)
expm1_of_negative.defjvps(lambda dx, _, x: dx * exp_of_negative(x))
log1p_of_fraction.defjvps(lambda dx, _, x: dx / (1 + x))


def decay(x: Array) -> Array:
    """exp(−|x|)."""
    return exp_of_negative(jnp.where(x < 0, x, -x))


def logistic(x: Array) -> Array:
    small = decay(x)
    return jnp.where(x < 0, small, 1) / (1 + small)


def logistic_slope(x: Array) -> Array:
    """σ(x)·(1 − σ(x)), without the subtraction that loses the right tail."""
    small = decay(x)
    return small / jnp.square(1 + small)


def hyperbolic_tangent(x: Array) -> Array:
    """XLA's tanh is several units off as it nears ±1."""
    drop = expm1_of_negative(2 * jnp.where(x < 0, x, -x))
    return jnp.where(x < 0, drop, -drop) / (2 + drop)


def tanh_slope(x: Array) -> Array:
    return 4 * logistic_slope(2 * x)


def log_one_plus_exp(x: Array) -> Array:
    return jnp.where(x < 0, 0, x) + log1p_of_fraction(decay(x))
