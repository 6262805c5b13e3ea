"""Functions made of straight lines."""

import math
from functools import partial

import jax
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
    "slope*x",
    "A stack of linear layers stays linear.",
    value=lambda x, slope: slope * x,
    slope=lambda x, slope: slope,
    slope_from_output=lambda y, slope: slope,
    defaults={"slope": 1.0},
)

binary_step = entry(
    "binary_step",
    "1 if x > 0 else 0",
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
    torch="F.relu({x})",
    extended=entry(
        "relu",
        "min(x, max_value) if x > threshold else negative_slope*(x - threshold)",
        "With Keras's parameters. The derivative is negative_slope at the threshold, and 0 at max_value.",
        value=lambda x, negative_slope, max_value, threshold: jnp.where(
            x > threshold, jnp.where(x < max_value, x, max_value), negative_slope * (x - threshold)
        ),
        slope=lambda x, negative_slope, max_value, threshold: jnp.where(
            x > threshold, jnp.where(x < max_value, 1, 0), negative_slope
        ),
        defaults={"negative_slope": 0.0, "max_value": math.inf, "threshold": 0.0},
    ).definition,
)

leaky_relu = entry(
    "leaky_relu",
    "x if x > 0 else alpha*x",
    "The derivative at 0 is alpha.",
    value=_leaky,
    slope=_leaky_slope,
    slope_from_output=_leaky_slope,
    defaults={"alpha": 0.01},
    torch="F.leaky_relu({x}, {alpha})",
)

prelu = entry(
    "prelu",
    "x if x > 0 else alpha*x",
    "The derivative at 0 is alpha. He et al., arXiv:1502.01852.",
    value=_leaky,
    slope=_leaky_slope,
    slope_from_output=_leaky_slope,
    defaults={"alpha": learn(0.25)},
    torch="F.leaky_relu({x}, {alpha})",
)


def _drawn_alpha(x: Array, lower: Array, upper: Array, key: Array | None) -> Array:
    return lower + (upper - lower) * (0.5 if key is None else jax.random.uniform(key, x.shape, x.dtype))


rrelu = entry(
    "rrelu",
    "x if x > 0 else (lower + upper)/2*x",
    "In training, each element's negative slope is drawn uniformly between lower and upper. The derivative "
    "at 0 is that slope. Xu et al., arXiv:1505.00853.",
    value=lambda x, **arguments: _leaky(x, _drawn_alpha(x, **arguments)),
    slope=lambda x, **arguments: _leaky_slope(x, _drawn_alpha(x, **arguments)),
    defaults={"lower": 1 / 8, "upper": 1 / 3},
    options=(("key", None),),
    torch="F.rrelu({x}, {lower}, {upper}, self.training)",
    portable="x if x > 0 else (lower + (upper - lower)*key)*x",  # the key stands for the draw
)

relu6 = entry(
    "relu6",
    "clip(x, 0, 6)",
    "The derivative at 0 and 6 is 0.",
    value=lambda x: jnp.clip(x, 0, 6),
    slope=lambda x: (x > 0) & (x < 6),
    slope_from_output=lambda y: (y > 0) & (y < 6),
    torch="F.relu6({x})",
)

hard_sigmoid = entry(
    "hard_sigmoid",
    "clip(x + 3, 0, 6)/6",
    "The derivative at ±3 is 0.",
    value=lambda x: (clamp(x, 3) + 3) / 6,
    slope=lambda x: jnp.where(abs(x) < 3, 1 / 6, 0),
    torch="F.hardsigmoid({x})",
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
    "clip(x, -1, 1)",
    "The derivative at ±1 is 0.",
    value=lambda x: clamp(x, 1),
    slope=lambda x: abs(x) < 1,
    slope_from_output=lambda y: abs(y) < 1,
    torch="F.hardtanh({x})",
    extended=entry(
        "hard_tanh",
        "clip(x, min_val, max_val)",
        "With PyTorch's parameters. The derivative at either end is 0.",
        value=lambda x, min_val, max_val: jnp.where(
            x <= min_val, min_val, jnp.where(x >= max_val, max_val, x)
        ),
        slope=lambda x, min_val, max_val: (x > min_val) & (x < max_val),
        defaults={"min_val": -1.0, "max_val": 1.0},
        torch="F.hardtanh({x}, {min_val}, {max_val})",
    ).definition,
)

hard_shrink = entry(
    "hard_shrink",
    "x if abs(x) > lambd else 0",
    "The derivative at ±lambd is 0.",
    value=lambda x, lambd: jnp.where(abs(x) <= lambd, 0, x),
    slope=lambda x, lambd: abs(x) > lambd,
    slope_from_output=lambda y, lambd: y != 0,
    defaults={"lambd": 0.5},
    positive=("lambd",),
    torch="F.hardshrink({x}, {lambd})",
)

soft_shrink = entry(
    "soft_shrink",
    "x - sign(x)*lambd if abs(x) > lambd else 0",
    "The derivative at ±lambd is 0.",
    value=lambda x, lambd: jnp.where(abs(x) <= lambd, 0, x - jnp.where(x < 0, -lambd, lambd)),
    slope=lambda x, lambd: abs(x) > lambd,
    slope_from_output=lambda y, lambd: y != 0,
    defaults={"lambd": 0.5},
    positive=("lambd",),
    torch="F.softshrink({x}, {lambd})",
)

threshold = entry(
    "threshold",
    "x if x > threshold else value",
    "The derivative at the threshold is 0.",
    value=lambda x, threshold, value: jnp.where(x <= threshold, value, x),
    slope=lambda x, threshold, value: x > threshold,
    slope_from_output=lambda y, threshold, value: y > threshold,
    defaults={"threshold": 1.0, "value": 0.0},
    torch="F.threshold({x}, {threshold}, {value})",
)
