"""Functions that turn the scores along an axis into a distribution. A score of −∞ is masked out."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from activations_jax.errors import UsageError
from activations_jax.functions.activation import Activation
from activations_jax.functions.definition import Definition, Function, Parameters, widen

FAMILY = "over an axis"
Axis = int | tuple[int, ...] | None


@dataclass(frozen=True, kw_only=True)
class OverAxis(Definition):
    """`tangent(y, dx, axis)` is the JVP, written in terms of the output. The VJP is its transpose."""

    tangent: Function

    def reverse(self, x: Array, parameters: Parameters) -> Array:
        return _reverse(self, widen(x))

    def forward(self, x: Array, parameters: Parameters) -> Array:
        return _forward(self, widen(x))

    def jacobian_at(self, y: Array) -> Function:
        return partial(self.tangent, y, **dict(self.options))


def _value(form: OverAxis, x: Array) -> Array:
    return form.evaluate(form.value, x, {})


def _jvp(form: OverAxis, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    y = _forward(form, *primals)
    return y, form.jacobian_at(y)(*tangents)


_forward = jax.custom_jvp(_value, nondiff_argnums=(0,))
_forward.defjvp(_jvp)
_reverse = jax.custom_vjp(_value, nondiff_argnums=(0,))
_reverse.defvjp(
    lambda form, x: (_forward(form, x),) * 2,
    lambda form, y, gradient: jax.linear_transpose(form.jacobian_at(y), y)(gradient),
)


def _entry(
    name: str, formula: str, notes: str, value: Function, tangent: Function, torch: str = ""
) -> Activation:
    return Activation(
        OverAxis(
            name=name,
            formula=formula,
            family=FAMILY,
            notes=notes,
            value=value,
            tangent=tangent,
            options=(("axis", -1),),
            elementwise=False,
            maskable=True,
            torch=torch,
        )
    )


def _total(x: Array, axis: Axis) -> Array:
    return x.sum(axis, keepdims=True)


def _below_top(x: Array, axis: Axis) -> Array:
    """x − max(x), without the NaN of ∞ − ∞."""
    top = x.max(axis, keepdims=True, initial=-jnp.inf)
    return jnp.where(x == -jnp.inf, x, jnp.where(x == top, 0, x - top))


def _softmax(x: Array, axis: Axis) -> Array:
    weights = jnp.exp(_below_top(x, axis))
    return weights / jnp.maximum(_total(weights, axis), 1)  # the total is below 1 only when all is masked


def _log_softmax(x: Array, axis: Axis) -> Array:
    shifted = _below_top(x, axis)
    # Leaving the top score's 1 out of the sum keeps a confident prediction's small loss from rounding to 0.
    ties = jnp.maximum(_total((shifted == 0).astype(x.dtype), axis) - 1, 0)
    return shifted - jnp.log1p(ties + _total(jnp.where(shifted == 0, 0, jnp.exp(shifted)), axis))


def _centred(dx: Array, probabilities: Array, axis: Axis) -> Array:
    """dx minus its mean. It is measured from a dominant entry first, since 1 − p would cancel there."""
    dx = dx - _total(jnp.where(probabilities > 0.5, dx, 0), axis)
    return dx - _total(probabilities * dx, axis)


softmax = _entry(
    "softmax",
    "exp(xᵢ)/Σ exp(xⱼ)",
    "Entries masked by `where` are 0, also when all of them are.",
    value=_softmax,
    tangent=lambda y, dx, axis: y * _centred(dx, y, axis),
    torch="F.softmax({x}, {axis})",
)

log_softmax = _entry(
    "log_softmax",
    "xᵢ − ln Σ exp(xⱼ)",
    "Entries masked by `where` are −∞ and pass no gradient.",
    value=_log_softmax,
    tangent=lambda y, dx, axis: jnp.where(y == -jnp.inf, 0, _centred(dx, jnp.exp(y), axis)),
    torch="F.log_softmax({x}, {axis})",
)


def _sparsemax(x: Array, axis: Axis) -> Array:
    if not isinstance(axis, int):
        raise UsageError(f"sparsemax works over one axis, not {axis!r}. Reshape the input first.")
    shifted = jnp.moveaxis(_below_top(x, axis), axis, -1)
    # Keeping the k best scores needs the threshold (their sum − 1)/k, and the right k has the highest.
    sums = jnp.cumsum(jnp.sort(shifted, descending=True), -1)
    counts = jax.lax.broadcasted_iota(x.dtype, sums.shape, sums.ndim - 1) + 1
    level = ((sums - 1) / counts).max(-1, keepdims=True, initial=-1)
    return jnp.moveaxis(jnp.maximum(shifted - level, 0), -1, axis)


def _sparsemax_tangent(y: Array, dx: Array, axis: Axis) -> Array:
    kept = (y > 0).astype(y.dtype)
    return kept * (dx - _total(kept * dx, axis) / jnp.maximum(_total(kept, axis), 1))


sparsemax = _entry(
    "sparsemax",
    "max(xᵢ − τ, 0), with τ such that the sum is 1",
    "An entry that is exactly at τ passes no gradient. Martins and Astudillo, arXiv:1602.02068.",
    value=_sparsemax,
    tangent=_sparsemax_tangent,
)
