"""Gated linear units: one half of an axis multiplies an activation of the other half."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from jax import Array

from activations_jax.errors import UsageError
from activations_jax.functions.activation import Activation
from activations_jax.functions.catalogue.over_axis import FAMILY
from activations_jax.functions.catalogue.saturating import sigmoid
from activations_jax.functions.catalogue.self_gated import gelu, silu
from activations_jax.functions.definition import Definition, Function, Parameters

_NAMES = {sigmoid: "glu", silu: "swiglu", gelu: "geglu"}


@dataclass(frozen=True)
class _Halves:
    """a·inner(b). A class and not a closure, so that two units around the same function are equal."""

    inner: Function

    def __call__(self, x: Array, axis: int, **parameters: Any) -> Array:
        size = x.shape[axis]
        if size % 2:
            raise UsageError(f"A gated unit halves axis {axis}, so its size must be even, not {size}.")
        a, b = jnp.split(x, 2, axis)
        for name, value in parameters.items():
            # A layer shapes its parameters for x.
            if name != "key" and jnp.ndim(value) and value.shape[axis] == size:
                parameters[name] = jnp.split(value, 2, axis)[1]
        return a * self.inner(b, **parameters)


@dataclass(frozen=True, kw_only=True)
class Gated(Definition):
    inner: Activation

    def spec(self, settings: list[str]) -> str:
        if self.inner in _NAMES:
            return super().spec(settings)
        return f"gated({','.join([self.inner.spec, *settings])})"

    def forward(self, x: Array, parameters: Parameters) -> Array:
        return self.evaluate(_Halves(self.inner.forward_mode), x, parameters)


def gated_unit(inner: Activation) -> Activation:
    if not inner.elementwise:
        raise UsageError(f"gated needs an element-wise function, and {inner.spec} is not one.")
    return Activation(
        Gated(
            name=_NAMES.get(inner, f"gated({inner.spec})"),
            formula=f"a·{inner.spec}(b), where a and b are the halves of x",
            family=FAMILY,
            notes="The output is half as long along the axis. Shazeer, arXiv:2002.05202.",
            value=_Halves(inner),
            inner=inner,
            defaults=tuple(inner.parameters.items()),
            options=(("axis", -1), ("key", None)) if inner.random else (("axis", -1),),
            positive=inner.definition.positive,
            elementwise=False,
            from_user=inner.definition.from_user,
        )
    )


glu = gated_unit(sigmoid)
swiglu = gated_unit(silu)
geglu = gated_unit(gelu)
