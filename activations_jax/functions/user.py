"""A user's own Python: `define`, and objects named as FILE.py:name."""

import inspect
import re
import sys
import traceback
import types
from functools import cache
from pathlib import Path
from typing import Any

from activations_jax.errors import UsageError, unknown
from activations_jax.functions.activation import Activation
from activations_jax.functions.closed_form import ClosedForm
from activations_jax.functions.definition import Definition, Formula
from activations_jax.functions.parameters import Learn

FILE_REFERENCE = re.compile(r"(?P<path>.+\.py)(?::(?P<name>[^:]*))?", re.IGNORECASE)


def define(
    function: Formula,
    derivative: Formula | None = None,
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


def _arguments(function: Formula, name: str) -> dict[str, Any]:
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


def load_from_file(reference: str) -> object:
    """The object that `FILE.py:name` names. The file is run once, and again whenever it has changed."""
    match = FILE_REFERENCE.fullmatch(reference.strip())
    if not match or not match["name"]:
        raise UsageError(f"{reference!r} must name a Python file and something in it, as FILE.py:name.")
    path, name = Path(match["path"]).expanduser(), match["name"].strip()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path.absolute()}: {error.strerror}.") from None
    members = vars(_run(path.resolve(), source))
    if name not in members:
        offered = [key for key, value in members.items() if callable(value) and not key.startswith("_")]
        if not offered:
            raise UsageError(f"{path.name} defines no function or class, so it has no {name!r}.")
        raise unknown(f"name in {path.name}:", name, offered)
    return members[name]


@cache
def _run(path: Path, source: bytes) -> types.ModuleType:
    module = types.ModuleType(f"_user_file_{abs(hash(path))}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses, and so Flax modules, look their module up
    sys.path.insert(0, str(path.parent))  # it may import its neighbours, as a script can
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        place = f" at line {lines[-1]}" if lines else ""
        raise UsageError(f"{path.name} failed{place} with {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
    return module
