"""Functions that change sign or direction more than once, which lets a single neuron solve XOR."""

import math
from functools import partial

import jax.numpy as jnp
import numpy as np
from jax import Array

from activations_jax.functions.catalogue.approximations import sin_cos, x_times_cos
from activations_jax.functions.catalogue.building_blocks import finite, magnitude, polynomial
from activations_jax.functions.closed_form import closed_form
from activations_jax.functions.parameters import learn

entry = partial(closed_form, "oscillating")


def _gcu_slope(x: Array) -> Array:
    sin, cos = sin_cos(x)
    return cos - x * sin


gcu = entry(
    "gcu",
    "x*cos(x)",
    "The growing cosine unit. Noel et al., arXiv:2108.12943.",
    value=x_times_cos,
    slope=_gcu_slope,
)

squ = entry(
    "squ",
    "x**2 + x",
    "The shifted quadratic unit. Noel et al., arXiv:2111.04020.",
    value=lambda x: x * (x + 1),
    slope=lambda x: 2 * x + 1,
)

ncu = entry(
    "ncu",
    "x - x**3",
    "The non-monotonic cubic unit. Noel et al., arXiv:2111.04020.",
    value=lambda x: x * (1 - x) * (1 + x),
    slope=lambda x: 1 - 3 * (x * x),
)

# The Taylor series of sinc(z) and of sinc′(z)/z, in z², complete to float64 for |z| < 1.
SINC_SERIES = [(-1) ** k / math.factorial(2 * k + 1) for k in range(10)]
_SINC_SLOPE_SERIES = [2 * k * term for k, term in enumerate(SINC_SERIES)][1:]


def _shifted_sinc(x: Array) -> tuple[Array, Array]:
    """sinc(x − π) and its derivative."""
    near = abs(x - math.pi) < 1
    # π is subtracted in two parts, since its rounding would otherwise swamp a small difference.
    rounded_pi = float(np.float32(math.pi))
    z = jnp.where(near, x - rounded_pi, 0) - (math.pi - rounded_pi + math.sin(math.pi))
    # Away from π it is sin(x)/(π − x), which keeps the zero at x = 0 exact.
    sin, cos = sin_cos(finite(x))
    distance = jnp.where(near, 1, math.pi - x)
    ratio = sin / distance
    return (
        jnp.where(near, polynomial(z * z, SINC_SERIES), ratio),
        jnp.where(near, z * polynomial(z * z, _SINC_SLOPE_SERIES), (cos + ratio) / distance),
    )


ssu = entry(
    "ssu",
    "pi*sinc(x - pi)",
    "The shifted sinc unit. Noel et al., arXiv:2111.04020.",
    value=lambda x: math.pi * _shifted_sinc(x)[0],
    slope=lambda x: math.pi * _shifted_sinc(x)[1],
    # As in the fast form, the zero at 0 is exact.
    portable="pi*(sin(x)/(pi - x) if abs(pi - x) > 0.1 else 1 - (pi - x)**2/6 + (pi - x)**4/120)",
)


def _dsu(x: Array) -> tuple[Array, Array]:
    """Value and slope. It is odd, and for x ≥ 0 it is π²·sinc(x − π)/(π + x), in which nothing cancels."""
    size = magnitude(x)
    sinc, sinc_slope = _shifted_sinc(size)
    scale = math.pi**2 / (math.pi + size)
    return jnp.where(x < 0, -scale, scale) * sinc, scale * (sinc_slope - sinc / (math.pi + size))


dsu = entry(
    "dsu",
    "pi/2*(sinc(x - pi) - sinc(x + pi))",
    "The decaying sine unit. Noel et al., arXiv:2111.04020.",
    value=lambda x: _dsu(x)[0],
    slope=lambda x: _dsu(x)[1],
)


def _asu_slope(x: Array) -> Array:
    sin, cos = sin_cos(x)
    return sin + x * cos


asu = entry(
    "asu",
    "x*sin(x)",
    "The amplifying sine unit.",
    value=lambda x: x * sin_cos(x)[0],
    slope=_asu_slope,
)

sine = entry(
    "sine",
    "sin(omega*x)",
    "The activation of SIREN. Sitzmann et al., arXiv:2006.09661.",
    value=lambda x, omega: sin_cos(omega * x)[0],
    slope=lambda x, omega: omega * sin_cos(omega * x)[1],
    defaults={"omega": 1.0},
)


def _snake(x: Array, a: Array) -> Array:
    bounded = finite(x)
    sin, _ = sin_cos(finite(a * bounded))
    # A learned a may pass through 0, where sin(a·x)/a tends to x.
    return x + sin * jnp.where(a == 0, bounded, sin / jnp.where(a == 0, 1, a))


def _snake_slope(x: Array, a: Array) -> Array:
    sin, cos = sin_cos(finite(a * x))
    return jnp.square(sin + cos)  # 1 + sin(2·a·x) would cancel at its zeros


snake = entry(
    "snake",
    "x + sin(a*x)**2/a",
    "Ziyin et al., arXiv:2006.08195.",
    value=_snake,
    slope=_snake_slope,
    defaults={"a": learn(1.0)},
    portable="x + sin(a*x)**2/a if a != 0 else x + a*x**2",
)
