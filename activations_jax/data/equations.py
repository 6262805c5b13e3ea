"""A differential equation as a user states it, and the two that are bundled."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import jacfwd

from activations_jax.analysis.analysis_device import in_float64
from activations_jax.analysis.sampling import what_it_raises
from activations_jax.errors import UsageError, require


@dataclass(frozen=True, eq=False)
class Equation:
    """`domain` gives each coordinate's range. `residual` and each of `conditions` are zero where satisfied.

    They take `u`, which is the network at one point, and then the coordinates. `solution` takes those alone,
    as NumPy arrays. It is used to score a run, and never to train it.
    """

    domain: Mapping[str, tuple[float, float]]
    residual: Callable
    conditions: Sequence[Callable] = ()
    solution: Callable | None = None

    NAME = "equation"  # in a work folder, for one that no file names

    def __str__(self) -> str:
        return self.NAME

    def __post_init__(self) -> None:
        try:
            ranges = self.ranges
            valid = ranges.shape[1:] == (2,) and np.isfinite(ranges).all() and (np.diff(ranges) > 0).all()
        except (AttributeError, TypeError, ValueError):
            valid = False
        require(bool(valid), "The domain", self.domain, 'a range for each coordinate, as in {"x": (-1, 1)}')
        conditions = self.conditions
        vars(self).update(conditions=(conditions,) if callable(conditions) else tuple(conditions))
        for role, function in self._terms().items():
            self._check_arguments(role, function, "u", *self.domain)
        if self.solution is not None:
            self._check_arguments("The solution", self.solution, *self.domain)

    @property
    def ranges(self) -> np.ndarray:
        """(coordinates, 2)."""
        return np.array(list(self.domain.values()), float)

    def errors(self, u: Callable, point: jax.Array) -> list[jax.Array]:
        """The residual and each condition, at one point."""
        errors = []
        for role, function in self._terms().items():
            try:
                error = jnp.asarray(function(u, *point))
            except UsageError:
                raise
            except Exception as raised:
                raise UsageError(f"{role} {what_it_raises(raised)}.") from raised
            if error.size != 1 or not jnp.issubdtype(error.dtype, jnp.floating):
                raise UsageError(
                    f"{role} must return one real number at a point, zero where it is satisfied. It returned "
                    f"{error.dtype} of shape {error.shape}."
                )
            errors.append(error.reshape(()))
        return errors

    def solved(self, points: np.ndarray) -> np.ndarray:
        """The solution at (points, coordinates)."""
        assert self.solution
        try:
            with in_float64(), np.errstate(all="ignore"):
                values = np.asarray(self.solution(*points.astype(float).T), float)
        except Exception as raised:
            raise UsageError(f"The solution, given NumPy arrays, {what_it_raises(raised)}.") from raised
        if values.shape not in ((), (len(points),)):
            raise UsageError(
                f"The solution must return a value for each point, here shape {(len(points),)}, and returned "
                f"shape {values.shape}."
            )
        return np.broadcast_to(values, len(points))

    def _terms(self) -> dict[str, Callable]:
        conditions = {f"Condition {place}": each for place, each in enumerate(self.conditions, 1)}
        return {"The residual": self.residual, **conditions}

    def _check_arguments(self, role: str, function: Callable, *expected: str) -> None:
        """Arguments go by position, so names in another order would silently state another equation."""
        message = f"{role} must be a function of ({', '.join(map(str, expected))}), in that order."
        try:
            names = inspect.signature(function).bind(*expected).arguments
        except TypeError:
            raise UsageError(message) from None
        except ValueError:  # a NumPy function has no signature
            return
        if any(name in expected and name != given for name, given in names.items()):
            raise UsageError(message)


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
