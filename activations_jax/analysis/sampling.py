"""An activation as a NumPy function in float64, compiled once whatever the size of its input."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from activations_jax.analysis.analysis_device import in_float64
from activations_jax.errors import UsageError
from activations_jax.functions import Activation

_BLOCK = 4096
_CACHES: list[Any] = []


def remembered(function: Callable) -> Any:
    """Caches what was computed from an activation, until `forget`."""
    _CACHES.append(functools.lru_cache(maxsize=1024)(function))
    return _CACHES[-1]


def forget() -> None:
    """Each job starts with this, since a user's function may read a variable that has changed."""
    for cache in _CACHES:
        cache.cache_clear()


def curve(activation: Activation, x: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The values and slopes of an element-wise activation at `x`."""
    sample = functools.partial(value_and_gradient, activation)
    values, slopes = in_blocks(sample, np.asarray(x, np.float64), _BLOCK)
    return values, np.where(np.isnan(values), np.nan, slopes)  # autodiff gives log a slope below 0


def in_blocks(function: Callable[[np.ndarray], Any], x: np.ndarray, block: int) -> Any:
    """An element-wise function's results for any shape, from calls of one size and so one compilation."""
    results = map(function, np.resize(x, (x.size // block + 1, block)))
    return jax.tree.map(lambda *parts: np.concatenate(parts)[: x.size].reshape(x.shape), *results)


def vector_shape(activation: Activation, size: int) -> tuple[int, ...]:
    """The shape of one vector along the axis that a function works over."""
    axis = activation.options.get("axis")
    axis = axis if isinstance(axis, int) else -1
    shape = [1] * max(2, axis + 1, -axis)
    shape[axis] = size
    return tuple(shape)


def value_and_gradient(activation: Activation, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """f(x), and the gradient that flows back from ones.

    A function over an axis takes the rows of `x` as its vectors, and gets random signs in place of the ones.
    Either way the squares of the gradient add up to those of the Jacobian, on average.
    """
    with in_float64():
        value, gradient = _compiled(activation, x.shape)(x)
    return np.asarray(value), np.asarray(gradient)


def on_rows(activation: Activation) -> Callable[[jax.Array], jax.Array]:
    """The activation as a function of a matrix, whichever axis it works over."""
    if activation.elementwise:
        return activation
    return jax.vmap(lambda row: activation(row.reshape(vector_shape(activation, row.size))))


@remembered
def _compiled(activation: Activation, shape: tuple[int, ...]) -> Callable:
    def both(x: jax.Array) -> tuple[jax.Array, jax.Array]:
        y, pull_back = jax.vjp(on_rows(activation), x)
        if activation.elementwise and y.shape != x.shape:
            raise UsageError(
                f"{activation.spec} changes its input's shape. Define it with elementwise=False."
            )
        if activation.elementwise:
            return y, pull_back(jnp.ones_like(y))[0]
        return y, pull_back(np.random.default_rng(0).choice([-1.0, 1.0], y.shape))[0]

    # Compiled ahead of time, a call returns numbers even while a model's initialiser is being traced.
    with tracing(activation):
        return jax.jit(both).lower(jax.ShapeDtypeStruct(shape, np.float64)).compile()


@contextlib.contextmanager
def tracing(activation: Activation) -> Iterator[None]:
    """Turns whatever a user's function raises under JAX into a message about that function."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(
            f"{activation.spec} {what_it_raises(error)}. "
            "Write it with jax.numpy, and with jnp.where in place of `if`."
        ) from error


def what_it_raises(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0].rstrip(".")
    return f"raises {type(error).__name__}: {first_line}"
