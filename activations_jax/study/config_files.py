"""Finding a config by name or path, and overriding its keys."""

import inspect
import re
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from activations_jax.errors import UsageError, unknown
from activations_jax.functions import load_from_file
from activations_jax.study.config import Settings, default_config, flat, require_key


def bundled_configs() -> dict[str, Path]:
    folder = Path(str(resources.files("activations_jax.configs")))
    return {path.stem: path for path in sorted(folder.glob("[!_]*.py"))}


def load_config(reference: str | Path | None, overrides: Mapping[str, Any] | None = None) -> ConfigDict:
    """The config `NAME_OR_FILE[:preset]`, or with None the defaults, after `overrides` by dotted key."""
    config = default_config()
    for key, value in {**(_read(str(reference)) if reference else {}), **(overrides or {})}.items():
        require_key(key)
        config.update_from_flattened_dict({key: tuple(value.items()) if isinstance(value, dict) else value})
    return config


def _read(reference: str) -> dict[str, Any]:
    match = re.fullmatch(r"(.+\.py|[^:]*)(?::(.*))?", reference, re.DOTALL)
    source, preset = match.groups() if match else (reference, None)
    if not source.endswith(".py") and source not in bundled_configs():
        raise unknown("config", source, [*bundled_configs(), "FILE.py"])
    path = Path(source) if source.endswith(".py") else bundled_configs()[source]
    get_config: Any = load_from_file(f"{path}:get_config")
    if preset and not inspect.signature(get_config).parameters:
        raise UsageError(f"{path.name} has no presets, so leave out ':{preset}'.")
    try:
        config = get_config(preset) if preset else get_config()
    except Exception as error:
        raise UsageError(f"get_config in {path.name} failed: {error}") from error
    if not isinstance(config, ConfigDict | Mapping):
        raise UsageError(f"get_config in {path.name} must return a ConfigDict, not {config!r}.")
    values = flat(config)
    if values.get("name", Settings.name) == Settings.name:
        values["name"] = f"{path.stem}:{preset}" if preset else path.stem
    return values
