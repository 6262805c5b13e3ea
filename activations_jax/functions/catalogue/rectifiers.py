"""Curved functions that grow without bound: the smooth relatives of ReLU."""

import math
from functools import partial

import jax.numpy as jnp
from jax import Array

from activations_jax.functions.catalogue.building_blocks import (
    clamp,
    magnitude,
    negative_part,
    polynomial,
    positive_part,
)
from activations_jax.functions.catalogue.exponentials import (
    exp_of_negative,
    expm1_of_negative,
    hyperbolic_tangent,
    log_one_plus_exp,
    logistic,
    tanh_slope,
)
from activations_jax.functions.closed_form import closed_form

entry = partial(closed_form, "rectifier")

SELU_ALPHA = 1.6732632423543772848170429916717
SELU_SCALE = 1.0507009873554804934193349852946

softplus = entry(
    "softplus",
    "log(1 + exp(x))",
    "Its derivative is the sigmoid.",
    value=log_one_plus_exp,
    slope=logistic,
    torch="F.softplus({x})",
    extended=entry(
        "softplus",
        "x if beta*x > threshold else softplus(beta*x)/beta",
        "With PyTorch's parameters.",
        value=lambda x, beta, threshold: jnp.where(
            beta * x > threshold, x, log_one_plus_exp(beta * x) / beta
        ),
        slope=lambda x, beta, threshold: jnp.where(beta * x > threshold, 1, logistic(beta * x)),
        defaults={"beta": 1.0, "threshold": 20.0},
        positive=("beta",),
        torch="F.softplus({x}, {beta}, {threshold})",
    ).definition,
)

log_sigmoid = entry(
    "log_sigmoid",
    "log(sigmoid(x))",
    "The same as −softplus(−x).",
    value=lambda x: -log_one_plus_exp(-x),
    slope=lambda x: logistic(-x),
    torch="F.logsigmoid({x})",
)


def _elu(x: Array, alpha: Array | float) -> Array:
    return jnp.where(x > 0, x, alpha * expm1_of_negative(negative_part(x)))


def _elu_slope(x: Array, alpha: Array | float) -> Array:
    return jnp.where(x > 0, 1, alpha * exp_of_negative(negative_part(x)))


elu = entry(
    "elu",
    "x if x > 0 else alpha*(exp(x) - 1)",
    "Derivatives at 0 are the left-hand ones. Clevert et al., arXiv:1511.07289.",
    value=_elu,
    slope=_elu_slope,
    defaults={"alpha": 1.0},
    torch="F.elu({x}, {alpha})",
)

selu = entry(
    "selu",
    f"{SELU_SCALE}*elu(x, alpha={SELU_ALPHA})",
    "Derivatives at 0 are the left-hand ones. Klambauer et al., arXiv:1706.02515.",
    value=lambda x: SELU_SCALE * _elu(x, SELU_ALPHA),
    slope=lambda x: SELU_SCALE * _elu_slope(x, SELU_ALPHA),
    torch="F.selu({x})",
)

celu = entry(
    "celu",
    "x if x > 0 else alpha*(exp(x/alpha) - 1)",
    "The second derivative at 0 is the left-hand one. Barron, arXiv:1704.07483.",
    value=lambda x, alpha: jnp.where(x > 0, x, alpha * expm1_of_negative(negative_part(x) / alpha)),
    slope=lambda x, alpha: exp_of_negative(negative_part(x) / alpha),
    defaults={"alpha": 1.0},
    positive=("alpha",),
    torch="F.celu({x}, {alpha})",
)


def _squareplus_parts(x: Array, b: Array) -> tuple[Array, Array]:
    """√(x² + b), and how far squareplus lies above ReLU, without overflow or cancellation."""
    size = magnitude(x)
    root = jnp.where(size < 1e15, jnp.sqrt(jnp.square(clamp(x, 1e15)) + b), size)
    return root, b / 2 / (root + size)


def _squareplus_slope(x: Array, b: Array) -> Array:
    root, excess = _squareplus_parts(x, b)
    return jnp.where(x < 0, excess / root, 1 - excess / root)


squareplus = entry(
    "squareplus",
    "(x + sqrt(x**2 + b))/2",
    "An algebraic softplus. Barron, arXiv:2112.11687.",
    value=lambda x, b: jnp.where(x < 0, 0, x) + _squareplus_parts(x, b)[1],
    slope=_squareplus_slope,
    defaults={"b": 4.0},
    positive=("b",),
    portable="sqrt(b)/2*exp(asinh(x/sqrt(b)))",  # the sum cancels on the left
)

sparse_plus = entry(
    "sparse_plus",
    "x if x >= 1 else max(x + 1, 0)**2/4",
    "The second derivative at ±1 is 0.",
    value=lambda x: jnp.where(x >= 1, x, jnp.square(positive_part(x + 1)) / 4),
    slope=lambda x: jnp.where(x >= 1, 1, positive_part(x + 1) / 2),
)

squared_relu = entry(
    "squared_relu",
    "max(x, 0)**2",
    "The second derivative at 0 is 0. So et al., arXiv:2109.08668.",
    value=lambda x: jnp.square(positive_part(x)),
    slope=lambda x: 2 * positive_part(x),
)

exponential = entry(
    "exponential",
    "exp(x)",
    "Overflows float32 above 88.7.",
    value=jnp.exp,
    slope=jnp.exp,
    slope_from_output=lambda y: y,
)

# The Taylor series of (x·cosh x − sinh x)/x³ and of cosh x, in x². Every term is positive, so none cancels.
_SHRINK_SERIES = [2 * k / math.factorial(2 * k + 1) for k in range(1, 11)]
_COSH_SERIES = [1 / math.factorial(2 * k) for k in range(10)]


def _tanh_shrink(x: Array) -> Array:
    square = x * x
    near_zero = x * square * polynomial(square, _SHRINK_SERIES) / polynomial(square, _COSH_SERIES)
    return jnp.where(abs(x) < 1, near_zero, x - hyperbolic_tangent(x))


tanh_shrink = entry(
    "tanh_shrink",
    "x - tanh(x)",
    "Close to x³/3 near 0, where the subtraction is replaced by a series.",
    value=_tanh_shrink,
    slope=lambda x: jnp.where(abs(x) < 1, jnp.square(hyperbolic_tangent(x)), 1 - tanh_slope(x)),
    torch="F.tanhshrink({x})",
)
