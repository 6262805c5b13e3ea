"""The function under a check, seen as a function of one number so that every check serves every kind."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.analysis.sampling import in_blocks, vector_shape
from activations_jax.functions import Activation
from activations_jax.functions.parameters import start_of

# A function over an axis is checked along the line _ORIGIN + t·_DIRECTION.
_ORIGIN = np.array([0, 0.5, -1, 0.25])
_DIRECTION = np.array([1, 0.25, -0.5, 0.75])
_BLOCK = 2048

ORDERS = ("value", "derivative", "second derivative")


class Fault(NamedTuple):
    """What went wrong, and the input that shows it where there is one."""

    message: str
    x: float | list[float] | None = None


def gradient_of(parameter: str) -> str:
    return f"gradient for {parameter}"


def cotangent(like: jax.Array | np.ndarray) -> np.ndarray:
    """Unequal weights for the outputs. Ones would hide a rule that ignores them, and all of a softmax."""
    return np.linspace(0.5, 1, like.size).reshape(like.shape).astype(like.dtype)


@dataclass(frozen=True)
class Subject:
    activation: Activation
    function: Callable[..., jax.Array]  # the activation itself, or the plain function that it wraps

    @property
    def parameters(self) -> dict[str, float]:
        """Those that can move, as a bound at infinity cannot."""
        starts = {name: start_of(value) for name, value in self.activation.parameters.items()}
        return {name: start for name, start in starts.items() if np.isfinite(start)}

    def input_at(self, t: jax.Array | np.ndarray) -> jax.Array | np.ndarray:
        if self.activation.elementwise:
            return t
        vector = _ORIGIN.astype(t.dtype) + t * _DIRECTION.astype(t.dtype)
        return vector.reshape(vector_shape(self.activation, vector.size))

    def fault(self, t: np.ndarray, wrong: np.ndarray, explain: Callable[[int], str]) -> Fault:
        """Reports the wrong point that is quickest to read. `explain` gets its index."""
        index = min(
            np.flatnonzero(wrong).tolist(), key=lambda i: (len(f"{abs(t[i]):g}"), abs(t[i]), t[i] < 0)
        )
        x = np.asarray(self.input_at(t[index]))
        shown = ", ".join(f"{number:g}" for number in x.flat)
        return Fault(f"at x = {f'[{shown}]' if x.ndim else shown}, {explain(index)}", x.squeeze().tolist())

    def scalar(self, t: jax.Array, parameters: dict[str, jax.Array]) -> jax.Array:
        y = self.function(self.input_at(t), **parameters)
        if self.activation.elementwise:
            return y
        y = y.astype(jnp.promote_types(y.dtype, jnp.float32))
        return jnp.sum(y * cotangent(y))

    def measure(self, t: jax.Array, parameters: dict[str, jax.Array], second: bool) -> dict[str, jax.Array]:
        """The value and derivatives at each of `t` on its own, with a gradient for each parameter."""

        def at(t: jax.Array) -> dict[str, jax.Array]:
            value, (slope, gradients) = jax.value_and_grad(self.scalar, (0, 1))(t, parameters)
            found = {ORDERS[0]: value, ORDERS[1]: slope}
            if second:
                found[ORDERS[2]] = jax.grad(jax.grad(self.scalar))(t, parameters)
            return found | {gradient_of(name): gradient for name, gradient in gradients.items()}

        return jax.vmap(at)(t)

    def exact(
        self, t: np.ndarray, parameters: dict[str, float] | None = None, second: bool = False
    ) -> dict[str, np.ndarray]:
        """`measure` in float64, for an input of any shape."""
        arrays = {name: np.float64(value) for name, value in (parameters or {}).items()}
        return in_blocks(lambda block: self._measure(block, arrays, second), t, _BLOCK)

    @functools.cached_property
    def _measure(self) -> Callable:
        return jax.jit(self.measure, static_argnums=2)

    @functools.cached_property
    def epsilon(self) -> float:
        """The precision of `exact`, which is less than float64's if the function narrows its input."""
        program = str(jax.make_jaxpr(jax.vmap(lambda t: self.scalar(t, {})))(np.zeros(_BLOCK)))
        narrow = {" bf16": jnp.bfloat16, " f16": jnp.float16, " f32": jnp.float32}
        used = [dtype for name, dtype in narrow.items() if f"{name}[{_BLOCK}" in program.replace(":", " ")]
        return max(float(jnp.finfo(dtype).eps) for dtype in [jnp.float64, *used])

    @property
    def tolerance(self) -> float:
        """How far two ways of computing the same result may differ."""
        return max(1e-6, 100 * self.epsilon)
