"""A user's own Python: `define`."""

import inspect
from typing import Any

from activations_jax.errors import UsageError
from activations_jax.functions.activation import Activation
from activations_jax.functions.closed_form import ClosedForm
from activations_jax.functions.definition import Definition, Function
from activations_jax.functions.parameters import Learn


def define(
    function: Function,
    derivative: Function | None = None,
    name: str | None = None,
    elementwise: bool | None = None,
) -> Activation:
    """Makes an activation of `function(x, ...)`, written with `jax.numpy`.

    Arguments whose default is a float or `learn(start)` are its parameters. `derivative` takes the same
    arguments and gives the derivative with respect to x; without it, autodiff does. The function is taken
    to be element-wise unless it has an `axis` argument or `elementwise` is False.
    """
    if not callable(function):
        raise UsageError(f"An activation must be a function of x, not {function!r}.")
    name = name or getattr(function, "__name__", "<lambda>").replace("<lambda>", "custom")
    arguments = _arguments(function, name)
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


def _arguments(function: Function, name: str) -> dict[str, Any]:
    """The defaults of the arguments after x. Arrays and lists are left to the function: they have no hash."""
    signature = inspect.signature(function)
    try:
        signature.bind("x")
    except TypeError as error:
        raise UsageError(
            f"{name} must be callable with x alone ({error}). Give each parameter a default, "
            "such as a=1.0 or a=learn(1.0)."
        ) from None
    return {
        argument.name: argument.default
        for argument in list(signature.parameters.values())[1:]
        if isinstance(argument.default, float | Learn | int | str | None)
    }
