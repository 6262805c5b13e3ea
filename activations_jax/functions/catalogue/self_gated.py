"""Functions of the form x·g(x). The slope g(x) + x·g′(x) takes a clamped x, so that ∞·0 cannot arise."""

import math
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from activations_jax.functions.catalogue.approximations import normal_cdf, normal_pdf
from activations_jax.functions.catalogue.building_blocks import SATURATED, clamp, gate, polynomial
from activations_jax.functions.catalogue.exponentials import (
    decay,
    exp_of_negative,
    hyperbolic_tangent,
    log1p_of_fraction,
    log_one_plus_exp,
    logistic,
    logistic_slope,
    tanh_slope,
)
from activations_jax.functions.closed_form import closed_form
from activations_jax.functions.parameters import learn

entry = partial(closed_form, "self-gated")


def _silu_slope(x: Array) -> Array:
    small = decay(x)
    x = clamp(x)
    return jnp.where(x < 0, small * (1 + x + small), 1 + small * (1 + x)) / jnp.square(1 + small)


silu = entry(
    "silu",
    "x*sigmoid(x)",
    "Swish with beta fixed at 1. Elfwing et al., arXiv:1702.03118.",
    value=lambda x: gate(x, logistic(x)),
    slope=_silu_slope,
    torch="F.silu({x})",
)

swish = entry(
    "swish",
    "x*sigmoid(beta*x)",
    "Ramachandran et al., arXiv:1710.05941.",
    value=lambda x, beta: gate(x, logistic(beta * x)),
    slope=lambda x, beta: _silu_slope(beta * x),
    defaults={"beta": learn(1.0)},
)


def _mish_fraction(x: Array) -> tuple[Array, Array]:
    """tanh(softplus x) is n/(n + 2) with n = eˣ(eˣ + 2). For x ≥ 0 both are divided by e²ˣ."""
    small = decay(x)
    n = jnp.where(x < 0, small * (small + 2), 1 + 2 * small)
    return n, n + jnp.where(x < 0, 2, 2 * small * small)


def _mish_slope(x: Array) -> Array:
    # Over the squared denominator, the slope is a polynomial in eˣ, whose terms cancel less than g + x·g′.
    small, scaled = decay(x), 4 * clamp(x)
    terms = [scaled + 4, scaled + 6, 4, 1]
    numerator = jnp.where(x < 0, small * polynomial(small, terms), polynomial(small, terms[::-1]))
    return numerator / jnp.square(_mish_fraction(x)[1])


mish = entry(
    "mish",
    "x*tanh(softplus(x))",
    "Misra, arXiv:1908.08681.",
    value=lambda x: gate(x, jnp.divide(*_mish_fraction(x))),
    slope=_mish_slope,
    torch="F.mish({x})",
)

gelu = entry(
    "gelu",
    "x*(1 + erf(x/sqrt(2)))/2",
    "The exact form. Hendrycks and Gimpel, arXiv:1606.08415.",
    value=lambda x: gate(x, normal_cdf(clamp(x))),
    slope=lambda x: normal_cdf(clamp(x)) + clamp(x) * normal_pdf(clamp(x)),
    torch="F.gelu({x})",
)

# (1 + tanh u)/2 is σ(2u), which keeps the left tail.
_LINEAR = 2 * math.sqrt(2 / math.pi)
_CUBIC = 0.044715 * _LINEAR


def _gelu_tanh_slope(x: Array) -> Array:
    inner = x * (_LINEAR + _CUBIC * x * x)
    return logistic(inner) + x * (_LINEAR + 3 * _CUBIC * x * x) * logistic_slope(inner)


gelu_tanh = entry(
    "gelu_tanh",
    "x*(1 + tanh(sqrt(2/pi)*(x + 0.044715*x**3)))/2",
    "An approximation of GELU, from the same paper.",
    value=lambda x: gate(x, logistic(x * (_LINEAR + _CUBIC * x * x))),
    slope=lambda x: _gelu_tanh_slope(clamp(x)),
    torch="F.gelu({x}, approximate='tanh')",
)

quick_gelu = entry(
    "quick_gelu",
    "x*sigmoid(1.702*x)",
    "A rougher approximation of GELU, from the same paper.",
    value=lambda x: gate(x, logistic(1.702 * x)),
    slope=lambda x: _silu_slope(1.702 * x),
)

hard_silu = entry(
    "hard_silu",
    "x*hard_sigmoid(x)",
    "Also called hard swish. The derivative is 0 at −3 and 1 at 3. Howard et al., arXiv:1905.02244.",
    value=lambda x: gate(x, (clamp(x, 3) + 3) / 6),
    slope=lambda x: jnp.where(abs(x) >= 3, jnp.where(x > 0, 1, 0), (x + 1.5) / 3),
    torch="F.hardswish({x})",
)

hard_mish = entry(
    "hard_mish",
    "x*clip(x + 2, 0, 2)/2",
    "The derivative at −2 is 0, and so is the second derivative at 0.",
    value=lambda x: gate(x, jnp.clip(x + 2, 0, 2) / 2),
    slope=lambda x: jnp.where(x <= -2, 0, jnp.where(x >= 0, 1, x + 1)),
)

lisht = entry(
    "lisht",
    "x*tanh(x)",
    "Roy et al., arXiv:1901.05894.",
    value=lambda x: x * hyperbolic_tangent(x),
    slope=lambda x: hyperbolic_tangent(x) + clamp(x) * tanh_slope(x),
)


# The Taylor series of erf(s)/(s·erf′(s)) in s², complete to float64 for s ≤ ln 2.
_ERF_SERIES = [2**k / math.prod(range(1, 2 * k + 2, 2)) for k in range(14)]


def _serf_slope(x: Array) -> Array:
    soft = log_one_plus_exp(x)
    erf_slope = 2 / math.sqrt(math.pi) * exp_of_negative(-soft * soft)
    # On the left the two terms cancel, so their common factor and its rounding are kept outside.
    left = jnp.where(x < 0, soft, 0)
    inside = left * polynomial(left * left, _ERF_SERIES) + x * logistic(x)
    return jnp.where(x < 0, 0, jax.lax.erf(soft)) + erf_slope * inside


serf = entry(
    "serf",
    "x*erf(softplus(x))",
    "Nag and Bhattacharyya, arXiv:2108.09598.",
    value=lambda x: gate(x, jax.lax.erf(log_one_plus_exp(x))),
    slope=lambda x: _serf_slope(clamp(x)),
)


def _tanh_exp_slope(x: Array) -> Array:
    x = jnp.clip(x, -SATURATED, math.log(SATURATED))
    grown = jnp.exp(x)
    return hyperbolic_tangent(grown) + x * grown * tanh_slope(grown)


tanh_exp = entry(
    "tanh_exp",
    "x*tanh(exp(x))",
    "Liu and Di, arXiv:2003.09855. Also called TeLU.",
    value=lambda x: gate(x, hyperbolic_tangent(jnp.exp(x))),
    slope=_tanh_exp_slope,
)


def _logish_slope(x: Array) -> Array:
    small = decay(x)
    # σ′/(1 + σ), as one fraction
    gate_slope = small / (jnp.where(x < 0, 1, 2) + small * (3 + jnp.where(x < 0, 2, 1) * small))
    return log1p_of_fraction(logistic(x)) + clamp(x) * gate_slope


logish = entry(
    "logish",
    "x*log(1 + sigmoid(x))",
    "Its slope tends to ln 2 on the right.",
    value=lambda x: gate(x, log1p_of_fraction(logistic(x))),
    slope=_logish_slope,
)
