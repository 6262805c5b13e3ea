"""Everything that a formula may use besides the catalogue."""

import ast
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from activations_jax.functions.catalogue.approximations import sin_cos
from activations_jax.functions.catalogue.building_blocks import polynomial
from activations_jax.functions.catalogue.oscillating import SINC_SERIES


class Operation(NamedTuple):
    on_numbers: Callable[..., Any]  # for the constant parts, in float64 and without starting a backend
    on_arrays: Callable[..., Array]
    arguments: int = 1


def _same(name: str, arguments: int = 1) -> Operation:
    return Operation(getattr(np, name), getattr(jnp, name), arguments)


def _comparison(name: str) -> Operation:
    """Gives 1 or 0, so that x*(x>0) works."""
    return Operation(getattr(np, name), lambda a, b: jnp.where(getattr(jnp, name)(a, b), 1.0, 0.0), 2)


def _power(base: Any, exponent: Any) -> Array:
    # A whole exponent becomes repeated multiplication, which is faster and has every derivative at 0.
    whole = isinstance(exponent, float) and exponent.is_integer() and abs(exponent) <= 64
    return jnp.power(base, int(exponent) if whole else exponent)


# jnp.maximum averages the two slopes at a tie. These take one of them, as the catalogue does at a kink.
def _larger(a: Any, b: Any) -> Array:
    return jnp.where((a > b) | jnp.isnan(a), a, b)


def _smaller(a: Any, b: Any) -> Array:
    return jnp.where((a < b) | jnp.isnan(a), a, b)


def _sinc(x: Any) -> Array:
    """sin(x)/x, as in the catalogue. jnp.sinc is the normalised one, and its slope cancels near 0."""
    near = abs(x) < 1
    series = polynomial(jnp.square(jnp.where(near, x, 0)), SINC_SERIES)
    return jnp.where(near, series, sin_cos(x)[0] / jnp.where(near, 1, x))


CONSTANTS = {"pi": math.pi, "e": math.e}

OPERATORS: dict[type, Operation] = {
    ast.Add: _same("add", 2),
    ast.Sub: _same("subtract", 2),
    ast.Mult: _same("multiply", 2),
    ast.Div: _same("divide", 2),
    ast.Pow: Operation(np.power, _power, 2),
    ast.USub: _same("negative"),
    ast.UAdd: _same("positive"),
    ast.Gt: _comparison("greater"),
    ast.GtE: _comparison("greater_equal"),
    ast.Lt: _comparison("less"),
    ast.LtE: _comparison("less_equal"),
}

_AS_IN_NUMPY = "abs sign sqrt cbrt square exp expm1 log log1p log2 log10 tan sinh cosh floor ceil round"
_INVERSES = "asin acos atan asinh acosh atanh arcsin arccos arcsinh arccosh arctanh"

FUNCTIONS = {name: _same(name) for name in f"{_AS_IN_NUMPY} {_INVERSES}".split()} | {
    "ln": _same("log"),
    "sin": Operation(np.sin, lambda x: sin_cos(x)[0]),
    "cos": Operation(np.cos, lambda x: sin_cos(x)[1]),
    "sinc": Operation(lambda x: np.sinc(x / math.pi), _sinc),
    "erf": Operation(math.erf, jax.lax.erf),
    "erfc": Operation(math.erfc, jax.lax.erfc),
    "pow": OPERATORS[ast.Pow],
    "max": Operation(np.maximum, _larger, 2),
    "min": Operation(np.minimum, _smaller, 2),
    "clip": Operation(np.clip, lambda x, low, high: _smaller(_larger(x, low), high), 3),
    "where": _same("where", 3),
}
FUNCTIONS |= {"maximum": FUNCTIONS["max"], "minimum": FUNCTIONS["min"]}
