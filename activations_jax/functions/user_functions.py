"""A user's own Python: `define`."""

import functools
import hashlib
import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from activations_jax.errors import UsageError
from activations_jax.functions.activation import Activation
from activations_jax.functions.closed_form import ClosedForm
from activations_jax.functions.definition import Definition, Function
from activations_jax.functions.parameters import Learn, finite_number, spell

_SCALAR = float | Learn | int | str | None


def define(
    function: Function,
    derivative: Function | None = None,
    name: str | None = None,
    elementwise: bool | None = None,
) -> Activation:
    """Makes an activation of `function(x, ...)`, written with `jax.numpy`.

    Arguments whose default is a float or `learn(start)` are its parameters. `derivative` takes the same
    arguments and gives the derivative with respect to x; without it, autodiff does. The function is taken
    to be element-wise unless it has an `axis` argument or `elementwise` is False. With an argument `key=None`
    it is random, and gets a PRNG key in training. A `functools.partial` shows its arguments in its name.
    """
    if not callable(function):
        raise UsageError(f"An activation must be a function of x, not {function!r}.")
    name = name or name_of(function)
    given: dict[str, Any] = {}
    # Every call passes the arguments anyway, and two partials are never equal where their functions are.
    if isinstance(function, functools.partial) and not function.args and _plain(*function.keywords.values()):
        given, function = function.keywords, function.func
        if isinstance(function, Activation) and derivative is None:
            return function.with_settings(**given)
    arguments = _arguments(function, name, given)
    parameters = {key: value for key, value in arguments.items() if isinstance(value, float | Learn)}
    if elementwise is None:
        elementwise = "axis" not in arguments
    fields: dict[str, Any] = {
        "name": name,
        "formula": f"{name}(x)",
        "family": "user-defined",
        "notes": function.__doc__ or "",
        "value": function,
        "defaults": tuple(parameters.items()),
        "options": tuple((key, value) for key, value in arguments.items() if key not in parameters),
        "elementwise": elementwise,
        "from_user": True,
    }
    if derivative is None:
        return Activation(Definition(**fields))
    if not elementwise:
        raise UsageError(f"{name} is not element-wise, so leave out its derivative and let autodiff find it.")
    try:
        inspect.signature(derivative).bind("x", **arguments)
    except TypeError as error:
        expected = ", ".join(["x", *arguments])
        raise UsageError(f"The derivative of {name} must be a function of ({expected}): {error}.") from None
    return Activation(ClosedForm(slope=derivative, **fields))


def with_arguments(name: str, arguments: Mapping[str, Any], positional: tuple = ()) -> str:
    """The one way to write a call of a user's function: wave(a=2,b=3), or wave if it has no arguments."""
    written = [
        *map(_written, positional),
        *(f"{key}={_written(arguments[key])}" for key in sorted(arguments)),
    ]
    return f"{name}({','.join(written)})" if written else name


def _written(value: Any) -> str:
    if callable(value):
        return name_of(value)
    if not hasattr(value, "shape"):
        return spell(value) if isinstance(value, str) else spell(value).replace(", ", ",")
    array = np.asarray(value)  # too long to show, so a digest tells one from another
    return f"array_{hashlib.sha256(array.tobytes()).hexdigest()[:8]}" if array.ndim else spell(array.item())


def name_of(function: Function) -> str:
    if isinstance(function, functools.partial):
        return with_arguments(name_of(function.func), function.keywords, function.args)
    if isinstance(function, Activation):
        return function.spec
    return getattr(function, "__name__", "<lambda>").replace("<lambda>", "custom")


def _arguments(function: Function, name: str, given: dict[str, Any]) -> dict[str, Any]:
    """The values of the arguments after x. Defaults that are arrays or sequences are left to the function."""
    try:
        signature = inspect.signature(function)
        signature.bind("x", **given)
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"{name} must be callable with x {'and those arguments' if given else 'alone'} "
            f"({error.__cause__ or error}). Give each parameter a default, such as a=1.0 or a=learn(1.0)."
        ) from None
    after_x = list(signature.parameters.values())[1:]
    arguments = {each.name: each.default for each in after_x if isinstance(each.default, _SCALAR)}
    for key, value in given.items():
        is_parameter = isinstance(arguments.get(key), float | Learn) and not isinstance(value, Learn)
        arguments[key] = finite_number(value, f"The {key} of {name}") if is_parameter else value
    return arguments


def _plain(*values: Any) -> bool:
    """Whether they can be hashed, as an activation must be."""
    return all(_plain(*value) if isinstance(value, tuple) else isinstance(value, _SCALAR) for value in values)
