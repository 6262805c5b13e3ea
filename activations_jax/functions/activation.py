"""The Activation type: a definition with its settings, called like any JAX function."""

import contextlib
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from activations_jax.errors import UsageError, unknown
from activations_jax.functions.definition import Definition, Pairs, widen
from activations_jax.functions.parameters import Learn, finite_number, learn, spell, start_of

_MODE = ContextVar("mode", default="reverse")


@contextlib.contextmanager
def in_both_modes() -> Iterator[None]:
    """Every activation that is called inside acts as its `forward_mode`, wherever in a model it lies."""
    token = _MODE.set("forward")
    try:
        yield
    finally:
        _MODE.reset(token)


@dataclass(frozen=True, repr=False)
class Activation:
    """An activation function. Immutable and hashable, so it can be a static argument or a Flax field."""

    definition: Definition
    settings: Pairs = ()  # what differs from the definition's defaults, in the definition's order
    reference: str | None = None  # FILE.py:name, if that is where it came from
    label: str = field(default="", compare=False)  # for tables and figures; the spec, unless one is given

    def __post_init__(self) -> None:
        vars(self).update(label=self.label or self.spec)
        # For help(), and for the names that JAX gives to transformed functions.
        vars(self).update(__name__=self.name, __doc__=f"{self.formula}\n\n{self.definition.notes}")

    def __call__(self, x: ArrayLike, /, *values: Any, **parameters: Any) -> Array:
        """The value at x. Parameters broadcast against x; `steepness=s` gives f(s·x).

        A `random` activation draws from the PRNG `key=`, and without one takes its form for evaluation.
        """
        return self._apply(_MODE.get(), x, values, parameters)

    def forward_mode(self, x: ArrayLike, /, *values: Any, **parameters: Any) -> Array:
        """The same function for `jvp`, `jacfwd` and `linearize`, which JAX refuses on a `custom_vjp`."""
        return self._apply("forward", x, values, parameters)

    def derivative(self, x: ArrayLike, /, *values: Any, **parameters: Any) -> Array:
        """The derivative with respect to x, element by element."""
        if not self.elementwise:
            raise UsageError(
                f"{self.spec} is not element-wise, so its derivative is a matrix: use jax.jacrev."
            )
        return self._apply("derivative", x, values, parameters)

    def __repr__(self) -> str:
        return f"Activation({self.spec!r})"

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def formula(self) -> str:
        return self.definition.formula

    @property
    def family(self) -> str:
        return self.definition.family

    @property
    def elementwise(self) -> bool:
        return self.definition.elementwise

    @property
    def random(self) -> bool:
        """Whether a call takes a PRNG `key`."""
        return self.definition.random

    @property
    def spec(self) -> str:
        """The canonical spelling, which runs are keyed by."""
        return self.reference or self.definition.spec(
            [f"{key}={spell(value)}" for key, value in self.settings]
        )

    @property
    def parameters(self) -> Mapping[str, float | Learn]:
        """The current values, fixed or learned. `steepness` is among them once it is set."""
        options = dict(self.definition.options)
        return {
            name: value for name, value in self.definition.defaults + self.settings if name not in options
        }

    @property
    def options(self) -> Mapping[str, Any]:
        """The current values of the arguments that have no gradient, such as an axis."""
        settings = dict(self.settings)
        return {name: settings.get(name, default) for name, default in self.definition.options}

    @property
    def learned(self) -> Mapping[str, Learn]:
        return {name: value for name, value in self.parameters.items() if isinstance(value, Learn)}

    def with_settings(self, /, **settings: Any) -> "Activation":
        """The same function with other defaults: numbers, `learn(...)` or an axis."""
        if extended := self._extended_for(settings):
            extended = extended.with_settings(**settings)
            shared = dict(extended.settings)
            return extended if self._extended_for(shared) else Activation(self.definition, extended.settings)
        self._refuse_unknown(settings)
        if self.definition.maskable and "where" in settings:
            raise UsageError(f"A mask is an array: pass it in the call, as {self.name}(x, where=mask).")
        if self.random and "key" in settings:
            raise UsageError(f"A key is an array: pass it in the call, as {self.name}(x, key=key).")
        current = dict(self.settings) | {name: self._checked(name, value) for name, value in settings.items()}
        defaults = self._defaults()
        changed = (name for name in defaults if name in current and current[name] != defaults[name])
        return Activation(self.definition, tuple((name, current[name]) for name in changed))

    def _defaults(self) -> dict[str, Any]:
        defaults = dict(self.definition.defaults + self.definition.options)
        if self.elementwise:
            defaults.setdefault("steepness", 1.0)
        return defaults | ({"where": None} if self.definition.maskable else {})

    def _extended_for(self, names: Mapping[str, Any]) -> "Activation | None":
        extended = self.definition.extended
        if extended and names.keys() & dict(extended.defaults):
            return Activation(extended, self.settings)
        return None

    def _refuse_unknown(self, names: Mapping[str, Any]) -> None:
        known = self._defaults() | dict((self.definition.extended or self.definition).defaults)
        for name in names:
            if name not in known:
                raise unknown(f"{self.name} parameter", name, known)

    def _checked(self, name: str, value: Any) -> Any:
        if name in dict(self.definition.options):
            if name == "axis" and not isinstance(value, int):
                raise UsageError(f"The axis of {self.name} must be a whole number, not {spell(value)}.")
            return value
        if not isinstance(value, Learn):
            value = finite_number(value, f"The {name} of {self.name}")
        if name not in self.definition.positive:
            return value
        if start_of(value) <= 0:
            raise UsageError(f"The {name} of {self.name} must be above 0, not {spell(value)}.")
        return learn(value.start, value.per, max(value.above or 0, 0)) if isinstance(value, Learn) else value

    def _apply(self, method: str, x: ArrayLike, values: tuple, keywords: dict[str, Any]) -> Array:
        if extended := self._extended_for(keywords):
            return extended._apply(method, x, values, keywords)
        # Not steepness, or jax.nn's gelu(x, False) would silently mean gelu(0·x).
        order = [name for name in self._defaults() if name != "steepness"]
        positional = dict(zip(order, values, strict=False))
        if len(positional) < len(values) or positional.keys() & keywords.keys():
            raise UsageError(f"Too many arguments: {self.name} takes ({', '.join(['x', *order])}).")
        self._refuse_unknown(keywords)
        given = dict(self.settings) | positional | keywords

        definition = self.definition
        key = given.pop("key", None) if self.random else None
        options = tuple((name, _static(name, given.pop(name, value))) for name, value in definition.options)
        if options != definition.options:
            definition = replace(definition, options=options)
        arrays = {name: jnp.asarray(start_of(value)) for name, value in given.items() if value is not None}
        # A user's function runs as written, so that it can be debugged outside jit.
        apply = _apply if definition.from_user else _apply_compiled
        return apply(definition, method, jnp.asarray(x), arrays, key)


