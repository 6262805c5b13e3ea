"""The config: its defaults, and the way from a ConfigDict to checked, typed settings."""

import dataclasses
import logging
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from flax.traverse_util import flatten_dict
from ml_collections import ConfigDict

from activations_jax.data import DataSettings
from activations_jax.errors import require, require_choice
from activations_jax.models.build import ModelSettings, Specs
from activations_jax.study.config_values import Published, convert
from activations_jax.training.optimizers import OptimizerSettings
from activations_jax.training.settings import TrainSettings

MOST_RUNS = 100_000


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


def resolve(config: ConfigDict | Mapping[str, Any]) -> Settings:
    """Keys that `config` lacks keep their defaults."""
    values = flat(config)
    for key in values:
        require_key(key)

    def build(kind: type, prefix: str) -> Any:
        fields = {}
        for name, hint in typing.get_type_hints(kind).items():
            if dataclasses.is_dataclass(hint):
                fields[name] = build(typing.cast(type, hint), f"{name}.")
            elif prefix + name in values:
                fields[name] = convert(prefix + name, values[prefix + name], hint)
        return kind(**fields)

    return build(Settings, "")


def without_idle_keys(settings: Settings) -> Settings:
    """Put back the default of each key that this model or optimiser has no use for, and say so."""
    model, optimizer = settings.model, settings.optimizer
    idle = {"optimizer.momentum"} if optimizer.name != "sgd" else set()
    idle |= {f"model.{key}" for key in model.idle_keys()}
    values, defaults = flat(settings), flat(Settings())
    if changed := sorted(key for key in idle if values[key] != defaults[key]):
        logging.getLogger(__name__).warning(
            "Left out, as this model and optimiser do not use them: %s.", ", ".join(changed)
        )
    return resolve({key: value for key, value in values.items() if key not in idle})


def require_key(key: str) -> None:
    require_choice("config key", key, flat(Settings()))
