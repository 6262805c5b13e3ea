"""An element-wise `custom_vjp` and its `custom_jvp` twin, both made from one value and one slope."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_derivatives import SymbolicZero

from activations_jax.functions.activation import Activation
from activations_jax.functions.definition import Definition, Function, Parameters, push_forward, widen
from activations_jax.functions.parameters import Learn


@dataclass(frozen=True, kw_only=True)
class ClosedForm(Definition):
    """Higher derivatives come from autodiff of `slope`, and parameter gradients from autodiff of `value`."""

    slope: Function
    slope_from_output: Function | None = None  # at the default parameters, and only where nothing is lost

    def reverse(self, x: Array, parameters: Parameters) -> Array:
        return _reverse(self, x, parameters)

    def forward(self, x: Array, parameters: Parameters) -> Array:
        return _forward(self, x, parameters)

    def derivative(self, x: Array, parameters: Parameters) -> Array:
        return jnp.broadcast_to(self.evaluate(self.slope, x, parameters), x.shape)


def closed_form(
    family: str,
    name: str,
    formula: str,
    notes: str,
    value: Function,
    slope: Function,
    slope_from_output: Function | None = None,
    defaults: dict[str, float | Learn] | None = None,
    **fields: Any,
) -> Activation:
    """An element-wise entry of the catalogue. `value` and `slope` are the fast, exact form of `formula`.

    They take x and the parameters in `defaults`. `fields` are any others of `Definition`.
    """
    return Activation(
        ClosedForm(
            family=family,
            name=name,
            formula=formula,
            notes=notes,
            value=value,
            slope=slope,
            slope_from_output=slope_from_output,
            defaults=tuple((defaults or {}).items()),
            **fields,
        )
    )


def _value(form: ClosedForm, x: Array, parameters: Parameters) -> Array:
    # Rounding inside the rules lets the backward pass keep a half-precision x as it is.
    return form.evaluate(form.value, x, parameters).astype(x.dtype)


_forward = jax.custom_jvp(_value, nondiff_argnums=(0,))
_reverse = jax.custom_vjp(_value, nondiff_argnums=(0,))


@partial(_forward.defjvp, symbolic_zeros=True)
def _jvp(form: ClosedForm, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    (x, parameters), (dx, changes) = primals, tangents
    # What does not move is left out: its zero tangent times an infinite partial derivative would be NaN.
    changes = {name: change for name, change in changes.items() if not isinstance(change, SymbolicZero)}
    dy = 0.0 if isinstance(dx, SymbolicZero) else form.derivative(x, parameters) * widen(dx)
    if changes:
        moving = {name: parameters[name] for name in changes}
        dy += push_forward(lambda p: form.evaluate(form.value, x, parameters | p), (moving,), (changes,))
    return _forward(form, x, parameters), jnp.asarray(dy, x.dtype)


def _forward_pass(form: ClosedForm, x: Array, parameters: Parameters) -> tuple[Array, tuple]:
    # jax.hessian differentiates this pass in forward mode, which the twin allows and `_reverse` does not.
    y = _forward(form, x, parameters)
    return y, (y if form.slope_from_output and not parameters else x, parameters)


def _backward_pass(form: ClosedForm, residuals: tuple, gradient: Array) -> tuple[Array, Parameters]:
    kept, parameters = residuals
    gradient = widen(gradient)
    slope = form.slope if parameters else form.slope_from_output or form.slope
    dx = (gradient * form.evaluate(slope, kept, parameters)).astype(kept.dtype)
    if not parameters:
        return dx, {}
    _, pull_back = jax.vjp(partial(form.evaluate, form.value, kept), parameters)
    return dx, pull_back(gradient)[0]


_reverse.defvjp(_forward_pass, _backward_pass)
