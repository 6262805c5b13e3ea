"""Functions whose whole shape is learned."""

from functools import partial

import jax.numpy as jnp
from jax import Array

from activations_jax.functions.catalogue.building_blocks import (
    magnitude,
    negative_part,
    polynomial,
    positive_part,
)
from activations_jax.functions.catalogue.exponentials import expm1_of_negative
from activations_jax.functions.closed_form import closed_form
from activations_jax.functions.parameters import learn

entry = partial(closed_form, "learnable shape")


def _xielu(x: Array, p: Array, n: Array) -> Array:
    right, left = positive_part(x), negative_part(x)
    return right * (p * right + 0.5) + n * expm1_of_negative(left) + (0.5 - n) * left


xielu = entry(
    "xielu",
    "p*x**2 + x/2 if x > 0 else n*(exp(x) - 1 - x) + x/2",
    "The second derivative at 0 is the left-hand one. Huang and Schlag, arXiv:2411.13010.",
    value=_xielu,
    slope=lambda x, p, n: 2 * p * positive_part(x) + n * expm1_of_negative(negative_part(x)) + 0.5,
    defaults={"p": learn(0.8, above=0.0), "n": learn(0.8, above=0.5)},
)

# A least-squares fit to leaky_relu on [−3, 3].
_NUMERATOR = {"a0": 0.0298, "a1": 0.6184, "a2": 2.3223, "a3": 3.0491, "a4": 1.4833, "a5": 0.2506}
_DENOMINATOR = {"b1": 1.1415, "b2": 4.3891, "b3": 0.8703, "b4": 0.3465}


def _quotient(t: Array, above: list, below: list) -> tuple[Array, Array]:
    """P(t)/Q(|t|) and its derivative, given the coefficients of P and Q."""
    size = magnitude(t)
    denominator = polynomial(size, below)
    ratio = polynomial(t, above) / denominator
    above_slope = polynomial(t, [k * term for k, term in enumerate(above)][1:])
    below_slope = polynomial(size, [k * term for k, term in enumerate(below)][1:])
    return ratio, (above_slope - ratio * jnp.where(t < 0, -below_slope, below_slope)) / denominator


def _rational(x: Array, **coefficients: Array) -> tuple[Array, Array]:
    """Value and slope. Beyond 1 it is x·F(1/x), with F's coefficients reversed, so no power overflows."""
    large = abs(x) > 1
    t = jnp.where(large, 1 / jnp.where(large, x, 1), x)

    def ordered(terms: list) -> list:
        return [jnp.where(large, last, first) for first, last in zip(terms, reversed(terms), strict=True)]

    above = [coefficients[name] for name in _NUMERATOR]
    below = [1.0, *(abs(coefficients[name]) for name in _DENOMINATOR)]
    ratio, slope = _quotient(t, ordered(above), ordered(below))
    return jnp.where(large, x, 1) * ratio, jnp.where(large, ratio - t * slope, slope)


rational = entry(
    "rational",
    "(a0 + a1*x + a2*x**2 + a3*x**3 + a4*x**4 + a5*x**5)"
    "/(1 + abs(b1*x) + abs(b2*x**2) + abs(b3*x**3) + abs(b4*x**4))",
    "Starts as a fit to leaky ReLU on [−3, 3]. Derivatives at 0 are the right-hand ones. "
    "Molina et al., arXiv:1907.06732.",
    value=lambda x, **coefficients: _rational(x, **coefficients)[0],
    slope=lambda x, **coefficients: _rational(x, **coefficients)[1],
    defaults={name: learn(start, per="layer") for name, start in (_NUMERATOR | _DENOMINATOR).items()},
)
