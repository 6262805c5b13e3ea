"""A suite's config: several named settings with the same activations."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from ml_collections import ConfigDict

from activations_jax.data.data_settings import EMBEDDED
from activations_jax.errors import UsageError, require
from activations_jax.study.config import Settings, flat, resolve
from activations_jax.tasks import kind_of

MOST_SETTINGS = 100

type Config = ConfigDict | Mapping[Any, Any]


def is_suite(config: Config) -> bool:
    """Whether this is a dict of configs, and not one config whose sections are dicts."""
    sections = {field.name for field in dataclasses.fields(Settings)}
    return len(config) > 0 and all(
        isinstance(value, ConfigDict | Mapping) and (name not in sections or "activations" in value)
        for name, value in config.items()
    )


def named_settings(suite: Config) -> dict[str, Config]:
    """By names that are one line of text."""
    require_few(len(suite))
    named = {" ".join(str(name).split()): config for name, config in suite.items()}
    if "" in named or len(named) < len(suite):
        raise UsageError(f"Each setting needs a name of its own, and these are {list(suite.keys())}.")
    return named


def require_few(count: int) -> None:
    require(count <= MOST_SETTINGS, "The number of settings", count, f"at most {MOST_SETTINGS}")


@contextlib.contextmanager
def naming(setting: str) -> Iterator[None]:
    """Says in which setting a mistake lies."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"In the setting {setting!r}: {error}") from error


def resolve_suite(suite: Config) -> dict[str, Settings]:
    configs = {name: flat(config) for name, config in named_settings(suite).items()}
    reading = set()
    for name, values in configs.items():
        with naming(name):
            if _reads_files(values.get("data.name", Settings().data.name)):
                reading.add(name)
    resolved = {}
    for name, values in configs.items():
        # An override reaches every setting, and one of data.path is meant for those that read files.
        if reading and name not in reading:
            values.pop("data.path", None)
        with naming(name):
            resolved[name] = resolve(values)
    return resolved


def _reads_files(data_name: Any) -> bool:
    return data_name not in EMBEDDED and "data.path" not in kind_of(data_name).idle_keys
