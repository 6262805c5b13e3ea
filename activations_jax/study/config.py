"""The config: its defaults, and the way from a ConfigDict to checked, typed settings."""

import dataclasses
import logging
import math
import os
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import PureWindowsPath
from typing import Any, Literal

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from ml_collections import ConfigDict

from activations_jax.data import DataSettings
from activations_jax.data.equations import Equation
from activations_jax.errors import UsageError, require, require_choice
from activations_jax.functions import Activation, split_specs
from activations_jax.functions.user_functions import name_of
from activations_jax.models.build import ModelName, ModelSettings, Specs
from activations_jax.tasks import TrainSettings, kind_of
from activations_jax.training.optimizers import OptimizerSettings

MOST_RUNS = 100_000

CODE_KEYS = ("data.name", "model.name", "train.loss")  # which may be FILE.py:name

Published = tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Settings:
    """docs/config.md describes each field."""

    name: str = "study"
    activations: Specs = ("relu", "gcu", "prelu", "mish")
    seeds: int = 5
    first_seed: int = 0
    data: DataSettings = dataclasses.field(default_factory=DataSettings)
    model: ModelSettings = dataclasses.field(default_factory=ModelSettings)
    optimizer: OptimizerSettings = dataclasses.field(default_factory=OptimizerSettings)
    train: TrainSettings = dataclasses.field(default_factory=TrainSettings)
    notes: str = ""
    published: Published = ()

    def __post_init__(self) -> None:
        require(bool(self.activations), "activations", self.activations, "one or more specs")
        require(self.seeds > 0, "seeds", self.seeds, "at least 1")
        require(
            0 <= self.first_seed <= 2**32 - self.seeds, "first_seed", self.first_seed, "from 0 to below 2³²"
        )
        runs = len(self.activations) * len(self.optimizer.learning_rates) * self.seeds
        require(runs <= MOST_RUNS, "activations × learning rates × seeds", runs, f"at most {MOST_RUNS:,}")


def default_config() -> ConfigDict:
    """Every key at its default. Setting a key that does not exist is an error."""
    # Types are checked by `resolve`, which takes a list, a tuple or "a,b" alike.
    config = ConfigDict(type_safe=False)
    for key, value in dataclasses.asdict(Settings()).items():
        config[key] = ConfigDict(value, type_safe=False) if isinstance(value, dict) else value
    return config.lock()


def flat(config: ConfigDict | Mapping[str, Any] | Settings) -> dict[str, Any]:
    """The values by dotted key."""
    if isinstance(config, Settings):
        config = {key: vars(v) if dataclasses.is_dataclass(v) else v for key, v in vars(config).items()}
    nested = config.to_dict() if isinstance(config, ConfigDict) else dict(config)
    return flatten_dict(nested, is_leaf=lambda path, _: path == ("published",), sep=".")


def plain(settings: Settings, to_retype: bool = False) -> dict[str, Any]:
    """By dotted key, as JSON holds it: names in place of code, and no absolute path.

    `to_retype` gives it as a command line would, where FOLDER and FILE.py stand for what only the user knows.
    """

    def written(value: Any) -> Any:
        if isinstance(value, tuple):
            return [written(item) for item in value]
        if not callable(value) and not isinstance(value, Equation):
            return value
        name = name_of(value) if callable(value) else str(value)
        if not to_retype:
            return name
        in_python = (not isinstance(value, Activation) or value.definition.from_user) and ".py:" not in name
        label = getattr(value, "label", name)
        return f"{label}=" * (label != name) + "FILE.py:" * in_python + name

    config = {key: written(value) for key, value in flat(settings).items()}
    for key, text in (("data.path", settings.data.path_text), *((key, config[key]) for key in CODE_KEYS)):
        file, colon, rest = text.partition(".py:")
        path = PureWindowsPath(file)  # which understands both separators
        absolute = path.anchor or text.startswith("~")
        config[key] = "FOLDER/" * to_retype + path.name + colon + rest if absolute else text
    return config


def nested(settings: Settings) -> dict[str, Any]:
    return unflatten_dict(plain(settings) | {"published": dict(settings.published)}, sep=".")


def resolve(config: ConfigDict | Mapping[str, Any]) -> Settings:
    """Keys that `config` lacks keep their defaults."""
    values = flat(config)
    for key in values.keys() - flat(Settings()).keys():
        require_key(key)

    def build(kind: type, prefix: str) -> Any:
        fields = {}
        for name, hint in typing.get_type_hints(kind).items():
            if dataclasses.is_dataclass(hint):
                fields[name] = build(typing.cast(type, hint), f"{name}.")
            elif prefix + name in values:
                fields[name] = _convert(prefix + name, values[prefix + name], hint)
        return kind(**fields)

    return build(Settings, "")


def without_idle_keys(settings: Settings) -> Settings:
    """Put back the default of each key that this task, model or optimiser has no use for, and say so."""
    idle = {f"{part}.{key}" for part in ("model", "optimizer") for key in getattr(settings, part).idle_keys()}
    idle.update(kind_of(settings.data.name).idle_keys)
    values, defaults = flat(settings), flat(Settings())
    if changed := sorted(key for key in idle if str(values[key]) != str(defaults[key])):
        logging.getLogger(__name__).warning(
            "Left out, as this study does not use them: %s.", ", ".join(changed)
        )
    return resolve({key: value for key, value in values.items() if key not in idle})


def require_key(key: str) -> None:
    require_choice("config key", key, flat(Settings()))


def _convert(key: str, value: Any, hint: Any) -> Any:
    """A value from Python, or text from the command line, as the type that its key has."""
    if Literal["auto"] in typing.get_args(hint):
        return "auto" if str(value).lower() == "auto" else _convert(key, value, typing.get_args(hint)[0])
    if hint == Published:
        return _published(value)
    if typing.get_origin(hint) is tuple:
        return tuple(_convert(key, item, typing.get_args(hint)[0]) for item in as_list(value))
    if hint is bool:
        require(str(value).lower() in ("true", "false", "1", "0"), key, value, "True or False")
        return str(value).lower() in ("true", "1")
    if hint in (int, float):
        return _number(key, value, hint)
    if hint is not str and (callable(value) or type(value) in typing.get_args(hint)):
        return value  # an activation, a loss, a model's class, an equation or a DataFrame
    expected = "a name, FILE.py:Class or a class" if hint == ModelName else "text"
    require(isinstance(value, str | os.PathLike | int), key, value, expected)
    return str(value)


def as_list(value: Any) -> list[Any]:
    if isinstance(value, str):
        items = [item.strip() for item in split_specs(value)] if value.strip() else []
        # "(a,b)" and "['a','b']" are lists, as ml-collections writes them. "(x+1)*(x-1)" is not.
        inner = value.strip()[1:-1]
        if len(items) == 1 and items[0][0] + items[0][-1] in ("()", "[]") and _balanced(inner):
            return as_list(inner.rstrip(", "))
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