def _static(name: str, value: Any) -> Any:
    if isinstance(value, jax.core.Tracer):
        raise UsageError(f"{name} must be known when tracing. Only parameters with a float default can vary.")
    return tuple(value) if isinstance(value, list) else value


def _apply(
    definition: Definition, method: str, x: Array, arrays: dict[str, Array], key: Array | None
) -> Array:
    if jnp.iscomplexobj(x):
        raise UsageError(f"{definition.name} takes real numbers, not {x.dtype}.")
    dtype = x.dtype if jnp.issubdtype(x.dtype, jnp.floating) else jnp.result_type(float)
    x = x.astype(dtype)
    if definition.elementwise:
        x = jnp.broadcast_to(x, jnp.broadcast_shapes(x.shape, *(array.shape for array in arrays.values())))
    if definition.maskable and "where" in arrays:
        x = jnp.where(arrays.pop("where"), widen(x), -jnp.inf)

    wide = widen(x).dtype
    parameters = {
        name: jax.lax.broadcast_to_rank(array.astype(wide), x.ndim) for name, array in arrays.items()
    }
    if key is not None:
        parameters["key"] = key
    function = getattr(definition, method)
    if "steepness" not in parameters or "steepness" in dict(definition.defaults):
        return function(x, parameters).astype(dtype)
    steepness = parameters.pop("steepness")
    y = function(steepness * widen(x), parameters)
    return (steepness * y if method == "derivative" else y).astype(dtype)


_apply_compiled = jax.jit(_apply, static_argnums=(0, 1))
