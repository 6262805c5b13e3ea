"""A value from Python, or text from the command line, as the type that its config key has."""

import math
import os
import typing
from numbers import Real
from typing import Any

import numpy as np

from activations_jax.errors import UsageError, require
from activations_jax.functions import split_specs
from activations_jax.models.build import ModelName

Published = tuple[tuple[str, float], ...]


def convert(key: str, value: Any, hint: Any) -> Any:
    if hint == Published:
        return _published(value)
    if typing.get_origin(hint) is tuple:
        return tuple(convert(key, item, typing.get_args(hint)[0]) for item in _items(value))
    if hint is bool:
        require(str(value).lower() in ("true", "false", "1", "0"), key, value, "True or False")
        return str(value).lower() in ("true", "1")
    if hint in (int, float):
        return _number(key, value, hint)
    if hint is not str and callable(value):
        return value  # an activation, or a model's class
    expected = "a name, FILE.py:Class or a class" if hint == ModelName else "text"
    require(isinstance(value, str | os.PathLike | int), key, value, expected)
    return str(value)


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):
        items = [item.strip() for item in split_specs(value)] if value.strip() else []
        # "(a,b)" and "['a','b']" are lists, as ml-collections writes them. "(x+1)*(x-1)" is not.
        inner = value.strip()[1:-1]
        if len(items) == 1 and items[0][0] + items[0][-1] in ("()", "[]") and _balanced(inner):
            return _items(inner.rstrip(", "))
        return [item[1:-1] if item[0] == item[-1] and item[0] in "'\"" else item for item in items if item]
    return list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]


def _balanced(text: str) -> bool:
    return bool(np.all(np.cumsum([(letter in "([") - (letter in ")]") for letter in text]) >= 0))


def _number(key: str, value: Any, kind: type) -> Any:
    try:
        number = float(value) if isinstance(value, str | Real) and not isinstance(value, bool) else math.nan
    except (ValueError, OverflowError):
        number = math.nan
    valid = number.is_integer() if kind is int else math.isfinite(number)
    require(valid, key, value, "a whole number" if kind is int else "a number")
    return kind(number)


def _published(value: Any) -> Published:
    try:
        pairs = tuple((str(spec), float(accuracy)) for spec, accuracy in dict(value).items())
    except (TypeError, ValueError):
        raise UsageError(f"published is {value!r}, and must be pairs of a spec and its accuracy.") from None
    require(all(0 <= accuracy <= 1 for _, accuracy in pairs), "published", value, "fractions, from 0 to 1")
    return pairs
