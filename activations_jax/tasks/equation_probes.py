"""What an equation shows of itself when a fixed function stands in for the network."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.analysis.smoothness import HIGHEST_ORDER
from activations_jax.data.equations import Equation


def samples_of(equation: Equation, points: np.ndarray) -> Any:
    """Arrays that change when any of its functions does."""
    points = points[np.argsort(points[:, 0])].astype(float)
    errors = jax.jit(jax.vmap(functools.partial(equation.errors, functools.partial(_stand_in, equation))))
    return errors(points), equation.solved(points) if equation.solution else ()


def order_of(equation: Equation, points: np.ndarray) -> int:
    """The highest derivative of u that it takes."""

    def errors(sizes: jax.Array, point: jax.Array) -> jax.Array:
        def u(points: jax.Array) -> jax.Array:
            # Zero everywhere, but its nth power has an nth derivative and no other.
            shift = (points - jax.lax.stop_gradient(points)) @ np.sqrt(1 + np.arange(len(point)))
            return _stand_in(equation, points) + sum(size * shift**n for n, size in enumerate(sizes, 1))

        return jnp.stack(equation.errors(u, point))

    effects = jax.jit(jax.vmap(jax.jacrev(errors), (None, 0)))(np.zeros(HIGHEST_ORDER, np.float32), points)
    return int(np.flatnonzero((np.abs(effects) > 0).any(axis=(0, 1))).max(initial=-1)) + 1


def _stand_in(equation: Equation, points: jax.Array) -> jax.Array:
    """None of its derivatives vanish or agree."""
    low, high = equation.ranges.T
    unit, rates = (points - low[None]) / (high - low)[None], np.sqrt(2 + np.arange(len(low)))
    return 0.7 + jnp.sin(0.3 + 2 * unit @ rates) + jnp.exp(-unit @ rates[::-1] ** 2) / 2
