"""Float32 polynomials for functions that XLA is slow at on a CPU, in some versions one element at a time.

The coefficients are minimax fits, with the constant term first. Float64 uses JAX's own functions. Each
function has its exact derivative as a rule, so higher orders never differentiate a polynomial.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array

from activations_jax.functions.catalogue.building_blocks import clamp, finite, nearest, polynomial
from activations_jax.functions.catalogue.exponentials import exp_of_negative

# sin(r)/r and cos(r) in r², for |r| ≤ _REACH.
_SIN = (1.0, -0.166666543, 0.00833293053, -0.000197997274, 2.58427718e-06)
_COS = (1.0, -0.499999991, 0.0416666225, -0.00138881665, 2.47498957e-05, -2.58703124e-07)
_REACH = 1.68  # π/2, and room for the rounding of x/π up to |x| = 1e6
_PI_PARTS = (3.140625, math.pi - 3.140625)  # the first has so few bits that its multiples are exact

# arctan(t)/t in t², for 0 ≤ t ≤ 1.
_ARCTAN = (
    1.0,
    -0.333323914,
    0.199742108,
    -0.140413042,
    0.0996839505,
    -0.0602018279,
    0.0247329995,
    -0.00482219621,
)

# Φ(−a)·exp(a²/2)·(3 + a)/3 in a/(3 + a), for 0 ≤ a ≤ 13, beyond which Φ(−a) underflows.
_TAIL = (
    0.5,
    -0.696826597,
    0.35633265,
    0.0692885272,
    -0.08889219,
    -0.0290595693,
    -0.0143896396,
    0.0622470443,
    -0.0257610932,
)


def _reduce(x: Array) -> tuple[Array, Array]:
    """What is left of x after whole half turns, and the sign that those give to its sine and cosine."""
    half_turns = nearest(x * (1 / math.pi))
    rest = clamp(x - half_turns * _PI_PARTS[0] - half_turns * _PI_PARTS[1], _REACH)
    turns = half_turns * 0.5
    return rest, 1 - 4 * abs(turns - nearest(turns))


@jax.custom_jvp
def sin_cos(x: Array) -> tuple[Array, Array]:
    """Both, from one range reduction. Beyond |x| = 1e6, float32 results are bounded but not accurate."""
    if x.dtype != jnp.float32:
        return jnp.sin(x), jnp.cos(x)
    rest, sign = _reduce(x)
    square = rest * rest
    return sign * rest * polynomial(square, _SIN), sign * polynomial(square, _COS)


@sin_cos.defjvp
def _sin_cos_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[tuple, tuple]:
    sin, cos = sin_cos(*primals)
    return (sin, cos), (cos * tangents[0], -sin * tangents[0])


def x_times_cos(x: Array) -> Array:
    if x.dtype != jnp.float32:
        return x * jnp.cos(x)
    rest, sign = _reduce(x)
    # XLA stores the result of a division. It would recompute a product for each pooling window that reads it.
    return x * polynomial(rest * rest, _COS) / sign


@jax.custom_jvp
def inverse_tangent(x: Array) -> Array:
    if x.dtype != jnp.float32:
        return jnp.arctan(x)
    large = abs(x) > 1
    t = jnp.where(large, 1 / x, x)
    angle = t * polynomial(t * t, _ARCTAN)
    return jnp.where(large, jnp.where(x < 0, -math.pi / 2, math.pi / 2) - angle, angle)


def inverse_tangent_slope(x: Array) -> Array:
    return 1 / (1 + jnp.square(finite(x)))


inverse_tangent.defjvps(lambda dx, _, x: dx * inverse_tangent_slope(x))


def normal_pdf(x: Array) -> Array:
    return exp_of_negative(-0.5 * x * x) * (1 / math.sqrt(2 * math.pi))


@jax.custom_jvp
def normal_cdf(x: Array) -> Array:
    """Φ(x) for finite x, from its tail: (1 + erf)/2 would cancel on the left."""
    if x.dtype != jnp.float32:
        z = x * math.sqrt(0.5)
        # XLA's erfc is rough near 0.
        return 0.5 * jnp.where(abs(x) < 0.5, 1 + jax.lax.erf(z), jax.lax.erfc(-z))
    scale = 1 / (3 + abs(x))
    tail = exp_of_negative(-0.5 * x * x) * scale * polynomial(abs(x) * scale, [3 * term for term in _TAIL])
    return jnp.where(x < 0, tail, 1 - tail)


normal_cdf.defjvps(lambda dx, _, x: dx * normal_pdf(x))
