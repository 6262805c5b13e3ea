"""The table of all that a formula can do: how each operation is computed, differentiated and written."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from activations_jax.functions.activation import Activation
from activations_jax.functions.catalogue import CATALOGUE
from activations_jax.functions.catalogue.approximations import sin_cos
from activations_jax.functions.catalogue.building_blocks import polynomial
from activations_jax.functions.catalogue.oscillating import SINC_SERIES
from activations_jax.functions.definition import Definition


@dataclass(frozen=True, eq=False)
class Operation:
    """One row of the table. `tangent` and `formula` are formulas themselves, in the names of the `inputs`."""

    name: str
    inputs: tuple[str, ...]
    on_arrays: Callable[..., Array]
    on_numbers: Callable[..., Any] | None = None  # in NumPy, so that reading a formula starts no backend
    tangent: str = ""  # how the result y changes as inputs change by da, db, …; if empty, see `partial`
    formula: str = ""  # the same function in simpler operations, which shows where its kinks are
    operator: str = ""  # how it is written, if not as a call
    latex: str = ""  # with #1, #2 for the inputs, if it is neither a call nor arithmetic
    torch: str = ""  # PyTorch's own call, with {a} for the input a, if it has one
    portable: str = ""  # a formula to export where that call is missing or would not do, if not `formula`
    entry: Definition | None = None  # for a function of the catalogue

    @property
    def is_test(self) -> bool:
        return self.tangent == "0" and bool(self.operator)

    @property
    def elementwise(self) -> bool:
        return self.entry is None or self.entry.elementwise


@functools.cache
def partial(operation: Operation, index: int) -> Operation:
    """The derivative in one input, by JAX. It is for operations whose own code is safe to differentiate."""

    def on_arrays(*inputs: Any) -> Array:
        def along(moving: Array) -> Array:
            return operation.on_arrays(*inputs[:index], moving, *inputs[index + 1 :])

        return jax.jvp(along, (inputs[index],), (jnp.ones_like(inputs[index]),))[1]

    return Operation(f"{operation.name}_{operation.inputs[index]}", operation.inputs, on_arrays)


@functools.cache
def of_entry(entry: Definition) -> Operation:
    """A function of the catalogue. Its inputs are x, the parameters, and any axis or key."""
    names = [name for name, _ in entry.defaults + entry.options]

    def on_arrays(x: Array, *values: Any) -> Array:
        given = {name: int(v) if name == "axis" else v for name, v in zip(names, values, strict=True)}
        return Activation(entry).forward_mode(x, **given)

    formula = entry.formula if entry.elementwise else ""
    return Operation(
        entry.name,
        ("x", *names),
        on_arrays,
        formula=formula,
        torch=entry.torch,
        portable=entry.portable,
        entry=entry,
    )


def _row(name: str, tangent: str, inputs: str = "a", **fields: Any) -> Operation:
    """An operation that NumPy, JAX and PyTorch compute under this name, unless `fields` say otherwise."""
    shared: dict[str, Any] = {"on_arrays": getattr(jnp, name, None), "on_numbers": getattr(np, name, None)}
    if not fields.keys() & {"operator", "portable"}:
        shared["torch"] = f"torch.{name}({', '.join(f'{{{each}}}' for each in inputs)})"
    return Operation(name, tuple(inputs), tangent=tangent, **shared | fields)


def _condition(name: str, operator: str, inputs: str = "ab", **fields: Any) -> Operation:
    """Gives 1 or 0, so that x*(x>0) works."""
    holds = getattr(jnp, name)
    return _row(
        name, "0", inputs, operator=operator, on_arrays=lambda *a: jnp.where(holds(*a), 1.0, 0.0), **fields
    )


def _power(base: Any, exponent: Any) -> Array:
    # A whole exponent becomes repeated multiplication, which is faster.
    whole = isinstance(exponent, float) and exponent.is_integer() and abs(exponent) <= 64
    return jnp.power(base, int(exponent) if whole else exponent)


def _sinc(x: Any) -> Array:
    """sin(x)/x, as in the catalogue. jnp.sinc is the normalised one, and its slope cancels near 0."""
    near = abs(x) < 1
    series = polynomial(jnp.square(jnp.where(near, x, 0)), SINC_SERIES)
    return jnp.where(near, series, sin_cos(x)[0] / jnp.where(near, 1, x))


_SINC = "sin(a)/a if abs(a) > 0.1 else 1 - a**2/6 + a**4/120"  # the slope of torch.sinc cancels near 0 too
_ERF_SLOPE = "(2/sqrt(pi)*exp(-a**2))"

_ROWS = (
    _row("add", "da + db", "ab", operator="{}+{}"),
    _row("subtract", "da - db", "ab", operator="{}-{}"),
    _row("multiply", "da*b + a*db", "ab", operator="{}*{}"),
    _row("divide", "da/b - db*(y/b)", "ab", operator="{}/{}", latex=r"\frac{#1}{#2}"),
    _row("pow", "da*(b*a**(b - 1)) + db*(y*log(a))", "ab", operator="{}**{}", on_arrays=_power),
    _row("negative", "-da", operator="-{}"),
    _row("square", "da*(2*a)"),
    _row("reciprocal", "-da*y**2", latex=r"\frac{1}{#1}"),
    _row("sqrt", "da/(2*y)", latex=r"\sqrt{#1}"),
    _row(
        "rsqrt",
        "-da*(y**3/2)",
        on_arrays=jax.lax.rsqrt,
        on_numbers=lambda a: 1 / np.sqrt(a),
        latex=r"\frac{1}{\sqrt{#1}}",
    ),
    _row("cbrt", "da/(3*y**2)", portable="sign(a)*abs(a)**(1/3)", latex=r"\sqrt[3]{#1}"),
    _row("exp", "da*y", latex="e^{#1}"),
    _row("expm1", "da*exp(a)"),
    _row("log", "da/a"),
    _row("log1p", "da/(1 + a)"),
    _row("log2", "da/a/log(2)", latex=r"\log_{2}\left(#1\right)"),
    _row("log10", "da/a/log(10)", latex=r"\log_{10}\left(#1\right)"),
    _row("logaddexp", "da*sigmoid(a - b) + db*sigmoid(b - a)", "ab"),
    _row("sin", "da*cos(a)", on_arrays=lambda a: sin_cos(a)[0]),
    _row("cos", "-da*sin(a)", on_arrays=lambda a: sin_cos(a)[1]),
    _row("tan", "da*(1 + y**2)"),
    _row("sinc", "", on_arrays=_sinc, on_numbers=lambda a: np.sinc(a / math.pi), portable=_SINC),
    _row("asin", "da/sqrt((1 - a)*(1 + a))"),
    _row("acos", "-da/sqrt((1 - a)*(1 + a))"),
    _row("atan", "da/(1 + a**2)"),
    _row("sinh", "da*cosh(a)"),
    _row("cosh", "da*sinh(a)"),
    _row(
        "sech",
        "-da*(y*tanh(a))",
        on_arrays=lambda a: 1 / jnp.cosh(a),
        on_numbers=lambda a: 1 / np.cosh(a),
        portable="1/cosh(a)",
    ),
    _row("asinh", "da/cosh(y)"),
    _row("acosh", "da/sinh(y)"),
    _row("atanh", "da/((1 - a)*(1 + a))"),
    _row("erf", f"da*{_ERF_SLOPE}", on_arrays=jax.lax.erf, on_numbers=np.vectorize(math.erf)),
    _row("erfc", f"-da*{_ERF_SLOPE}", on_arrays=jax.lax.erfc, on_numbers=np.vectorize(math.erfc)),
    _condition("greater", "{}>{}", latex="#1 > #2"),
    _condition("greater_equal", "{}>={}", latex=r"#1 \geq #2"),
    _condition("less", "{}<{}", latex="#1 < #2"),
    _condition("less_equal", "{}<={}", latex=r"#1 \leq #2"),
    _condition("equal", "{}=={}", latex="#1 = #2"),
    _condition("not_equal", "{}!={}", latex=r"#1 \neq #2"),
    _condition("logical_and", "{} and {}"),
    _condition("logical_or", "{} or {}"),
    _condition("logical_not", "not {}", "a"),
    _row("where", "db if a else dc", "abc", operator="{1} if {0} else {2}"),
    # These are differentiated through their formulas. The terms added to a step are 0 but for its left limit.
    _row("abs", "", formula="a if a > 0 else -a", latex=r"\left|#1\right|"),
    _row("sign", "", formula="(a > 0) - (a < 0)"),
    _row(
        "max",
        "",
        "ab",
        formula="a if a > b else b",
        on_arrays=jnp.maximum,
        on_numbers=np.maximum,
        torch="torch.maximum({a}, {b})",
    ),
    _row(
        "min",
        "",
        "ab",
        formula="a if a < b else b",
        on_arrays=jnp.minimum,
        on_numbers=np.minimum,
        torch="torch.minimum({a}, {b})",
    ),
    _row("clip", "", "abc", formula="min(max(a, b), c)", torch=""),
    _row("floor", "0", formula="floor(a) - (a < floor(a))", latex=r"\left\lfloor #1 \right\rfloor"),
    _row("ceil", "0", formula="ceil(a) + (a > ceil(a))", latex=r"\left\lceil #1 \right\rceil"),
    _row("round", "0", formula="round(a) + (a - round(a) > 0.5) - (a - round(a) < -0.5)"),
)

FUNCTIONS = {row.name: row for row in _ROWS}
OPERATIONS = FUNCTIONS | {name: of_entry(entry.definition) for name, entry in CATALOGUE.items()}
CONSTANTS = {"pi": math.pi, "e": math.e}
# A spec keeps these as they were typed.
SYNONYMS = {"ln": "log", "maximum": "max", "minimum": "min"} | {
    f"arc{name}": f"a{name}" for name in ("sin", "cos", "sinh", "cosh", "tanh")
}

# In a derivative, a factor that is zero wins over one that has overflowed or is outside its domain.
TIMES = replace(
    FUNCTIONS["multiply"],
    on_arrays=lambda a, b: jnp.where((a == 0) | (b == 0), 0, a * b),
)
OVER = replace(
    FUNCTIONS["divide"],
    on_arrays=lambda a, b: jnp.where((a == 0) | (abs(b) == math.inf), 0, a / b),
)
