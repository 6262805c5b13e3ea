"""Burgers' and Helmholtz's equations, with their exact solutions."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import jacfwd

from activations_jax.data.equations import Equation

VISCOSITY = 0.01 / math.pi


def cole_hopf(x: np.ndarray, t: np.ndarray) -> np.ndarray:
    """Burgers' solution: a ratio of two integrals against the heat kernel, by Gauss–Hermite quadrature."""
    nodes, weights = np.polynomial.hermite.hermgauss(100)
    angles = np.pi * (x[..., None] - np.sqrt(4 * VISCOSITY * t[..., None]) * nodes)
    heat = weights * np.exp(-np.cos(angles) / (2 * np.pi * VISCOSITY))
    return -(np.sin(angles) * heat).sum(-1) / heat.sum(-1)


def _burgers(u: Callable, x: jax.Array, t: jax.Array) -> jax.Array:
    # One nested forward pass gives u and both of its derivatives in x.
    def with_slope(x: jax.Array) -> tuple[jax.Array, jax.Array]:
        return jax.jvp(lambda x: u(x, t), (x,), (jnp.ones_like(x),))

    (value, slope), (_, curvature) = jax.jvp(with_slope, (x,), (jnp.ones_like(x),))
    return jacfwd(u, 1)(x, t) + value * slope - VISCOSITY * curvature


# The high wave number is the source's. With a large k the square nearly resonates, and a tiny residual can
# leave a large error whatever the activation.
_K, _ACROSS, _UP = 1.0, math.pi, 4 * math.pi


def _helmholtz(u: Callable, x: jax.Array, y: jax.Array) -> jax.Array:
    """Divided by the source's amplitude, or it would drown the conditions."""
    laplacian = jacfwd(jacfwd(u))(x, y) + jacfwd(jacfwd(u, 1), 1)(x, y)
    amplitude = _K**2 - _ACROSS**2 - _UP**2
    return (laplacian + _K**2 * u(x, y)) / amplitude - jnp.sin(_ACROSS * x) * jnp.sin(_UP * y)


EQUATIONS = {
    "burgers": Equation(
        domain={"x": (-1, 1), "t": (0, 1)},
        residual=_burgers,
        conditions=[
            lambda u, x, t: u(x, 0.0) + jnp.sin(jnp.pi * x),
            lambda u, x, t: u(-1.0, t),
            lambda u, x, t: u(1.0, t),
        ],
        solution=cole_hopf,
    ),
    "helmholtz": Equation(
        domain={"x": (-1, 1), "y": (-1, 1)},
        residual=_helmholtz,
        conditions=[
            lambda u, x, y: u(-1.0, y),
            lambda u, x, y: u(1.0, y),
            lambda u, x, y: u(x, -1.0),
            lambda u, x, y: u(x, 1.0),
        ],
        solution=lambda x, y: np.sin(_ACROSS * x) * np.sin(_UP * y),
    ),
}
