"""Smooth functions that level off on both sides."""

from functools import partial

import jax.numpy as jnp
from jax import Array

from activations_jax.functions.catalogue.approximations import inverse_tangent, inverse_tangent_slope
from activations_jax.functions.catalogue.building_blocks import clamp, finite, magnitude
from activations_jax.functions.catalogue.exponentials import (
    exp_of_negative,
    hyperbolic_tangent,
    logistic,
    logistic_slope,
    tanh_slope,
)
from activations_jax.functions.closed_form import closed_form

entry = partial(closed_form, "saturating")

sigmoid = entry(
    "sigmoid",
    "1/(1 + exp(-x))",
    "The logistic function.",
    value=logistic,
    slope=logistic_slope,
    torch="torch.sigmoid({x})",
)

tanh = entry(
    "tanh",
    "1 - 2/(1 + exp(2*x))",
    "The hyperbolic tangent.",
    value=hyperbolic_tangent,
    slope=tanh_slope,
    torch="torch.tanh({x})",
)

arctan = entry(
    "arctan",
    "atan(x)",
    "Bounded by ±π/2.",
    value=inverse_tangent,
    slope=inverse_tangent_slope,
)

softsign = entry(
    "softsign",
    "x/(1 + abs(x))",
    "The second derivative at 0 is the right-hand one.",
    value=lambda x: finite(x) / (1 + abs(finite(x))),
    slope=lambda x: jnp.square(1 / (1 + magnitude(x))),
    torch="F.softsign({x})",
)


def _bell(x: Array) -> Array:
    return exp_of_negative(-jnp.square(clamp(x)))


gaussian = entry(
    "gaussian",
    "exp(-x**2)",
    "A radial basis function.",
    value=_bell,
    slope=lambda x: -2 * clamp(x) * _bell(x),
)
