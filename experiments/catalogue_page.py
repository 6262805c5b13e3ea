"""Writes docs/catalogue.md and its gallery from the definitions. Run: python -m experiments.catalogue_page

The errors are measured with the tests' mpmath references, so it needs the `dev` extra.
"""

import platform
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

import jax
import numpy as np

import activations_jax as aj
from activations_jax.functions.parameters import spell
from experiments.markdown import table
from tests.functions import reference
from tests.functions.peers import PEERS

DOCS = Path(__file__).parent.parent / "docs"
INPUTS = reference.sample(1000)

PAGE = """# Catalogue

Each name is an attribute, such as `aj.gcu`, and a spec. `aj.gcu.derivative(x)` is an element-wise function's
slope. JAX refuses forward mode on a `custom_vjp`, so `jvp`, `jacfwd` and `linearize` need
`aj.gcu.forward_mode`; `grad` and `hessian` do not. `python -m experiments.catalogue_page` writes this page
from the definitions.

![Every function and its derivative](images/gallery.png)

## Reference

Each element-wise function is stated as a [formula](your-activation.md#formulas), in which `sinc(z)` is
sin(z)/z, and is computed in a form that is faster and keeps its tails. A name with a second row takes
those parameters too. A `learn(start)` parameter is learned in a model and stays at its start elsewhere.
Every element-wise function also takes `steepness=s`, which gives f(s·x). Functions over an axis take
`axis`, the last by default, and all but the gated units take a `where` mask. `gated(f)` makes a gated
unit of any element-wise f.

{reference}

## Accuracy

One unit of error for a function g at x is ulp(g(x)) + |g′(x)|·ulp(x) + 1e-30: the rounding of the result,
plus what the rounding of x already costs. The tests hold every element-wise function, at its defaults, to
this contract:

| | |
|---|---|
| Value and first derivative | within 8 units in float32 and float64, tails included |
| Second derivative | within 1e-5·max(1, \\|true value\\|) for \\|x\\| ≤ 10 |
| Third and fourth derivatives | within 1e-3 at 0 and where branches join, for smooth functions |
| dtypes | the output has the input's; float16 and bfloat16 are computed in float32 and rounded once |
| Finite input | no NaN through the second derivative, and no infinity unless the true result overflows |
| ±∞ and NaN | the limits of the value and the first derivative, where they exist; NaN gives NaN |
| Memory | the backward pass keeps at most one array the size of x |

Subnormal inputs count as zero. `rational` cancels, so it is held to 1e-5·max(1, |true value|). Beyond |x|
= 1e6, neighbouring float32 numbers are a sizeable part of a period apart: there the sine and cosine
inside the oscillating functions and formulas stay bounded, but are not accurate.

These are the worst float32 errors in units, against mpmath, over {count:,} inputs from ±1e-36 to ±3.4e38,
with JAX {version} on an {machine} CPU. Derivatives are taken with `jax.grad`. ∞ marks a NaN or an undue
infinity. The peer of `arctan` is `jnp.arctan`.

{errors}

## Where defaults differ

A bare name means the function here. With a library's prefix, it has
[that library's meaning](your-activation.md#other-libraries-names).

| Function | Here | `jax.nn` | PyTorch | Keras |
|---|---|---|---|---|
| `gelu` | exact | the tanh form, our `gelu_tanh` | exact | exact |
| `leaky_relu` slope | `alpha=0.01` | `negative_slope=0.01` | `negative_slope=0.01` | 0.2; 0.3 in the layer |
| `leaky_relu` derivative at 0 | 0.01 | 1 | 0.01 | its backend's |
| `prelu` | from 0.25, per channel | none | from 0.25, one per layer | from 0, per element |
| `swish` | learns `beta`, from 1 | another name for `silu` | none | another name for `silu` |
| `softplus` | exact | exact | x itself above 20 | its backend's |
| `hard_tanh` derivative at ±1 | 0 | 1 | 0 | its backend's |
| `threshold` | `threshold=1, value=0` | none | no defaults | no defaults |
"""


def reference_tables() -> str:
    sections = []
    for family, members in groupby(map(aj.get, aj.names()), key=lambda function: function.family):
        rows = [
            [
                f"`{entry.name}`",
                f"`{entry.formula}`" if entry.elementwise else entry.formula,
                ", ".join(f"`{name}={spell(value)}`" for name, value in entry.defaults),
                entry.notes,
            ]
            for function in members
            for entry in filter(None, [function.definition, function.definition.extended])
        ]
        sections.append(
            f"### {family.capitalize()}\n\n{table(['Name', 'Formula', 'Defaults', 'Notes'], rows)}"
        )
    return "\n\n".join(sections)


def worst_errors(name: str, function: Callable | None) -> list[str]:
    if function is None:
        return ["", ""]
    x = INPUTS[abs(INPUTS) <= 1e6] if name in reference.PERIODIC else INPUTS
    true = reference.truth(name, x)
    results = jax.jit(jax.vmap(jax.value_and_grad(function)))(x)
    worst = [reference.units(x, got, true[order], true[order + 1]).max() for order, got in enumerate(results)]
    return ["∞" if np.isinf(units) else f"{units:.1f}" if units < 100 else f"{units:.1e}" for units in worst]


def error_table() -> str:
    rows = [
        [f"`{name}`", *worst_errors(name, aj.get(name)), *worst_errors(name, PEERS.get(name))]
        for name in reference.ELEMENTWISE
    ]
    return table(["Name", "Value", "Derivative", "`jax.nn` value", "`jax.nn` derivative"], rows)


if __name__ == "__main__":
    (DOCS / "images").mkdir(exist_ok=True)
    aj.plot(limits=(-10, 10)).savefig(DOCS / "images" / "gallery.png", dpi=100)
    page = PAGE.format(
        reference=reference_tables(),
        errors=error_table(),
        count=len(INPUTS),
        version=jax.__version__,
        machine=platform.machine(),
    )
    (DOCS / "catalogue.md").write_text(page, encoding="utf-8")
