"""Varied keys: the settings that they make, and finding them again among any settings."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from activations_jax.errors import UsageError, require
from activations_jax.study.config import Settings, as_list, plain, require_key
from activations_jax.study.identity import NOT_THE_SETTING
from activations_jax.study.record import Record
from activations_jax.study.suite_config import require_few

NEVER_VARIED = ("activations", "name", "notes", "published")

Values = dict[str, Any]  # by dotted key, each a number, a truth value or text


def variations(vary: Mapping[str, Any], bases: int) -> dict[str, dict[str, Any]]:
    """By name, each combination of the keys' values. Each will be applied to so many `bases`."""
    given = {key: as_list(values) for key, values in vary.items()}
    require_few(bases * math.prod(map(len, given.values())))
    choices = []
    for key, values in given.items():
        require_key(key)
        if key in NEVER_VARIED:
            raise UsageError(f"{key} cannot be varied, as the settings share it. Set it with --config.{key}.")
        require(len(values) > 1, f"The varied {key}", vary[key], "two or more values, as in 2,8,16")
        choices.append(list(zip(_told_apart(key, values), values, strict=True)))
    found = {}
    for chosen in itertools.product(*choices):
        texts, values = [text for text, _ in chosen], [value for _, value in chosen]
        found[name_for(dict(zip(given, texts, strict=True)))] = dict(zip(given, values, strict=True))
    return found


def name_for(values: Values) -> str:
    """As in "model=mlp, depth=8"."""
    return ", ".join(f"{key.removesuffix('.name').rpartition('.')[2]}={values[key]}" for key in values)


def as_asked(settings: Settings) -> Values:
    """Every key that could be varied."""
    return {key: _cell(value) for key, value in plain(settings).items() if key not in NEVER_VARIED}


def as_recorded(record: Record) -> Values:
    """The same for a folder of no suite, whose record has an MLP's depth only as its list of layers."""
    values, model = as_asked(record.config) | {"data.name": record.data.name}, record.config.model
    if model.name == "mlp" and model.hidden:
        is_even = len(set(model.hidden)) == 1
        values["model.depth"] = len(model.hidden)
        values["model.hidden"] = model.hidden[0] if is_even else values["model.hidden"]
    return {key: value for key, value in values.items() if key not in NOT_THE_SETTING}


def varied_keys(settings: Sequence[Values]) -> list[str]:
    shared = [key for key in settings[0] if all(key in values for values in settings)]
    return sorted(key for key in shared if len({values[key] for values in settings}) > 1)


def _cell(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return value
    return value[0] if len(value) == 1 else ",".join(map(str, value))


def _told_apart(key: str, values: list[Any]) -> list[str]:
    """Reports are shared, so an absolute path goes by its last part if that is enough."""
    texts = [str(_cell(getattr(value, "__name__", value))) for value in values]
    short = [PureWindowsPath(text).name if PureWindowsPath(text).anchor else text for text in texts]
    for names in (short, texts):
        if len(set(names)) == len(names):
            return names
    raise UsageError(f"The varied {key} has a value twice: {', '.join(texts)}.")
