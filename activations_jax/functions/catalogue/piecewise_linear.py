"""Functions made of straight lines."""

from functools import partial

import jax.numpy as jnp
from jax import Array

from activations_jax.functions.catalogue.building_blocks import clamp, positive_part
from activations_jax.functions.closed_form import closed_form
from activations_jax.functions.parameters import learn

entry = partial(closed_form, "piecewise linear")


def _leaky(x: Array, alpha: Array) -> Array:
    return jnp.where(x > 0, x, alpha * x)


def _leaky_slope(x: Array, alpha: Array) -> Array:
    return jnp.where(x > 0, 1, alpha)


identity = entry(
    "identity",
    "x",
    "No activation at all.",
    value=lambda x: x,
    slope=jnp.ones_like,
    slope_from_output=jnp.ones_like,
)

linear = entry(
    "linear",
    "slope·x",
    "A stack of linear layers stays linear.",
    value=lambda x, slope: slope * x,
    slope=lambda x, slope: slope,
    slope_from_output=lambda y, slope: slope,
    defaults={"slope": 1.0},
)

binary_step = entry(
    "binary_step",
    "1 if x > 0, else 0",
    "The derivative is 0 everywhere, the jump included, so no gradient passes.",
    value=lambda x: jnp.where(x > 0, 1, jnp.where(x <= 0, 0, x)),
    slope=jnp.zeros_like,
    slope_from_output=jnp.zeros_like,
)

relu = entry(
    "relu",
    "max(x, 0)",
    "The derivative at 0 is 0.",
    value=positive_part,
    slope=lambda x: x > 0,
    slope_from_output=lambda y: y > 0,
)

leaky_relu = entry(
    "leaky_relu",
    "x if x > 0, else alpha·x",
    "The derivative at 0 is alpha.",
    value=_leaky,
    slope=_leaky_slope,
    slope_from_output=_leaky_slope,
    defaults={"alpha": 0.01},
)

prelu = entry(
    "prelu",
    "x if x > 0, else alpha·x",
    "The derivative at 0 is alpha. He et al., arXiv:1502.01852.",
    value=_leaky,
    slope=_leaky_slope,
    slope_from_output=_leaky_slope,
    defaults={"alpha": learn(0.25)},
)

relu6 = entry(
    "relu6",
    "clip(x, 0, 6)",
    "The derivative at 0 and 6 is 0.",
    value=lambda x: jnp.clip(x, 0, 6),
    slope=lambda x: (x > 0) & (x < 6),
    slope_from_output=lambda y: (y > 0) & (y < 6),
)

hard_sigmoid = entry(
    "hard_sigmoid",
    "clip(x + 3, 0, 6)/6",
    "The derivative at ±3 is 0.",
    value=lambda x: (clamp(x, 3) + 3) / 6,
    slope=lambda x: jnp.where(abs(x) < 3, 1 / 6, 0),
)

sparse_sigmoid = entry(
    "sparse_sigmoid",
    "clip(x + 1, 0, 2)/2",
    "The derivative at ±1 is 0.",
    value=lambda x: (clamp(x, 1) + 1) / 2,
    slope=lambda x: jnp.where(abs(x) < 1, 0.5, 0),
)

hard_tanh = entry(
    "hard_tanh",
    "clip(x, −1, 1)",
    "The derivative at ±1 is 0.",
    value=lambda x: clamp(x, 1),
    slope=lambda x: abs(x) < 1,
    slope_from_output=lambda y: abs(y) < 1,
)

hard_shrink = entry(
    "hard_shrink",
    "x if |x| > lambd, else 0",
    "The derivative at ±lambd is 0.",
    value=lambda x, lambd: jnp.where(abs(x) <= lambd, 0, x),
    slope=lambda x, lambd: abs(x) > lambd,
    slope_from_output=lambda y, lambd: y != 0,
    defaults={"lambd": 0.5},
    positive=("lambd",),
)

soft_shrink = entry(
    "soft_shrink",
    "x − clip(x, −lambd, lambd)",
    "The derivative at ±lambd is 0.",
    value=lambda x, lambd: jnp.where(abs(x) <= lambd, 0, x - jnp.where(x < 0, -lambd, lambd)),
    slope=lambda x, lambd: abs(x) > lambd,
    slope_from_output=lambda y, lambd: y != 0,
    defaults={"lambd": 0.5},
    positive=("lambd",),
)

threshold = entry(
    "threshold",
    "x if x > threshold, else value",
    "The derivative at the threshold is 0.",
    value=lambda x, threshold, value: jnp.where(x <= threshold, value, x),
    slope=lambda x, threshold, value: x > threshold,
    slope_from_output=lambda y, threshold, value: y > threshold,
    defaults={"threshold": 1.0, "value": 0.0},
)
