"""A differential equation as a user states it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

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

    def errors(self, network: Callable, point: jax.Array) -> list[jax.Array]:
        """The residual and each condition at one point. `network` maps (points, coordinates) to u."""

        calls = []

        def u(*coordinates: Any) -> jax.Array:
            calls.append(coordinates)
            if len(coordinates) != len(self.domain):
                names = ", ".join(map(str, self.domain))
                raise UsageError(f"u takes ({names}), and got {len(coordinates)} arguments.")
            points = jnp.stack(jnp.broadcast_arrays(*(1.0 * jnp.asarray(each) for each in coordinates)), -1)
            return network(points.reshape(-1, len(coordinates))).reshape(points.shape[:-1])

        errors = []
        for role, function in self._terms().items():
            calls.clear()
            try:
                error = jnp.asarray(function(u, *point))
            except UsageError:
                raise
            except Exception as raised:
                raise UsageError(
                    f"{role} {what_it_raises(raised)}. Write it with jax.numpy, with jnp.where "
                    "in place of `if`, and with 0.0 in place of 0 where you differentiate."
                ) from raised
            if not calls:
                raise UsageError(f"{role} never calls u, so no network could satisfy it.")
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
