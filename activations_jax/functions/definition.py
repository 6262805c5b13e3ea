"""What defines an activation, and how it is differentiated when no closed form is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from activations_jax.functions.parameters import Learn, start_of

Function = Callable[..., Any]
Parameters = dict[str, Array]
Pairs = tuple[tuple[str, Any], ...]


@dataclass(frozen=True, kw_only=True)
class Definition:
    """A function and its description. Subclasses replace autodiff with their own rules.

    The methods take only the parameters that the caller has changed. `options` are arguments that have no
    gradient and are known when tracing, such as an axis. The option `key` is the exception: it makes the
    function random, and a key that the caller gives arrives among the parameters.
    """

    name: str
    formula: str  # for an element-wise entry of the catalogue, in the language of `formulas/`
    family: str
    notes: str
    value: Function
    defaults: tuple[tuple[str, float | Learn], ...] = ()
    options: Pairs = ()
    positive: tuple[str, ...] = ()  # parameters for which the formula needs a value above 0
    elementwise: bool = True
    maskable: bool = False  # takes `where`
    from_user: bool = False
    torch: str = ""  # PyTorch's own call, if it has one with the same derivative at each kink
    portable: str = ""  # a formula to export in place of `formula`, where that would not do
    # The same function with PyTorch's or Keras's further parameters. It is slower, so only they call for it.
    extended: "Definition | None" = None

    @property
    def random(self) -> bool:
        return ("key", None) in self.options

    def spec(self, settings: list[str]) -> str:
        return f"{self.name}({','.join(settings)})" if settings else self.name

    def evaluate(self, formula: Function, x: Array, parameters: Parameters) -> Array:
        """`formula` at x, in at least float32."""
        x = widen(x)
        defaults = {name: start_of(value) for name, value in self.defaults}
        return jnp.asarray(formula(x, **(defaults | dict(self.options) | parameters)), x.dtype)

    def reverse(self, x: Array, parameters: Parameters) -> Array:
        """The value, ready for reverse-mode differentiation."""
        return self.evaluate(self.value, x, parameters)

    def forward(self, x: Array, parameters: Parameters) -> Array:
        """The value, ready for both modes."""
        return _forward_through_reverse(self, x, parameters)

    def derivative(self, x: Array, parameters: Parameters) -> Array:
        return jax.grad(lambda x: self.reverse(x, parameters).sum())(widen(x))


def widen(x: Array) -> Array:
    return x.astype(jnp.float32) if x.dtype.itemsize < 4 else x


def push_forward(function: Function, primals: tuple, tangents: tuple) -> Array:
    """A JVP made by transposing the VJP, since a user's function may call a `custom_vjp`."""
    y, pull_back = jax.vjp(function, *primals)
    return jax.linear_transpose(pull_back, y)(tangents)[0]


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _forward_through_reverse(definition: Definition, x: Array, parameters: Parameters) -> Array:
    return definition.reverse(x, parameters)


@_forward_through_reverse.defjvp
def _jvp(definition: Definition, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    (x, parameters), (dx, changes) = primals, tangents
    # A key has no tangent.
    moving = [name for name in parameters if jnp.issubdtype(parameters[name].dtype, jnp.floating)]
    dy = push_forward(
        lambda x, *values: definition.reverse(x, parameters | dict(zip(moving, values, strict=True))),
        (x, *map(parameters.get, moving)),
        (dx, *map(changes.get, moving)),
    )
    return definition.forward(x, parameters), dy
